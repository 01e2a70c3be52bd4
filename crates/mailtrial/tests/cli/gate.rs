//! `check`, `replay --until-decided` and `list --changed`, with the built-in keyword filter.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const FLAGGED: &str = "lottery winner";
/// Flagged only by the strict filter.
const DOUBTFUL: &str = "lottery";
const PASSED: &str = "";

/// Adds so many messages with each of these words, none a copy of another.
fn add(sandbox: &Sandbox, flags: &str, mail: &[(usize, &str)]) {
    let mut random = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(flags.as_bytes()));
    let mut word = || (0..7).map(|_| random.char('f'..='n')).collect::<String>();
    let mut mbox = String::new();
    for words in mail.iter().flat_map(|(times, words)| vec![words; *times]) {
        let (subject, body) = (word(), [(); 30].map(|()| word()).join(" "));
        mbox += "From a@example.com Mon Jan  4 12:00:00 2027\n";
        mbox += &format!("From: a@example.com\nSubject: {subject}\n\n{body} {words}\n\n");
    }
    sandbox.write("mail.mbox", mbox);
    sandbox.json(&format!("-C trial add mail.mbox {flags}"));
}

fn trial(attacks: &[(usize, &str)], legit: &[(usize, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init trial");
    add(&sandbox, "--label attack --category spam", attacks);
    add(&sandbox, "--label legit", legit);
    sandbox.json("-C trial product add words builtin:keywords");
    sandbox
}

fn decide(sandbox: &Sandbox, flags: &str, exit: i32) -> Value {
    sandbox.run(&format!("-C trial --json replay --until-decided {flags}")).exits(exit).json()
}

#[test]
fn check_exits_by_the_bounds() {
    let sandbox = trial(&[(90, FLAGGED), (10, PASSED)], &[(300, PASSED)]);
    let check = |flags: &str| sandbox.run(&format!("-C trial check {flags}"));
    check("").exits(2).says("there is no limit");
    check("--max-fpr 0").exits(2).says("--max-fpr");
    check("--max-fpr 1%").exits(3).says("Run the 300 messages not yet run");
    sandbox.json("-C trial replay");
    check("--max-fpr 1%").exits(0).says("words passes").says("missed 10 of 100 attacks");
    check("--max-fpr 0.1%").exits(3).says("A pass takes 2,695 more good messages");
    check("--max-fpr 0.1% --max-fnr spam=2%").exits(1).says("The miss rate in spam is over 2%");
    check("--max-fnr bec=50%").exits(3).says("not measured");
    sandbox.write(
        "trial/trial.toml",
        sandbox.read("trial/trial.toml") + "\n[limits]\nmax_fnr = '2%'\n",
    );
    check("--max-fpr 1%").exits(1);
    check("--max-fnr 20%").exits(0);
    sandbox.run("-C trial report").exits(0).says("Over a limit of the plan: words");
}

#[test]
fn a_sequential_pass_stops_early_and_the_report_agrees() {
    let good = || trial(&[(490, FLAGGED), (10, PASSED)], &[(995, PASSED), (5, FLAGGED)]);
    let (sandbox, limits) = (good(), "--max-fpr 4% --max-fnr 10%");
    let decided = decide(&sandbox, &format!("{limits} --jobs 8"), 0);
    let messages = decided["messages"].as_u64().unwrap();
    assert_eq!(
        (&decided["decision"], &decided["products"][0]["scanned"]),
        (&json!("pass"), &json!(messages))
    );
    assert!(messages < 750);
    assert_eq!(decide(&good(), &format!("{limits} --jobs 1"), 0), decided);
    let again = decide(&sandbox, limits, 0);
    assert_eq!(
        (&again["messages"], &again["products"][0]["scanned"]),
        (&json!(messages), &json!(0))
    );

    let bounds = || {
        let product = sandbox.json("-C trial report")["products"][0].take();
        let fpr = &product["final"]["fpr"];
        let exact = sandbox.json(&format!("bound {} {}", fpr["k"], fpr["n"]));
        (
            product["not_run"].as_u64().unwrap(),
            fpr["upper"].as_f64().unwrap(),
            exact["upper"].as_f64().unwrap(),
        )
    };
    let (not_run, upper, exact) = bounds();
    assert!(not_run == 1500 - messages && upper <= 0.04 && upper > exact);
    sandbox.run(&format!("-C trial check {limits}")).exits(0).says("stopped early");

    add(&sandbox, "--label legit --category bulk", &[(30, PASSED)]);
    sandbox
        .run(&format!("-C trial check {limits}"))
        .exits(3)
        .says("Run the 30 messages not yet run");
    sandbox.json("-C trial replay");
    let (not_run, upper, exact) = bounds();
    assert_eq!((not_run, upper), (0, exact));
}

#[test]
fn a_sequential_fail_exits_with_1_only_if_the_limit_is_shown_to_be_broken() {
    let sandbox = trial(&[(100, FLAGGED)], &[(800, PASSED), (200, FLAGGED)]);
    let far_over = decide(&sandbox, "--max-fpr 1%", 1);
    assert!(far_over["decision"] == "fail" && far_over["messages"].as_u64().unwrap() < 100);
    assert_eq!(decide(&sandbox, "--max-fpr 18%", 3)["decision"], "fail");
    let too_few = decide(&sandbox, "--max-fnr 1%", 3);
    assert_eq!((&too_few["decision"], &too_few["messages"]), (&json!("undecided"), &json!(1100)));
    sandbox.run("-C trial replay --max-fpr 1%").exits(2).says("need --until-decided");
}

#[test]
fn changes_are_listed_as_fixed_and_broken() {
    let sandbox = trial(&[(20, FLAGGED), (9, DOUBTFUL)], &[(40, PASSED), (2, DOUBTFUL)]);
    sandbox.json("-C trial product add strict builtin:keywords-strict");
    sandbox.json("-C trial replay");
    let changed = sandbox.json("-C trial list --changed strict words");
    assert_eq!(["total", "fixed", "broke"].map(|field| &changed[field]), [11, 2, 9]);
    sandbox
        .run("-C trial list --changed words strict")
        .says("Against words, strict fixed 9, broke 2");
    sandbox.run("-C trial list --changed words other").exits(2).says("no product named other");
    sandbox.run("-C trial report").says("strict misses less than words");
    let rules = &sandbox.json("-C trial report")["products"][1]["false_alarm_rules"];
    assert_eq!((&rules[0]["rule"], &rules[0]["of_false_alarms"]), (&json!("lottery"), &json!(1.0)));
    sandbox.run("-C trial report --full").says("strict behind words 9 2 0 of 29 2 of 42");
}
