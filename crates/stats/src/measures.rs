//! Single figures that other tools and labs publish, from the same four counts.

/// TREC's logistic average of the two rates, each first smoothed to `(k + 0.5) / (n + 0.5)` as at
/// CEAS 2007. `None` where a label has no messages, or every one of them is an error.
pub fn lam(misses: u64, attacks: u64, false_alarms: u64, legit: u64) -> Option<f64> {
    let log_odds = |k: u64, n: u64| (k < n).then(|| ((k as f64 + 0.5) / (n - k) as f64).ln());
    let mean = (log_odds(misses, attacks)? + log_odds(false_alarms, legit)?) / 2.0;
    Some(crate::binomial::logistic(mean))
}

/// SpamAssassin's total cost ratio: the cost of having no filter over the cost of this one, where a
/// false alarm costs as much as `lambda` misses. `None` without errors.
pub fn total_cost_ratio(misses: u64, attacks: u64, false_alarms: u64, lambda: f64) -> Option<f64> {
    let cost = lambda * false_alarms as f64 + misses as f64;
    (cost > 0.0).then(|| attacks as f64 / cost)
}

/// The share of flagged mail that is an attack, where `attack_share` of all mail is. `None` where
/// nothing is flagged.
pub fn precision(fnr: f64, fpr: f64, attack_share: f64) -> Option<f64> {
    let caught = (1.0 - fnr) * attack_share;
    let flagged = caught + fpr * (1.0 - attack_share);
    (flagged > 0.0).then(|| caught / flagged)
}

/// SpamAssassin's S/O for a rule, from the shares of attacks and of good mail that it fires on: 1
/// if it fires on attacks alone, a half if it cannot tell them apart.
pub fn spam_over_overall(of_attacks: f64, of_legit: f64) -> Option<f64> {
    precision(1.0 - of_attacks, of_legit, 0.5)
}

/// Turns false alarms divided by all mail into false alarms divided by good mail.
pub fn over_legit(over_all_mail: f64, attack_share: f64) -> f64 {
    (over_all_mail / (1.0 - attack_share)).min(1.0)
}
