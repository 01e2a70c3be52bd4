//! `bound`, `size` and `odds`, which need no mail.

use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn bound_prints_a_rate() {
    let sandbox = Sandbox::new();
    let rate = sandbox.json("bound 6 400");
    assert_eq!((&rate["k"], &rate["n"], &rate["rate"]), (&6.into(), &400.into(), &0.015.into()));
    assert_eq!(rate.get("campaigns"), Some(&Value::Null));
    sandbox.run("bound 6 400").exits(0).says("between 0.552% (1 in 181) and 3.24% (1 in 31)");
    sandbox.run("bound 0 100").says("below 2.95%").says("3.62%").says("3/n 3%");
    sandbox.run("bound 0 750,000 --confidence 99.9999%").says("With 99.9999% confidence");
}

#[test]
fn size_answers_each_question() {
    let sandbox = Sandbox::new();
    let design = |flags: &str| {
        let needed = sandbox.json(&format!("size {flags}"));
        (needed["messages"].as_u64().unwrap(), needed["allow"].as_u64())
    };
    assert_eq!(design("--rate 1/2500"), (7488, Some(0)));
    assert_eq!(design("--rate 0.04% --allow 3 --confidence 0.99"), (25_110, Some(3)));
    assert_eq!(design("--rate 1/2500 --true-rate 1/5000 --power 0.9"), (63_744, Some(17)));
    let (for_width, _) = design("--rate 2% --width 1%");
    let bounds = sandbox.json(&format!("bound {} {for_width}", (for_width + 25) / 50));
    let width = bounds["high"].as_f64().unwrap() - bounds["low"].as_f64().unwrap();
    assert!((0.0099..=0.01).contains(&width));
    assert!(design("--rate 2% --versus 1% --shared 80%") < design("--rate 2% --versus 1%"));
    sandbox
        .run("size --rate 1/250,000 --per-day 20,000")
        .says("test 748,932 messages and find no error")
        .says("3/rate, says 750,000")
        .says("only 22% of the time")
        .says("takes 38 days");
}

#[test]
fn odds_list_every_likely_count() {
    let sandbox = Sandbox::new();
    for test in ["1/2500 --messages 2500", "50% --messages 3", "2% --messages 1,000,000"] {
        let odds = sandbox.json(&format!("odds --rate {test}"));
        let exactly: Vec<f64> = serde_json::from_value(odds["exactly"].clone()).unwrap();
        assert!((exactly.iter().sum::<f64>() - 1.0).abs() < 2e-9, "{test}");
        assert!((odds["at_least_one"].as_f64().unwrap() + exactly[0] - 1.0).abs() < 1e-12);
    }
    sandbox.run("odds --rate 1/2500 --messages 2500").says("no error 36.8%").says("# 18.4% 26.4%");
}

#[test]
fn a_bad_number_is_named() {
    let sandbox = Sandbox::new();
    let cases = [
        ("bound 5 4", "K (5 errors) is above N"),
        ("bound 0 0", "N is 0"),
        ("bound -1 4", "<K>"),
        ("bound 1 many", "<N>"),
        ("bound 1 4 --confidence 95", "--confidence"),
        ("size --rate 0", "--rate"),
        ("size --rate 1.5", "--rate"),
        ("size --rate 1e-13", "--rate is too small"),
        ("size --rate 1% --true-rate 2%", "--true-rate"),
        ("size --rate 1% --true-rate 0.99999%", "--true-rate is too close"),
        ("size --rate 1% --power 1", "--power"),
        ("size --rate 1% --versus 1%", "--versus"),
        ("size --rate 1% --width 1e-9", "--width"),
        ("size --rate 1% --per-day 0", "--per-day"),
        ("odds --rate low --messages 5", "--rate"),
        ("odds --rate 1% --messages 0", "--messages"),
        ("odds --rate 50% --messages 1e12", "--messages"),
    ];
    for (command, named) in cases {
        sandbox.run(command).exits(2).says(named);
    }
}
