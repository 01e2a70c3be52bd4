//! Changes that a stored message needs before it is sent again.

use jiff::{Timestamp, tz::Offset};

use crate::{
    header::{envelope_length, headers},
    mime,
};

/// Marks a copy that was handed to a mail server, so that it can be found in a mailbox.
pub const TOKEN_HEADER: &str = "X-Mailtrial-Token";

/// The message with its token on top, and without a leading `From ` line. A new Message-ID takes the
/// place of the old one. Also gives a phrase for each change.
pub fn with_token(message: &[u8], token: &str, message_id: Option<&str>) -> (Vec<u8>, Vec<String>) {
    let mut changes = vec![format!("added {TOKEN_HEADER}")];
    let mut copied = envelope_length(message);
    if copied > 0 {
        changes.push("dropped the mbox From line".into());
    }
    let end = if crate::header::first_line(&message[copied..]).ends_with(b"\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut marked = Vec::with_capacity(message.len() + 200);
    marked.extend(format!("{TOKEN_HEADER}: {token}{end}").bytes());
    let mut new_id = message_id.map(|id| format!("Message-ID: <{id}>{end}"));
    for field in headers(message) {
        let is_old_id = message_id.is_some() && field.is("Message-ID");
        if is_old_id || field.is(TOKEN_HEADER) {
            marked.extend_from_slice(&message[copied..field.range.start]);
            marked.extend(new_id.take_if(|_| is_old_id).unwrap_or_default().bytes());
            copied = field.range.end;
        }
    }
    changes.extend(message_id.map(|_| {
        if new_id.is_some() { "added a Message-ID" } else { "renewed the Message-ID" }.into()
    }));
    marked.splice(0..0, new_id.unwrap_or_default().bytes());
    marked.extend_from_slice(&message[copied..]);
    (marked, changes)
}

/// Moves the dates of Date and of every Received field alike, so that the message was received `now`
/// and its dates still differ as they did. `None` if it has no date that can be read.
pub fn shift_dates(message: &[u8], now: Timestamp) -> Option<Vec<u8>> {
    let dated = headers(message).filter_map(|field| {
        let start = match field.is("Received") {
            true => memchr::memrchr(b';', field.value)? + 1,
            false => field.is("Date").then_some(0)?,
        };
        let text = field.value[start..].trim_ascii_start();
        let end = field.range.start + message[field.range.clone()].trim_ascii_end().len();
        Some((field.is("Received"), mime::date(text)?, end - text.len()..end))
    });
    let dated: Vec<_> = dated.collect();
    let shift =
        now.as_millisecond() - dated.iter().find(|(is_hop, ..)| *is_hop).or(dated.first())?.1;
    let (mut shifted, mut copied) = (Vec::with_capacity(message.len()), 0);
    for (_, time, range) in dated {
        let Ok(time) = Timestamp::from_millisecond(time + shift) else { continue };
        shifted.extend_from_slice(&message[copied..range.start]);
        shifted.extend(
            Offset::UTC
                .to_datetime(time)
                .strftime("%a, %d %b %Y %H:%M:%S +0000")
                .to_string()
                .bytes(),
        );
        copied = range.end;
    }
    shifted.extend_from_slice(&message[copied..]);
    Some(shifted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_one_token_and_one_id() {
        let message = b"From a Mon Jan 1\nX-Mailtrial-Token: old\nA: 1\nMessage-Id:\n <old@a>\n\nMessage-ID: body\n";
        let marked = |id| String::from_utf8(with_token(message, "t", id).0).unwrap();
        assert_eq!(
            marked(Some("new@a")),
            "X-Mailtrial-Token: t\nA: 1\nMessage-ID: <new@a>\n\nMessage-ID: body\n"
        );
        assert!(marked(None).starts_with("X-Mailtrial-Token: t\nA: 1\nMessage-Id:\n <old@a>\n"));
    }

    #[test]
    fn dates_keep_their_distance() {
        let message = b"Received: by a;\n Thu, 22 Aug 2002 13:00:00 +0100 (IST)\r\nDate: 22 Aug 2002 09:00:00 -0000\nReceived: by b; soon\n\nx";
        let shifted = shift_dates(message, "2027-01-04T12:00Z".parse().unwrap()).unwrap();
        assert_eq!(
            String::from_utf8(shifted).unwrap(),
            "Received: by a;\n Mon, 04 Jan 2027 12:00:00 +0000\r\nDate: Mon, 04 Jan 2027 09:00:00 +0000\nReceived: by b; soon\n\nx"
        );
    }
}
