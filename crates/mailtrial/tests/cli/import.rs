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
