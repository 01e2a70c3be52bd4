//! rspamd's `/checkv2`. It is spoken over our own socket, as HTTP clients have no Unix sockets and
//! would honour a proxy.

use std::{borrow::Cow, collections::BTreeMap};

use mailtrial_model::{Observed, Origin, Outcome};
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Failure, Fault, Pattern, Scan, Scanner,
    filter::{self, Protocol, Usage},
    scan::excerpt,
    socket::Server,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "rspamd",
    form: "rspamd://HOST:PORT or rspamd:///PATH/TO/SOCKET",
    outcomes: &[
        ("no action", Observed::Outcome(Outcome::Inbox)),
        // Greylisted mail is delivered when the sender tries again.
        ("greylist", Observed::Outcome(Outcome::Inbox)),
        // A rate limit or a failure in rspamd, and no judgement of the message.
        ("soft reject", Observed::ERROR),
        ("add header", Observed::Outcome(Outcome::Junk)),
        ("rewrite subject", Observed::Outcome(Outcome::Junk)),
        ("quarantine", Observed::Outcome(Outcome::AdminQuarantine)),
        ("reject", Observed::Outcome(Outcome::Blocked)),
        ("discard", Observed::Outcome(Outcome::Blocked)),
    ],
    usage: Usage { keys: "headers origin", pattern: Some(Pattern::Gtube), ..Usage::SERVER },
    open: |rest, product| {
        Ok(Box::new(Rspamd {
            server: Server::new(rest, 11333, product)?,
            headers: filter::headers(product)?,
        }))
    },
};

struct Rspamd {
    server: Server,
    headers: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Reply<'a> {
    action: String,
    score: Option<f64>,
    #[serde(default)]
    is_skipped: bool,
    #[serde(default, borrow)]
    symbols: BTreeMap<Cow<'a, str>, IgnoredAny>,
}

struct Response<'a> {
    status: u16,
    length: Option<usize>,
    body: &'a [u8],
}

impl Scanner for Rspamd {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure> {
        // HTTP/1.0 keeps a proxy in front of rspamd from sending the reply in chunks.
        let mut head = format!(
            "POST /checkv2 HTTP/1.0\r\nHost: {}\r\nContent-Length: {}\r\n",
            self.server.host(),
            message.len(),
        );
        for (name, (_, value)) in
            ["IP", "Hostname", "Helo", "From", "Rcpt"].into_iter().zip(origin.fields())
        {
            // What the plan says comes before what the headers do.
            if let Some(value) = value
                .filter(|_| self.headers.iter().all(|(own, _)| !own.eq_ignore_ascii_case(name)))
            {
                head.extend([name, ": ", if value.is_empty() { "<>" } else { &value }, "\r\n"]);
            }
        }
        head.extend(self.headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]));
        head += "\r\n";
        let is_whole = |raw: &[u8]| {
            response(raw)
                .is_some_and(|found| found.length.is_some_and(|length| found.body.len() >= length))
        };
        let raw = self.server.exchange(&[head.as_bytes(), message].concat(), is_whole)?;
        match parse(&raw) {
            Ok(scan) => Ok(Scan { raw, ..scan }),
            Err(failure) => Err(failure.with_raw(&raw)),
        }
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.server.connect().map(drop)
    }

    fn honours_pattern(&mut self) -> bool {
        true
    }
}

fn response(raw: &[u8]) -> Option<Response<'_>> {
    let mut headers = [httparse::EMPTY_HEADER; 48];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(end) = head.parse(raw).ok()? else { return None };
    let length =
        head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("Content-Length"));
    let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    Some(Response { status: head.code?, length, body: &raw[end..] })
}

fn parse(raw: &[u8]) -> Result<Scan, Failure> {
    let broken = |problem: &str, shown| {
        Failure::new(Fault::Broken, format!("{problem}: {:?}", excerpt(shown)))
    };
    let Response { status, length, body } =
        response(raw).ok_or_else(|| broken("this is not a whole reply from rspamd", raw))?;
    if status != 200 {
        return Err(broken(&format!("rspamd answered {status}"), body));
    } else if length.is_some_and(|length| body.len() < length) {
        return Err(broken("the reply is cut short", body));
    }
    // rspamd copies bytes of the message into the options of its symbols.
    let text = String::from_utf8_lossy(body);
    let reply: Reply =
        serde_json::from_str(&text).map_err(|_| broken("the reply has no verdict", body))?;
    if reply.action == "soft reject" && reply.symbols.contains_key("GREYLIST") {
        return Err(Failure::new(Fault::Deferred, "greylisted"));
    }
    let rules = reply.symbols.into_keys().map(Cow::into_owned).collect();
    // A skipped scan that rejects is GTUBE's.
    let listed =
        (reply.is_skipped && reply.action == "no action").then(|| "skipped by its settings".into());
    Ok(Scan { said: reply.action, score: reply.score, rules, listed, ..Scan::default() })
}

/// What each rule added to the score, if this is a reply from rspamd.
pub fn rule_scores(raw: &str) -> Option<BTreeMap<String, f64>> {
    let reply: serde_json::Value = serde_json::from_slice(response(raw.as_bytes())?.body).ok()?;
    let symbols = reply["symbols"].as_object()?.iter();
    symbols.map(|(name, symbol)| Some((name.clone(), symbol["score"].as_f64()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n{\"action\":\"add header\",\"score\":6.5,\
        \"required_score\":15,\"symbols\":{\"ONE\":{\"options\":[\"\xff\"]}}}";

    #[test]
    fn the_action_decides_and_not_the_required_score() {
        let scan = parse(REPLY).unwrap();
        assert_eq!((scan.said.as_str(), scan.score), ("add header", Some(6.5)));
        assert_eq!(scan.rules, ["ONE"]);
    }

    #[test]
    fn no_part_of_a_reply_is_a_verdict() {
        for length in 0..REPLY.len() {
            assert!(parse(&REPLY[..length]).is_err(), "{length}");
        }
    }
}
