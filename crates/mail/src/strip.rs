//! Headers that would tell a filter what an earlier filter, or the mailbox's owner, thought.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::Regex;

use crate::headers;

/// Stamped by filters.
pub(crate) const VERDICT_HEADERS: &[&str] = &[
    "X-Spam*",
    "X-Rspamd-*",
    "X-Bogosity",
    "X-DSPAM-*",
    "X-CRM114-*",
    "X-Virus-*",
    "X-Amavis-*",
    "X-MailScanner*",
    "X-Forefront-Antispam-Report*",
    "X-Microsoft-Antispam*",
    "X-MS-Exchange-Organization-SCL",
    "X-MS-Exchange-Organization-PCL",
    "X-MS-Exchange-Organization-Antispam-Report",
    "X-MS-Exchange-AntiSpam-*",
    "X-Gm-Spam",
    "X-Gm-Phishy",
    "X-Proofpoint-Spam-*",
    "X-Proofpoint-Virus-*",
    "X-Mimecast-Spam-*",
    "X-Mimecast-Bulk-Signature",
    "X-Mimecast-Impersonation-Protect",
    "X-Barracuda-Spam-*",
    "X-Barracuda-Bayes",
    "X-BESS-Spam-*",
    "X-ASG-Whitelist",
    "X-ASG-Tag",
    "X-IronPort-Anti-Spam-*",
    "X-IronPort-AV",
    "X-YahooFilteredBulk",
    "X-PMX-Spam",
    "X-Assp-*",
    "X-VadeSecure-*",
    "X-CMAE-*",
    "X-GMX-Antispam",
    "X-UI-Filterresults",
];

/// Written by mail clients, to record a folder or a tag such as Junk.
pub(crate) const FOLDER_HEADERS: &[&str] =
    &["X-Gmail-Labels", "X-Keywords", "X-Mozilla-Keys", "X-Folder", "X-Label"];

/// Written at delivery, which a mail server takes for a loop, or asking for mail to be sent to an
/// address in the message.
const DELIVERY_HEADERS: &[&str] = &[
    "Return-Path",
    "Delivered-To",
    "X-Original-To",
    "Envelope-To",
    "X-Envelope-*",
    "Delivery-Date",
    "Status",
    "X-Status",
    "X-UID",
    "X-UIDL",
    "X-IMAP*",
    "X-Mozilla-Status*",
    "X-GM-THRID",
    "Content-Length",
    "X-MS-Exchange-Organization-*",
    "Disposition-Notification-To",
    "Return-Receipt-To",
    "X-Confirm-Reading-To",
    "Errors-To",
];

/// The message without old verdict and folder-label headers and subject tags, and the names of those that went, each
/// once. Every other byte stays.
pub fn strip_verdicts(message: &[u8]) -> (Cow<'_, [u8]>, Vec<String>) {
    strip(message, &[])
}

/// As [`strip_verdicts`], and also without what a mail server must not be handed again.
pub fn strip_for_delivery(message: &[u8]) -> (Cow<'_, [u8]>, Vec<String>) {
    strip(message, DELIVERY_HEADERS)
}

/// The length of what filters have put in front of a subject, such as `[SPAM] `.
pub(crate) fn tag_length(subject: &[u8]) -> usize {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"(?:(?:possible|probable|suspected)\s+)?(?:spam|junk|phish|phishing|virus|suspicious)\??(?:[ :=(-]*[\d.]+\)?)?";
        Regex::new(&format!(r"(?i-u)^(?:\s*[\[*{{(]+\s*{word}\s*[\]*}})]+:?)+\s*"))
            .expect("the pattern is valid")
    });
    match subject.first() {
        Some(b'[' | b'*' | b'{' | b'(') => TAG.find(subject).map_or(0, |tag| tag.end()),
        _ => 0,
    }
}

fn strip<'a>(message: &'a [u8], others: &[&str]) -> (Cow<'a, [u8]>, Vec<String>) {
    let (mut kept, mut copied, mut names) = (Vec::new(), 0, Vec::new());
    for field in headers(message) {
        if field.is_among(VERDICT_HEADERS)
            || field.is_among(FOLDER_HEADERS)
            || field.is_among(others)
            // MailScanner puts the site's own name first.
            || field.name().starts_with("X-") && field.name().contains("-MailScanner")
        {
            kept.extend_from_slice(&message[copied..field.range.start]);
            copied = field.range.end;
            names.push(field.name().to_owned());
        } else if field.is("Subject") && tag_length(field.value) > 0 {
            let end = field.range.start + message[field.range].trim_ascii_end().len();
            let start = end - field.value.len();
            kept.extend_from_slice(&message[copied..start]);
            copied = start + tag_length(field.value);
            names.push("a tag in the subject".into());
        }
    }
    if names.is_empty() {
        return (Cow::Borrowed(message), names);
    }
    kept.extend_from_slice(&message[copied..]);
    names.sort_by_cached_key(|name| name.to_ascii_lowercase());
    names.dedup_by(|one, other| one.eq_ignore_ascii_case(other));
    (Cow::Owned(kept), names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_verdicts_and_folder_labels_go() {
        let message =
            b"From a\nx-spam-status: Yes,\r\n\ttests=A\r\nTo: b\r\nX-Gmail-Labels: Spam\n\
                        X-Spam-Status: No\n\nX-Spam: in the body\n";
        let (kept, names) = strip_verdicts(message);
        assert_eq!(*kept, *b"From a\nTo: b\r\n\nX-Spam: in the body\n");
        assert_eq!(names, ["X-Gmail-Labels", "x-spam-status"]);
    }

    #[test]
    fn a_filters_tag_leaves_the_subject_and_a_lists_stays() {
        let stripped = |message: &[u8]| strip_verdicts(message).0.into_owned();
        assert_eq!(stripped(b"Subject: ***SPAM*** [a] b\r\n\r\n"), b"Subject: [a] b\r\n\r\n");
        assert_eq!(stripped(b"Subject: [spam-list] b\n\n"), b"Subject: [spam-list] b\n\n");
    }
}
