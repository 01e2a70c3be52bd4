use mailtrial_model::{
    Label::{Attack, Legit},
    Report, Selection, Truth,
    report::{Overlap, Test, Withheld},
};

use crate::mail::{Mail, assert_rare};

fn winners(report: &Report) -> Vec<Option<&str>> {
    report.comparisons.iter().map(|one| one.better.as_deref()).collect()
}

#[test]
fn a_lead_must_survive_the_correction_for_two_rates() {
    let mut mail = Mail::new(2);
    mail.of(Attack).add(2, "x.").add(10, ".x").add(3, "xx").add(385, "..").add(7, "?x");
    assert_eq!(winners(&mail.report("")), [Some("a")]);
    let report = mail.of(Legit).add(100, "..").report("");
    let misses = &report.comparisons[0];
    assert_eq!(misses.tested, Overlap { n: 400, only_a: 2, only_b: 10, both: 3 });
    assert_eq!((format!("{:.4}", misses.p).as_str(), misses.left_out), ("0.0386", 7));
    assert_eq!(winners(&report), [None, None]);
    assert!(report.summary[0].starts_with("On misses, a and b are too close to call"));
}

#[test]
fn categories_are_a_family_of_their_own_and_can_differ_from_the_whole() {
    let mut mail = Mail::new(2);
    mail.in_category(Attack, "spam").add(80, ".x").add(500, "..");
    mail.in_category(Attack, "bec").add(9, "x.").add(20, "..");
    let report = mail.of(Legit).add(7, "x.").add(300, "..").report("");
    let categories: Vec<_> = report.comparisons.iter().map(|one| one.category.as_deref()).collect();
    assert_eq!(categories, [None, None, Some("bec"), Some("spam")]);
    assert_eq!(winners(&report), [Some("a"), Some("b"), Some("b"), Some("a")]);
    assert_eq!(
        report.summary[0],
        "a misses less than b. b raises fewer false alarms than a. But in bec, b misses less than a. \
         So the choice rests on what each kind of error costs you."
    );
}

#[test]
fn a_campaign_counts_once_and_only_by_the_copies_that_both_judged() {
    let mut mail = Mail::new(2);
    mail.of(Attack).campaign(&[".x"; 300]).campaign(&["x.", ".x", ".."]).campaign(&["x?", ".."]);
    let report = mail.add(50, "..").report("");
    assert_eq!(report.comparisons[0].tested, Overlap { n: 53, only_a: 0, only_b: 1, both: 1 });
    assert_eq!(report.comparisons[0].messages, Overlap { n: 354, only_a: 1, only_b: 301, both: 0 });
    assert_eq!(winners(&report), [None]);
}

#[test]
fn products_without_shared_mail_get_the_weaker_test() {
    let mut mail = Mail::new(2);
    let report = mail.of(Legit).add(5, "x-").add(95, ".-").add(7, "-x").add(93, "-.").report("");
    let found = &report.comparisons[0];
    assert_eq!((found.test, found.tested.only_a, found.tested.only_b), (Test::Fisher, 5, 7));
    assert_eq!(winners(&report), [None]);
    assert!(report.caveats.iter().any(|caveat| caveat.message.contains("weaker, unpaired")));
    // More errors, and yet the lower rate.
    assert_eq!(winners(&mail.add(5, "-x").add(5000, "-.").report("")), [Some("b")]);
}

#[test]
fn mail_that_a_verdict_selected_names_no_winner() {
    let with = |selection, truth| {
        let mut mail = Mail::new(2);
        mail.of(Attack).add(50, "..").group(truth, None, selection).add(40, ".x").report("")
    };
    let labelled = Truth::Labelled(Attack);
    assert_eq!(winners(&with(Selection::Sample, labelled)), [Some("a")]);
    assert_eq!(winners(&with(Selection::MissedBy("b".into()), labelled)), [None]);
    assert_eq!(winners(&with(Selection::LabelledBy(Some("a".into())), labelled)), [None]);
    for labeller in [None, Some("c".into())] {
        let folders = with(Selection::LabelledBy(labeller.clone()), labelled);
        assert_eq!(winners(&folders), [None]);
        assert_eq!(folders.comparisons[0].withheld, Some(Withheld::UnreviewedLabels));
        let reviewed = with(Selection::LabelledBy(labeller), Truth::Reviewed(Attack));
        assert_eq!(winners(&reviewed), [Some("a")]);
    }
}

#[test]
fn flagging_nothing_is_no_win_in_the_summary() {
    let mut mail = Mail::new(3);
    let report = mail
        .of(Attack)
        .add(50, "..x")
        .add(30, ".xx")
        .of(Legit)
        .add(50, "...")
        .add(30, "x..")
        .report("");
    assert_eq!(
        report.summary[0],
        "a misses less than b. b raises fewer false alarms than a. \
         So the choice rests on what each kind of error costs you."
    );
}

#[test]
fn a_rerun_is_led_by_what_it_fixed_and_broke() {
    let mut mail = Mail::new(2);
    mail.of(Attack).add(5, ".x").add(1, "x.").of(Legit).add(2, "x.");
    let summary = mail.report("products.a.rerun_of = 'b'").summary;
    assert!(summary[0].starts_with("Against b, a fixed 5, broke 3 (misses: 5 fixed, 1 new;"));
}

#[test]
fn equal_products_rarely_get_a_winner_though_they_miss_whole_campaigns() {
    assert_rare(300, 0.05, |random| {
        let mut mail = Mail::new(3);
        for label in [Attack, Legit] {
            mail.of(label);
            for _ in 0..100 {
                let marks: String =
                    (0..3).map(|_| if random.f64() < 0.3 { 'x' } else { '.' }).collect();
                mail.campaign(&vec![&*marks; (1.0 / random.f64()).min(30.0) as usize]);
            }
        }
        winners(&mail.report("")).iter().any(Option::is_some)
    });
}
