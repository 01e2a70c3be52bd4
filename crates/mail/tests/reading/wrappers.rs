use base64::{Engine, prelude::BASE64_STANDARD};
use mailtrial_mail::{Forward, Problem, inspect};

use super::*;

fn multipart(boundary: &str, parts: &[String]) -> String {
    let parts: String = parts.iter().map(|part| format!("--{boundary}\n{part}\n")).collect();
    format!(
        "Subject: {boundary}\nContent-Type: multipart/mixed;\n boundary=\"{boundary}\"\n\n{parts}--{boundary}--\n"
    )
}

pub fn unwrapped(bytes: impl AsRef<[u8]>) -> Vec<Item> {
    read_with(&Options { unwrap: true, ..Options::default() }, bytes)
}

#[test]
fn each_attached_mail_is_one_sample_and_only_one_level_is_opened() {
    let attach = |message: &str| format!("Content-Type: message/rfc822\n\n{message}");
    let attack = multipart("b-inner", &[attach(&message("lure"))]);
    let file = format!(
        "Content-Disposition: attachment; filename=\"a.EML\"\nContent-Transfer-Encoding: base64\n\n{}",
        BASE64_STANDARD.encode(message("file"))
    );
    let wrapper = multipart("b", &["\nIs this phish?".into(), attach(&attack), file]);
    assert_eq!(texts(&unwrapped(&wrapper)), [attack, message("file")]);
    assert_eq!(inspect(wrapper.as_bytes()).unwrap().forward, Some(Forward::Attached));
}

#[test]
fn an_inline_forward_is_flagged_and_is_no_sample() {
    assert_eq!(outline(&unwrapped(message("FW: Invoice"))), ["InlineForward"]);
    assert_eq!(outline(&unwrapped(message("Invoice"))), ["NothingAttached"]);
}

#[test]
fn parts_may_nest_up_to_the_limit() {
    let nested = |depth| {
        (0..depth).fold(message("1"), |inner, level| multipart(&format!("b{level}"), &[inner]))
    };
    assert!(inspect(nested(100).as_bytes()).is_ok());
    assert!(matches!(inspect(nested(101).as_bytes()), Err(Problem::MimeDepth)));
    let messages = "Content-Type: message/rfc822\n\n".repeat(10_000);
    assert!(matches!(inspect(messages.as_bytes()), Err(Problem::MimeDepth)));
}
