//! Figures that are often quoted, some of them wrongly.

use mailtrial_stats::{Bounds, Confidence, binomial::Binomial, compare, measures, size::Design};

fn bounds(k: u64, n: u64) -> Bounds {
    Bounds::new(k, n, Confidence::default()).unwrap()
}

fn percent<const N: usize>(fractions: [f64; N], decimals: usize) -> [String; N] {
    fractions.map(|fraction| format!("{:.decimals$}", fraction * 100.0))
}

#[test]
fn a_few_errors_leave_a_wide_interval() {
    let ends = |b: Bounds| [b.rate, b.low, b.high];
    assert_eq!(percent(ends(bounds(6, 400)), 3), ["1.500", "0.552", "3.236"]);
    assert_eq!(percent(ends(bounds(20, 4000)), 3), ["0.500", "0.306", "0.771"]);
    assert_eq!(percent(ends(bounds(1, 4)), 2), ["25.00", "0.63", "80.59"]);
}

#[test]
fn three_over_n_approximates_the_one_sided_bound() {
    assert_eq!(percent([bounds(0, 100).upper, bounds(0, 100).high], 2), ["2.95", "3.62"]);
}

#[test]
fn dividing_by_all_mail_flips_an_order_that_is_not_significant() {
    let (a, b) = (5.0 / 1100.0, 7.0 / 3100.0);
    assert_eq!(percent([a, b], 2), ["0.45", "0.23"]);
    let over_legit = [measures::over_legit(a, 10.0 / 11.0), measures::over_legit(b, 30.0 / 31.0)];
    assert_eq!(percent(over_legit, 2), ["5.00", "7.00"]);
    assert!(compare::fisher(bounds(5, 100), bounds(7, 100)) > 0.05);
    assert!(compare::fisher(bounds(5, 1100), bounds(7, 3100)) > 0.05);
}

#[test]
fn the_odds_of_errors_in_2500_messages() {
    let errors = Binomial::new(2500, 1.0 / 2500.0);
    assert_eq!(percent([0, 1, 2].map(|k| errors.exactly(k)), 1), ["36.8", "36.8", "18.4"]);
    let tails = [errors.at_least(2), errors.at_most(1), errors.at_least(1)];
    assert_eq!(percent(tails, 1), ["26.4", "73.6", "63.2"]);
    assert_eq!(percent([Binomial::new(2500, 1.0 / 250_000.0).at_least(1)], 1), ["1.0"]);
}

#[test]
fn the_sizes_of_tests() {
    let confidence = Confidence::default();
    let messages = |one_in: f64| Design::allowing(0, 1.0 / one_in, confidence).unwrap().messages;
    assert_eq!([2500.0, 250_000.0].map(messages), [7488, 748_932]);
    let rule_of_thumb = Design { messages: 750_000, allow: 0 };
    assert_eq!(percent([rule_of_thumb.pass_chance(1.0 / 500_000.0)], 0), ["22"]);
    let design = Design::with_power(1.0 / 2500.0, 1.0 / 5000.0, 0.9, confidence).unwrap();
    assert_eq!(design.messages, 63_744);
}

#[test]
fn three_errors_in_7500_do_not_establish_one_in_2500() {
    let found = bounds(3, 7500);
    assert_eq!([found.low, found.high].map(|rate| (1.0 / rate).round()), [12_122.0, 856.0]);
    assert!(found.upper > 1.0 / 2500.0);
}
