//! Which of a filter's rules are behind its false alarms.

use std::collections::BTreeMap;

use mailtrial_stats::measures::spam_over_overall;
use serde::Serialize;

const SHOWN: usize = 8;

/// The shares of three kinds of mail that one rule fires on.
#[derive(Debug, Serialize)]
pub struct RuleHits {
    pub rule: String,
    pub of_false_alarms: f64,
    pub of_legit: f64,
    pub of_attacks: Option<f64>,
    /// SpamAssassin's S/O: 1 for a rule that fires on attacks alone.
    pub s_over_o: Option<f64>,
}

/// For each message of a random sample, the rules that fired, a line each.
type RuleSample<'a> = [&'a str];

impl RuleHits {
    /// Ranked by how much more often they fire on false alarms than on good mail at large, so that
    /// rules which fire on everything do not crowd out the causes.
    pub fn rank(false_alarms: &RuleSample, legit: &RuleSample, attacks: &RuleSample) -> Vec<Self> {
        let (of_legit, of_attacks) = (shares(legit), shares(attacks));
        let hits = |(rule, of_false_alarms): (&str, f64)| {
            let of_legit = of_legit.get(rule).copied().unwrap_or(0.0);
            let of_attacks =
                (!attacks.is_empty()).then(|| of_attacks.get(rule).copied().unwrap_or(0.0));
            let s_over_o =
                of_attacks.and_then(|of_attacks| spam_over_overall(of_attacks, of_legit));
            RuleHits { rule: rule.into(), of_false_alarms, of_legit, of_attacks, s_over_o }
        };
        let excess = |hits: &RuleHits| hits.of_false_alarms - hits.of_legit;
        let mut ranked: Vec<_> = shares(false_alarms).into_iter().map(hits).collect();
        ranked.retain(|hits| excess(hits) > 0.0);
        ranked.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        ranked.truncate(SHOWN);
        ranked
    }
}

fn shares<'a>(sample: &RuleSample<'a>) -> BTreeMap<&'a str, f64> {
    let mut counts = BTreeMap::new();
    for rules in sample {
        let distinct: std::collections::BTreeSet<_> = rules.lines().collect();
        distinct.into_iter().for_each(|rule| *counts.entry(rule).or_insert(0_u32) += 1);
    }
    counts.into_iter().map(|(rule, hits)| (rule, f64::from(hits) / sample.len() as f64)).collect()
}
