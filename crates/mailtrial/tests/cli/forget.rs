use std::fs;

use crate::{
    mock::{Mock, counts, spamd, trial},
    sandbox::Sandbox,
};

const MARKER: &str = "ZEBRAFISH";

/// A replayed trial in which 40 messages carry the marker in every part, and the filter echoes it.
fn marked() -> Sandbox {
    let sandbox = trial(20);
    let message = |number| {
        format!(
            "From x@example.com Mon Jan  1 12:00:00 2001\nFrom: {MARKER}@example.com\nTo: Ann <ann@example.com>\n\
             Subject: {MARKER}\nDate: Mon, 1 Jan 2001 12:00:00 +0000\nMessage-ID: <id{number}@SUNFISH.example>\n\n\
             {MARKER} {number}\n\n"
        )
    };
    let elsewhere = Sandbox::new();
    let path = elsewhere.write("SUNFISH.mbox", (0..40).map(message).collect::<String>());
    sandbox.json(&format!("add '{}' --label legit --source private", path.display()));
    let echo = Mock::start(|mail| spamd(mail) + if mail.contains(MARKER) { mail } else { "" });
    sandbox.json(&format!("product add filter spamd://{}", echo.address));
    sandbox.json("replay");
    assert!(holds(&sandbox, MARKER) && holds(&sandbox, "SUNFISH"));
    sandbox
}

/// Searches every file of the trial, and every zstd frame that starts anywhere in one.
fn holds(sandbox: &Sandbox, marker: &str) -> bool {
    let has = |bytes: &[u8]| {
        bytes.windows(marker.len()).any(|part| part.eq_ignore_ascii_case(marker.as_bytes()))
    };
    let files = fs::read_dir(sandbox.path(""))
        .unwrap()
        .filter_map(|entry| fs::read(entry.unwrap().path()).ok());
    files.into_iter().any(|bytes| {
        let frames =
            (0..bytes.len()).filter(|&start| bytes[start..].starts_with(&[0x28, 0xb5, 0x2f, 0xfd]));
        let mut frames = frames.map(|start| {
            let mut plain = Vec::new();
            let _ = std::io::copy(
                &mut zstd::Decoder::new(&bytes[start..]).unwrap().single_frame(),
                &mut plain,
            );
            plain
        });
        has(&bytes) || frames.any(|plain| has(&plain))
    })
}

#[test]
fn nothing_of_forgotten_mail_can_be_recovered() {
    for which in ["--source private", "--mailbox ANN@example.com", "--before 2002-01-01"] {
        let sandbox = marked();
        assert_eq!(sandbox.json(&format!("forget {which} --yes"))["forgotten"], 40);
        assert!(!holds(&sandbox, MARKER) && !holds(&sandbox, "SUNFISH"), "{which}");
        sandbox.run("report").says("Withdrawn, and in no count: 40 messages");
        sandbox.json("replay --product filter --as again");
        assert_eq!([counts(&sandbox, 0), counts(&sandbox, 1)], [[18, 2, 1, 19]; 2]);
    }
}

#[test]
fn dropping_the_bodies_keeps_the_counts() {
    let sandbox = marked();
    let before = sandbox.json("report")["products"].clone();
    sandbox.json("forget --source private --bodies-only --yes");
    assert!(!holds(&sandbox, MARKER));
    assert_eq!(sandbox.json("report")["products"], before);
}

#[test]
fn it_asks_first_and_takes_no_near_match() {
    let sandbox = marked();
    sandbox.run("forget --source private").exits(2).says("40 messages").says("--yes");
    sandbox.run("forget --source privat --yes").exits(2).says("\"private\"");
    assert_eq!(sandbox.json("forget --mailbox nn@example.com --yes")["forgotten"], 0);
    assert_eq!(counts(&sandbox, 0), [18, 2, 1, 59]);
}

#[test]
fn forgetting_a_mislabelled_source_keeps_what_another_holds() {
    let sandbox = trial(3);
    sandbox.run("add mail/legit.mbox --label attack --source slip");
    assert_eq!(sandbox.json("status")["mail"]["conflicts"], 3);
    assert_eq!(sandbox.json("forget --source slip --yes")["kept"], 3);
    assert_eq!(sandbox.json("status")["mail"]["legit"], 3);
}

#[test]
fn reasons_and_lapsed_consent_go_with_their_mail() {
    let sandbox = crate::mock::trial(3);
    let consent =
        "[sources.\"mail/legit.mbox\"]\nconsent = \"Zebulon\"\nconsent_until = 2020-01-01\n";
    sandbox.write("trial.toml", sandbox.read("trial.toml") + consent);
    sandbox.json("product add a builtin:keywords");
    sandbox.json("relabel legit1@example.com --label attack --reason 'Zebulon says so'");
    assert!(holds(&sandbox, "Zebulon"));
    assert!(!sandbox.json("report")["record"]["sources"].to_string().contains("Zebulon"));
    sandbox.json("forget --source mail/legit.mbox --yes");
    assert!(!holds(&sandbox, "Zebulon"));
    sandbox.json("replay");
}
