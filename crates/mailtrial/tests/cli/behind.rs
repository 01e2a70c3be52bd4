use crate::{
    mock::{Mock, spamd, trial},
    sandbox::Sandbox,
};

#[test]
fn the_report_leads_with_what_each_candidate_adds() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    // The incumbent misses attacks 0 to 19 of 100, and flags good message 100 of 100 to 199.
    let rows = |row: &dyn Fn(usize) -> String| (0..200).map(row).collect::<String>();
    let is_flagged = |id: usize| (20..=100).contains(&id);
    let label = |id| format!("m{id},{}\n", if id < 100 { "attack" } else { "legit" });
    sandbox.write("labels.csv", "id,label\n".to_owned() + &rows(&label));
    let verdict = |id| format!("m{id},{}\n", if is_flagged(id) { "junk" } else { "inbox" });
    sandbox.write("tenant.csv", "id,outcome\n".to_owned() + &rows(&verdict));
    // The candidate removes 15 of those attacks and 2 good messages after 10 minutes, and lacks one.
    let removal = |id: usize| match id {
        _ if is_flagged(id) || id == 19 => String::new(),
        0..15 | 198.. => {
            format!("m{id},inbox,2026-01-05T10:00Z\nm{id},quarantine,2026-01-05T10:10Z\n")
        }
        _ => format!("m{id},inbox,2026-01-05T10:00Z\n"),
    };
    sandbox.write("candidate.csv", "id,outcome,time\n".to_owned() + &rows(&removal));
    sandbox.json("import tenant.csv --labels labels.csv");
    sandbox.run("product add candidate --behind tennant").exits(2).says("The plan has tenant");
    sandbox.json("product add candidate --behind tenant");
    sandbox.run("import candidate.csv");

    let report = sandbox.json("report --as-of 2026-02-01");
    let (stack, candidate) = (&report["stacks"][0], &report["products"][1]);
    let added = &stack["with"][0];
    assert_eq!(
        [&stack["alone"]["fn"], &added["together"]["fn"], &added["together"]["fnr"]["n"]],
        [20, 5, 100]
    );
    assert_eq!(
        [&added["extra_catches"], &added["extra_false_alarms"], &added["unjudged"]],
        [15, 2, 1]
    );
    assert_eq!(added["median_seconds"], 600.0);
    assert_eq!(
        [&candidate["unresolved"]["missing"], &candidate["not_run"], &candidate["final"]["tp"]],
        [1, 0, 15]
    );
    assert!(
        report["comparisons"]
            .as_array()
            .unwrap()
            .iter()
            .all(|comparison| comparison["better"].is_null())
    );
    assert!(
        report["summary"][0]
            .as_str()
            .unwrap()
            .starts_with("With tenant alone, 20% of attacks are missed")
    );
    let own = "Of the mail that tenant let through, candidate missed 4 of 19";
    assert!(report["summary"].to_string().contains(own));
    sandbox
        .run("report --as-of 2026-02-01")
        .says("Each product on the mail that reached it")
        .says("4 of 19");
}

#[test]
fn a_replay_sends_it_only_what_the_incumbent_let_through() {
    let sandbox = trial(20);
    let candidate = Mock::start(|_| spamd("bait"));
    sandbox.json(&format!("product add front spamd://{}", Mock::start(spamd).address));
    sandbox.json(&format!("product add back spamd://{} --behind front", candidate.address));
    sandbox.json("replay");
    assert_eq!(candidate.received().len(), 2 + 19);
    sandbox.run("replay").exits(0).says("Nothing left");
}
