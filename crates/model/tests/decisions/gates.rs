use mailtrial_model::{
    Label::{self, Attack, Legit},
    Plan, Verdict,
    gate::{
        Decision::{self, Fail, Pass, Undecided},
        Walk,
    },
};

use crate::mail::{Mail, assert_rare};

const LIMITS: &str = "limits = { max_fnr = '10%', max_fpr = '10%' }";

fn check(label: Label, build: impl FnOnce(&mut Mail) -> &mut Mail) -> Decision {
    let plan = format!("limits.max_{} = '1%'", label.measure());
    build(Mail::new(1).of(label)).report(&plan).products[0].decision().unwrap()
}

#[test]
fn only_a_bound_decides() {
    assert_eq!(check(Legit, |mail| mail.add(299, ".")), Pass);
    assert_eq!(check(Legit, |mail| mail.add(298, ".")), Undecided);
    assert_eq!(check(Legit, |mail| mail.add(3, "x").add(97, ".")), Undecided);
    assert_eq!(check(Legit, |mail| mail.add(4, "x").add(96, ".")), Fail);
    assert_eq!(check(Legit, |mail| mail), Undecided);
}

#[test]
fn gaps_can_undo_a_pass_and_never_make_a_fail() {
    for gap in ["?", "-", "b"] {
        assert_eq!(check(Attack, |mail| mail.add(400, ".").add(1, gap)), Undecided, "{gap}");
        assert_eq!(check(Attack, |mail| mail.add(472, ".").add(1, gap)), Pass, "{gap}");
        assert_eq!(check(Attack, |mail| mail.add(400, ".").add(5000, gap)), Undecided, "{gap}");
    }
    assert_eq!(check(Attack, |mail| mail.add(5, "x").add(5000, "?")), Undecided);
    // Neither of these can hide a false alarm.
    assert_eq!(check(Legit, |mail| mail.add(400, ".").add(50, "b").add(50, "p")), Pass);
}

#[test]
fn a_pass_and_a_fail_each_need_messages_and_campaigns() {
    assert_eq!(check(Attack, |mail| mail.add(100, ".").campaign(&["."; 5000])), Undecided);
    assert_eq!(check(Attack, |mail| mail.add(5000, ".").campaign(&["x"; 500])), Undecided);
    assert_eq!(check(Attack, |mail| mail.add(400, ".").campaign(&["."; 5000])), Pass);
    // One failed scan is little among the messages, but it could lose its whole campaign.
    assert_eq!(
        check(Attack, |mail| mail.add(400, ".").campaign(&["."; 5000]).campaign(&[".", "?"])),
        Undecided
    );
}

#[test]
fn every_category_with_a_limit_must_pass() {
    let mut mail = Mail::new(1);
    mail.in_category(Attack, "spam").add(5000, ".").in_category(Attack, "BEC").add(5, "x");
    let plan =
        "[limits]\nmax_fnr = '1%'\ncategories = { bec.max_fnr = '5%', malware.max_fnr = '5%' }";
    let product = &mail.report(plan).products[0];
    let decisions: Vec<_> = product.checks.iter().map(|check| check.decision).collect();
    assert_eq!(decisions, [Pass, Fail, Undecided]);
    assert!(product.categories.iter().any(|slice| slice.name == "malware" && slice.last.is_none()));
}

/// Replays as the command does, from `known`, for at most `scans` messages.
fn walk(
    mail: &Mail,
    order: &[usize],
    known: &mut [Option<Verdict>],
    scans: usize,
) -> (Option<Decision>, usize) {
    let (plan, column) = (Plan::parse(LIMITS).unwrap(), &mail.rows.products[0]);
    let mut walk = Walk::new(&mail.rows, column, &plan, order, known);
    let mut left = scans;
    while walk.decision.is_none() && left > 0 {
        // Scans finish in another order than they start in.
        for message in walk.needed(known).into_iter().rev().take(left) {
            known[message] = Some(column.verdicts[message].last);
            walk.advance(|message| known[message]);
            left -= 1;
        }
    }
    (walk.decision, walk.taken)
}

fn shuffled(mail: &Mail, random: &mut fastrand::Rng) -> Vec<usize> {
    let mut order: Vec<_> = (0..mail.rows.messages.len()).collect();
    random.shuffle(&mut order);
    order
}

/// With the verdicts revealed one by one, which is quicker than in rounds and decides the same.
fn decide(mail: &Mail, order: &[usize]) -> (Option<Decision>, usize) {
    let (plan, column) = (Plan::parse(LIMITS).unwrap(), &mail.rows.products[0]);
    let mut walk = Walk::new(&mail.rows, column, &plan, order, &vec![None; order.len()]);
    walk.advance(|message| Some(column.verdicts[message].last));
    (walk.decision, walk.taken)
}

fn passes(mail: &Mail, random: &mut fastrand::Rng) -> bool {
    decide(mail, &shuffled(mail, random)).0 == Some(Pass)
}

#[test]
fn an_interrupted_run_decides_as_an_undisturbed_one() {
    let mut mail = Mail::new(1);
    mail.of(Attack).add(70, "x").add(930, ".").of(Legit).add(30, "x").add(10, "?").add(960, ".");
    let mut random = fastrand::Rng::with_seed(1);
    let mut decisions = std::collections::BTreeSet::new();
    for _ in 0..25 {
        let order = shuffled(&mail, &mut random);
        let mut known = vec![None; order.len()];
        let mut resumed = std::iter::repeat_with(|| walk(&mail, &order, &mut known, 150));
        let decided = resumed.find(|(decision, _)| decision.is_some()).unwrap();
        assert_eq!(decided, decide(&mail, &order));
        assert_eq!(walk(&mail, &order, &mut known, 0), decided);
        if decided.0 == Some(Pass) {
            assert_eq!(known.iter().flatten().count(), decided.1);
        }
        decisions.insert(decided.0);
    }
    assert!(decisions.contains(&Some(Pass)) && decisions.contains(&Some(Fail)));
}

#[test]
fn known_verdicts_are_never_passed_over() {
    let judged = |mail: &Mail| {
        let mut known: Vec<_> =
            mail.rows.products[0].verdicts.iter().map(|v| Some(v.last)).collect();
        walk(mail, &(0..known.len()).collect::<Vec<_>>(), &mut known, 0).0
    };
    assert_eq!(
        judged(Mail::new(1).of(Attack).add(99, ".").of(Legit).add(99, ".").add(99, "x")),
        Some(Fail)
    );
    assert_eq!(
        judged(Mail::new(1).of(Attack).add(9, "x").add(999, ".").of(Legit).add(99, ".")),
        Some(Pass)
    );
}

#[test]
fn two_limits_keep_the_risk_and_the_power() {
    let with = |misses: usize, false_alarms: usize, mark| {
        let mut mail = Mail::new(1);
        mail.of(Attack).add(misses, mark).add(1500 - misses, ".");
        mail.of(Legit).add(false_alarms, "x").add(1500 - false_alarms, ".");
        mail
    };
    let (at_limit, hidden, good) = (with(150, 0, "x"), with(150, 0, "?"), with(75, 75, "x"));
    assert_rare(400, 0.05, |random| passes(&at_limit, random));
    assert_rare(100, 0.05, |random| passes(&hidden, random));
    assert_rare(400, 0.1, |random| !passes(&good, random));
    assert_rare(100, 0.0, |random| decide(&hidden, &shuffled(&hidden, random)).0 == Some(Fail));
}

#[test]
fn campaigns_keep_the_risk_whichever_way_their_sizes_lean() {
    let mut large_ones_missed = Mail::new(1);
    large_ones_missed.of(Legit).add(900, ".").of(Attack).add(900, ".").campaign(&["x"; 100]);
    assert_rare(300, 0.05, |random| passes(&large_ones_missed, random));
    // A tenth of the campaigns is missed, and a run meets the large, easy ones first.
    let mut small_ones_missed = Mail::new(1);
    small_ones_missed.of(Legit).add(900, ".").of(Attack).add(15, "x").add(35, ".");
    for _ in 0..100 {
        small_ones_missed.campaign(&["."; 20]);
    }
    assert_rare(200, 0.05, |random| passes(&small_ones_missed, random));
}
