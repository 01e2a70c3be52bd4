use std::io::{self, Read};

use mailtrial_mail::{Quoting, Role, identity, limits};

use super::*;

/// With either line end.
#[track_caller]
fn check(mbox: &str, expected: &[&str]) {
    assert_eq!(outline(&read(mbox)), expected);
    assert_eq!(outline(&read(mbox.replace('\n', "\r\n"))), expected);
}

fn around(body: &str) -> String {
    format!("{SEPARATOR}Subject: 1\n\n{body}\n{SEPARATOR}{}", message("2"))
}

#[test]
fn any_messages_come_back_from_a_quoted_mbox_and_from_one_with_lengths() {
    for seed in 0..100 {
        let messages = awkward_messages(&mut fastrand::Rng::with_seed(seed));
        assert!(texts(&read(mboxrd(&messages))) == messages, "seed {seed}");

        let entry = |message: &String| {
            let (head, body) = message.split_once("\n\n").unwrap();
            format!("{SEPARATOR}{head}\nContent-Length: {}\n\n{body}\n", body.len())
        };
        let items = read(messages.iter().map(entry).collect::<String>());
        let found = items.iter().map(|item| identity(&mail(item).bytes));
        assert!(
            found.eq(messages.iter().map(|message| identity(message.as_bytes()))),
            "seed {seed}"
        );
    }
}

#[test]
fn every_form_of_separator_splits_even_without_a_blank_line() {
    for line in [
        "From ",
        "From -",
        "From 1844347792267117879@xxx",
        "From MAILER-DAEMON",
        "From  Mon Jan  1 10:00:00 2024",
        "From 12@xxx Mon Mar 02 10:00:30 +0000 2026",
        "From ann at example.org  Mon Jan  1 10:00:00 2024",
        "\u{feff}From - Mon Jan  1 10:00:00 2024",
    ] {
        check(&format!("{line}\n{}{line}\n{}", message("1"), message("2")), &["1", "2"]);
    }
}

#[test]
fn prose_a_patch_and_an_attached_mailbox_do_not_split() {
    for body in [
        "From here on it is easy.\nReally.\n",
        "From the desk of the director\nTo: all staff\nSubject: memo\n",
        "From Bob\nTo: Alice\n",
        "From a@example.org Mon Jan  1 10:00:00 2024\nis how they start\n",
        "From 0123abcd Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nSubject: [PATCH] x\n",
    ] {
        check(&around(body), &["1", "2"]);
    }
    let open =
        format!("{SEPARATOR}Subject: 1\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n");
    check(&format!("{open}{}--b--\n\n{open}--b--\n", around("")), &["1", "1"]);
    check(&format!("{open}cut short\n\n{open}--b--\n"), &["1", "1"]);
}

#[test]
fn a_length_that_lands_nowhere_is_ignored() {
    for length in ["2", "60", "99999", "-1"] {
        check(
            &around("Text.\n").replacen("\n\n", &format!("\nContent-Length: {length}\n\n"), 1),
            &["1", "2"],
        );
    }
}

#[test]
fn the_dialect_decides_which_lines_lose_a_quote() {
    for (quoting, body, lines) in [
        (Quoting::Mboxrd, "From a\n>From b\n", 2),
        (Quoting::Mboxo, "From a\n>>From b\n", 1),
        (Quoting::None, ">From a\n>>From b\n", 0),
    ] {
        let items =
            read_with(&Options { quoting, ..Options::default() }, around(">From a\n>>From b\n"));
        assert_eq!(texts(&items)[0], format!("Subject: 1\n\n{body}"));
        assert_eq!(mail(&items[0]).unquoted_lines, lines);
    }
}

#[test]
fn a_file_with_one_message_is_kept_byte_for_byte() {
    let file = format!("{SEPARATOR}Subject: 1\r\n\n>From here\n\n\n");
    assert_eq!(texts(&read(&file)), [file]);
}

#[test]
fn other_text_encodings_give_the_same_mail() {
    let mbox = around("é\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{mbox}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, mbox.replace('\n', "\r").into(), format!("\u{feff}\n{mbox}").into()] {
        assert_eq!(texts(&read(bytes)), texts(&read(&mbox)));
    }
}

#[test]
fn what_is_no_message_is_accounted_for() {
    check(&around("").replacen("Subject", "X-Mozilla-Status: 0009\nSubject", 1), &["Deleted", "2"]);
    check(&format!("the end of another\n\n{}", around("")), &["Damaged", "1", "2"]);
}

#[test]
fn takeout_labels_may_be_folded_encoded_and_translated() {
    let labels = "X-Gmail-Labels: =?UTF-8?Q?Ge=C3=B6ffnet,?=\n =?UTF-8?Q?Entw=C3=BCrfe?=\nSubject";
    let items = read(around("").replacen("Subject", labels, 1));
    assert_eq!(mail(&items[0]).filing.role(), Some(Role::Drafts));
    assert_eq!(items[1].place.to_string(), format!("input#2@{}", 44 + labels.len() + 6));
    assert_eq!(mail(&items[1]).filed, Some(1_704_103_200_000));
}

#[test]
fn a_message_past_the_limit_fails_alone() {
    let (start, end) =
        (format!("{SEPARATOR}Subject: 1\n\n"), format!("\n{SEPARATOR}{}", message("2")));
    let line = io::repeat(b'x').take((limits::MESSAGE_BYTES + limits::MEGABYTE) as u64);
    let mut input = start.as_bytes().chain(line).chain(end.as_bytes());
    let items = collect(&Options::default(), |reader| reader.stream("input", &mut input));
    assert_eq!(outline(&items), ["MessageSize", "2"]);
}

#[test]
fn a_whole_separator_splits_despite_one_broken_line_or_a_missing_line_feed() {
    let first = format!("{SEPARATOR}{}", message("1"));
    for broken in ["garbage\n", "\n", "X-Long: a\nunindented\n"] {
        let items = read(format!("{first}\n{SEPARATOR}{broken}{}", message("2")));
        assert_eq!(items.len(), 2, "{broken}");
    }
    check(&format!("{first}last word{SEPARATOR}{}", message("2")), &["1", "2"]);
    check(&format!("{first}\nFrom root 2026-03-02 10:00:00\n{}", message("2")), &["1", "2"]);
    for quote in ["> ", "+", "&gt;", "=3E", "("] {
        check(&format!("{first}\n{quote}{SEPARATOR}{}", message("quoted")), &["1"]);
    }
    for prose in ["From 2027-01-05 10:00 UTC\n", "From Tue, Jan 5, 10:00 to 12:00\n\n"] {
        check(&format!("{first}\n{prose}Impact: none\nContact: Ann\n"), &["1"]);
    }
}
