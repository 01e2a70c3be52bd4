//! Files that real mail programs wrote, the public corpus, and input past the limits.

use std::{ops::ControlFlow, process::Command};

use mailtrial_mail::{Found, Options, Reader, headers, inspect, summary};

use crate::{
    folder,
    sandbox::{Finished, Sandbox},
};

fn read(name: &str, unwrap: bool) -> Vec<Vec<u8>> {
    let mut messages = Vec::new();
    let mut sink = |item: mailtrial_mail::Item| {
        if let Found::Mail(mail) = item.found {
            messages.push(mail.bytes);
        }
        ControlFlow::Continue(())
    };
    Reader::new(&Options { unwrap, ..Options::default() }, &mut sink)
        .path(&folder("SHARED").join("data/mail").join(name));
    messages
}

fn totals(finished: Finished) -> [u64; 4] {
    ["added", "duplicates", "skipped", "failed"].map(|name| finished.json()[name].as_u64().unwrap())
}

fn trial() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init trial");
    sandbox
}

#[test]
fn each_sample_file_gives_its_known_counts_subject_and_id() {
    for (name, added, skipped, subject, id) in [
        (
            "separator-without-date.mbox",
            4,
            0,
            "Message 1",
            "f092d8d2-8781-469e-a1a6-c938087dc1f4@example.com",
        ),
        ("google-groups.mbox", 3, 0, "Groups message with no Date header", "root@example.invalid"),
        (
            "gmail-labels.mbox",
            29,
            13,
            "Nueva estrategia de infraestructura cloud 2024",
            "cloud001@infracloud.example",
        ),
        (
            "wrapper-embedded-message.msg",
            1,
            0,
            "Attach sample.eml",
            "000001dc64d7$ceee9240$6ccbb6c0$@hmailserver.test",
        ),
        ("wrapper-eml-file.msg", 1, 0, "Attach sample.eml", ""),
        ("ansi-cp932.msg", 1, 0, "日本語 Non Unicode タイトル", ""),
        ("sticky-note.msg", 0, 1, "", ""),
        ("no-mail.pst", 0, 3, "", ""),
    ] {
        let sandbox = trial();
        let mut add = sandbox.command("-C trial --json add --label legit");
        let finished = Finished::of(add.arg(folder("SHARED").join("data/mail").join(name)));
        assert_eq!(
            totals(finished.exits(if added > 0 { 0 } else { 3 })),
            [added, 0, skipped, 0],
            "{name}"
        );
        if let Some(first) = read(name, false).first() {
            assert_eq!(summary(first).subject, subject);
            assert_eq!(inspect(first).unwrap().message_id.unwrap_or_default(), id);
        }
    }
}

#[test]
fn both_wrappers_hold_the_same_sample() {
    for name in ["wrapper-embedded-message.msg", "wrapper-eml-file.msg"] {
        let [sample] = &read(name, true)[..] else { panic!("{name} holds one sample") };
        assert_eq!(summary(sample).subject, "sample");
        assert_eq!(
            inspect(sample).unwrap().message_id.unwrap(),
            "4b8ce858-d06e-487e-a062-b8d7efb4d9d9@hmailserver.test"
        );
    }
    assert_eq!(read("wrapper-eml-file.msg", true)[0].len(), 741);
}

#[test]
fn each_kind_of_body_in_a_pst_is_a_body_and_no_attachment() {
    let messages = read("body-types.pst", false);
    assert_eq!(messages, read("body-types.pst", false));
    assert_eq!(messages.len(), 4);
    for (id, subject, kind) in [
        ("1391E30131B0D193163AA6E0C79C0", "original email", "multipart/alternative"),
        ("1391413CE029AC2620153A18C79C0", "FW: original email", "multipart/alternative"),
        ("139102BEC166B4E7E45937FDC79C0", "FW: original email", "text/plain"),
        ("139197A39B6D512965440118C79C0", "FW: original email", "text/plain"),
    ] {
        let id = format!("MWHPR09MB{id}@MWHPR09MB1391.namprd09.prod.outlook.com");
        let message = messages
            .iter()
            .find(|message| inspect(message).unwrap().message_id.as_ref() == Some(&id))
            .unwrap();
        assert_eq!(summary(message).subject, subject);
        assert!(
            headers(message).first("Content-Type").unwrap().unfolded().starts_with(kind),
            "{id}"
        );
    }
}

#[test]
fn the_public_corpus_has_6046_messages() {
    let sandbox = trial();
    let finished =
        Finished::of(sandbox.command("-C trial --json add --unlabelled").arg(folder("CORPUS")));
    assert_eq!(totals(finished.exits(0)), [6046, 0, 6048, 0]);
}

#[test]
fn bombs_are_refused_in_a_gigabyte_of_memory_and_the_next_file_is_added() {
    let line = "{ printf 'Subject: x\\n\\n'; head -c 2000000000 /dev/zero; }";
    let nested = "{ echo 'Subject: x'; for n in $(seq 10000); do \
                  printf 'Content-Type: multipart/mixed; boundary=b%d\\n\\n--b%d\\n' $n $n; done; }";
    for (input, words) in [
        (line.to_owned(), "limit of 200 MB"),
        (format!("{{ echo 'From - '; {line}; }}"), "limit of 200 MB"),
        (format!("{line} | head -c 400000000 | zip -q - -"), "archive bomb"),
        (nested.to_owned(), "nested deeper"),
    ] {
        let sandbox = trial();
        sandbox.write("good.eml", "Subject: x\n\nText.\n");
        let script = format!(
            "{input} | (ulimit -v 1000000; \"$0\" -C trial --json add - good.eml --label attack)"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_mailtrial")]).current_dir(sandbox.path("."));
        assert_eq!(totals(Finished::of(&mut shell).exits(3).says(words)), [1, 0, 0, 1]);
    }
}
