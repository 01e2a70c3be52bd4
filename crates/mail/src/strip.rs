//! Headers that would tell a filter what an earlier filter, or the mailbox's owner, thought.

use std::borrow::Cow;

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

/// The message without old verdict and folder-label headers, and the names of those that went, each
/// once. Every other byte stays.
pub fn strip_verdicts(message: &[u8]) -> (Cow<'_, [u8]>, Vec<String>) {
    strip(message, &[])
}

/// As [`strip_verdicts`], and also without what a mail server must not be handed again.
pub fn strip_for_delivery(message: &[u8]) -> (Cow<'_, [u8]>, Vec<String>) {
    strip(message, DELIVERY_HEADERS)
}

fn strip<'a>(message: &'a [u8], others: &[&str]) -> (Cow<'a, [u8]>, Vec<String>) {
    let (mut kept, mut copied, mut names) = (Vec::new(), 0, Vec::new());
    for field in headers(message) {
        if field.is_among(VERDICT_HEADERS)
            || field.is_among(FOLDER_HEADERS)
            || field.is_among(others)
        {
            kept.extend_from_slice(&message[copied..field.range.start]);
            copied = field.range.end;
            names.push(field.name.to_owned());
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
}
