//! ClamAV's clamd: one `INSTREAM` request per connection.

use mailtrial_model::{Observed, Origin, Outcome};

use crate::{
    Failure, Fault, Scan, Scanner,
    control::Pattern,
    filter::{Protocol, Usage},
    scan::excerpt,
    socket::Server,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "clamd",
    form: "clamd://HOST:PORT or clamd:///PATH/TO/SOCKET",
    outcomes: &[
        ("OK", Observed::Outcome(Outcome::Inbox)),
        ("FOUND", Observed::Outcome(Outcome::Blocked)),
    ],
    usage: Usage { pattern: Some(Pattern::Eicar), ..Usage::SERVER },
    open: |rest, product| Ok(Box::new(Clamd(Server::new(rest, 3310, product)?))),
};

const CHUNK: usize = 1 << 20;

struct Clamd(Server);

impl Scanner for Clamd {
    fn scan(&mut self, message: &[u8], _: &Origin) -> Result<Scan, Failure> {
        let mut request = b"zINSTREAM\0".to_vec();
        for chunk in message.chunks(CHUNK).chain([&[][..]]) {
            request.extend((chunk.len() as u32).to_be_bytes());
            request.extend_from_slice(chunk);
        }
        match self.0.exchange(&request, |reply| reply.ends_with(b"\0")) {
            Ok(raw) => parse(&raw),
            // Past its size limit clamd says so, and hangs up on the rest.
            Err(failure) if failure.raw.ends_with(b"ERROR\0") => parse(&failure.raw),
            Err(failure) => Err(failure),
        }
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.0.connect().map(drop)
    }

    /// EICAR is in the official signatures, whose version follows a slash.
    fn honours_pattern(&mut self) -> bool {
        let version = self.0.exchange(b"zVERSION\0", |reply| reply.ends_with(b"\0"));
        version.is_ok_and(|version| version.contains(&b'/'))
    }
}

fn parse(raw: &[u8]) -> Result<Scan, Failure> {
    let failure = |fault, problem| {
        Failure::new(fault, format!("{problem}: {:?}", excerpt(raw))).with_raw(raw)
    };
    let reply = String::from_utf8_lossy(raw);
    let reply =
        reply.strip_suffix('\0').ok_or_else(|| failure(Fault::Broken, "the reply is cut short"))?;
    let result = reply.strip_prefix("stream: ");
    let (said, rules) = match (result, result.and_then(|result| result.strip_suffix(" FOUND"))) {
        (Some("OK"), _) => ("OK", Vec::new()),
        // With AlertExceedsMax, this is how clamd says that it gave up.
        (_, Some(name)) if !name.starts_with("Heuristics.Limits.Exceeded") => {
            ("FOUND", vec![name.into()])
        }
        _ => return Err(failure(Fault::Refused, "clamd did not scan it")),
    };
    Ok(Scan { said: said.into(), rules, raw: raw.into(), ..Scan::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_scan_is_a_verdict() {
        assert_eq!(parse(b"stream: OK\0").unwrap().said, "OK");
        assert_eq!(parse(b"stream: Some.Name FOUND\0").unwrap().rules, ["Some.Name"]);
        for reply in [
            "stream: OK",
            "INSTREAM size limit exceeded. ERROR\0",
            "stream: Heuristics.Limits.Exceeded.MaxFiles FOUND\0",
        ] {
            assert!(parse(reply.as_bytes()).is_err(), "{reply}");
        }
    }
}
