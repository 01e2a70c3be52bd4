//! The mail server's side of the milter protocol, version 6: one message per connection. Nothing is
//! delivered, so the envelope is only data.

use std::net::IpAddr;

use mailtrial_mail::headers;
use mailtrial_model::{Observed, Origin, Outcome};
use regex::bytes::Regex;

use crate::{
    Failure, Fault, Scan, Scanner, command,
    control::Pattern,
    filter::{Protocol, Usage},
    link::Link,
    scan::{MAX_REPLY, excerpt},
    socket::Server,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "milter",
    form: "milter://HOST:PORT or milter:///PATH/TO/SOCKET",
    outcomes: &[
        ("accept", Observed::Outcome(Outcome::Inbox)),
        ("tag", Observed::Outcome(Outcome::Junk)),
        ("quarantine", Observed::Outcome(Outcome::AdminQuarantine)),
        ("reject", Observed::Outcome(Outcome::Blocked)),
        ("discard", Observed::Outcome(Outcome::Blocked)),
        ("tempfail", Observed::ERROR),
    ],
    usage: Usage {
        keys: "pattern score_pattern origin",
        pattern: Some(Pattern::Gtube),
        ..Usage::SERVER
    },
    open: |rest, product| {
        let compile =
            |own: &Option<String>, usual| command::compile(own.as_deref().unwrap_or(usual));
        Ok(Box::new(Milter {
            server: Server::new(rest, 11332, product)?,
            tag: compile(&product.pattern, TAG)?,
            score: compile(&product.score_pattern, SCORE)?,
        }))
    },
};

/// These two are matched against the headers that the milter adds or changes.
const TAG: &str = r"(?i)^(X-Spam(-Flag|-Status)?: *(yes|true)\b|X-Virus-Status: *infected|X-Bogosity: *spam|Subject:)";
const SCORE: &str = r"(?i)^X-Spam(?:-Status:.*\bscore=|-Score: *|d-Result:.*\[)(-?[0-9.]+)";

/// Every change to a message, and every way to leave out a step or its reply.
const ACTIONS: u32 = 0x1ff;
const SHORTCUTS: u32 = 0xf_f7ff;
const BODY_CHUNK: usize = 65_535;

struct Milter {
    server: Server,
    tag: Regex,
    score: Regex,
}

struct Step {
    command: u8,
    data: Vec<u8>,
}

impl Scanner for Milter {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure> {
        let mut link = Link::new(self.server.connect()?);
        link.send(&frame(b'O', &[6, ACTIONS, SHORTCUTS].map(u32::to_be_bytes).concat()))?;
        let shortcuts = match read(&mut link)? {
            (b'O', options) if options.len() >= 12 => {
                u32::from_be_bytes([options[8], options[9], options[10], options[11]])
            }
            _ => return Err(Failure::new(Fault::Broken, "this is not a reply from a milter")),
        };
        // Steps that take no reply go out together.
        let (mut unsent, mut skips_body) = (Vec::new(), false);
        for Step { command, data } in steps(message, origin) {
            let (left_out, unanswered) = flags(command);
            if shortcuts & left_out != 0 || command == b'B' && skips_body {
                continue;
            }
            unsent.extend(frame(command, &data));
            if shortcuts & unanswered != 0 || command == b'D' {
                continue;
            }
            link.send(&std::mem::take(&mut unsent))?;
            let (answer, mut scan) = self.answer(&mut link)?;
            match (command, answer) {
                (b'B', b's') => skips_body = true,
                (_, b'y') if origin.client.is_some() && is_greylisting(&scan) => {
                    return Err(Failure::new(Fault::Deferred, "greylisted").with_raw(&scan.raw));
                }
                (_, b'c') if command != b'E' => {}
                (b'C' | b'H' | b'M' | b'R' | b'T', b'r' | b'y' | b'd')
                    if origin.client.is_none() && scan.said != "tempfail" =>
                {
                    let problem = format!(
                        "refused before it saw the message or its client: {:?}",
                        excerpt(&scan.raw)
                    );
                    return Err(Failure::new(Fault::Refused, problem));
                }
                _ => {
                    let is_early = answer == b'a' && b"CHMRT".contains(&command);
                    scan.listed = is_early.then(|| "accepted before it saw the message".into());
                    let _ = link.send(&frame(b'Q', &[]));
                    return Ok(scan);
                }
            }
        }
        unreachable!("the end of a message is always answered")
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.server.connect().map(drop)
    }
}

impl Milter {
    /// Reads up to the answer that ends a step, and gives its letter with what it would mean as a verdict.
    fn answer(&self, link: &mut Link) -> Result<(u8, Scan), Failure> {
        let (mut raw, mut is_quarantined) = (Vec::new(), false);
        loop {
            let (letter, data) = read(link)?;
            let said = match letter {
                b'a' | b'c' | b's' if is_quarantined => "quarantine",
                b'a' | b'c' | b's' if self.tag.is_match(&raw) => "tag",
                b'a' | b'c' | b's' => "accept",
                b'd' => "discard",
                b'r' => "reject",
                b'y' if data.starts_with(b"5") => "reject",
                b't' | b'y' => "tempfail",
                b'h' | b'i' | b'm' if raw.len() < MAX_REPLY => {
                    let field = data.get(if letter == b'h' { 0 } else { 4 }..).unwrap_or_default();
                    let mut parts = field.split(|byte| *byte == 0);
                    // An empty value deletes the header.
                    if let (Some(name), Some(value @ [_, ..])) = (parts.next(), parts.next()) {
                        raw.extend([name, b": ", value, b"\n"].concat());
                    }
                    continue;
                }
                b'q' | b'p' | b'b' | b'e' | b'+' | b'-' | b'2' => {
                    is_quarantined |= letter == b'q';
                    continue;
                }
                _ => {
                    return Err(Failure::new(
                        Fault::Broken,
                        format!("the milter answered {:?}", char::from(letter)),
                    ));
                }
            };
            let score = command::find(&self.score, &raw).and_then(|score| score.parse().ok());
            raw.extend(data.strip_suffix(b"\0").unwrap_or(&data));
            let score = score.filter(|score: &f64| score.is_finite());
            return Ok((letter, Scan { said: said.into(), score, raw, ..Scan::default() }));
        }
    }
}

fn is_greylisting(scan: &Scan) -> bool {
    let reply = String::from_utf8_lossy(&scan.raw).to_lowercase();
    scan.said == "tempfail"
        && (reply.contains("greylist") || reply.ends_with("4.7.1 try again later"))
}

/// The flags by which a milter asks for a step to be left out, and says that it will not answer it.
fn flags(command: u8) -> (u32, u32) {
    match command {
        b'C' => (0x1, 0x1000),
        b'H' => (0x2, 0x2000),
        b'M' => (0x4, 0x4000),
        b'R' => (0x8, 0x8000),
        b'T' => (0x200, 0x1_0000),
        b'L' => (0x20, 0x80),
        b'N' => (0x40, 0x4_0000),
        b'B' => (0x10, 0x8_0000),
        _ => (0, 0),
    }
}

fn steps(message: &[u8], origin: &Origin) -> Vec<Step> {
    let step = |command, text: String| Step { command, data: text.into() };
    let host = origin.host.as_deref().unwrap_or("unknown");
    let client = match origin.client {
        Some(IpAddr::V4(address)) => format!("4\0\x19{address}\0"),
        Some(IpAddr::V6(address)) => format!("6\0\x19{address}\0"),
        None => "U".into(),
    };
    let mut steps = vec![
        step(b'D', "Cj\0localhost\0".into()),
        step(b'C', format!("{host}\0{client}")),
        step(b'H', format!("{}\0", origin.helo.as_deref().unwrap_or(host))),
        step(b'D', "Mi\0MAILTRIAL\0".into()),
        step(b'M', format!("<{}>\0", origin.sender.as_deref().unwrap_or_default())),
        step(b'R', format!("<{}>\0", origin.recipient.as_deref().unwrap_or("postmaster"))),
        step(b'T', String::new()),
    ];
    for field in headers(message) {
        let value = field.value.iter().filter(|byte| !matches!(byte, 0 | b'\r'));
        let data = field.name().bytes().chain([0]).chain(value.copied()).chain([0]).collect();
        steps.push(Step { command: b'L', data });
    }
    steps.push(step(b'N', String::new()));
    let mut body = Vec::with_capacity(message.len());
    for line in message[headers(message).end()..].split_inclusive(|byte| *byte == b'\n').skip(1) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        body.extend_from_slice(line.strip_suffix(b"\r").unwrap_or(line));
        body.extend_from_slice(b"\r\n");
    }
    steps.extend(body.chunks(BODY_CHUNK).map(|chunk| Step { command: b'B', data: chunk.into() }));
    steps.push(step(b'E', String::new()));
    steps
}

fn frame(command: u8, data: &[u8]) -> Vec<u8> {
    [&(data.len() as u32 + 1).to_be_bytes()[..], &[command], data].concat()
}

fn read(link: &mut Link) -> Result<(u8, Vec<u8>), Failure> {
    let head = link.bytes(5)?;
    match u32::from_be_bytes([head[0], head[1], head[2], head[3]]) as usize {
        length @ 1..MAX_REPLY => Ok((head[4], link.bytes(length - 1)?)),
        _ => Err(Failure::new(Fault::Broken, "this is not a reply from a milter")),
    }
}
