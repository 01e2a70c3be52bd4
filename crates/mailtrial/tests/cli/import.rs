//! `import`: tables and stamps into a trial.

use serde_json::Value;

use crate::{
    sandbox::Sandbox,
    score::{counts, with_verdicts},
};

fn trial(verdicts: &str) -> Sandbox {
    let sandbox = with_verdicts(verdicts);
    sandbox.run("init t").exits(0);
    sandbox
}

fn product(sandbox: &Sandbox) -> Value {
    sandbox.json("-C t report")["products"][0].clone()
}

fn totals(imported: &Value) -> [u64; 4] {
    ["added", "duplicates", "skipped", "failed"].map(|name| imported[name].as_u64().unwrap())
}

#[test]
fn a_trial_reports_what_score_reports_and_a_second_import_changes_nothing() {
    let sandbox = trial(
        "id,recipient,outcome,time,score\na@x,u,inbox,2026-03-01T10:00Z,1\na@x,U,junk,2026-03-01T12:00Z,9\n\
         a@x,v,junk,2026-03-01T10:00Z,9\nc@x,u,inbox,2026-03-01T10:00Z,0\nd@x,u,bypassed,,\n\
         z@x,u,inbox,2026-03-09T10:00Z,0\n,u,inbox,,\n",
    );
    let first = sandbox.json("-C t import a.csv --labels labels.csv");
    assert_eq!(totals(&first), [10, 0, 1, 0]);
    let (report, scored) =
        (sandbox.json("-C t report"), sandbox.json("score a.csv --labels labels.csv"));
    assert_eq!(report["products"], scored["products"]);
    assert_eq!(
        [&product(&sandbox)["late_catches"], &product(&sandbox)["unresolved"]["missing"]],
        [1, 1]
    );
    for side in ["unmatched", "without_row"] {
        assert_eq!(first["join"]["products"][0][side]["count"], 1);
    }

    let plan = sandbox.read("t/trial.toml");
    assert_eq!(totals(&sandbox.json("-C t import ./a.csv --labels ./labels.csv")), [0, 10, 1, 0]);
    assert!(sandbox.json("-C t report") == report && sandbox.read("t/trial.toml") == plan);
}

#[test]
fn labels_may_come_after_the_verdicts() {
    let sandbox = trial("id,outcome\na@x,junk\nc@x,junk\n");
    sandbox
        .run("-C t import a.csv --product vendor --absent inbox")
        .exits(0)
        .says("import --labels");
    sandbox.run("-C t import --labels labels.csv").exits(0);
    assert_eq!(product(&sandbox)["name"], "vendor");
    assert_eq!(counts(&product(&sandbox), "final"), [1, 1, 1, 1]);
}

#[test]
fn a_refused_import_leaves_nothing_behind() {
    let sandbox = trial("id,outcome\na@x,inbox\nb@x,held\n");
    sandbox.run("-C t import a.csv --labels labels.csv").exits(2).says("row 3: \"held\"");
    sandbox.write("b.csv", "id,outcome\na@x,junk\n");
    sandbox.run("-C t import b.csv --labels labels.csv").exits(2).says("--absent inbox");
    let imported = sandbox.json("-C t import a.csv --labels labels.csv --word held=quarantine");
    assert_eq!(totals(&imported), [6, 0, 0, 0]);
}

#[test]
fn a_damaged_row_does_not_end_an_import() {
    let sandbox = trial("id,outcome\na@x,inbox\nb@x\nc@x,inbox\n");
    let imported = sandbox.run("--json -C t import a.csv --labels labels.csv").exits(3).json();
    assert_eq!(totals(&imported), [6, 0, 0, 1]);
    assert_eq!(counts(&product(&sandbox), "final"), [0, 1, 0, 1]);
}

#[test]
fn reported_misses_are_no_sample_though_a_log_names_them() {
    let sandbox = trial("id,outcome\na@x,inbox\nb@x,inbox\n");
    sandbox.write("reported.csv", "id,label\na@x,phish\n");
    sandbox.run("-C t import a.csv").exits(0);
    sandbox.run("-C t import --labels reported.csv --missed-by a").exits(0);
    assert_eq!(product(&sandbox)["final"]["fnr"], Value::Null);
    sandbox.run("-C t import --labels labels.csv").exits(0);
    assert_eq!(product(&sandbox)["final"]["fnr"]["n"], 1);
}

#[test]
fn imported_verdicts_stay_apart_from_a_replayed_filter() {
    let sandbox = trial("id,outcome\na@x,inbox\n");
    sandbox.run("-C t product add a --command filter --exit 0=inbox").exits(0);
    sandbox.run("-C t import a.csv").exits(2).says("--product NAME");
}

/// `own` lies above the hop from outside, and `foreign` below it.
fn mail(id: &str, own: &str, foreign: &str) -> String {
    format!(
        "{own}Received: from out.example ([203.0.113.9]) by mx.own.example\n{foreign}From: a@out.example\n\
         Message-ID: <{id}>\nSubject: {id}\n\nAbout {id}\n"
    )
}

#[test]
fn mail_that_comes_after_its_verdicts_counts_once() {
    let sandbox = trial("id,outcome\na@x,junk\nb@x,inbox\nc@x,inbox\nd@x,inbox\n");
    sandbox.write("a.eml", mail("a@x", "", ""));
    sandbox.run("-C t import a.csv --labels labels.csv").exits(0);
    for _ in 0..2 {
        sandbox.run("-C t add a.eml --label attack").exits(0);
        assert_eq!(sandbox.json("-C t report")["mail"]["attack"], 2);
        assert_eq!(counts(&product(&sandbox), "final"), [1, 1, 0, 2]);
    }
    assert_eq!(totals(&sandbox.json("-C t import a.csv")), [0, 4, 0, 0]);
}

#[test]
fn a_shared_message_id_matches_nothing_but_paths_do() {
    let sandbox = trial("id\nsame@x\n");
    sandbox.write("bad/my 1", mail("same@x", "", ""));
    sandbox.write("bad/2", mail("same@x", "", "") + "More\n");
    let first = format!("From a Mon Mar  2 10:00:30 2026\n{}\n", mail("c@x", "", ""));
    sandbox
        .write("good", format!("{first}From a Mon Mar  2 10:00:31 2026\n{}", mail("d@x", "", "")));
    sandbox.run("-C t add bad --label attack").exits(0);
    sandbox.run("-C t add good --label legit").exits(0);

    sandbox.run("-C t import a.csv --absent inbox").exits(3).says("same@x in row 2 of a.csv");
    assert_eq!(product(&sandbox)["unresolved"]["missing"], 2);

    let here = sandbox.path("").display().to_string().replace(' ', "_");
    let log = format!(
        "Y 9 {here}bad/my_1 A t=1\n. 1 ../bad/2 A t=1\nY 6 good.{} A t=1\n. 0 moved/7 A mid=<c@x>\n",
        first.len()
    );
    sandbox.write("run.log", log);
    assert_eq!(sandbox.json("-C t import run.log")["new_messages"], 0);
    assert_eq!(counts(&sandbox.json("-C t report")["products"][1], "final"), [1, 1, 1, 1]);
}

#[test]
fn only_the_own_hops_stamps_are_verdicts() {
    let sandbox = trial("");
    let (yes, no) = ("X-Spam-Status: Yes, score=9\n", "X-Spam-Status: No, score=0\n");
    for (name, own, foreign) in [("1", yes, no), ("2", no, ""), ("3", "", no), ("4", "", "")] {
        sandbox.write(&format!("bad/{name}.eml"), mail(&format!("{name}@x"), own, foreign));
    }
    sandbox.run("-C t add bad --label attack").exits(0);
    assert_eq!(totals(&sandbox.json("-C t import --stamps spamassassin")), [2, 0, 2, 0]);
    assert_eq!(product(&sandbox)["final"]["fnr"], Value::Null);
    sandbox.run("-C t report").says("--nothing-withheld");

    sandbox.run("-C t import --stamps spamassassin --nothing-withheld").exits(0);
    let rate = &product(&sandbox)["final"]["fnr"];
    assert_eq!([&rate["k"], &rate["n"], &rate["unresolved"]], [1, 2, 2]);
    sandbox.run("-C t import --stamps microsoft").exits(2).says("4 (no stamp)");
}
