//! What a mail server answers, and whether a refusal is its judgement of the mail.

use crate::{Failure, Fault, link::Link, scan::excerpt};

const MAX_REPLY: usize = 64 << 10;

/// What servers write when the fault is in the transport, whatever code they give it.
const TRANSPORT: &str = "too large|too big|too long|size limit|size exceeds|maximum size|max size|message size|\
    relay access|relaying|relay not|relay denied|unable to relay|to relay|authentication required|\
    authentication is required|not authenticated|must authenticate|starttls|syntax|rfc 5322|rfc5322|rfc 2822|\
    bare lf|bare <lf>|bare line|user unknown|unknown user|no such user|unknown recipient|mailbox full|\
    over quota|mail loop|forwarding loop|too many hops|rate limit|sending limit|not owned by|send as this sender|\
    exceed|quota|is full|unavailable|invalid recipient|illegal header|invalid header|internal error|too many";
/// What leaves no doubt, whatever else the reply mentions.
const FINDING: &str =
    "virus found|virus detected|malware detected|infected|spam detected|as spam|spam score";
/// What they write of the mail itself, under a code that would mean something else.
const JUDGEMENT: &str = "spam|virus|malware|phish|infected";

pub struct Reply {
    pub code: u16,
    pub raw: Vec<u8>,
}

impl Reply {
    pub fn read(link: &mut Link) -> Result<Reply, Failure> {
        let mut raw = Vec::new();
        loop {
            let start = raw.len();
            link.line(&mut raw, MAX_REPLY)?;
            let line = &raw[start..];
            let code = line.get(..3).and_then(|code| str::from_utf8(code).ok()?.parse().ok());
            match code {
                Some(200..600) if line.get(3) == Some(&b'-') => {}
                Some(code @ 200..600) => return Ok(Reply { code, raw }),
                _ => {
                    let problem =
                        format!("this is not a reply from a mail server: {:?}", excerpt(&raw));
                    return Err(Failure::new(Fault::Broken, problem));
                }
            }
        }
    }

    pub fn is_positive(&self) -> bool {
        self.code / 100 == 2
    }

    pub fn failure(self, fault: Fault, what: &str) -> Failure {
        Failure::new(fault, format!("{what}: {:?}", excerpt(&self.raw))).with_raw(&self.raw)
    }

    /// Whether it is about the envelope's sender, who is ours whatever the mail.
    pub fn blames_sender(&self, sender: &str) -> bool {
        let text = String::from_utf8_lossy(&self.raw).to_lowercase();
        [&sender.to_lowercase(), "sender address", "spf"].iter().any(|words| text.contains(words))
    }

    /// Whether a 5xx is a refusal by policy. The status codes are those of RFC 3463.
    pub fn is_policy(&self) -> bool {
        let text = String::from_utf8_lossy(&self.raw[3..]).to_lowercase();
        let says = |phrases: &str| phrases.split('|').any(|phrase| text.contains(phrase));
        let first = text.trim_start_matches([' ', '-', '#']).split_whitespace().next();
        let status = first.and_then(|word| word.strip_prefix("5.")?.split_once('.'));
        match (self.code, status) {
            _ if says(TRANSPORT) && !says(FINDING) => false,
            (500..=504 | 523 | 530..=538 | 555, _) => false,
            // Logins, encryption, and Microsoft's codes for relaying.
            (_, Some(("7", "8" | "9" | "10" | "11" | "54" | "57" | "60" | "64"))) => false,
            (_, Some(("7", _))) => true,
            (541 | 550 | 554 | 571, None | Some(("0", _))) => true,
            (_, None | Some(("0" | "6", _))) => says(JUDGEMENT),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_judgement_of_the_mail_is_policy() {
        let is_policy =
            |line: &str| Reply { code: line[..3].parse().unwrap(), raw: line.into() }.is_policy();
        for line in [
            "554 5.7.1 Spam message rejected",
            "550 Administrative prohibition",
            "550-5.7.26 Unauthenticated email is not accepted due to the DMARC policy",
            "552 5.7.0 This message was blocked because its content presents a security issue",
            "554 5.6.0 Virus found",
            "554 5.7.1 Virus found: Html.Exploit.Syntax-1",
            "550 5.7.1 Spam detected, message size 2345, score 18",
        ] {
            assert!(is_policy(line), "{line}");
        }
        for line in [
            "552 5.3.4 Error: message file too big",
            "552 Exceeded storage allocation",
            "554 5.7.1 <a@b>: Relay access denied",
            "530 5.7.0 Must issue a STARTTLS command first",
            "550 5.1.1 <a@b>: Recipient address rejected",
            "550 5.6.11 The message has an invalid form",
            "550 5.7.1 This message is not RFC 5322 compliant",
            "501 5.5.4 Bad parameter",
            "535 5.7.8 Bad credentials",
            "554 5.4.0 Error",
            "550 Message exceeds the maximum allowed size",
            "550 Requested action not taken: mailbox unavailable",
            "554 5.0.0 Internal error",
            "550 5.7.1 Too many messages, slow down",
        ] {
            assert!(!is_policy(line), "{line}");
        }
    }
}
