//! Changes that a stored message needs before it is sent again.

use std::ops::Range;

use jiff::Timestamp;

use crate::{
    header::{Field, envelope_length, headers},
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
    let dates: Vec<_> = headers(message).filter_map(|field| Dated::of(&field, message)).collect();
    let shift =
        now.as_millisecond() - dates.iter().find(|date| date.is_hop).or(dates.first())?.time;
    let (mut shifted, mut copied) = (Vec::with_capacity(message.len()), 0);
    for Dated { on_the_clock, range, .. } in dates {
        let Ok(time) = Timestamp::from_millisecond(on_the_clock + shift) else { continue };
        // Filters know each program's way of writing a date, so the form stays as it was.
        let old = &message[range.clone()];
        let weekday = if old[0].is_ascii_digit() { "" } else { "%a, " };
        let day = old
            .iter()
            .skip_while(|byte| !byte.is_ascii_digit())
            .take_while(|byte| byte.is_ascii_digit());
        let day = if day.count() > 1 {
            "%d"
        } else if old.get(3..6) == Some(b",  ") {
            "%e"
        } else {
            "%-d"
        };
        shifted.extend_from_slice(&message[copied..range.start]);
        shifted
            .extend(time.strftime(&format!("{weekday}{day} %b %Y %H:%M:%S")).to_string().bytes());
        copied = range.end;
    }
    shifted.extend_from_slice(&message[copied..]);
    Some(shifted)
}

/// A date in a field. Times are in milliseconds since the Unix epoch.
struct Dated {
    is_hop: bool,
    time: i64,
    /// What it would be without its zone.
    on_the_clock: i64,
    /// Where it is in the message, up to its zone.
    range: Range<usize>,
}

impl Dated {
    fn of(field: &Field, message: &[u8]) -> Option<Dated> {
        let is_hop = field.is("Received");
        let after = if is_hop {
            memchr::memrchr(b';', field.value)? + 1
        } else {
            field.is("Date").then_some(0)?
        };
        let text = field.value[after..].trim_ascii_start();
        let start =
            field.range.start + message[field.range.clone()].trim_ascii_end().len() - text.len();
        let colon = memchr::memchr(b':', text)?;
        let length = colon
            + text[colon..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit() || **byte == b':')
                .count();
        let on_the_clock = mime::date(&[&text[..length], b" +0000"].concat())?;
        Some(Dated { is_hop, time: mime::date(text)?, on_the_clock, range: start..start + length })
    }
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
    fn dates_keep_their_distance_and_their_form() {
        let message = b"Received: by a;\n Thu, 22 Aug 2002 13:00:00 +0100 (IST)\r\nDate: 22 Aug 2002 09:00:00 -0000\nReceived: by b; soon\n\nx";
        let shifted = shift_dates(message, "2027-01-04T12:00Z".parse().unwrap()).unwrap();
        assert_eq!(
            String::from_utf8(shifted).unwrap(),
            "Received: by a;\n Mon, 04 Jan 2027 13:00:00 +0100 (IST)\r\nDate: 04 Jan 2027 09:00:00 -0000\nReceived: by b; soon\n\nx"
        );
    }
}
