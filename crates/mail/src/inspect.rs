//! What `add` needs to know of a message.

use std::ops::ControlFlow;

use mailtrial_model::{Sketch, normal_id};

use crate::{
    Problem, headers, limits,
    mime::{self, Part},
};

/// How much of a text part is read. Marketing HTML can open with many kilobytes of style.
const PLAIN_BYTES: usize = 4 * 1024;
const HTML_BYTES: [usize; 2] = [12 * 1024, 64 * 1024];
/// Text that fills a sketch, so that no more HTML need be read.
const ENOUGH_BYTES: usize = 1000;
/// A plain part that is shorter than this may only stand in for the HTML.
const STAND_IN_BYTES: usize = 800;

/// Stamped by KnowBe4, Gophish, Cofense, Proofpoint and Hoxhunt, so that filters let the mail in.
const SIMULATION_HEADERS: &[&str] = &[
    "X-PhishTest*",
    "X-Phish-CRID",
    "X-Gophish*",
    "X-PhishMe*",
    "X-ThreatSim*",
    "X-Hoxhunt*",
    "X-Phishing-Simulation",
];

/// How mail clients open the quoted part of an inline forward, in lower case.
const FORWARD_MARKS: &[&str] = &[
    "forwarded message",
    "weitergeleitete nachricht",
    "message transféré",
    "mensaje reenviado",
    "messaggio inoltrato",
    "doorgestuurd bericht",
    "mensagem encaminhada",
];
const FORWARD_SUBJECTS: &[&str] = &["fw", "fwd", "wg", "tr", "rv", "enc", "doorst", "vb", "转发"];

#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Normalised.
    pub message_id: Option<String>,
    /// When it arrived, by the topmost `Received`, or else its `Date`, which its sender chose. In
    /// milliseconds since the Unix epoch.
    pub date: Option<i64>,
    pub sketch: Option<Sketch>,
    pub forward: Option<Forward>,
    pub is_simulation: bool,
}

/// How a message carries another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forward {
    Attached,
    Inline,
}

/// Fails for a message that is past the [`limits`].
pub fn inspect(message: &[u8]) -> Result<Inspection, Problem> {
    check_lines(message)?;
    let mut inspection = Inspection::default();
    let (mut subject, mut id, mut received, mut written) = (None, None, None, None);
    for field in headers(message) {
        if field.is("Received") {
            received =
                received.or_else(|| mime::date(field.value.rsplit(|byte| *byte == b';').next()?));
        } else if field.is("Date") {
            written.get_or_insert(field.value);
        } else if field.is("Message-ID") {
            id.get_or_insert(field.value);
        } else if field.is("Subject") {
            subject.get_or_insert_with(|| field.decoded());
        } else if field.is_among(SIMULATION_HEADERS)
            || field.is("X-Mailer") && field.value.eq_ignore_ascii_case(b"gophish")
        {
            inspection.is_simulation = true;
        }
    }
    inspection.date = received.or_else(|| mime::date(written?));
    inspection.message_id = id
        .map(|id| String::from_utf8_lossy(&normal_id(id)).into_owned())
        .filter(|id| !id.is_empty());

    let (mut plain, mut html, mut other, mut has_mail) = (None, None, None, false);
    Part::new(message).leaves(&mut |part| {
        has_mail |= is_attached_mail(&part);
        match (&*part.kind, &part.file_name) {
            ("text/plain", None) => plain.get_or_insert(part),
            ("text/html", None) => html.get_or_insert(part),
            _ => other.get_or_insert(part),
        };
        ControlFlow::Continue(())
    })?;
    let mut text = plain.map(|part| part.text(PLAIN_BYTES)).unwrap_or_default();
    if let Some(html) = html.as_ref().filter(|_| text.trim().len() < STAND_IN_BYTES) {
        let mut shown = html.text(HTML_BYTES[0]);
        if shown.len() < ENOUGH_BYTES && html.body.len() > HTML_BYTES[0] {
            shown = html.text(HTML_BYTES[1]);
        }
        if !shown.trim().is_empty() {
            text = shown;
        }
    }
    let subject = subject.unwrap_or_default();
    let wordless = other.or(html).map_or(&[][..], |part| part.body);
    inspection.sketch = Sketch::new(&subject, &text, wordless);
    inspection.forward = match has_mail {
        true => Some(Forward::Attached),
        false => is_inline_forward(&subject, &text).then_some(Forward::Inline),
    };
    Ok(inspection)
}

pub(crate) fn is_attached_mail(part: &Part) -> bool {
    let extension = part.file_name.as_ref().and_then(|name| name.rsplit_once('.'));
    part.is_message()
        || part.kind == "application/vnd.ms-outlook"
        || extension.is_some_and(|(_, end)| {
            end.eq_ignore_ascii_case("eml") || end.eq_ignore_ascii_case("msg")
        })
}

fn is_inline_forward(subject: &str, text: &str) -> bool {
    let is_forward = |(start, _): (&str, _)| {
        FORWARD_SUBJECTS.iter().any(|mark| start.trim().eq_ignore_ascii_case(mark))
    };
    let is_mark = |line: &str| {
        (line.starts_with("--") || line.starts_with("Begin f"))
            && FORWARD_MARKS.iter().any(|mark| line.to_lowercase().contains(mark))
    };
    subject.split_once(':').is_some_and(is_forward) || text.lines().take(20).any(is_mark)
}

fn check_lines(message: &[u8]) -> Result<(), Problem> {
    let mut rest = message;
    while rest.len() > limits::LINE_BYTES {
        let end =
            memchr::memrchr(b'\n', &rest[..=limits::LINE_BYTES]).ok_or(Problem::LineLength)?;
        rest = &rest[end + 1..];
    }
    Ok(())
}
