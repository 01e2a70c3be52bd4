use std::{fs, io::Write, process::Stdio};

use mailtrial_ledger::Trial;
use mailtrial_model::{Label, Rows, Selection, Truth};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SEPARATOR: &str = "From a@example.org Mon Jan  1 10:00:00 2024\n";

fn trial() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init");
    sandbox
}

fn message(number: usize) -> String {
    format!(
        "Message-ID: <{number}@example.org>\nDate: {} Mar 2024 12:00:00 +0000\nSubject: Note {number}\n\nText.\n",
        number % 28 + 1
    )
}

/// With a kilobyte in each message that compresses badly.
fn mbox(numbers: impl Iterator<Item = usize>) -> String {
    let noise = |number: usize| {
        (0..16)
            .map(|line| format!("{}\n", blake3::hash(&(number * 16 + line).to_le_bytes())))
            .collect::<String>()
    };
    numbers.map(|number| format!("{SEPARATOR}{}{}\n", message(number), noise(number))).collect()
}

/// Added, duplicates, skipped and failed.
fn totals(account: &Value) -> [u64; 4] {
    ["added", "duplicates", "skipped", "failed"].map(|name| account[name].as_u64().unwrap())
}

fn rows(sandbox: &Sandbox) -> Rows {
    Trial::open(&sandbox.path(".")).unwrap().load(None).unwrap().rows
}

fn labels(sandbox: &Sandbox) -> Vec<Option<Label>> {
    let rows = rows(sandbox);
    (0..rows.messages.len()).map(|message| rows.label(message)).collect()
}

fn maildir() -> Sandbox {
    let sandbox = trial();
    for (number, folder) in
        ["cur", "new", ".Junk/cur", ".Trash/cur", ".Sent/cur", ".Drafts/cur"].iter().enumerate()
    {
        sandbox.write(&format!("Maildir/{folder}/{number}"), message(number));
    }
    sandbox
}

#[test]
fn adding_twice_changes_nothing_and_mailbox_headers_make_no_new_message() {
    let sandbox = trial();
    sandbox.write("mail/1.eml", message(1));
    sandbox.write(
        "mail/box",
        format!("{SEPARATOR}Status: RO\n{}\n{SEPARATOR}{}", message(1), message(2)),
    );
    assert_eq!(totals(&sandbox.json("add mail --label legit")), [2, 1, 0, 0]);
    let files = || ["ledger.sqlite", "mail.pack"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let before = files();
    assert_eq!(totals(&sandbox.json("add mail --label legit")), [0, 3, 0, 0]);
    assert!(files() == before);
    assert_eq!(totals(&sandbox.json("add . --label legit"))[..2], [0, 3]);
}

#[test]
fn mail_under_both_labels_is_reported_and_not_counted() {
    let sandbox = trial();
    sandbox.write("1.eml", message(1));
    sandbox.json("add 1.eml --label legit");
    let said = sandbox.run("add 1.eml --label attack").exits(0).says("conflicting labels").stdout;
    assert_eq!(rows(&sandbox).group(0).truth, Truth::Conflict);
    let id = said.split_once("relabel").unwrap().1.split_whitespace().next().unwrap();
    sandbox.json(&format!("relabel {id} --label attack --reason read"));
    assert_eq!(labels(&sandbox), [Some(Label::Attack)]);
}

#[test]
fn one_label_across_inbox_and_junk_is_refused_with_commands_that_work() {
    let refusal = maildir().run("add Maildir --label legit").exits(2).stderr;
    let commands: Vec<&str> =
        refusal.lines().filter_map(|line| line.strip_prefix("  mailtrial ")).collect();
    let expected =
        [(2, 0, Selection::Sample), (2, 1, Selection::LabelledBy(None)), (4, 0, Selection::Sample)];
    assert_eq!(commands.len(), expected.len());
    for (command, (legit, attack, selection)) in commands.into_iter().zip(expected) {
        let sandbox = maildir();
        sandbox.run("add Maildir --label legit").exits(2);
        assert_eq!(sandbox.read("mail.pack"), "");
        let account = sandbox.json(command);
        assert_eq!(account["labels"], json!({"attack": attack, "legit": legit, "unlabelled": 0}));
        assert_eq!(account["skips"]["sent mail"]["count"], 1);
        assert!(rows(&sandbox).sources.iter().all(|source| source.selection == selection));
    }
}

#[test]
fn a_junk_folder_is_a_verdict_and_a_folder_of_sorted_spam_is_not() {
    for (arguments, selection) in [
        ("Maildir/.Junk --label attack", Selection::LabelledBy(None)),
        ("Maildir/.Junk --label attack --labelled-by a", Selection::LabelledBy(Some("a".into()))),
        ("spam --label attack", Selection::Sample),
        ("spam --missed-by a", Selection::MissedBy("a".into())),
    ] {
        let sandbox = maildir();
        sandbox.write("spam/1.eml", message(9));
        sandbox.json(&format!("add {arguments}"));
        assert_eq!(rows(&sandbox).sources[0].selection, selection);
    }
}

#[test]
fn no_label_comes_from_a_name_and_an_empty_or_partial_import_is_no_success() {
    let sandbox = trial();
    sandbox.write("spamassassin/1.eml", message(1));
    sandbox.run("add spamassassin").exits(2).says("--label");
    sandbox
        .run("add spamassassin --folder spam=attack")
        .exits(3)
        .says("No mail is in a folder called spam");
    sandbox.write("spamassassin/0.eml", "\u{1}\u{2}");
    let account = sandbox.run("add spamassassin --label legit --json").exits(3).json();
    assert_eq!(totals(&account), [1, 0, 0, 1]);
    assert!(account["failures"][0]["place"].as_str().unwrap().ends_with("0.eml"));
}

#[test]
fn a_table_labels_by_id_or_file_name_and_leaves_an_ambiguous_id_unlabelled() {
    let sandbox = trial();
    for (name, text) in [
        ("1", message(1)),
        ("2", message(2)),
        ("3", message(3)),
        ("4", message(3) + "More."),
        ("5", message(5)),
    ] {
        sandbox.write(&format!("mail/m{name}.eml"), text);
    }
    sandbox.write(
        "labels.csv",
        "id,label\n<1@example.org>,spam\nm2.eml,ham\n3@example.org,ham\ngone,ham\n",
    );
    let account = sandbox.run("add mail --labels labels.csv --json").exits(3).json();
    assert_eq!(totals(&account), [4, 0, 1, 0]);
    assert_eq!(account["table"]["unmatched"]["examples"], json!(["gone"]));
    assert_eq!(labels(&sandbox), [Some(Label::Attack), Some(Label::Legit), None, None]);

    sandbox.write("full/index", "spam ../mail/m5.eml\n");
    assert_eq!(sandbox.json("add mail --labels full/index")["labels"]["attack"], 1);
    assert_eq!(totals(&sandbox.json("add full/index")), [0, 1, 0, 0]);
}

#[test]
fn dates_choose_mail_and_a_dry_run_keeps_none() {
    let sandbox = trial();
    sandbox.write("box", mbox(0..28));
    let account =
        sandbox.json("add box --label legit --after 2024-03-10 --before 2024-03-15 --dry-run");
    assert_eq!(totals(&account), [5, 0, 23, 0]);
    assert!(labels(&sandbox).is_empty());
}

#[test]
fn a_sample_is_the_same_in_any_order_and_comes_from_all_over() {
    let sandbox = trial();
    sandbox.write("forward", mbox(0..400));
    sandbox.write("backward", mbox((0..400).rev()));
    sandbox.write("half", mbox(0..200));
    assert_eq!(totals(&sandbox.json("add forward --label legit --sample 100")), [100, 0, 300, 0]);
    assert_eq!(totals(&sandbox.json("add backward --label legit --sample 100")), [0, 100, 300, 0]);
    assert!((37..=63).contains(&totals(&sandbox.json("add half --label legit"))[1]));
    for number in 0..5 {
        sandbox.run(&format!("show {number}@example.org")).exits(0).says(&format!("Note {number}"));
    }
}

#[test]
fn wrappers_and_simulations_are_pointed_out() {
    let sandbox = trial();
    sandbox.write(
        "report.eml",
        format!("Subject: Phish\nContent-Type: message/rfc822\n\nX-PHISHTEST: yes\n{}", message(1)),
    );
    sandbox.run("add report.eml --label attack --dry-run").says("use --unwrap");
    sandbox
        .run("add report.eml --label attack --unwrap")
        .exits(0)
        .says("--missed-by")
        .says("measure people");
    sandbox.run("add report.eml --label attack --unwrap --skip-simulations").exits(3);
}

#[test]
fn copies_are_a_campaign_unless_the_plan_declares_their_source_independent() {
    let sandbox = trial();
    for name in ["Ann", "Bob"] {
        let text = format!(
            "Subject: Parcel\n\nDear {name}, your parcel is held until you pay the small fee.\n"
        );
        sandbox.write(&format!("mail/{name}.eml"), text);
    }
    sandbox.json("add mail --label attack --source stream");
    assert!(rows(&sandbox).messages.iter().all(|row| row.campaign.is_some()));
    sandbox.write("trial.toml", "[sources.stream]\nindependent = true\n");
    assert!(rows(&sandbox).messages.iter().all(|row| row.campaign.is_none()));
}

#[test]
fn after_a_kill_a_rerun_gives_the_counts_of_an_undisturbed_run() {
    let sandbox = trial();
    sandbox.write("first", mbox(0..10));
    sandbox.json("add first --label legit");
    let committed = fs::metadata(sandbox.path("mail.pack")).unwrap().len();
    let all = mbox(0..6000);
    let mut child = sandbox.command("add - --label legit").stdin(Stdio::piped()).spawn().unwrap();
    // The pipe stays open, so the command cannot finish.
    child.stdin.as_mut().unwrap().write_all(all.as_bytes()).unwrap();
    while fs::metadata(sandbox.path("mail.pack")).unwrap().len() == committed {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(labels(&sandbox).len(), 10);
    sandbox.write("all", all);
    assert_eq!(totals(&sandbox.json("add all --label legit")), [5990, 10, 0, 0]);
    sandbox.run("show 5999@example.org").exits(0).says("Note 5999");
}

/// A limit on file size makes writes fail as a full disk does, and needs no privilege.
#[cfg(unix)]
#[test]
fn after_a_failed_write_a_rerun_gives_the_counts_of_an_undisturbed_run() {
    let sandbox = trial();
    sandbox.write("all", mbox(0..3000));
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 1000; exec \"$0\" add all --label legit",
        env!("CARGO_BIN_EXE_mailtrial"),
    ]);
    crate::sandbox::Finished::of(limited.current_dir(sandbox.path("."))).exits(2).says("mail.pack");
    assert!(labels(&sandbox).is_empty());
    assert_eq!(totals(&sandbox.json("add all --label legit")), [3000, 0, 0, 0]);
    sandbox.run("show 2999@example.org").exits(0).says("Note 2999");
}
