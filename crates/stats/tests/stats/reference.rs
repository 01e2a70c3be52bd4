//! `vectors.json` was solved at 40 digits or more, except for Fisher's test, which is SciPy's.

use mailtrial_stats::{Bounds, Confidence, compare, measures, size::Design};
use serde_json::Value;

fn rows(file: &str, table: &str) -> Vec<Value> {
    let rows = serde_json::from_str::<Value>(file).unwrap()[table].as_array().unwrap().clone();
    assert!(!rows.is_empty());
    rows
}

fn vectors(table: &str) -> Vec<Value> {
    rows(include_str!("vectors.json"), table)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn confidence(row: &Value) -> Confidence {
    row["confidence"].as_f64().unwrap().try_into().unwrap()
}

#[track_caller]
fn assert_close(found: f64, row: &Value, field: &str) {
    let expected = row[field].as_f64().unwrap();
    assert!((found - expected).abs() <= expected * 1e-9, "{field} is {found} for {row}");
}

/// Equal to as many decimals as were printed.
#[track_caller]
fn assert_printed(found: f64, row: &Value, field: &str) {
    let printed = row[field].as_str().unwrap();
    let decimals = printed.split_once('.').unwrap().1.len();
    assert_eq!(format!("{found:.decimals$}"), printed, "{field} of {row}");
}

#[test]
fn bounds_match_the_vectors() {
    for row in vectors("bound") {
        let bounds = Bounds::new(count(&row["k"]), count(&row["n"]), confidence(&row)).unwrap();
        assert_close(bounds.low, &row, "low");
        assert_close(bounds.high, &row, "high");
        assert_close(bounds.upper, &row, "upper");
    }
}

#[test]
fn half_of_the_largest_sample_matches_the_normal_limit() {
    let bounds = Bounds::new(500_000_000_000, 1_000_000_000_000, Confidence::default()).unwrap();
    let reach = 1.959_963_984_540_054 * 0.5e-6 + 0.5e-12;
    assert!(
        (bounds.low - (0.5 - reach)).abs() < 1e-14 && (bounds.high - 0.5 - reach).abs() < 1e-14
    );
}

#[test]
fn sizes_match_the_vectors() {
    for row in vectors("size") {
        let one_in: f64 = row["rate"].as_str().unwrap()["1/".len()..].parse().unwrap();
        let design = Design::allowing(count(&row["allow"]), 1.0 / one_in, confidence(&row));
        assert_eq!(design.unwrap().messages, count(&row["messages"]), "{row}");
    }
}

#[test]
fn the_design_with_power_is_the_first_that_a_plain_scan_finds() {
    let confidence = Confidence::default();
    for limit in [0.9, 0.5, 0.3, 0.07, 0.001] {
        for (share, power) in [(0.0, 0.9), (0.2, 0.5), (0.5, 0.9), (0.8, 0.8), (0.9, 0.95)] {
            let mut designs = (0..).map_while(|allow| Design::allowing(allow, limit, confidence));
            let scanned = designs.find(|design| design.pass_chance(limit * share) >= power);
            assert_eq!(Design::with_power(limit, limit * share, power, confidence), scanned);
        }
    }
}

#[test]
fn p_values_match_the_vectors() {
    for row in vectors("mcnemar") {
        assert_close(compare::mcnemar(count(&row["only_a"]), count(&row["only_b"])), &row, "p");
    }
    for row in vectors("fisher") {
        let [a, b] = ["a", "b"].map(|side| {
            Bounds::new(count(&row[side][0]), count(&row[side][1]), Confidence::default()).unwrap()
        });
        assert_close(compare::fisher(a, b), &row, "p");
        assert_close(compare::fisher(b, a), &row, "p");
    }
}

#[test]
fn holm_steps_down_and_keeps_the_order() {
    assert_eq!(compare::holm(&[0.25, 0.03125, 0.1875, 0.5]), [0.5625, 0.125, 0.5625, 0.5625]);
}

/// NIST/SEMATECH e-Handbook of Statistical Methods, 7.2.4.1. Its last digit is one too high.
#[test]
fn bounds_match_the_nist_handbook() {
    let bounds = Bounds::new(4, 20, 0.9.try_into().unwrap()).unwrap();
    assert!((bounds.low - 0.071354).abs() < 2e-6 && (bounds.high - 0.401029).abs() < 2e-6);
}

#[test]
fn measures_match_what_spamassassin_publishes() {
    let published = include_str!("spamassassin.json");
    for row in rows(published, "thresholds") {
        let [tp, misses, fp, tn] = ["tp", "fn", "fp", "tn"].map(|field| count(&row[field]));
        let rate = |k, n| Bounds::new(k, n, Confidence::default()).unwrap().rate;
        let (fnr, fpr) = (rate(misses, tp + misses), rate(fp, fp + tn));
        assert_printed(100.0 * fnr, &row, "fn_pct");
        assert_printed(100.0 * fpr, &row, "fp_pct");
        let lambda = row["lambda"].as_f64().unwrap();
        let ratio = measures::total_cost_ratio(misses, tp + misses, fp, lambda);
        assert_printed(ratio.unwrap(), &row, "tcr");
        let precision = measures::precision(fnr, fpr, rate(tp + misses, tp + misses + fp + tn));
        assert_printed(100.0 * precision.unwrap(), &row, "precision_pct");
    }
    for row in rows(published, "rules") {
        let [spam, ham] = ["spam_pct", "ham_pct"].map(|field| row[field].as_f64().unwrap() / 100.0);
        assert_printed(measures::spam_over_overall(spam, ham).unwrap(), &row, "s_over_o");
    }
}

#[test]
fn lam_is_the_geometric_mean_of_the_smoothed_odds() {
    let odds = (6.5 / 394.0 * 20.5 / 3980.0_f64).sqrt();
    assert!((measures::lam(6, 400, 20, 4000).unwrap() - odds / (1.0 + odds)).abs() < 1e-15);
    assert_eq!(measures::lam(400, 400, 0, 4000), None);
}
