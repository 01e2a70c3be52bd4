//! A program that stays running, and answers each line of JSON on its standard input with one on its
//! standard output. What it writes to standard error is the user's to see.

use std::{
    io::{BufRead, BufReader, Read, Write},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use mailtrial_model::{Origin, plan::Product};
use serde_json::{Value, json};
use subprocess::{Exec, Redirection};

use crate::{
    Failure, Fault, Scan, Scanner, command,
    filter::{self, Opened, Protocol, Usage},
    json::{self, USUAL_WORDS},
    process::Process,
    scan::MAX_REPLY,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "--json-lines",
    form: "--command COMMAND --json-lines",
    outcomes: USUAL_WORDS,
    // Each job is another copy of a model in memory.
    usage: Usage { keys: "json_lines origin", jobs: Some(1), ..Usage::SERVER },
    open,
};

/// The first answer may take this many timeouts, while the program loads.
const LOADING: u32 = 10;
const TIME_TO_END: Duration = Duration::from_secs(2);

struct JsonLines {
    line: String,
    timeout: Duration,
    requests: u64,
    program: Option<Program>,
}

/// Its pipes are served by threads, so that one that neither reads nor writes can be timed out.
struct Program {
    process: Process,
    input: Option<Sender<String>>,
    output: Receiver<Vec<u8>>,
}

fn open(line: &str, product: &Product) -> Opened {
    Ok(Box::new(JsonLines {
        line: line.into(),
        timeout: filter::timeout(product),
        requests: 0,
        program: None,
    }))
}

impl Scanner for JsonLines {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure> {
        let (program, timeout) = match self.program.take() {
            Some(program) => (program, self.timeout),
            None => (Program::start(&self.line)?, self.timeout * LOADING),
        };
        self.requests += 1;
        let mut request = json!({ "id": self.requests, "base64": BASE64_STANDARD.encode(message) });
        for (name, value) in origin.fields() {
            request[name] = json!(value);
        }
        let (raw, reply) =
            program.ask(&request, timeout).inspect_err(|_| program.process.kill())?;
        self.program = Some(program);
        let mut scan =
            json::scan(&raw, "/verdict", (!reply["score"].is_null()).then_some("/score"))?;
        let rules = reply["rules"].as_array().into_iter().flatten();
        scan.rules = rules.filter_map(|rule| Some(rule.as_str()?.into())).collect();
        Ok(scan)
    }
}

impl Program {
    fn start(line: &str) -> Result<Program, Failure> {
        let mut process =
            Process::start(Exec::shell(line).stdin(Redirection::Pipe).stdout(Redirection::Pipe))?;
        let job = &mut process.job;
        let (mut stdin, stdout) = job.stdin.take().zip(job.stdout.take()).expect("both are pipes");
        let (input, requests) = mpsc::channel::<String>();
        thread::spawn(move || {
            requests.iter().try_for_each(|request| stdin.write_all(request.as_bytes()))
        });
        let (replies, output) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let length = stdout.by_ref().take(MAX_REPLY as u64).read_until(b'\n', &mut line);
                if !matches!(length, Ok(1..)) || replies.send(line).is_err() {
                    return;
                }
            }
        });
        Ok(Program { process, input: Some(input), output })
    }

    fn ask(&self, request: &Value, timeout: Duration) -> Result<(Vec<u8>, Value), Failure> {
        let deadline = Instant::now() + timeout;
        // If the program has ended, its output says so below.
        let _ = self.input.as_ref().map(|input| input.send(format!("{request}\n")));
        loop {
            let left =
                deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
            let line = match left.and_then(|left| self.output.recv_timeout(left)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => {
                    return Err(Failure::new(
                        Fault::Timeout,
                        "no answer within the timeout. Does the program flush each line?",
                    ));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let code = self
                        .process
                        .job
                        .wait_timeout(TIME_TO_END)?
                        .and_then(|status| status.code());
                    return Err(match code.is_some_and(|code| command::NOT_RUN.contains(&code)) {
                        true => Failure::new(Fault::Down, "the command cannot be run"),
                        false => Failure::new(Fault::Broken, "the program ended without an answer"),
                    });
                }
            };
            // Libraries print as they load, and that is no answer.
            match serde_json::from_slice::<Value>(&line) {
                Ok(reply) if reply["id"] == request["id"] => return Ok((line, reply)),
                Ok(reply) if !reply["verdict"].is_null() => {
                    return Err(Failure::new(
                        Fault::Refused,
                        "the answer lacks the id of its request",
                    )
                    .with_raw(&line));
                }
                _ if line.starts_with(b"{\"id\"") => {
                    return Err(Failure::new(
                        Fault::Refused,
                        "the answer is not JSON, or is for another request",
                    )
                    .with_raw(&line));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.input = None;
        if !matches!(self.process.job.wait_timeout(TIME_TO_END), Ok(Some(_))) {
            self.process.kill();
        }
    }
}
