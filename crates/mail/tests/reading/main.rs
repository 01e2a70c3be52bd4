//! Files as mail programs write them, each made here, and what the reader finds in them.

mod archives;
mod folders;
mod mbox;
mod outlook;
mod wrappers;

use std::ops::ControlFlow;

use mailtrial_mail::{Found, Item, Mail, Options, Reader, summary};

fn collect(options: &Options, read: impl FnOnce(&mut Reader)) -> Vec<Item> {
    let mut items = Vec::new();
    let mut sink = |item| {
        items.push(item);
        ControlFlow::Continue(())
    };
    read(&mut Reader::new(options, &mut sink));
    items
}

fn read_with(options: &Options, bytes: impl AsRef<[u8]>) -> Vec<Item> {
    collect(options, |reader| reader.stream("input", &mut bytes.as_ref()))
}

fn read(bytes: impl AsRef<[u8]>) -> Vec<Item> {
    read_with(&Options::default(), bytes)
}

/// Each item as its subject, or as the name of its skip or its problem.
fn outline(items: &[Item]) -> Vec<String> {
    let word = |item: &Item| match &item.found {
        Found::Mail(mail) => summary(&mail.bytes).subject,
        Found::Skipped(skip) => format!("{skip:?}"),
        Found::Failed(problem) => format!("{problem:?}").split('(').next().unwrap().into(),
    };
    items.iter().map(word).collect()
}

#[track_caller]
fn mail(item: &Item) -> &Mail {
    match &item.found {
        Found::Mail(mail) => mail,
        other => panic!("{}: {other:?}", item.place),
    }
}

fn message(subject: &str) -> String {
    format!("From: a@example.org\nSubject: {subject}\n\nText.\n")
}

const SEPARATOR: &str = "From a@example.org Mon Jan  1 10:00:00 2024\n";

/// Messages whose bodies are made of the lines that trouble an mbox.
fn awkward_messages(random: &mut fastrand::Rng) -> Vec<String> {
    let lines = [
        "\n",
        "\r\n",
        "text\n",
        "From here\n",
        ">From there\r\n",
        ">>From x\n",
        SEPARATOR,
        "Subject: x\n",
        "é\0\n",
    ];
    let message = |number| {
        let padding =
            "0123456789abcde\n".repeat(if random.u8(..) < 16 { random.usize(..30_000) } else { 0 });
        let body: String =
            (0..random.usize(..12)).map(|_| lines[random.usize(..lines.len())]).collect();
        format!("Subject: {number}\n\n{padding}{body}")
    };
    (0..4).map(message).collect()
}

fn mboxrd(messages: &[String]) -> String {
    let quoted = |line: &str| match line.trim_start_matches('>').starts_with("From ") {
        true => format!(">{line}"),
        false => line.into(),
    };
    let entry = |message: &String| {
        format!("{SEPARATOR}{}\n", message.split_inclusive('\n').map(quoted).collect::<String>())
    };
    messages.iter().map(entry).collect()
}

fn texts(items: &[Item]) -> Vec<String> {
    items.iter().map(|item| String::from_utf8(mail(item).bytes.clone()).unwrap()).collect()
}
