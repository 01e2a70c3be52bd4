use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_rate_over_all_mail_is_turned_into_one_over_good_mail() {
    let sandbox = Sandbox::new();
    let means = |flags: &str| {
        let audit = sandbox.json(&format!("claim --fpr 5/1100 {flags}"));
        [0, 1].map(|end| (audit["fpr"]["means"][end].as_f64().unwrap() * 1100.0).round())
    };
    assert_eq!(means("--fpr-of legit --attacks 1000 --legit 100"), [5.0, 5.0]);
    assert_eq!(means("--fpr-of all --attacks 1000 --legit 100"), [55.0, 55.0]);
    assert_eq!(means("--fpr-of all --messages 1100 --attacks 1000"), [55.0, 55.0]);
    assert_eq!(means("--attacks 1000 --legit 100 --false-alarms 5"), [55.0, 55.0]);
    assert_eq!(means("--attack-share 10/11"), [5.0, 55.0]);
    assert_eq!(means("--fpr-of all"), [5.0, 500.0]);
}

#[test]
fn a_small_sample_cannot_bear_out_a_small_rate() {
    Sandbox::new()
        .run("claim --fpr 1/250,000 --fpr-of legit --legit 2,500")
        .exits(0)
        .says("no better than 0.12% (1 in 835), at 95% confidence: that sample cannot bear")
        .says("takes 748,932 good messages")
        .says("No miss rate is claimed");
}

#[test]
fn own_counts_support_refute_or_are_too_few() {
    let sandbox = Sandbox::new();
    let against = |own: &str| sandbox.run(&format!("claim --fpr 1/2500 --own-false-alarms {own}"));
    against("0/7488").exits(0).says("supports");
    against("3/7500").exits(3).says("A pass takes 11,882 more good messages");
    against("20/4000 --fpr-of legit").exits(1).says("refutes");
    against("20/4000").exits(3).says("ask for the denominator");
    against("0/7488 --catch-rate 99%").exits(3).says("The miss rate is not measured");
}

#[test]
fn a_file_states_the_claim_and_a_trial_tests_it() {
    let sandbox = Sandbox::new();
    let row = |id| format!("m{id},attack,{}\n", if id < 6 { "inbox" } else { "junk" });
    sandbox.write(
        "acme.csv",
        "id,label,outcome\n".to_owned() + &(0..400).map(row).collect::<String>(),
    );
    sandbox.json("init trial");
    sandbox.json("-C trial import acme.csv");
    let stated = "\u{feff}attacks = '90,000'\r\nmisses = 90\r\norigin = 'Traps'\r\ncuration = 'All kept'\r\n";
    sandbox.write("acme.toml", stated);
    let audit = sandbox.run("-C trial --json claim acme.toml --product acme").exits(1).json();
    assert_eq!((&audit["fnr"]["claimed"], &audit["own"]["fnr"]["k"]), (&json!(0.001), &json!(6)));
    assert_eq!((&audit["comparable"], audit["ask"].as_array().unwrap().len()), (&json!(false), 2));
    let whole = sandbox.json("claim acme.toml --legit 5000 --false-alarms 1 --differences None");
    assert_eq!((&whole["comparable"], &whole["ask"]), (&json!(true), &json!([])));
}

#[test]
fn a_bad_claim_names_its_fault() {
    let sandbox = Sandbox::new();
    sandbox.write("typo.toml", "fnr = '1%'\nfrp = '1%'\n");
    let cases = [
        ("", "nothing to audit"),
        ("typo.toml", "line 2"),
        ("absent.toml", "absent.toml"),
        ("--catch-rate 99.9", "--catch-rate"),
        ("--misses 5 --attacks 4", "misses is above"),
        ("--fpr 1% --legit 0", "legit"),
        ("--fpr 1% --attacks 5 --legit 5 --messages 9", "do not add up"),
        ("--fnr 1% --own-misses 400/6", "--own-misses"),
    ];
    for (arguments, fault) in cases {
        sandbox.run(&format!("claim {arguments}")).exits(2).says(fault);
    }
}
