use std::fs;

use serde_json::Value;

use crate::{
    mock::{Mock, spamd, trial},
    sandbox::Sandbox,
};

/// With scores, a campaign of copies, a changed label and an amendment, and not yet replayed.
fn prepared() -> Sandbox {
    let sandbox = trial(40);
    let copy = |number| {
        format!(
            "From x@example.com Mon Jan  4 12:00:00 2027\nFrom: x@example.com\nTo: n{number}@example.com\nSubject: Prize\n\n\
             you have been chosen to receive one of our many wonderful prizes this very week\n\n"
        )
    };
    sandbox.write("mail/copies.mbox", (0..12).map(copy).collect::<String>());
    sandbox.json("add mail/copies.mbox --label attack --category spam --source ann@example.com");
    sandbox.json(&format!("product add filter spamd://{}", Mock::start(spamd).address));
    sandbox.json("product add baseline builtin:keywords");
    sandbox.json("lock");
    sandbox
        .json("relabel attack1@example.com --label legit --reason 'ann@example.com asked for it'");
    sandbox.write("trial.toml", sandbox.read("trial.toml") + "[points.attack]\njunk = 7\n");
    sandbox.json("amend --reason 'junk is enough'");
    sandbox
}

fn copy(trial: &Sandbox) -> Sandbox {
    let copy = Sandbox::new();
    for name in ["trial.toml", "ledger.sqlite", "mail.pack"] {
        fs::copy(trial.path(name), copy.path(name)).unwrap();
    }
    copy
}

/// All that is computed from labels and verdicts.
fn results(mut report: Value) -> Value {
    for product in report["products"].as_array_mut().unwrap() {
        product["false_alarm_rules"].take();
    }
    let original = report["record"]["original"].take();
    ["summary", "mail", "products", "comparisons", "thresholds", "leaders"]
        .map(|part| report[part].take())
        .into_iter()
        .chain([original])
        .collect()
}

#[test]
fn a_bundle_recomputes_the_report_and_holds_nothing_private() {
    let sandbox = prepared();
    sandbox.json("replay");
    let elsewhere = Sandbox::new();
    sandbox.json(&format!("export '{}'", elsewhere.path("b").display()));
    let verified = elsewhere.json("verify b");
    assert_eq!(verified["products"][0]["final"]["fnr"]["campaigns"]["n"], 40);
    assert_eq!(verified["record"]["relabelled"], 1);
    assert_eq!(results(verified), results(sandbox.json("report")));

    let json =
        String::from_utf8(zstd::decode_all(fs::File::open(elsewhere.path("b")).unwrap()).unwrap())
            .unwrap();
    let plan = sandbox.read("trial.toml");
    let salt = plan.split("salt = \"").nth(1).unwrap().split('"').next().unwrap();
    let id = sandbox.json("list")["messages"][0]["id"].clone();
    for private in ["@", "Prize", "bait", "mbox", "127.0.0.1", salt, id.as_str().unwrap()] {
        assert!(!json.contains(private), "{private}");
    }
    let rows: Value = serde_json::from_str(&json).unwrap();
    assert!(
        rows["rows"]["messages"].as_array().unwrap().iter().all(|row| row[0].as_u64().unwrap() < 2)
    );
}

#[test]
fn any_changed_byte_fails_verify() {
    let sandbox = trial(2);
    sandbox.json("export b");
    let whole = fs::read(sandbox.path("b")).unwrap();
    let path = sandbox.path("changed");
    let changed = (0..whole.len())
        .map(|index| [&whole[..index], &[whole[index] ^ 1], &whole[index + 1..]].concat());
    for bytes in
        changed.chain([whole[..whole.len() - 1].into(), [&whole, &b"\n"[..]].concat(), Vec::new()])
    {
        fs::write(&path, bytes).unwrap();
        assert!(mailtrial_ledger::bundle_file::read(&path).is_err());
    }
    sandbox.run("verify changed").exits(2).says("has been changed");
}

#[test]
fn a_resealed_bundle_fails_if_its_labels_or_plan_were_changed() {
    let sandbox = prepared();
    sandbox.json("export b");
    let json =
        String::from_utf8(zstd::decode_all(fs::File::open(sandbox.path("b")).unwrap()).unwrap())
            .unwrap();
    for (from, to, problem) in [
        (r#"{"labelled":"attack"}"#, r#"{"labelled":"legit"}"#, "labels do not match"),
        (r#""window":"48h""#, r#""window":"1h""#, "without an amendment"),
        (r#""source":0"#, r#""source":99"#, "do not fit"),
        (r#""format":1"#, r#""format":99"#, "Upgrade"),
    ] {
        let forged = serde_json::from_str(&json.replacen(from, to, 1)).unwrap();
        sandbox.write("forged", mailtrial_ledger::bundle_file::encode(&forged).unwrap());
        sandbox.run("verify forged").exits(2).says(problem);
    }
}

#[test]
fn merged_shards_equal_the_unsharded_report() {
    let whole = prepared();
    let parts = Sandbox::new();
    for shard in 1..=3 {
        let copy = copy(&whole);
        assert!(
            copy.json(&format!("replay --shard {shard}/3"))["products"][0]["judged"]
                .as_u64()
                .unwrap()
                < 50
        );
        copy.json(&format!("export '{}'", parts.path(shard.to_string()).display()));
    }
    whole.json("replay");
    let expected = results(whole.json("report"));
    assert_eq!(results(parts.json("merge 3 1 2 1 --export joined")), expected);
    assert_eq!(results(parts.json("merge joined 2")), expected);
    parts.run("merge 1 2").exits(3).says("has not been run");
}

#[test]
fn bundles_that_are_not_shards_of_one_trial_are_refused() {
    let sandbox = trial(2);
    sandbox.json("export b");
    let (other_mail, other_plan) = (copy(&sandbox), copy(&sandbox));
    other_mail.json("relabel attack1@example.com --label legit --reason wanted");
    other_plan.write("trial.toml", sandbox.read("trial.toml").replace("48h", "1h"));
    for (other, problem) in [
        (trial(2), "different trials"),
        (other_mail, "labels differ"),
        (other_plan, "window from 1h to 48h"),
    ] {
        other.json("export b");
        other.run(&format!("merge b '{}'", sandbox.path("b").display())).exits(2).says(problem);
    }
}

#[test]
fn shards_that_ran_different_filters_under_one_name_are_refused() {
    let first = crate::mock::trial(10);
    first.json("product add a builtin:keywords");
    let second = copy(&first);
    second.write("trial.toml", second.read("trial.toml").replace("keywords", "flag-nothing"));
    for (shard, sandbox) in [(1, &first), (2, &second)] {
        sandbox.json(&format!("replay --shard {shard}/2"));
        sandbox.json("export part.bundle");
    }
    let other = second.path("part.bundle");
    first.run(&format!("merge part.bundle {other:?}")).exits(2).says("different settings");
}
