//! Tables that would give a wrong rate if they were taken at their word.

use serde_json::Value;

use crate::{mock::counts, sandbox::Sandbox};

fn rows(header: &str, numbers: std::ops::Range<u32>, row: impl Fn(u32) -> String) -> String {
    format!("{header}\n{}\n", numbers.map(row).collect::<Vec<_>>().join("\n"))
}

fn trial() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox
}

/// The last product of the report, which must be the same from `score` and from a trial.
fn product(sandbox: &Sandbox, tables: &str) -> Value {
    let last = |mut report: Value| report["products"].as_array_mut().unwrap().pop().unwrap();
    sandbox.json(&format!("import {tables}"));
    let imported = last(sandbox.json("report --as-of 2026-06-01"));
    let scored = last(sandbox.json(&format!("score {tables} --as-of 2026-06-01")));
    for field in ["delivery", "final", "unresolved"] {
        assert_eq!(imported[field], scored[field]);
    }
    scored
}

#[test]
fn rows_that_could_not_be_read_keep_a_gate_shut_until_they_are_mended() {
    let sandbox = trial();
    let table = |extra: &str| {
        rows("id,label,outcome", 0..300, |id| match id {
            0..100 => format!("m{id},legit,inbox"),
            100..200 => format!("m{id},attack,junk"),
            _ => format!("m{id},attack,junk{extra}"),
        })
    };
    sandbox.write("a.csv", table(",stray"));
    sandbox.run("import a.csv").exits(3);
    sandbox.run("check --max-fnr 5%").exits(3).says("100 rows could not be imported");
    sandbox.run("report").says("The result of a is incomplete");
    sandbox.run("status").says("Mend the rows of a.csv");
    sandbox.write("other/a.csv", table(""));
    sandbox.json("import b=other/a.csv");
    sandbox.run("check --product b --max-fnr 5%").exits(0);
    sandbox.run("check --product a --max-fnr 5%").exits(3);
    sandbox.write("a.csv", table(""));
    sandbox.json("import a.csv");
    sandbox.run("check --max-fnr 5%").exits(0);
}

#[test]
fn score_exits_as_a_gate_does_where_the_plan_has_limits() {
    let sandbox = Sandbox::new();
    let outcome = |id| if id < 10 { "inbox" } else { "junk" };
    sandbox.write(
        "a.csv",
        rows("id,label,outcome", 0..100, |id| format!("m{id},attack,{}", outcome(id))),
    );
    for (limit, code) in [("30%", 0), ("1%", 1), ("10%", 3)] {
        sandbox.write("plan.toml", format!("[limits]\nmax_fnr = \"{limit}\""));
        sandbox.run("score a.csv --plan plan.toml").exits(code).says("a: The miss rate is");
    }
}

#[test]
fn another_run_is_not_merged_into_the_first() {
    let sandbox = trial();
    sandbox.write("first.csv", "id,label,outcome\na,attack,inbox\nb,attack,junk\nc,attack,error\n");
    sandbox.json("import first.csv --product p");
    for again in ["a,junk\nb,inbox", "a,error\nb,error"] {
        sandbox.write("again.csv", format!("id,outcome\n{again}\n"));
        sandbox.run("import again.csv --product p").exits(2).says("looks like another run");
    }
    sandbox.write("retried.csv", "id,outcome\nb,junk\nc,junk\n");
    sandbox.json("import retried.csv --product p");
    assert_eq!(counts(&sandbox, 0), [2, 1, 0, 0]);
}

#[test]
fn a_slow_vendors_window_opens_when_the_tenant_delivered() {
    let sandbox = trial();
    let table = "id,label,product,outcome,time\nm,attack,a,inbox,2026-03-01T00:00Z\nm,attack,b,junk,2026-03-04T00:00Z\n";
    sandbox.write("log.csv", table);
    sandbox.run("score log.csv").says("--tenant NAME");
    sandbox.run("score log.csv --tenant c").exits(2).says("no row of c");
    assert_eq!(product(&sandbox, "log.csv --tenant a")["final"]["fn"], 1);
}

#[test]
fn a_cell_may_list_several_recipients() {
    let sandbox = trial();
    let table = "id,label,recipients,outcome,time\nm,attack,a@x; b@x,inbox,2026-03-01T00:00Z\n\
                 m,attack,a@x,junk,2026-03-01T01:00Z\nm,attack,B@x,junk,2026-03-01T02:00Z\n";
    sandbox.write("log.csv", table);
    assert_eq!(product(&sandbox, "log.csv")["late_catches"], 1);
}

#[test]
fn a_column_that_looks_as_if_it_should_count_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("labels.csv", "id,label\nm,attack\n");
    sandbox.write(
        "list.csv",
        "id,remediationStatus,remediationTimestamp\nm,Marked Safe,2026-03-01T00:00Z\n",
    );
    let score = "score list.csv --labels labels.csv --listed junk --absent inbox";
    sandbox.run(score).says("\"remediationStatus\" is not read").says("--column time=NAME");
    assert!(
        !sandbox
            .run(&format!("{score} --column time= --column outcome="))
            .stdout
            .contains("not read")
    );
}

/// An attack in each hour of 14 days, all delivered.
fn with_deliveries() -> (Sandbox, impl Fn(u32) -> String) {
    let sandbox = trial();
    let time = |hour: u32| format!("2026-03-{:02}T{:02}:00Z", 1 + hour / 24, hour % 24);
    let row = |hour| format!("m{hour},attack,inbox,{}", time(hour));
    sandbox.write("tenant.csv", rows("id,label,outcome,time", 0..336, row));
    (sandbox, time)
}

#[test]
fn a_list_that_starts_a_week_late_has_no_verdicts_for_that_week() {
    let (sandbox, time) = with_deliveries();
    sandbox.write("list.csv", rows("id,time", 168..336, |hour| format!("m{hour},{}", time(hour))));
    let list =
        product(&sandbox, "tenant.csv list.csv --tenant tenant --listed junk --absent list=inbox");
    // Its rows vouch for the two days before them.
    assert_eq!(
        [&list["final"]["tp"], &list["final"]["fn"], &list["unresolved"]["missing"]],
        [168, 48, 120]
    );
    sandbox.run("report").says("its tables have no row");
}

#[test]
fn a_list_must_name_mail_that_the_tenant_delivered() {
    let (sandbox, _) = with_deliveries();
    sandbox.json("import tenant.csv --tenant tenant --column label=");
    sandbox.write("upper.csv", rows("id", 0..10, |hour| format!("M{hour}")));
    sandbox
        .run("import upper.csv --absent inbox")
        .exits(2)
        .says("no id from upper is in the tenant's log");
    sandbox.write("a.csv", "id\nm1\ninternal\n");
    sandbox.write("b.csv", "id\nm2\n");
    let joined = &sandbox.json("import a.csv b.csv --absent inbox")["join"]["products"][0];
    assert_eq!([&joined["matched"], &joined["unmatched"]["count"]], [1, 1]);
    let outside = &sandbox.json("show internal")["products"];
    assert_eq!([&outside["a"]["final"], &outside["b"]["final"]], ["missing", "missing"]);
}

#[test]
fn a_list_with_other_ids_has_no_verdicts_even_if_it_came_first() {
    let (sandbox, _) = with_deliveries();
    sandbox.write("upper.csv", rows("id", 0..10, |hour| format!("M{hour}")));
    sandbox.json("import upper.csv --absent inbox");
    sandbox.json("import tenant.csv --tenant tenant");
    assert_eq!(sandbox.json("report")["products"][0]["unresolved"]["missing"], 336);
}

#[test]
fn a_few_labels_are_not_passed_off_as_the_whole_stream() {
    let (sandbox, _) = with_deliveries();
    sandbox.json("import tenant.csv --tenant tenant --column label=");
    sandbox.json("product add list --behind tenant");
    sandbox.write("list.csv", rows("id", 0..100, |hour| format!("m{hour}")));
    sandbox.json("import list.csv --absent inbox");
    let review = |flags: &str| {
        sandbox.json(&format!("review {flags} --export sample.csv --count 60"));
        let sheet = sandbox.read("sample.csv");
        let answer =
            |row: &str| row.replacen(",,", if row.starts_with('m') { ",attack," } else { ",," }, 1);
        sandbox.write("sample.csv", sheet.lines().map(answer).collect::<Vec<_>>().join("\n"));
        sandbox.json("review --import sample.csv");
    };
    review("--goal compare");
    sandbox
        .run("report")
        .says("is not measured")
        .says("Among the labelled mail alone, list adds 60 catches");
    sandbox.run("trend").says("No change was looked for");
    review("");
    sandbox.run("report").says("list behind it adds about 100 catches");
    sandbox.run("claim --catch-rate 99% --product list").exits(1).says("an estimated");
}
