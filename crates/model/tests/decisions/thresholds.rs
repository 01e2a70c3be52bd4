use mailtrial_model::Label::{Attack, Legit};

use crate::mail::{Mail, assert_rare};

/// Good mail scores evenly from 0 to 1. So do attacks, raised to the power `1 / skill`: a
/// threshold `t` then flags `1 - t` of good mail and misses `t` to the power `skill`.
fn scored(
    random: &mut fastrand::Rng,
    skills: &[f64],
    legit: usize,
    attacks: usize,
    copies: usize,
) -> Mail {
    let mut mail = Mail::new(skills.len());
    for (label, campaigns) in [(Legit, legit), (Attack, attacks)] {
        mail.of(label);
        for _ in 0..campaigns {
            mail.campaign(&vec![".."; copies]);
            for (column, skill) in mail.rows.products.iter_mut().zip(skills) {
                let score = random.f64().powf(label.pick(1.0 / skill, 1.0));
                column.scores.extend(vec![score; copies]);
            }
        }
    }
    mail
}

#[test]
fn the_recommended_threshold_has_bounds_that_cover() {
    for copies in [1, 4] {
        assert_rare(300, 0.05, |random| {
            let report = scored(random, &[20.0], 100, 100, copies).report("false_alarm_cost = 3");
            let found = report.thresholds.products[0].recommended.unwrap();
            // Half of the campaigns, each of them whole.
            let fpr = found.fpr.campaigns.unwrap_or(found.fpr.messages);
            assert!(fpr.n < 70 && fpr.n * copies as u64 == found.fpr.n);
            fpr.upper < 1.0 - found.threshold.unwrap()
        });
    }
}

#[test]
fn the_plans_costs_move_the_threshold() {
    let mail = scored(&mut fastrand::Rng::with_seed(1), &[5.0], 10_000, 10_000, 1);
    // The cost is least where the skill times t to the fourth equals the ratio of the weights.
    for (plan, best) in [
        ("false_alarm_cost = 2", 0.795),
        (
            "money = { miss = 10, false_alarm = 40, categories.bec = { share = 0.1, miss = 110 } }",
            0.795,
        ),
        ("false_alarm_cost = 2\ntraffic.attack_share = 0.9", 0.459),
    ] {
        let found = mail.report(plan).thresholds.products[0].recommended.unwrap();
        assert!((found.threshold.unwrap() - best).abs() < 0.05, "{found:?}");
    }
}

#[test]
fn equal_products_rarely_win_at_an_equal_false_alarm_rate() {
    // With so few good messages, the thresholds are far less sure than the misses at them.
    assert_rare(100, 0.05, |random| {
        let report = scored(random, &[8.0, 8.0], 100, 1500, 1).report("");
        report.thresholds.comparisons[0].better.is_some()
    });
    let unequal = scored(&mut fastrand::Rng::with_seed(1), &[8.0, 16.0], 900, 1500, 1).report("");
    assert_eq!(unequal.thresholds.comparisons[0].better.as_deref(), Some("b"));
}

#[test]
fn every_printed_threshold_gives_the_counts_beside_it() {
    let mut mail = scored(&mut fastrand::Rng::with_seed(2), &[30.0], 2000, 500, 1);
    let scores = &mut mail.rows.products[0].scores;
    scores.iter_mut().for_each(|score| *score = (*score * 700.0).round() / 100.0 - 3.0);
    // Without a score, this good message stays in the inbox and this attack stays caught.
    (scores[0], scores[2000]) = (f64::NAN, f64::NAN);
    let scores = scores.clone();
    let product = &mail.report("").thresholds.products[0];
    assert_eq!((product.unscored, product.table.len(), product.at_fixed_fpr.len()), (2, 6, 3));
    for setting in product.table.iter().chain(product.at_fixed_fpr.iter().map(|at| &at.setting)) {
        let threshold = setting.threshold.unwrap_or(f64::INFINITY);
        assert_eq!(
            setting.fpr.k as usize,
            scores[..2000].iter().filter(|s| **s >= threshold).count()
        );
        assert_eq!(
            setting.fnr.k as usize,
            scores[2000..].iter().filter(|s| **s < threshold).count()
        );
    }
    assert!(product.at_fixed_fpr.iter().all(|at| at.setting.fpr.rate <= at.target_fpr));
}

#[test]
fn odd_scores_give_a_report() {
    for pair in [
        [0.0, -0.0],
        [1.0, 1.0],
        [f64::MAX, f64::MIN],
        [1e-320, 0.0],
        [1e18, 1e18 + 256.0],
        [f64::NAN, 1.0],
    ] {
        let mut mail = Mail::new(1);
        mail.of(Attack).add(60, ".").of(Legit).add(60, ".");
        mail.rows.products[0].scores = pair.iter().flat_map(|score| [*score; 60]).collect();
        let areas: Vec<_> =
            mail.report("").thresholds.products.iter().map(|p| p.one_minus_auc.value).collect();
        let expected =
            pair[0].partial_cmp(&pair[1]).map(|order| 0.5 - f64::from(order as i8) / 2.0);
        assert_eq!(areas, Vec::from_iter(expected), "{pair:?}");
    }
}
