//! Any program that reads one message on standard input. The command line goes to the system's
//! shell as the user wrote it, and nothing from a message is ever part of it.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use mailtrial_model::{Origin, plan::Product};
use regex::bytes::{Regex, RegexBuilder};
use subprocess::{Exec, Redirection};

use crate::{
    BadProduct, Failure, Fault, Scan, Scanner,
    filter::{self, Opened, Protocol, Usage},
    process::Process,
    scan::{MAX_REPLY, excerpt},
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "--command",
    form: "a command that reads one message",
    outcomes: &[],
    usage: Usage { keys: "pattern score_pattern allow_exit", ..Usage::PROGRAM },
    open,
};

/// What shells exit with when they cannot run a program.
pub const NOT_RUN: &[u32] = if cfg!(windows) { &[9009] } else { &[126, 127] };

struct Command {
    line: String,
    pattern: Option<Regex>,
    allow_exit: Vec<i32>,
    score_pattern: Option<Regex>,
    timeout: Duration,
}

pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<u32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

fn open(line: &str, product: &Product) -> Opened {
    let compile = |pattern: &Option<String>| pattern.as_deref().map(compile).transpose();
    let words = product.outcomes.keys();
    if product.outcomes.is_empty() {
        return Err(BadProduct(
            "say what the command's answers mean: --exit 0=junk,1=inbox, or --pattern with --outcome".into(),
        ));
    } else if let (None, Some(word)) =
        (&product.pattern, words.into_iter().find(|word| word.parse::<u32>().is_err()))
    {
        return Err(BadProduct(format!(
            "{word:?} is not an exit code. To read a word in the output, give --pattern"
        )));
    }
    Ok(Box::new(Command {
        line: line.into(),
        pattern: compile(&product.pattern)?,
        allow_exit: product.allow_exit.clone(),
        score_pattern: compile(&product.score_pattern)?,
        timeout: filter::timeout(product),
    }))
}

impl Scanner for Command {
    fn scan(&mut self, message: &[u8], _: &Origin) -> Result<Scan, Failure> {
        let finished = run(Exec::shell(&self.line), message, self.timeout)?;
        let raw = [finished.stdout.as_slice(), &finished.stderr].concat();
        match self.read(&finished) {
            Ok(scan) => Ok(Scan { raw, ..scan }),
            Err(failure) => Err(failure.with_raw(&raw)),
        }
    }
}

impl Command {
    fn read(&self, Finished { code, stdout, stderr }: &Finished) -> Result<Scan, Failure> {
        let failure =
            |fault, problem: &str| match excerpt(if stderr.is_empty() { stdout } else { stderr }) {
                output if output.is_empty() => Failure::new(fault, problem),
                output => Failure::new(fault, format!("{problem}: {output:?}")),
            };
        let code = code.ok_or_else(|| failure(Fault::Broken, "the command crashed"))?;
        if NOT_RUN.contains(&code) {
            return Err(failure(Fault::Down, "the command cannot be run"));
        }
        // Two well-known failures that end with an exit code that usually is a verdict.
        if code == 1
            && String::from_utf8_lossy(stderr).contains("Traceback (most recent call last)")
        {
            return Err(failure(Fault::Refused, "the command crashed"));
        } else if stdout.trim_ascii() == b"0/0" {
            return Err(failure(
                Fault::Broken,
                "spamc scanned nothing: the message is too large or spamd is down",
            ));
        }
        let said = match &self.pattern {
            None => code.to_string(),
            Some(_) if code != 0 && !self.allow_exit.contains(&code.cast_signed()) => {
                let problem =
                    format!("the command exited with {code}, which is not in its allow_exit");
                return Err(failure(Fault::Refused, &problem));
            }
            Some(pattern) => find(pattern, stdout).ok_or_else(|| {
                failure(Fault::Refused, "the pattern is not in the command's output")
            })?,
        };
        let score = self.score_pattern.as_ref().map(|pattern| {
            let score = find(pattern, stdout).and_then(|text| text.parse().ok());
            score.filter(|score: &f64| score.is_finite()).ok_or_else(|| {
                failure(
                    Fault::Refused,
                    &format!("the command exited with {code} and no score in its output"),
                )
            })
        });
        Ok(Scan { said, score: score.transpose()?, ..Scan::default() })
    }
}

/// The first group of the first match, or the whole match where the pattern has no group.
pub fn find(pattern: &Regex, output: &[u8]) -> Option<String> {
    let captures = pattern.captures(output)?;
    let found = captures.iter().skip(1).flatten().next().or(captures.get(0))?;
    Some(String::from_utf8_lossy(found.as_bytes()).trim().into())
}

pub fn compile(pattern: &str) -> Result<Regex, BadProduct> {
    RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build()
        .map_err(|error| BadProduct(error.to_string()))
}

pub fn run(exec: Exec, input: &[u8], timeout: Duration) -> Result<Finished, Failure> {
    let deadline = Instant::now() + timeout;
    let exec = exec.stdin(Redirection::Pipe).stdout(Redirection::Pipe).stderr(Redirection::Pipe);
    let mut process = Process::start(exec)?;
    let job = &mut process.job;
    // `communicate` reports a timeout if the command stops reading while the pipe is full, which
    // one that judges by the headers may do.
    if let Some(mut stdin) = job.stdin.take() {
        let input = input.to_vec();
        std::thread::spawn(move || stdin.write_all(&input));
    }
    let mut finish = || {
        // Many filters write the message back out.
        let limit = input.len() + MAX_REPLY;
        let (stdout, stderr) = job.communicate()?.limit_time(timeout).limit_size(limit).read()?;
        if stdout.len() + stderr.len() >= limit {
            return Err(Failure::new(Fault::Refused, "the command's output is too long"));
        }
        let status = job.wait_timeout(deadline.saturating_duration_since(Instant::now()))?;
        let code = status.ok_or(io::Error::from(io::ErrorKind::TimedOut))?.code();
        Ok(Finished { code, stdout, stderr })
    };
    finish().inspect_err(|_| process.kill())
}
