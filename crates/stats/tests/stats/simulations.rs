//! How often each interval misses the truth, and each test errs. `--nocapture` prints the shares.

use std::num::NonZeroU32;

use mailtrial_stats::{
    Bounds, Confidence,
    compare::{self, Estimate},
    roc::{self, Scored, Scores},
    sequential::Test,
    size::{self, Design},
};

use crate::draws::Draws;

fn bounds(k: u64, n: u64) -> Bounds {
    Bounds::new(k, n, Confidence::default()).unwrap()
}

fn misses(estimate: Estimate, truth: f64) -> bool {
    truth < estimate.low || truth > estimate.high
}

#[test]
fn exact_bounds_cover() {
    let mut draws = Draws::new();
    for case @ (n, rate) in [(4, 0.25), (100, 0.03), (400, 0.5), (7500, 4e-4), (750_000, 4e-6)] {
        let found = |d: &mut Draws| bounds(d.errors(n, rate), n);
        draws.assert_rare(("low", case), 4000, 0.025, |d| found(d).low > rate);
        draws.assert_rare(("high", case), 4000, 0.025, |d| found(d).high < rate);
        draws.assert_rare(("upper", case), 4000, 0.05, |d| found(d).upper < rate);
    }
}

#[test]
fn the_bound_over_campaigns_covers_where_the_bound_over_messages_does_not() {
    let (mut draws, mut uppers) = (Draws::new(), Vec::new());
    draws.assert_rare("campaigns", 4000, 0.05, |d| {
        uppers.push(bounds(d.errors(100, 0.03), 100).upper);
        uppers[uppers.len() - 1] < 0.03
    });
    uppers.sort_by(f64::total_cmp);
    assert_eq!(format!("{:.3}", uppers[2000]), "0.076");
    let over_messages = draws.share(4000, |d| {
        let sizes: Vec<u64> = (0..100).map(|_| d.campaign_size()).collect();
        let missed = sizes.iter().filter(|_| d.happens(0.03)).sum();
        bounds(missed, sizes.iter().sum()).upper >= 0.03
    });
    println!("the bound over messages holds in {over_messages}");
    assert!(over_messages < 0.5);
}

#[test]
fn equal_products_rarely_get_a_winner() {
    let mut draws = Draws::new();
    for case @ (n, rate) in [(100, 0.05), (4000, 0.005), (2000, 0.2)] {
        let paired = |d: &mut Draws| {
            let (a, b) = d.disagreements(n, rate, rate);
            compare::mcnemar(a, b)
        };
        draws.assert_rare(("McNemar", case), 3000, 0.05, |d| paired(d) <= 0.05);
        draws.assert_rare(("Holm", case), 1000, 0.05, |d| {
            compare::holm(&[(); 6].map(|()| paired(d))).iter().any(|p| *p <= 0.05)
        });
        draws.assert_rare(("Fisher", case), 2000, 0.05, |d| {
            let [a, b] = [n, 3 * n].map(|n| bounds(d.errors(n, rate), n));
            compare::fisher(a, b) <= 0.05
        });
    }
}

#[test]
fn equal_products_rarely_get_a_winner_however_often_one_looks() {
    Draws::new().assert_rare("ever a winner", 1000, 0.05, |d| {
        let mut only_a = 0;
        (1..=500).any(|disagreements| {
            only_a += u64::from(d.happens(0.5));
            compare::mcnemar_at_any_stop(only_a, disagreements - only_a) <= 0.05
        })
    });
}

#[test]
fn differences_cover() {
    let mut draws = Draws::new();
    let rates = [0.0, 0.001, 0.01, 0.04, 0.3];
    let pairs = rates.iter().enumerate().flat_map(|(i, a)| rates[i..].iter().map(|b| (*a, *b)));
    for (a, b) in pairs {
        for n in [20, 300, 2000] {
            draws.assert_rare(("paired", n, a, b), 1000, 0.05, |d| {
                let (only_a, only_b) = d.disagreements(n, a, b);
                let found = compare::paired_difference(only_a, only_b, n, Confidence::default());
                let significant = compare::mcnemar(only_a, only_b) < 0.05;
                assert_eq!(misses(found.unwrap(), 0.0), significant);
                misses(found.unwrap(), a - b)
            });
            draws.assert_rare(("unpaired", n, a, b), 1000, 0.05, |d| {
                let (of_a, of_b) = (bounds(d.errors(n, a), n), bounds(d.errors(150, b), 150));
                misses(compare::unpaired_difference(of_a, of_b), a - b)
            });
        }
    }
}

#[test]
fn planned_tests_have_their_risk_and_power() {
    let mut draws = Draws::new();
    let design = Design::with_power(0.01, 0.004, 0.9, Confidence::default()).unwrap();
    let passes = |d: &mut Draws, rate| {
        bounds(d.errors(design.messages, rate), design.messages).upper <= 0.01
    };
    draws.assert_rare("passes at the limit", 4000, 0.05, |d| passes(d, 0.01));
    draws.assert_rare("fails a good filter", 4000, 0.1, |d| !passes(d, 0.004));
    for (a, b) in [(0.0, 0.01), (0.01, 0.02), (0.2, 0.215)] {
        let n = size::to_tell_apart(a, b, 0.9, 0.025).unwrap();
        let power = draws.share(1000, |d| {
            let (only_a, only_b) = d.disagreements(n, a, b);
            compare::mcnemar(only_a, only_b) <= 0.025
        });
        assert!((power - 0.9).abs() < 0.03, "{power} with {n} messages");
    }
}

/// Runs the gate to its end: whether it passed, and the errors and messages by then.
fn run_gate(draws: &mut Draws, limit: f64, rate: f64) -> (bool, u64, u64) {
    let test = Test::new(limit, Confidence::default(), 0.1);
    let (mut k, mut n) = (0, 0);
    loop {
        // Between errors the evidence only grows, so the end of the gap tells whether it passed.
        let gap = draws.gap(rate);
        if test.passes(k, n + gap) {
            return (true, k, (n..).find(|n| test.passes(k, *n)).unwrap());
        }
        // It can give up between errors only when they have just ceased to be far above the limit.
        let no_longer_far = (k as f64 / (3.0 * limit)) as u64 + 1;
        if (n + 1..=n + gap).contains(&no_longer_far) && test.gives_up(k, no_longer_far) {
            return (false, k, no_longer_far);
        }
        (k, n) = (k + 1, n + gap + 1);
        if test.gives_up(k, n) {
            return (false, k, n);
        }
    }
}

#[test]
fn the_sequential_gate_has_its_risk_and_power() {
    let mut draws = Draws::new();
    for limit in [0.6, 0.1, 0.01, 1.0 / 2500.0] {
        draws.assert_rare(("passes", limit), 20_000, 0.05, |d| run_gate(d, limit, limit).0);
        draws.assert_rare(("gives up", limit), 3000, 0.1, |d| !run_gate(d, limit, limit / 2.0).0);
    }
}

#[test]
fn the_sequential_gate_shows_a_filter_far_above_the_limit_to_be_so() {
    Draws::new().assert_rare("not shown", 2000, 0.03, |d| {
        let (_, k, n) = run_gate(d, 0.01, 0.1);
        Bounds::at_any_stop(k, n, Confidence::default()).unwrap().low <= 0.01
    });
}

#[test]
fn the_sequential_gate_needs_two_and_a_half_times_fewer_messages() {
    let (mut draws, limit, runs) = (Draws::new(), 1.0 / 2500.0, 5000);
    let fixed = Design::with_power(limit, limit / 2.0, 0.9, Confidence::default()).unwrap();
    let savings = [0.1, 0.5, 0.75, 1.0, 2.0].map(|times| {
        let used: u64 = (0..runs).map(|_| run_gate(&mut draws, limit, limit * times).2).sum();
        (fixed.messages * runs) as f64 / used as f64
    });
    let mean = savings.iter().product::<f64>().powf(0.2);
    println!("{savings:?}: {mean}");
    assert!(mean >= 2.5);
}

#[test]
fn bounds_at_any_stop_cover_after_the_gate_where_exact_ones_do_not() {
    let mut draws = Draws::new();
    let mut worst_exact = 0.0_f64;
    for rate in [0.002, 0.005, 0.007, 0.01, 0.015, 0.04] {
        let stopped = |d: &mut Draws| {
            let (passed, k, n) = run_gate(d, 0.01, rate);
            let found = Bounds::at_any_stop(k, n, Confidence::default()).unwrap();
            let exact = bounds(k, n);
            assert_eq!(found.upper <= 0.01, passed);
            assert!(
                found.low <= exact.low && found.upper >= exact.upper && found.high > found.upper
            );
            (found, exact)
        };
        draws.assert_rare(("upper", rate), 1500, 0.05, |d| stopped(d).0.upper < rate);
        draws.assert_rare(("low", rate), 1500, 0.025, |d| stopped(d).0.low > rate);
        worst_exact = worst_exact.max(draws.share(1500, |d| stopped(d).1.low > rate));
    }
    println!("the exact lower bound fails in up to {worst_exact}");
    assert!(worst_exact > 0.05);
}

#[test]
fn bounds_at_any_stop_cover_when_looked_at_after_every_error() {
    Draws::new().assert_rare("ever wrong", 300, 0.05, |d| {
        let mut n = 0;
        (0..100).any(|k| {
            n += d.gap(0.02) + 1;
            let at = |k, n| Bounds::at_any_stop(k, n, Confidence::default());
            at(k, n - 1).is_some_and(|b| b.high < 0.02) || at(k + 1, n).unwrap().low > 0.02
        })
    });
}

/// Scores of `campaigns` whose copies score alike, or of as many single messages.
fn scores(d: &mut Draws, campaigns: std::ops::Range<u32>, copies: bool, score: Score) -> Scores {
    let mut all = Vec::new();
    for number in campaigns {
        let size = if copies { d.campaign_size().min(50) } else { 1 };
        let scored = Scored {
            score: score(d),
            held_out: false,
            campaign: NonZeroU32::new(number).filter(|_| copies),
        };
        all.extend((0..size).map(|_| scored));
    }
    Scores::new(all)
}

type Score = fn(&mut Draws) -> f64;

#[test]
fn the_area_above_the_curve_covers() {
    let mut draws = Draws::new();
    // Against good mail that scores evenly from 0 to 1.
    let cases: [(&str, Score, f64); 5] = [
        ("useless", |d| d.uniform(), 0.5),
        ("backwards", |d| d.uniform() / 5.0, 0.9),
        ("smooth", |d| d.uniform().powf(1.0 / 49.0), 0.02),
        ("a few strays", |d| if d.happens(0.01) { d.uniform() } else { 2.0 }, 0.005),
        ("a few at the bottom", |d| if d.happens(0.03) { -1.0 } else { 2.0 }, 0.03),
    ];
    for (name, attack, truth) in cases {
        for (attacks, copies) in [(10, false), (100, false), (600, false), (100, true)] {
            draws.assert_rare((name, attacks, copies), 600, 0.05, |d| {
                let legit = scores(d, 1..301, copies, Draws::uniform);
                let attacks = scores(d, 301..301 + attacks, copies, attack);
                let found = roc::area_above_curve(&attacks, &legit, Confidence::default());
                misses(found.unwrap(), truth)
            });
        }
    }
}

#[test]
fn the_area_above_the_curve_counts_ties_as_half() {
    let mut draws = Draws::new();
    let attacks = scores(&mut draws, 1..60, true, |d| (d.normal() + 1.0).round());
    let legit = scores(&mut draws, 60..140, true, |d| d.normal().round());
    let mut halves = 0;
    for attack in (0..).map_while(|rank| attacks.at(rank)) {
        for good in (0..).map_while(|rank| legit.at(rank)) {
            halves += u64::from(attack < good) + u64::from(attack <= good);
        }
    }
    let expected = halves as f64 / (2 * attacks.count() * legit.count()) as f64;
    let found = roc::area_above_curve(&attacks, &legit, Confidence::default()).unwrap();
    assert!((found.value - expected).abs() < 1e-12);
}

#[test]
fn a_threshold_set_from_good_mail_has_valid_bounds() {
    let mut draws = Draws::new();
    let legit = |d: &mut Draws| scores(d, 0..500, false, Draws::uniform);
    draws.assert_rare("upper", 2000, 0.05, |d| {
        bounds(5, 500).upper < 1.0 - legit(d).threshold_flagging(5)
    });
    draws.assert_rare("range", 2000, 0.05, |d| {
        let (lenient, strict) = legit(d).threshold_range(0.02, 0.025);
        !(lenient..=strict).contains(&0.98)
    });
}
