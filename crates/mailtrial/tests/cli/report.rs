//! The report's rules, from tables whose answers are worked by hand.

use serde_json::Value;

use crate::sandbox::Sandbox;

/// A table with this header and each row so many times, under ids that count up for each product.
fn table(sandbox: &Sandbox, name: &str, header: &str, rows: &[(usize, &str)]) {
    let rows = rows.iter().flat_map(|(times, row)| std::iter::repeat_n(row, *times));
    let lines: String = rows.enumerate().map(|(id, row)| format!("m{id},{row}\n")).collect();
    sandbox.write(name, format!("id,{header}\n{lines}"));
}

fn scored(header: &str, rows: &[(usize, &str)]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    table(&sandbox, "a.csv", header, rows);
    let product = sandbox.json("score a.csv")["products"][0].clone();
    (sandbox, product)
}

/// A trial of the same table, with this plan.
fn imported(sandbox: &Sandbox, plan: &str) -> Value {
    sandbox.write("trial/trial.toml", plan);
    sandbox.json("init trial");
    sandbox.json("-C trial import a.csv");
    sandbox.json("-C trial report")["products"][0].clone()
}

#[track_caller]
fn near(value: &Value, expected: f64) {
    assert!(
        (value.as_f64().unwrap() - expected).abs() < 5e-6 * expected.abs().max(1.0),
        "{value} is not {expected}"
    );
}

const WORKED: &[(usize, &str)] =
    &[(394, "attack,junk"), (6, "attack,inbox"), (20, "legit,junk"), (3980, "legit,inbox")];

#[test]
fn the_worked_example_has_its_rates_bounds_and_points() {
    let (sandbox, product) = scored("label,outcome", WORKED);
    for (rate, figures) in
        [("fnr", [0.015, 0.005524, 0.032361]), ("fpr", [0.005, 0.003057, 0.007712])]
    {
        for (field, expected) in ["rate", "low", "high"].into_iter().zip(figures) {
            near(&product["final"][rate][field], expected);
        }
    }
    assert_eq!([&product["points"]["earned"], &product["points"]["possible"]], [41_610, 44_000]);
    assert_eq!(product["final"]["fnr"]["campaigns"], Value::Null);
    let text =
        sandbox.run("score a.csv").says("missed 6 of 400 attacks (1.5%)").says("1 in 200").stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 80));
}

#[test]
fn a_filter_that_flags_nothing_is_99_percent_accurate_and_misses_everything() {
    let (sandbox, product) = scored("label,outcome", &[(10, "attack,inbox"), (990, "legit,inbox")]);
    assert_eq!(
        [&product["accuracy"]["product"], &product["accuracy"]["flag_nothing"]],
        [0.99, 0.99]
    );
    assert_eq!([&product["final"]["fnr"]["rate"], &product["points"]["rating"]], [1.0, 0.98]);
    sandbox
        .run("score a.csv")
        .says("it gave no protection")
        .says("the 98% that a filter earns by flagging nothing");
}

#[test]
fn neither_useless_filter_is_ever_ahead() {
    let sandbox = Sandbox::new();
    table(&sandbox, "nothing.csv", "label,outcome", &[(100, "attack,inbox"), (100, "legit,inbox")]);
    table(
        &sandbox,
        "everything.csv",
        "label,outcome",
        &[(100, "attack,blocked"), (100, "legit,blocked")],
    );
    let report = sandbox.json("score nothing.csv everything.csv");
    let leaders = report["leaders"].as_array().unwrap();
    assert!(
        leaders.len() == 2 && leaders.iter().all(|leader| leader["ahead"] == serde_json::json!([]))
    );
    sandbox.run("score nothing.csv everything.csv").says("no good mail got through");
}

#[test]
fn false_alarms_are_divided_by_good_mail_and_not_by_all_mail() {
    let (_, a) =
        scored("label,outcome", &[(1000, "attack,junk"), (5, "legit,junk"), (95, "legit,inbox")]);
    let (_, b) =
        scored("label,outcome", &[(3000, "attack,junk"), (7, "legit,junk"), (93, "legit,inbox")]);
    assert_eq!([&a["final"]["fpr"]["rate"], &b["final"]["fpr"]["rate"]], [0.05, 0.07]);
}

#[test]
fn unresolved_mail_is_in_no_rate_and_earns_nothing() {
    let rows = [
        (9, "attack,blocked"),
        (1, "attack,error"),
        (4, "legit,inbox"),
        (2, "legit,bypassed"),
        (1, "legit,missing"),
    ];
    let (_, product) = scored("label,outcome", &rows);
    let fpr = &product["final"]["fpr"];
    assert_eq!([&fpr["k"], &fpr["n"], &fpr["worst"]["k"], &fpr["worst"]["n"]], [0, 4, 1, 5]);
    assert_eq!([&product["points"]["earned"], &product["points"]["possible"]], [130, 170]);
}

#[test]
fn a_campaign_counts_once_and_is_an_error_if_any_copy_is() {
    let rows = [
        (50, "attack,inbox,big,bec"),
        (5, "attack,junk,big,spam"),
        (3, "attack,junk,small,bec"),
        (7, "attack,junk,,spam"),
    ];
    let (sandbox, product) = scored("label,outcome,campaign,category", &rows);
    let once = |rate: &Value| {
        [&rate["campaigns"]["k"], &rate["campaigns"]["n"]].map(|count| count.as_u64().unwrap())
    };
    assert_eq!(once(&product["final"]["fnr"]), [1, 9]);
    assert_eq!(
        [0, 1].map(|category| once(&product["categories"][category]["final"])),
        [[1, 2], [0, 8]]
    );
    sandbox.run("score a.csv").says("Counting each campaign").says("2 largest campaigns hold");
}

#[test]
fn weights_blend_the_categories_and_an_absent_one_is_not_measured() {
    let rows = [(1, "attack,inbox,bec"), (1, "attack,junk,bec"), (100, "attack,junk,spam")];
    let (sandbox, _) = scored("label,outcome,category", &rows);
    near(&imported(&sandbox, "[weights]\nBEC = 3\nspam = 1\n")["weighted_fnr"], 0.375);
    let plan = sandbox.read("trial/trial.toml").replace("spam = 1", "spam = 1\nmalware = 1");
    sandbox.write("trial/trial.toml", plan);
    assert_eq!(sandbox.json("-C trial report")["products"][0]["weighted_fnr"], Value::Null);
    sandbox.run("-C trial report").says("malware not measured");
}

#[test]
fn the_plan_says_what_a_late_catch_earns() {
    let (sandbox, product) =
        scored("label,outcome,final", &[(2, "attack,inbox,quarantine"), (1, "attack,junk,junk")]);
    assert_eq!(product["points"]["earned"], 6 + 6 + 5);
    assert_eq!(imported(&sandbox, "[points]\nlate_catch = -1\n")["points"]["earned"], 3);
}

#[test]
fn a_table_of_the_users_own_gives_the_published_spambayes_cost() {
    let rows = [
        (2, "legit,junk"),
        (3, "attack,inbox"),
        (12, "attack,quarantine"),
        (7, "legit,quarantine"),
        (9, "attack,junk"),
    ];
    let (sandbox, _) = scored("label,outcome", &rows);
    let plan = "[points]\nattack = { inbox = -1, junk = 0, quarantine = -0.2 }\nlegit = { junk = -10, quarantine = -0.2 }\n";
    near(&imported(&sandbox, plan)["points"]["earned"], -26.8);
}

#[test]
fn newsletters_weigh_a_fifth_in_the_vbspam_style_score() {
    let rows = [
        (99, "attack,junk,spam"),
        (1, "attack,inbox,spam"),
        (1, "legit,junk,personal"),
        (899, "legit,inbox,personal"),
        (150, "legit,junk,bulk"),
        (350, "legit,inbox,bulk"),
    ];
    // At most 100 of the 500 newsletters count: (1 + 0.2 * 100) / (900 + 0.2 * 500) = 2.1%.
    near(&scored("label,outcome,category", &rows).1["vbspam"]["score"], 99.0 - 5.0 * 2.1);
}

#[test]
fn the_expected_loss_follows_from_traffic_and_costs() {
    let (sandbox, _) = scored("label,outcome", WORKED);
    let plan = "[traffic]\nmessages_per_day = 2000\nattack_share = \"10%\"\nmailboxes = 500\n[money]\nmiss = 100\nfalse_alarm = 2\n";
    let loss = imported(&sandbox, plan)["loss"].clone();
    let a_year = 4000.0 * 365.0;
    near(&loss["expected"], a_year * (0.1 * 0.015 * 100.0 + 0.9 * 0.005 * 2.0));
    // Wider than from each rate's own 95% bounds, as the two must hold together.
    assert!(
        loss["high"].as_f64().unwrap() > a_year * (0.1 * 0.032362 * 100.0 + 0.9 * 0.007712 * 2.0)
    );
}

#[test]
fn old_and_new_technique_ids_are_one_named_technique() {
    let (_, product) = scored(
        "label,outcome,technique",
        &[(1, "attack,inbox,T1656"), (2, "attack,junk,T1684.001")],
    );
    let technique = &product["techniques"][0];
    assert_eq!(
        (&technique["title"], &technique["final"]["n"]),
        (&"Impersonation".into(), &3.into())
    );
}

#[test]
fn text_from_a_table_stays_text_in_the_page_and_the_terminal() {
    let (sandbox, _) =
        scored("label,outcome,category", &[(1, "attack,inbox,<script>\x1b[2J</script>")]);
    assert!(!sandbox.run("score a.csv --html page.html").exits(0).stdout.contains('\x1b'));
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn a_doubt_about_several_products_is_said_once() {
    let sandbox = Sandbox::new();
    let rows = ["alpha,error", "beta,error", "gamma,junk"].map(|row| format!("m,attack,{row}\n"));
    sandbox.write("a.csv", format!("id,label,product,outcome\n{}", rows.concat()));
    sandbox.run("score a.csv").says("Each of alpha and beta gave no verdict on 1 message");
}
