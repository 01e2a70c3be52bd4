use crate::sandbox::Sandbox;

/// Twelve weeks of 200 attacks and 200 good messages. `misses` gives each week's misses.
fn trial(plan: &str, misses: fn(usize) -> usize, is_labelled: fn(bool) -> bool) -> Sandbox {
    let (mut verdicts, mut labels) =
        (String::from("id,outcome,time\n"), String::from("id,label\n"));
    for (week, number) in (0..12).flat_map(|week| (0..400).map(move |number| (week, number))) {
        let time = jiff::civil::date(2026, 1, 7)
            .checked_add(jiff::Span::new().weeks(week as i64))
            .unwrap();
        let (is_attack, id) = (number < 200, format!("w{week}m{number}"));
        let is_miss = is_attack && number < misses(week);
        let is_late = number == 199;
        verdicts += &format!(
            "{id},{},{time}T10:00Z\n",
            if is_attack && !is_miss && !is_late { "junk" } else { "inbox" }
        );
        if is_late {
            verdicts += &format!("{id},quarantine,{time}T11:00Z\n");
        }
        if is_labelled(is_miss) {
            labels += &format!("{id},{}\n", if is_attack { "attack" } else { "legit" });
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("trial.toml", plan);
    sandbox.json("init .");
    sandbox.write("filter.csv", verdicts);
    sandbox.write("labels.csv", labels);
    sandbox.run("import filter.csv --labels labels.csv");
    sandbox
}

#[test]
fn a_real_change_is_flagged_once_and_a_wobble_is_not() {
    let steady = trial("", |week| 4 + week % 5, |_| true);
    let trend = steady.json("trend --as-of 2026-06-01 --csv trend.csv --html trend.html");
    assert_eq!(trend["alerts"], serde_json::json!([]));
    let week = &trend["products"][0]["weeks"][1];
    assert_eq!(week["week"], "2026-01-12");
    assert_eq!(
        [&week["fnr"]["k"], &week["fnr"]["n"], &week["fpr"]["n"], &week["late_catches"]],
        [5, 200, 200, 1]
    );
    assert!(steady.read("trend.csv").contains("filter,2026-01-12,400,0,1,5,200,0.025,"));
    assert_eq!(steady.read("trend.html").matches("<circle").count(), 24);

    let changed = trial("", |week| if week < 8 { 4 } else { 30 }, |_| true);
    let alerts = changed.json("trend --as-of 2026-06-01")["alerts"].clone();
    assert_eq!((alerts.as_array().unwrap().len(), &alerts[0]["since"]), (1, &"2026-03-02".into()));
    changed.run("trend").says("miss rate rose from 2% to 15%").says("400 pending");
}

#[test]
fn labels_from_users_reports_give_a_floor_and_no_rate() {
    let sandbox = trial("[traffic]\nmailboxes = 500\n", |_| 3, |is_miss| is_miss);
    let week = &sandbox.json("trend")["products"][0]["weeks"][0];
    assert_eq!(
        (&week["fnr"], &week["misses_per_1000_mailboxes"]),
        (&serde_json::Value::Null, &6.0.into())
    );
    sandbox.run("trend").says("at least 3");
}
