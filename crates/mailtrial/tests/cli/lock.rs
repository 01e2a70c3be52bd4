use crate::{
    mock::{self, Mock, spamd, trial},
    sandbox::Sandbox,
};

fn locked() -> Sandbox {
    let sandbox = trial(20);
    sandbox.json(&format!("product add filter spamd://{}", Mock::start(spamd).address));
    sandbox.json("lock");
    sandbox.json("replay");
    sandbox
}

fn kinds(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.json("report");
    report["caveats"]
        .as_array()
        .unwrap()
        .iter()
        .map(|caveat| caveat["kind"].as_str().unwrap().into())
        .collect()
}

fn append(sandbox: &Sandbox, lines: &str) {
    sandbox.write("trial.toml", sandbox.read("trial.toml") + lines);
}

#[test]
fn an_edit_to_a_locked_plan_is_never_used_silently() {
    let sandbox = locked();
    let plan = sandbox.read("trial.toml");
    let edits = [
        ("window", plan.replace("\"48h\"", "\"24h\"")),
        ("confidence", plan.replace("0.95", "0.9")),
        ("salt", plan.replace("salt = \"", "salt = \"x")),
        ("outcomes.spam", plan.replace("spam = \"junk\"", "spam = \"blocked\"")),
        ("points.attack.junk", plan.clone() + "[points.attack]\njunk = 10\n"),
        ("weights.bec", plan.clone() + "[weights]\nbec = 2\n"),
        ("limits.max_fpr", plan.clone() + "[limits]\nmax_fpr = \"1%\"\n"),
        ("independent", plan.clone() + "[sources.mail]\nindependent = true\n"),
        ("fair_sample", plan.clone() + "[sources.mail]\nfair_sample = true\n"),
        ("absent", plan.replace("[products.filter]\n", "[products.filter]\nabsent = \"junk\"\n")),
        ("origin", plan.replace("[products.filter]\n", "[products.filter]\norigin = false\n")),
        ("products.filter", plan[..plan.find("[products.filter]").unwrap()].into()),
    ];
    for (key, edited) in edits {
        sandbox.write("trial.toml", edited);
        for command in
            ["report", "replay", "list", "check --max-fnr 50%", "export out.bundle", "status"]
        {
            sandbox.run(command).exits(2).says(key).says("amend --reason");
        }
    }
    sandbox.write(
        "trial.toml",
        plan.replace("\"48h\"", "\"2 days\"") + "# A comment\n[about]\ntester = \"Us\"\n",
    );
    assert_eq!(sandbox.json("report")["record"]["lock"]["before_first_verdict"], true);
}

#[test]
fn every_report_lists_an_amendment_with_the_result_under_both_plans() {
    let sandbox = locked();
    sandbox.run("amend --reason early").exits(2).says("Edit it first");
    sandbox.write(
        "trial.toml",
        sandbox.read("trial.toml").replace("spam = \"junk\"", "spam = \"inbox\""),
    );
    sandbox.json("amend --reason 'it only tags'");
    let report = sandbox.json("report");
    // 18 junked and 2 missed; 1 good message junked and 19 delivered.
    assert_eq!(report["record"]["original"][0]["points"]["earned"], 18 * 5 - 20 - 5 + 190);
    assert_eq!(report["products"][0]["points"]["earned"], 0);
    sandbox
        .run("report")
        .says("products.filter.outcomes.spam from junk to inbox")
        .says("it only tags");
}

#[test]
fn more_mail_and_more_products_need_no_amendment() {
    let sandbox = locked();
    mock::add(&sandbox, "attack", 20..25);
    sandbox.json("product add late builtin:keywords");
    sandbox.json("replay");
    sandbox.run("report").exits(0).says("Added since: 5 messages and late");
    let log = sandbox.json("report")["record"]["log"].clone();
    let runs: Vec<_> =
        log.as_array().unwrap().iter().filter(|event| event["kind"] == "run").collect();
    assert_ne!(runs[0]["corpus_fingerprint"], runs[2]["corpus_fingerprint"]);
    sandbox.write(
        "trial.toml",
        sandbox.read("trial.toml").replace("flagged = \"junk\"", "flagged = \"blocked\""),
    );
    sandbox.run("report").exits(2).says("products.late.outcomes.flagged");
}

#[test]
fn a_lock_after_the_first_verdict_is_called_that() {
    let sandbox = trial(2);
    sandbox.json("product add a builtin:keywords");
    sandbox.json("replay");
    sandbox.run("report").says("not locked");
    assert!(!kinds(&sandbox).contains(&"paperwork".into()));
    sandbox.json("lock");
    sandbox.run("report").says("after the first verdict");
    assert!(kinds(&sandbox).contains(&"paperwork".into()));
}

#[test]
fn the_test_plan_has_the_fingerprint_and_no_sample() {
    let sandbox = locked();
    let fingerprint = sandbox.json("lock --test-plan plan.txt")["lock"]["plan_fingerprint"].clone();
    let plan = sandbox.read("plan.txt");
    let terms = plan.split("defaults.\n\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let terms: String = terms.lines().map(|line| format!("{}\n", line.trim_start())).collect();
    assert_eq!(fingerprint, mailtrial_model::sha256(terms.as_bytes()));
    assert!(plan.contains(fingerprint.as_str().unwrap()));
    assert!(
        ["example.com", "bait", "127.0.0.1", "mbox"].iter().all(|private| !plan.contains(private))
    );
}

#[test]
fn mail_whose_consent_has_lapsed_is_not_sent() {
    let sandbox = trial(3);
    let server = Mock::start(spamd);
    sandbox.json("add mail/legit.mbox --label legit --source staff");
    sandbox.json(&format!("product add filter spamd://{}", server.address));
    append(&sandbox, "[sources.staf]\nconsent_until = 2020-01-31\n");
    sandbox.run("replay").exits(2).says("no such source");
    sandbox.write("trial.toml", sandbox.read("trial.toml").replace("staf]", "staff]"));
    sandbox.run("replay").says("consent for staff has lapsed");
    assert_eq!(
        server.received().iter().map(|mail| mail.contains("attack")).collect::<Vec<_>>(),
        [true; 3]
    );
    sandbox.write("trial.toml", sandbox.read("trial.toml").replace("2020-01-31", "\"2999-01-31\""));
    sandbox.json("replay");
    assert_eq!(server.received().len(), 6);
}

#[test]
fn a_filter_that_learns_is_found_out_and_rescans_count_in_no_rate() {
    let seen = std::sync::Mutex::new(std::collections::HashSet::new());
    let learner = Mock::start(move |mail| {
        spamd(if seen.lock().unwrap().insert(mail.to_owned()) { mail } else { "" })
    });
    for (server, learns) in [(learner, true), (Mock::start(spamd), false)] {
        let sandbox = trial(60);
        sandbox.json(&format!("product add filter spamd://{}", server.address));
        sandbox.json("replay --jobs 1");
        assert_eq!(kinds(&sandbox).contains(&"learning".into()), learns);
        assert_eq!(mock::counts(&sandbox, 0), [54, 6, 3, 57]);
    }
}

#[test]
fn the_check_of_the_test_names_each_flaw() {
    let sandbox = trial(3);
    sandbox.write(
        "old.eml",
        "From: a@example.com\nDate: Mon, 1 Jul 2002 12:00:00 +0000\nSubject: Old\n\nHello\n",
    );
    sandbox.json("add old.eml --label legit --source archive");
    sandbox.json("product add a builtin:keywords");
    sandbox.json("product add b builtin:flag-nothing");
    sandbox.json("replay --product a");
    let plan = sandbox.read("trial.toml").replace(
        "[products.a]",
        "[products.a]\nvendor_saw_samples = true\ntrained_on = [\"archive\"]",
    );
    sandbox.write(
        "trial.toml",
        plan + "[limits]\nmax_fpr = \"1/2500\"\n[sources.archive]\nlabelled_by = \"a\"\n",
    );
    let found = kinds(&sandbox);
    for kind in [
        "trained-on-this-mail",
        "advance-look",
        "different-mail",
        "no-bulk-mail",
        "folder-labels",
        "too-small",
    ] {
        assert!(found.contains(&kind.into()), "{kind} in {found:?}");
    }
    assert_eq!(sandbox.json("report")["products"][0]["final"]["fpr"]["n"], 3);
    sandbox.run("status").says("was trained on");
}

#[test]
fn old_mail_is_called_stale() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.write(
        "old.eml",
        "From: a@example.com\nDate: Mon, 1 Jul 2002 12:00:00 +0000\nSubject: Old\n\nHello\n",
    );
    sandbox.json("add old.eml --label legit");
    assert!(kinds(&sandbox).contains(&"stale-mail".into()));
    sandbox.write("trial.toml", "stale_after = \"36500 days\"");
    assert!(!kinds(&sandbox).contains(&"stale-mail".into()));
}

#[test]
fn a_changed_label_counts_for_all_and_the_report_shows_whom_it_helped() {
    let sandbox = locked();
    sandbox.json("product add all builtin:flag-everything");
    sandbox.json("replay");
    assert_eq!(sandbox.json("list --doubtful")["messages"][0]["subject"], "legit 0.");
    sandbox.json("relabel attack0@example.com --label legit --reason 'a real invoice'");
    let effects = &sandbox.json("report")["record"]["relabelling"];
    assert_eq!([&effects[0]["errors_removed"], &effects[0]["errors_added"]], [1, 0]);
    assert_eq!([&effects[1]["errors_removed"], &effects[1]["errors_added"]], [0, 1]);
    sandbox.run("show attack0@example.com").says("Added attack").says("a real invoice");
}

#[test]
fn a_vendor_gets_its_own_errors_and_nobody_elses() {
    let sandbox = locked();
    sandbox.json("product add rival builtin:flag-everything");
    sandbox.json("replay");
    sandbox.json("list --errors --product filter --save handout");
    assert_eq!(std::fs::read_dir(sandbox.path("handout")).unwrap().count(), 3 + 1);
    let index = sandbox.read("handout/index.json");
    assert!(
        index.contains("attack10@example.com")
            && !index.contains("rival")
            && !index.contains("mbox")
    );
    sandbox.run("list --errors --product rival --save handout").exits(2).says("not empty");
}

#[test]
fn labels_that_change_after_the_lock_show_with_whom_they_helped() {
    let sandbox = locked();
    assert!(!kinds(&sandbox).contains(&"amended".into()));
    sandbox.write("moved.csv", "id,label,category\nattack0@example.com,attack,harmless\n");
    sandbox.write("both.csv", "id,label\nattack10@example.com,legit\n");
    sandbox.json("import --labels moved.csv --labels both.csv");
    sandbox.json("export out.bundle");
    for command in ["report", "verify out.bundle"] {
        let record = &sandbox.json(command)["record"];
        assert_ne!(record["corpus_fingerprint"], record["lock"]["corpus_fingerprint"]);
        let effect = &record["relabelling"][0];
        assert_eq!([&effect["errors_removed"], &effect["errors_added"]], [1, 0]);
        sandbox
            .run(command)
            .says("After the lock, 1 message got another category")
            .says("Errors among them: 1 of filter")
            .says("have changed since");
    }
}

#[test]
fn a_list_that_comes_after_the_lock_needs_no_amendment_until_its_meaning_changes() {
    let sandbox = locked();
    sandbox.write("list.csv", "id\nattack1@example.com\n");
    sandbox.json("import list.csv --absent inbox");
    sandbox.json("export out.bundle");
    sandbox.run("verify out.bundle").says("Mail with no row from list counts as inbox");
    sandbox.json("import list.csv --absent missing");
    sandbox.run("report").exits(2).says("products.list.absent from inbox to missing");
}
