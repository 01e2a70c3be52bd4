//! `review` through its spreadsheet, the guards of its page, and the report of a reviewed stream.

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    served::{Served, http},
};

/// The outcomes at A and B, with so many attacks and good messages. A misses 5% and B 2%.
const STREAM: [(&str, &str, u32, u32); 4] = [
    ("junk", "junk", 1880, 40),
    ("junk", "inbox", 20, 160),
    ("inbox", "junk", 80, 60),
    ("inbox", "inbox", 20, 3000),
];

/// Imports the stream. An id starts with its true label, and then has its pattern.
fn import(sandbox: &Sandbox, week: u32) {
    let mut table = String::from("id,product,outcome\n");
    for (a, b, attacks, legit) in STREAM {
        for number in 0..attacks + legit {
            let id = format!(
                "{}.{a}.{b}.{number}.{week}",
                if number < attacks { "attack" } else { "legit" }
            );
            table += &format!("{id},a,{a}\n{id},b,{b}\n");
        }
    }
    sandbox.write("log.csv", table);
    sandbox.json("import log.csv");
}

fn live() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    import(&sandbox, 1);
    sandbox
}

fn export(sandbox: &Sandbox, options: &str) -> Vec<String> {
    sandbox.json(&format!("review --export out.csv {options}"));
    sandbox
        .read("out.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').next().unwrap().into())
        .collect()
}

fn answer(sandbox: &Sandbox, ids: &[String], cells: impl Fn(&str) -> &str) -> Value {
    let row = |id: &String| {
        let (label, category) = cells(id).split_once(',').unwrap_or((cells(id), ""));
        format!("{id},{label},{category}\n")
    };
    let rows: String = ids.iter().map(row).collect();
    sandbox.write("in.csv", format!("id,label,category\n{rows}"));
    sandbox.json("review --import in.csv --author kim")
}

fn truth(id: &str) -> &str {
    id.split('.').next().unwrap()
}

fn label(sandbox: &Sandbox, options: &str) -> Value {
    answer(sandbox, &export(sandbox, options), truth)
}

#[track_caller]
fn assert_covers(report: &Value) {
    for (product, measure, truly) in
        [(0, "fnr", 0.05), (1, "fnr", 0.02), (0, "fpr", 200.0 / 3260.0), (1, "fpr", 100.0 / 3260.0)]
    {
        let rate = &report["products"][product]["final"][measure];
        assert!(
            rate["low"].as_f64().unwrap() <= truly && truly <= rate["high"].as_f64().unwrap(),
            "{rate}"
        );
        assert_eq!(rate["estimated"], true);
    }
}

fn has_caveat(report: &Value, kind: &str) -> bool {
    report["caveats"].as_array().unwrap().iter().any(|caveat| caveat["kind"] == kind)
}

#[test]
fn labelled_disagreements_name_a_winner_and_give_no_rate() {
    let sandbox = live();
    let ids = export(&sandbox, "--goal compare --count 200");
    assert!(ids.iter().all(|id| id.contains("junk") && id.contains("inbox")));
    assert_eq!(export(&sandbox, "--count 200"), ids);
    assert_eq!(answer(&sandbox, &ids, truth)["settled"], true);
    let report = sandbox.json("report");
    let (comparison, product) = (&report["comparisons"][0], &report["products"][0]);
    assert_eq!([&comparison["measure"], &comparison["better"]], ["fnr", "b"]);
    for absent in [
        &product["final"]["fnr"],
        &product["final"]["fpr"],
        &product["accuracy"],
        &product["points"]["rating"],
    ] {
        assert!(absent.is_null(), "{absent}");
    }
    sandbox.run("report").exits(0).says("b misses less than a").says("--goal rates");
    sandbox.run("check --max-fnr 50%").exits(3);
    sandbox.run(&format!("show {}", ids[0])).says("by kim");
}

#[test]
fn rates_are_for_the_whole_stream_and_survive_its_growth() {
    let sandbox = live();
    let ids = export(&sandbox, "--goal rates --count 600");
    assert!(ids.iter().filter(|id| id.contains("inbox.inbox")).count() > 100);
    answer(&sandbox, &ids, truth);
    let before = sandbox.json("report");
    assert_covers(&before);
    assert!((1900..2100).contains(&before["products"][0]["final"]["fnr"]["n"].as_u64().unwrap()));
    sandbox.run("check --product b --max-fnr 30% --max-fpr 20%").exits(0);
    sandbox.run("check --product a --max-fnr 1%").exits(1);

    import(&sandbox, 2);
    let grown = sandbox.json("report");
    assert_eq!(grown["products"], before["products"]);
    assert!(has_caveat(&grown, "after-the-draw"));
    assert!(
        export(&sandbox, "--goal rates --count 300").iter().filter(|id| id.ends_with(".2")).count()
            > 250
    );
    label(&sandbox, "--goal rates --count 300");
    let after = sandbox.json("report");
    assert_covers(&after);
    assert_eq!(after["stream"]["messages"], 2 * 5260);
}

#[test]
fn users_reports_are_known_cases_and_never_a_sample() {
    let sandbox = live();
    let reports: String =
        (0..80).map(|number| format!("attack.inbox.junk.{number}.1,attack\n")).collect();
    sandbox.write("reports.csv", format!("id,label\n{reports}"));
    sandbox.run("import --labels reports.csv");
    let report = sandbox.json("report");
    assert_eq!(report["products"][0]["final"]["fn"], 80);
    assert!(report["products"][0]["final"]["fnr"].is_null() && has_caveat(&report, "not-sampled"));
    assert!(report["comparisons"][0]["better"].is_null());
    sandbox.run("check --max-fnr 50%").exits(3);

    label(&sandbox, "--goal rates --count 300");
    let report = sandbox.json("report");
    assert_covers(&report);
    assert_eq!(report["stream"]["known"], 80);
}

#[test]
fn skipped_and_unsure_rows_widen_the_bounds_until_they_are_labelled() {
    let sandbox = live();
    let ids = export(&sandbox, "--goal rates --count 300");
    let hard = |id: &str| match truth(id) {
        "attack" if id.contains("inbox.junk") => "",
        "attack" if id.contains("junk.inbox") => "unsure",
        _ => {
            if truth(id) == "attack" {
                "attack"
            } else {
                "legit"
            }
        }
    };
    let imported = answer(&sandbox, &ids, |id| hard(id));
    assert!(imported["skipped"].as_u64() > Some(10) && imported["unsure"].as_u64() > Some(0));
    let low = |report: &Value| report["products"][0]["final"]["fnr"]["low"].as_f64().unwrap();
    let doubtful = sandbox.json("report");
    assert_covers(&doubtful);
    answer(&sandbox, &ids, truth);
    assert!(low(&doubtful) < low(&sandbox.json("report")));
    assert_eq!(answer(&sandbox, &ids, truth)["unchanged"], 300);
}

#[test]
fn a_category_is_settled_by_its_own_labels() {
    let sandbox = live();
    let ids = export(&sandbox, "--category BEC --count 320");
    let cells = |id: &str| match truth(id) {
        "attack" if id.contains("junk.inbox") => "attack,bec",
        "attack" => "attack,spam",
        _ => "legit,",
    };
    assert_eq!(answer(&sandbox, &ids[..20], |id| cells(id))["settled"], false);
    answer(&sandbox, &ids, |id| cells(id));
    let report = sandbox.json("report");
    let winners =
        report["comparisons"].as_array().unwrap().iter().filter(|one| one["measure"] == "fnr");
    let winners: Vec<_> = winners.map(|one| [&one["category"], &one["better"]]).collect();
    assert_eq!(json!(winners), json!([[null, "b"], ["bec", "a"], ["spam", "b"]]));
}

#[test]
fn a_label_does_not_move_a_message_whose_copies_fared_differently() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    let mut table = String::from("id,recipient,outcome\n");
    for number in 0..1000 {
        table += &format!("attack.split{number},x,junk\nattack.split{number},y,inbox\n");
        table += &format!("attack.caught{number},x,junk\nlegit.{number},x,inbox\n");
    }
    sandbox.write("a.csv", table);
    sandbox.json("import a.csv");
    label(&sandbox, "--count 100");
    let counts = &sandbox.json("report")["products"][0]["final"];
    assert_eq!([&counts["fn"], &counts["tp"], &counts["fp"]], [1000, 1000, 0]);
}

#[test]
fn a_faulty_spreadsheet_saves_nothing_and_a_filled_one_is_not_overwritten() {
    let sandbox = live();
    let ids = export(&sandbox, "--count 2");
    let [first, second] = [&ids[0], &ids[1]];
    let faults = [
        (format!("{second},maybe"), "\"maybe\" is not a label"),
        ("stranger,attack".into(), "no message of this trial has the id \"stranger\""),
        (format!("{first},legit"), "two rows give different answers"),
    ];
    for (row, fault) in faults {
        sandbox.write("in.csv", format!("id,label\n{first},attack\n{row}\n"));
        sandbox.run("review --import in.csv").exits(2).says(fault);
    }
    assert_eq!(sandbox.json("report")["stream"]["labelled"], 0);
    sandbox.write(
        "out.csv",
        sandbox.read("out.csv").replace(&format!("{first},,"), "1.2E+15,Phish,").replace(',', ";"),
    );
    sandbox.run("review --export out.csv").exits(2).says("not saved yet");
    assert_eq!(sandbox.json("review --import out.csv")["labelled"], 1);
}

#[test]
fn the_doubtful_labels_of_a_corpus_come_in_order_of_doubt() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.write("a.csv", "id,label,outcome\nfine,legit,inbox\none,legit,junk\nboth,legit,junk\n");
    sandbox.write("b.csv", "id,outcome\nfine,inbox\none,inbox\nboth,junk\n");
    sandbox.json("import a.csv b.csv");
    let ids = export(&sandbox, "");
    assert_eq!(ids, ["both", "one"]);
    answer(&sandbox, &ids, |id| if id == "both" { "attack" } else { "legit" });
    assert_eq!(sandbox.json("report")["products"][1]["final"]["tp"], 1);
    assert!(export(&sandbox, "").is_empty());
}

#[test]
fn the_page_answers_only_its_own_host_and_origin_with_the_token() {
    let sandbox = live();
    let served = Served::start(&mut sandbox.command("review"), "http://");
    let (host, path) = served.address();
    assert!(host.starts_with("127.0.0.1:"));
    let ask = |request: &str, headers: &str| http(host, request, headers, "");
    let own = format!("Host: {host}\r\n");
    let page = ask(&format!("GET {path}"), &own);
    assert!(page.status == 200 && page.head.contains("default-src 'none'"));
    let action = page.body.split("formaction=\"").nth(1).unwrap().split('"').next().unwrap();
    let (get, post) = (format!("GET {path}"), format!("POST {path}{action}"));
    let refused = [
        ("GET /", own.clone()),
        (&format!("GET /{}/", "0".repeat(32)), own.clone()),
        (&get, "Host: elsewhere.example\r\n".into()),
        (&post, own.clone()),
        (&post, format!("{own}Origin: null\r\n")),
        (&post, format!("{own}Origin: http://elsewhere.example\r\n")),
    ];
    for (request, headers) in refused {
        assert_eq!(ask(request, &headers).status, 403, "{request} {headers}");
    }
    ask(&format!("GET {path}{action}"), &own);
    assert_eq!(sandbox.json("report")["stream"]["labelled"], 0);
    for _twice in 0..2 {
        assert_eq!(ask(&post, &format!("{own}Origin: http://{host}\r\n")).status, 303);
    }
    assert_eq!(sandbox.json("report")["stream"]["labelled"], 1);
}

#[test]
fn the_report_is_written_as_markdown_and_csv_with_text_kept_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,label,category,outcome\n1,attack,=1+1,inbox\n2,attack,<b>|[x](y),junk\n3,legit,,inbox\n");
    sandbox.run("score a.csv --markdown report.md --csv out").exits(0);
    let (markdown, rates) = (sandbox.read("report.md"), sandbox.read("out/rates.csv"));
    assert!(markdown.contains(r"&lt;b\>\|\[x\](y)") && markdown.contains("1 of 2"), "{markdown}");
    assert!(rates.starts_with("product,measure,category,technique,moment,k,n,rate,low,high,upper"));
    assert!(
        rates.contains("\na,fnr,,,final,1,2,0.5,0.01257")
            && rates.contains("a,fnr,'=1+1,,final,1,1"),
        "{rates}"
    );
}
