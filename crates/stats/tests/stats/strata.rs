//! The bounds of one stratum and the sign test, against exact enumeration. Whole reviews are
//! simulated in the model's tests.

use mailtrial_stats::{
    Confidence,
    signs::SignTest,
    strata::{Stratum, rate},
};

fn stratum(size: u64, drawn: u64, found: u64) -> Stratum {
    Stratum { size, drawn, found, ..Stratum::default() }
}

/// Follows every order of drawing, and sums the chance of those in which the bounds ever fail.
#[test]
fn the_bounds_of_a_stratum_hold_at_every_size_at_once() {
    let (size, risk) = (300, 0.05);
    for attacks in [0, 1, 3, 20, 150, 290, 300] {
        let (mut chances, mut failed) = (vec![1.0], 0.0);
        for drawn in 0..size {
            let mut next = vec![0.0; chances.len() + 1];
            for (found, chance) in chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
                let hit = (attacks - found as u64) as f64 / (size - drawn) as f64;
                next[found + 1] += chance * hit;
                next[found] += chance * (1.0 - hit);
            }
            for (found, chance) in next.iter_mut().enumerate().filter(|(_, chance)| **chance > 0.0)
            {
                let (low, high) = stratum(size, drawn + 1, found as u64).bounds(risk);
                if !(low..=high).contains(&attacks) {
                    failed += std::mem::take(chance);
                }
            }
            chances = next;
        }
        assert!(failed <= risk, "{attacks} attacks: {failed}");
        assert!(attacks != 150 || failed > risk / 5.0, "needlessly wide: {failed}");
    }
}

#[test]
fn a_doubt_widens_the_bounds_to_hold_either_answer() {
    for found in 0..=40 {
        let doubtful = Stratum { unsure: 10, ..stratum(5000, 50, found) }.bounds(0.01);
        for truly in found..=found + 10 {
            let (low, high) = stratum(5000, 50, truly).bounds(0.01);
            assert!(doubtful.0 <= low && high <= doubtful.1, "{found}, {truly}");
        }
    }
}

#[test]
fn a_stratum_is_open_with_no_labels_and_exact_with_all() {
    assert_eq!(stratum(1000, 0, 0).bounds(0.05), (0, 1000));
    assert_eq!(stratum(1000, 1000, 7).bounds(0.05), (7, 7));
    let out_of_turn = Stratum { also_found: 3, also_other: 5, ..stratum(1000, 0, 0) };
    assert_eq!(out_of_turn.bounds(0.05), (3, 995));
}

#[test]
fn a_stream_labelled_in_full_is_still_only_a_sample() {
    let bounds = rate(&[], &[stratum(100, 100, 100)], Confidence::default()).unwrap();
    assert_eq!((bounds.k, bounds.n), (0, 100));
    assert!((bounds.upper - (1.0 - 0.01_f64.powf(0.01))).abs() < 1e-12);
}

#[test]
fn the_sign_test_has_the_value_of_its_formula_and_takes_doubts_at_their_worst() {
    let test = |unsure: u64| {
        let mut test = SignTest::default();
        (0..2).for_each(|_| test.error(1));
        (0..unsure).for_each(|_| test.possible_error(1));
        (0..14).for_each(|_| test.error(0));
        test
    };
    // 17 × C(16, 2) / 2^16, and 19 × C(18, 4) / 2^18.
    assert!((test(0).p() - 17.0 * 120.0 / 65_536.0).abs() < 1e-12);
    assert!((test(2).p() - 19.0 * 3060.0 / 262_144.0).abs() < 1e-12);
    assert_eq!(test(0).worse(), Some(0));
}
