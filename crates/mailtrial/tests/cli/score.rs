//! `score`: the meaning of tables, and how they join.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const LABELS: &str = "id,label\n<a@x>,attack\n<b@x>,attack\n<c@x>,legit\n<d@x>,legit\n";

/// tp, fn, fp and tn
pub fn counts(product: &Value, stage: &str) -> [u64; 4] {
    ["tp", "fn", "fp", "tn"].map(|name| product[stage][name].as_u64().unwrap())
}

pub fn with_verdicts(verdicts: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("labels.csv", LABELS);
    sandbox.write("a.csv", verdicts);
    sandbox
}

const SCORE: &str = "score a.csv --labels labels.csv";

#[test]
fn one_table_gives_the_worked_figures() {
    let mut table = String::from("id,label,outcome\n");
    for number in 0..4400 {
        let (label, is_flagged) =
            if number < 400 { ("spam", number >= 6) } else { ("ham", number < 420) };
        table += &format!("{number},{label},{is_flagged}\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("vendor.csv", table);
    let report = sandbox.json("score vendor.csv");
    let product = &report["products"][0];
    assert_eq!(
        (&product["name"], counts(product, "final")),
        (&json!("vendor"), [394, 6, 20, 3980])
    );
    assert!((product["final"]["fnr"]["high"].as_f64().unwrap() - 0.03236).abs() < 1e-5);
    sandbox.run("score vendor.csv").exits(0).says("Of 4,400 rows, 4,400 read");
}

#[test]
fn both_sides_of_the_join_are_accounted_for() {
    let sandbox =
        with_verdicts("id,outcome\na@x,junk\n a@x ,inbox\nc@x,inbox\nz@x,junk\n<>,junk\n");
    sandbox.write("labels.csv", format!("{LABELS}d@x,attack\nc@x,ham\n,attack\n"));
    let report = sandbox.json(SCORE);
    assert_eq!(counts(&report["products"][0], "final"), [0, 1, 0, 1]);
    assert_eq!(report["products"][0]["unresolved"]["missing"], 1);
    let (join, product) = (&report["join"], &report["join"]["products"][0]);
    assert_eq!([&join["rows"], &join["read"], &join["skipped"]["no id"]], [12, 10, 2]);
    assert_eq!([&product["rows"], &product["matched"]], [4, 3]);
    let found = [
        (&product["unmatched"], "z@x"),
        (&product["without_row"], "<b@x>"),
        (&product["contradicted"], "a@x"),
        (&join["labels"]["conflicts"], "d@x"),
        (&join["labels"]["repeated"], "c@x"),
    ];
    for (found, id) in found {
        assert_eq!((&found["count"], &found["examples"][0]["id"]), (&json!(1), &json!(id)));
    }
    sandbox.run(SCORE).says("z@x in row 5 of a.csv");
}

#[test]
fn the_worst_copy_counts_for_each_product() {
    let mut table = String::from("id,product,recipient,outcome\n");
    for id in ["a", "b", "c", "d"] {
        table +=
            &format!("{id}@x,p,1,inbox\n{id}@x,p,2,blocked\n{id}@x,q,1,junk\n{id}@x,q,2,junk\n");
    }
    let products = &with_verdicts(&table).json(SCORE)["products"];
    assert_eq!([0, 1].map(|index| counts(&products[index], "final")), [[0, 2, 2, 0], [2, 0, 2, 0]]);
}

const EVENTS: &str = "id,outcome,time,actor
a@x,quarantine,2026-03-01T13:00:00Z,
a@x,inbox,2026-03-01T10:00:00Z,
b@x,inbox,2026-03-01T10:00:00Z,product
b@x,junk,2026-03-01T11:00:00Z,user
c@x,inbox,2026-03-01T10:00:00Z,
d@x,inbox,2026-03-04T10:00:00Z,
";

#[test]
fn times_give_late_catches_and_pending_mail() {
    let sandbox = with_verdicts(EVENTS);
    let of = |flags: &str| sandbox.json(&format!("{SCORE} {flags}"))["products"][0].clone();
    let product = of("");
    assert_eq!(
        [counts(&product, "delivery"), counts(&product, "final")],
        [[0, 2, 0, 2], [1, 1, 0, 1]]
    );
    assert_eq!([&product["late_catches"], &product["pending"]], [1, 1]);
    assert_eq!(counts(&of("--window 2h"), "final"), [0, 2, 0, 1]);
    assert_eq!(counts(&of("--as-of 2026-04-01"), "final"), [1, 1, 0, 2]);
    assert_eq!(counts(&of("--grace 3h"), "delivery"), [1, 1, 0, 2]);
    sandbox.run(SCORE).says("run from 2026-03-01T10:00:00Z to 2026-03-04T10:00:00Z");
}

#[test]
fn a_final_column_gives_late_catches() {
    let sandbox =
        with_verdicts("id,outcome,final\na@x,inbox,junk\nb@x,junk,\nc@x,inbox,junk\nd@x,,\n");
    let product = &sandbox.json(SCORE)["products"][0];
    assert_eq!(counts(product, "final"), [2, 0, 1, 0]);
    let figures = [
        &product["late_catches"],
        &product["late_false_alarms"],
        &product["unresolved"]["missing"],
    ];
    assert_eq!(figures, [1, 1, 1]);
}

#[test]
fn campaigns_and_categories_are_the_same_across_tables() {
    let sandbox = with_verdicts("id,outcome\n1,inbox\n2,junk\n3,junk\n4,junk\n");
    sandbox.write("one.csv", "id,label,category,campaign\n1,attack,BEC,x\n2,attack,spam,y\n");
    sandbox.write("two.csv", "id,label,category,campaign\n3,attack,spam,y\n4,attack,bec,x\n");
    let product = &sandbox.json("score a.csv one.csv two.csv")["products"][0];
    let campaigns = &product["final"]["fnr"]["campaigns"];
    assert_eq!([&campaigns["k"], &campaigns["n"]], [1, 2]);
    let bec = product["categories"]
        .as_array()
        .unwrap()
        .iter()
        .find(|slice| slice["name"] == "bec")
        .unwrap();
    assert_eq!([&bec["final"]["k"], &bec["final"]["n"]], [1, 2]);
}

#[test]
fn a_list_of_flagged_mail_needs_the_meaning_of_absence() {
    let sandbox =
        with_verdicts("id,outcome,time\na@x,junk,2026-03-01T10:00Z\nc@x,junk,2026-03-01T10:00Z\n");
    sandbox.run(SCORE).exits(2).says("--absent inbox");
    let missing = sandbox.json(&format!("{SCORE} --absent missing"));
    assert_eq!(missing["products"][0]["unresolved"]["missing"], 2);
    sandbox.write("ids.txt", "<a@x>\n<c@x>\n");
    sandbox.write("threats.csv", "Subject,Message-ID\nhi,a@x\nho,c@x\n");
    for table in ["a.csv", "ids.txt", "threats.csv --listed quarantine"] {
        let report = sandbox.json(&format!("score {table} --labels labels.csv --absent inbox"));
        assert_eq!(counts(&report["products"][0], "final"), [1, 1, 1, 1], "{table}");
    }
    sandbox
        .run(&format!("{SCORE} --absent b=inbox"))
        .exits(2)
        .says("the products in the tables are: a");
}

#[test]
fn other_words_and_columns_are_named_by_flags() {
    let sandbox = with_verdicts("Ref,Label\na@x,Held\nb@x,ham\nc@x,ham\nd@x,ham\n");
    sandbox.run(SCORE).exits(2).says("--column id=NAME");
    let mapped = format!("{SCORE} --column id=ref --column outcome=label");
    sandbox.run(&mapped).exits(2).says("a.csv, row 2: \"Held\" is not an outcome").says("--word");
    let mapped = format!("{mapped} --word held=quarantine");
    assert_eq!(counts(&sandbox.json(&mapped)["products"][0], "final"), [1, 1, 0, 2]);
    sandbox
        .run(&format!("{mapped} --column time=When"))
        .exits(2)
        .says("no table has such a column");
}

#[test]
fn a_damaged_row_is_named_and_the_result_is_incomplete() {
    let sandbox = with_verdicts("id,subject,outcome\na@x,hi,junk\nb@x,hi, you,junk\nc@x,,inbox\n");
    sandbox.run(SCORE).exits(3).says("row 3 of a.csv: it has 4 cells where the header has 3");
    sandbox.run(&format!("{SCORE} --absent inbox")).exits(2).says("would count as absent");
}

#[test]
fn what_would_mislead_is_refused() {
    for (verdicts, cause) in [
        ("", "it is empty"),
        ("id,outcome\n", "no rows"),
        ("id,outcome\n1,junk\n2,inbox\n", "no id from a has a label"),
        ("id,Verdict,Action\na@x,spam,inbox\n", "could each be the outcome"),
        ("id,outcome,final,time\na@x,inbox,junk,\n", "both final and time"),
        ("id,outcome,time\na@x,inbox,2026-03-01 10:00\n", "--zone"),
        ("id,outcome,time\na@x,inbox,01/03/2026 10:00Z\n", "--date-order"),
        (LABELS, "no verdicts"),
    ] {
        with_verdicts(verdicts).run(SCORE).exits(2).says(cause);
    }
    let sandbox = with_verdicts("id,outcome\na@x,inbox\n");
    sandbox.run("score a.csv").exits(2).says("--labels");
    sandbox.write("new/a.csv", "id,outcome\na@x,junk\nc@x,inbox\n");
    sandbox.run(&format!("{SCORE} new/a.csv")).exits(2).says("old=a.csv new=new/a.csv");
    assert_eq!(sandbox.json(&format!("{SCORE} new=new/a.csv"))["products"][1]["name"], "new");
}

#[test]
fn a_later_date_settles_the_order_of_earlier_ones() {
    let sandbox = with_verdicts(
        "id;outcome;time\na@x;inbox;01.03.2026 10:00\na@x;junk;02.03.2026 10:00\nc@x;inbox;25.03.2026 10:00\n",
    );
    let report = sandbox.json(&format!("{SCORE} --zone +01:00"));
    assert_eq!(report["products"][0]["late_catches"], 1);
    assert_eq!(report["join"]["products"][0]["first_time"], "2026-03-01T09:00:00Z");
}

#[test]
fn other_tools_results_are_read() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "spam.log",
        "# mass-check\nY 12 /m/s/1 A,B(2) time=1,mid=<a@x>\n.  2 /m/s/2  time=1\n",
    );
    sandbox.write("ham.log", ". -1 /m/h/1 A time=1\n.  0 /m/h/2 A time=1\nY  5 /m/h/3 A time=1\n");
    sandbox.write(
        "rspamd.log",
        "SPAM 15.00 reject A B 0.01 rspamd.log:s/my 1\r\nSPAM 4.10 greylist  0.01 rspamd.log:s/my 2\r\n\
         HAM 0.00 no_action A 0.01 rspamd.log:h/1\r\nHAM 0.00 no_action A 0.01 rspamd.log:h/2\r\n\
         HAM 7.00 add_header A 0.01 rspamd.log:h/3\r\nHAM 1.00 soft_reject A 0.01 rspamd.log:h/4\r\n",
    );
    sandbox.write(
        "trec.res",
        "file=d/1 judge=spam class=spam score=0.9 user= genre= runid=r\nd/2 judge=Spam class=ham score=0.2\n\
         d/2 judge=SPAM class= score=\nd/3 judge=ham class=ham score=0\nd/4 judge=ham class=ham score=0.1\n\
         d/5 judge=Ham class=spam score=0.6\n",
    );
    for (tables, name) in
        [("ham.log spam.log", "spamassassin"), ("rspamd.log", "rspamd"), ("trec.res", "trec")]
    {
        let product = &sandbox.json(&format!("score {tables}"))["products"][0];
        assert_eq!((&product["name"], counts(product, "final")), (&json!(name), [1, 1, 1, 2]));
    }
    sandbox.run("score trec.res").says("crashed").says("1 (late feedback, not a test)");
}
