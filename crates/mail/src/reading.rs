//! What a person needs to judge a message, as plain text and with no sign of a filter's verdict.

use std::{collections::HashSet, ops::ControlFlow, sync::LazyLock};

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::{
    headers,
    mime::{Part, without_markup},
};

/// A fixed list, since any other field could hold some filter's verdict.
const FIELDS: [&str; 9] =
    ["Subject", "From", "Reply-To", "Sender", "Return-Path", "To", "Cc", "Date", "List-Id"];
const TEXT_BYTES: usize = 256 * 1024;
const MOST_PARTS: usize = 100;
const MOST_LINKS: usize = 300;

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let attribute = r#"\b(?:href|action)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#;
    Regex::new(&format!(r#"(?i){attribute}|(https?://[^\s<>"']+)"#)).expect("the pattern is valid")
});
static AUTHENTICATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:spf|dkim|dmarc)=[a-z]+").expect("the pattern is valid"));

/// All the text is the sender's: make it inert before showing it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub fields: Vec<(&'static str, String)>,
    /// Each part that is text. An attack may say one thing in HTML and another in plain text.
    pub texts: Vec<String>,
    /// Where its links and forms lead, whatever they claim.
    pub links: Vec<String>,
    pub attachments: Vec<Attachment>,
    /// Something was left out, for its size or depth.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub name: String,
    pub kind: String,
    pub size: u64,
    pub sha256: String,
}

impl Reading {
    pub fn of(message: &[u8]) -> Reading {
        let field = |name| Some(headers(message).first(name)?.decoded());
        let fields = FIELDS.into_iter().filter_map(|name| {
            let value = field(name)?;
            let tag =
                if name == "Subject" { crate::strip::tag_length(value.as_bytes()) } else { 0 };
            Some((name, value[tag..].into()))
        });
        let results = field("Authentication-Results").unwrap_or_default();
        let results: Vec<_> =
            AUTHENTICATION.find_iter(&results).map(|found| found.as_str()).collect();
        let mut reading = Reading { fields: fields.collect(), ..Reading::default() };
        reading
            .fields
            .extend((!results.is_empty()).then(|| ("Authentication", results.join(", "))));
        reading.take_parts(Part::new(message), true);
        let mut seen = HashSet::new();
        reading.links.retain(|link| !link.is_empty() && seen.insert(link.clone()));
        reading.is_cut |= reading.links.len() > MOST_LINKS;
        reading.links.truncate(MOST_LINKS);
        reading
    }

    /// Empty where there is none.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|field| field.0 == name).map_or("", |field| &field.1)
    }

    fn take_parts(&mut self, whole: Part, opens_messages: bool) {
        let visited = whole.leaves(&mut |part| {
            if self.texts.len() + self.attachments.len() >= MOST_PARTS {
                self.is_cut = true;
                return ControlFlow::Break(());
            }
            let is_text = matches!(&*part.kind, "text/plain" | "text/html");
            if part.file_name.is_some() || !is_text {
                let content = part.decoded(usize::MAX);
                self.attachments.push(Attachment {
                    name: part.file_name.clone().unwrap_or_else(|| "(no name)".into()),
                    kind: part.kind.clone(),
                    size: content.len() as u64,
                    sha256: Sha256::digest(&content)
                        .iter()
                        .map(|byte| format!("{byte:02x}"))
                        .collect(),
                });
                if part.is_message() && opens_messages {
                    self.take_parts(Part::new(&content), false);
                }
            }
            if is_text {
                self.take_text(part);
            }
            ControlFlow::Continue(())
        });
        self.is_cut |= visited.is_err();
    }

    fn take_text(&mut self, mut part: Part) {
        self.is_cut |= part.body.len() > TEXT_BYTES;
        let is_html = std::mem::take(&mut part.kind) == "text/html";
        let source = part.text(TEXT_BYTES);
        let plain = |text: &str| if is_html { without_markup(text) } else { text.to_owned() };
        let targets =
            LINK.captures_iter(&source).filter_map(|found| found.iter().skip(1).flatten().next());
        self.links.extend(targets.map(|target| plain(target.as_str()).trim().to_owned()));
        let text = plain(&source);
        let mut lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
        lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
        let is_same = |other: &String| other.split_whitespace().eq(text.split_whitespace());
        if !lines.is_empty() && !self.texts.iter().any(is_same) {
            self.texts.push(lines.join("\n"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_has_true_link_targets_and_hashes_but_no_verdict() {
        let reading = Reading::of(
            b"Subject: ***SPAM*** [Phishing] Invoice\nX-Spam-Flag: YES\n\
              Authentication-Results: mx; spf=fail; compauth=fail reason=001\n\
              Content-Type: multipart/mixed; boundary=b\n\n\
              --b\nContent-Type: text/html\n\n<a HREF='http://bad.example/?a=1&amp;b'>your bank</a>\n\
              --b\nContent-Type: application/zip; name=a.zip\nContent-Transfer-Encoding: base64\n\nYWJj\n--b--\n",
        );
        assert_eq!(
            reading.fields,
            [("Subject", "Invoice".into()), ("Authentication", "spf=fail".into())]
        );
        assert_eq!(reading.texts, ["your bank"]);
        assert_eq!(reading.links, ["http://bad.example/?a=1&b"]);
        // The SHA-256 of "abc", from FIPS 180.
        assert!(reading.attachments[0].sha256.starts_with("ba7816bf8f01cfea"));
    }
}
