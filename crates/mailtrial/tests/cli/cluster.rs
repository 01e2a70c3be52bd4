//! `cluster`: the steps give what `score` gives, or nothing.

use std::fs;

use serde_json::{Value, json};

use crate::{
    logs::{self, LOGS},
    sandbox::Sandbox,
    score::{LABELS, with_verdicts},
};

const SMALL: &str = "a.csv --labels labels.csv";

/// Runs every step but `merge`, last table first.
fn run_steps(sandbox: &Sandbox, folder: &str, arguments: &str, shards: usize) {
    let job = sandbox.json(&format!("cluster prepare {folder} --shards {shards} -- {arguments}"));
    for table in (1..=job["tables"].as_array().unwrap().len()).rev() {
        sandbox.json(&format!("cluster split {folder} {table}"));
    }
    for shard in 1..=shards {
        sandbox.json(&format!("cluster join {folder} {shard}"));
    }
}

/// Expects the same exit code, JSON and web page, or the same refusal. Gives the JSON.
#[track_caller]
pub fn equals_score(sandbox: &Sandbox, arguments: &str, shards: usize) -> Value {
    let expected = sandbox.run(&format!("--json score {arguments} --html score.html"));
    run_steps(sandbox, "steps", &format!("{arguments} --html steps.html"), shards);
    let merged = sandbox.run("--json cluster merge steps").exits(expected.code);
    assert_eq!(merged.stdout, expected.stdout);
    if expected.code != 2 {
        assert_eq!(sandbox.read("steps.html"), sandbox.read("score.html"));
    }
    fs::remove_dir_all(sandbox.path("steps")).unwrap();
    merged.json()
}

#[test]
fn any_number_of_shards_gives_the_report_of_score() {
    let sandbox = Sandbox::new();
    logs::write(&sandbox, 3000);
    equals_score(&sandbox, LOGS, 1);
    let report = equals_score(&sandbox, LOGS, 7);
    // Equal reports prove little unless the logs have each thing that could go wrong.
    for figure in [
        "/products/0/pending",
        "/products/0/late_catches",
        "/products/0/unresolved/missing",
        "/products/0/final/fnr/campaigns/k",
        "/products/1/final/fn",
        "/thresholds/products/0/one_minus_auc/value",
        "/join/skipped/no id",
        "/join/labels/conflicts/count",
        "/join/labels/repeated/count",
        "/join/products/0/unmatched/count",
        "/join/products/0/contradicted/count",
    ] {
        assert!(report.pointer(figure).and_then(Value::as_f64) > Some(0.0), "{figure}");
    }
    assert!(report["join"]["products"][0]["unmatched"]["examples"][2]["id"].is_string());

    sandbox.write("plan.toml", "confidence = 0.9\n[weights]\nbec = 3\nspam = 1\n");
    let flags = "--plan plan.toml --window 13h --grace 1s --as-of 2026-03-01T00:00Z";
    assert_ne!(
        equals_score(&sandbox, &format!("{LOGS} {flags}"), 3)["products"],
        report["products"]
    );
}

#[test]
fn shards_without_a_message_change_nothing() {
    let sandbox = with_verdicts(
        "id,product,outcome,final,actor\na@x,p,inbox,junk,\nb@x,Q,junk,,user\nc@x,q,inbox,,\nd@x,P,inbox,,\n",
    );
    let report = equals_score(&sandbox, SMALL, 40);
    assert_eq!(report["products"].as_array().unwrap().len(), 2);
}

#[test]
fn what_score_refuses_or_calls_incomplete_the_steps_do_too() {
    for (verdicts, field, words) in [
        ("id,outcome\na@x,junk\n", "/error", "flagged mail only"),
        ("id,outcome\nz@x,inbox\n", "/error", "name mail differently"),
        ("id,outcome,time\na@x,inbox,\nb@x,junk,soon\n", "/caveats/0/message", "incomplete"),
    ] {
        let printed = equals_score(&with_verdicts(verdicts), SMALL, 3);
        assert!(printed.pointer(field).unwrap().as_str().unwrap().contains(words), "{printed}");
    }
}

fn joined() -> Sandbox {
    let sandbox = with_verdicts("id,outcome\na@x,junk\nb@x,inbox\nc@x,inbox\nd@x,inbox\n");
    run_steps(&sandbox, "job", SMALL, 3);
    sandbox
}

#[test]
fn a_file_that_is_missing_doubled_damaged_or_foreign_is_refused() {
    let sandbox = joined();
    run_steps(&sandbox, "other", &format!("{SMALL} --window 1h"), 3);
    for (step, file, misplaced) in [
        ("cluster join job 2", "parcels/2/1", "parcels/3/1"),
        ("cluster merge job", "partials/2", "parcels/2/1"),
    ] {
        let read = |name: String| fs::read(sandbox.path(name)).unwrap();
        let (whole, own) = (read(format!("job/{file}")), format!("job/{file}"));
        let mut changed = whole.clone();
        changed[whole.len() / 2] ^= 1;
        for (bytes, problem) in [
            (changed, "damaged"),
            (whole[..whole.len() - 1].to_vec(), "cut short"),
            (read(format!("other/{file}")), "belongs to another job"),
            (read(format!("job/{misplaced}")), "it is no par"),
        ] {
            sandbox.write(&own, bytes);
            sandbox.run(step).exits(2).says(problem);
        }
        fs::remove_file(sandbox.path(&own)).unwrap();
        sandbox.run(step).exits(2).says("there is no par");
        sandbox.write(&format!("{own}-copy"), &whole);
        sandbox.run(step).exits(0);
        sandbox.write(&own, &whole);
        sandbox.run(step).exits(2).says("it is a second par");
    }
}

#[test]
fn a_step_may_run_again_unless_its_table_has_changed() {
    let sandbox = joined();
    let again = || {
        sandbox.json("cluster split job 1");
        sandbox.json("cluster join job 3");
        sandbox.run("cluster merge job")
    };
    assert_eq!(again().exits(0).stdout, sandbox.run(&format!("score {SMALL}")).stdout);
    sandbox.write("labels.csv", LABELS.replacen("attack", "legit", 1));
    again().exits(2).says("a table changed while the job ran");
}

#[test]
fn tables_elsewhere_are_listed_and_read_from_copies() {
    let sandbox = with_verdicts("id,outcome\na@x,junk\nc@x,inbox\nz@x,inbox\n");
    let arguments = "far://logs/vendor --labels far://labels.csv";
    let paths = sandbox.json(&format!("cluster paths -- {arguments}"));
    assert_eq!(paths["paths"], json!(["far://labels.csv", "far://logs/vendor"]));
    sandbox.write("listing", r#"{"far://logs/vendor": ["_SUCCESS", "part-0"]}"#);
    let job =
        sandbox.json(&format!("cluster prepare job --shards 1 --listing listing -- {arguments}"));
    assert_eq!(job["tables"], json!(["far://labels.csv", "far://logs/vendor/part-0"]));
    sandbox.json("cluster split job 1 --copy labels.csv");
    sandbox.json("cluster split job 2 --copy a.csv");
    sandbox.json("cluster join job 1");
    let merged = sandbox.run("cluster merge job").exits(0);
    merged.says("From vendor, about mail").says("z@x in row 4 of far://logs/vendor/part-0");
}

#[test]
fn slips_are_refused_before_any_work() {
    let sandbox = joined();
    for (arguments, problem) in [
        ("prepare job --shards 3 -- a.csv", "not empty"),
        ("prepare new --shards 513 -- a.csv", "1..=512"),
        ("prepare new --shards 3 -- a.csv --widow 1h", "--window"),
        ("prepare new --shards 3 -- a.csv --labels -", "standard input"),
        ("split job 0", "give one from 1 to 2"),
        ("join job 4", "give one from 1 to 3"),
        ("merge new", "cluster prepare"),
    ] {
        sandbox.run(&format!("cluster {arguments}")).exits(2).says(problem);
    }
}
