//! SpamAssassin's spamd protocol: one `SYMBOLS` request per connection.

use mailtrial_model::{Observed, Origin, Outcome};

use crate::{
    Failure, Fault, Pattern, Scan, Scanner,
    filter::{Protocol, Usage},
    scan::excerpt,
    socket::Server,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "spamd",
    form: "spamd://HOST:PORT or spamd:///PATH/TO/SOCKET",
    outcomes: &[
        ("ham", Observed::Outcome(Outcome::Inbox)),
        ("spam", Observed::Outcome(Outcome::Junk)),
    ],
    usage: Usage { pattern: Some(Pattern::Gtube), ..Usage::SERVER },
    open: |rest, product| Ok(Box::new(Spamd(Server::new(rest, 783, product)?))),
};

struct Spamd(Server);

impl Scanner for Spamd {
    fn scan(&mut self, message: &[u8], _: &Origin) -> Result<Scan, Failure> {
        let head = format!("SYMBOLS SPAMC/1.5\r\nContent-length: {}\r\n\r\n", message.len());
        // spamd reads by lines, and would wait for the end of a last one that has no line feed.
        let raw = self.0.exchange_closing(&[head.as_bytes(), message].concat())?;
        match parse(&raw) {
            Ok(scan) => Ok(Scan { raw, ..scan }),
            Err(failure) => Err(failure.with_raw(&raw)),
        }
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.0.connect().map(drop)
    }

    fn honours_pattern(&mut self) -> bool {
        true
    }
}

fn parse(raw: &[u8]) -> Result<Scan, Failure> {
    let broken =
        |problem: &str| Failure::new(Fault::Broken, format!("{problem}: {:?}", excerpt(raw)));
    let reply = String::from_utf8_lossy(raw);
    let mut status = reply.split_whitespace();
    match (status.next(), status.next()) {
        (Some(version), Some("0")) if version.starts_with("SPAMD/") => {}
        (Some(version), _) if version.starts_with("SPAMD/") => {
            return Err(broken("spamd did not scan it"));
        }
        _ => return Err(broken("this is not a reply from spamd")),
    }
    let (head, body) =
        reply.split_once("\r\n\r\n").ok_or_else(|| broken("the reply is cut short"))?;
    let header = |name: &str| {
        let mut fields = head.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    };
    let length = header("Content-length").map_or(Some(body.len()), |length| length.parse().ok());
    let body = length
        .and_then(|length| body.get(..length))
        .ok_or_else(|| broken("the reply is cut short"))?;
    // `Spam: True ; 9.4 / 5.0`. The word decides, since the score is rounded.
    let verdict = || {
        let (word, scores) = header("Spam")?.split_once(';')?;
        let said = match word.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" => "spam",
            "false" | "no" => "ham",
            _ => return None,
        };
        let score = scores
            .split_once('/')?
            .0
            .trim()
            .parse()
            .ok()
            .filter(|score: &f64| score.is_finite())?;
        Some((said, score))
    };
    let (said, score) = verdict().ok_or_else(|| broken("the reply has no verdict"))?;
    let rules = body.split(',').map(str::trim).filter(|rule| !rule.is_empty()).map(String::from);
    Ok(Scan { said: said.into(), score: Some(score), rules: rules.collect(), ..Scan::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &[u8] =
        b"SPAMD/1.1 0 EX_OK\r\nContent-length: 7\r\nSpam: False ; 5.0 / 5.0\r\n\r\nONE,TWO";

    #[test]
    fn the_word_decides_and_not_the_rounded_score() {
        let scan = parse(REPLY).unwrap();
        assert_eq!((scan.said.as_str(), scan.score), ("ham", Some(5.0)));
        assert_eq!(scan.rules, ["ONE", "TWO"]);
    }

    #[test]
    fn no_part_of_a_reply_is_a_verdict() {
        for length in 0..REPLY.len() {
            assert!(parse(&REPLY[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn an_error_status_is_no_verdict() {
        assert!(parse(b"SPAMD/1.0 76 Bad header line\r\nSpam: False ; 0 / 5\r\n\r\n").is_err());
    }
}
