//! A score in the style of Virus Bulletin's VBSpam: the catch rate less five times a false alarm
//! rate in which newsletters weigh a fifth.

use serde::Serialize;

use crate::{Group, Label, ProductTally};

pub(super) const NEWSLETTERS: &[&str] = &["bulk", "newsletter", "newsletters"];
/// Attacks on the border between spam and wanted mail.
const UNWANTED: &[&str] = &["unwanted"];
const LIGHT_WEIGHT: f64 = 0.2;
/// No more than this share of the newsletters counts as false alarms.
const NEWSLETTER_CAP: f64 = 0.2;
const FALSE_ALARM_COST: f64 = 5.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct VbSpam {
    /// Out of 100. A filter that flags nothing scores 0.
    pub score: f64,
    pub catch_rate: f64,
    pub weighted_fpr: f64,
    pub newsletters: u64,
    /// The better score of a filter that flags nothing and one that flags everything.
    #[serde(skip)]
    pub(super) useless: f64,
}

impl VbSpam {
    /// `None` unless both labels were measured.
    pub fn new(tally: &ProductTally) -> Option<VbSpam> {
        let is_light = |label: Label, group: &Group| {
            let names = label.pick(UNWANTED, NEWSLETTERS);
            group.category.as_ref().is_some_and(|category| {
                names.iter().any(|name| category.eq_ignore_ascii_case(name))
            })
        };
        let slices = tally.slices(4, |label, group| {
            Some(2 * label as usize + usize::from(is_light(label, group)))
        });
        let [spam, unwanted, ham, news] = [0, 1, 2, 3]
            .map(|slice| (slices[slice].last.flagged() as f64, slices[slice].last.judged() as f64));
        let share = |(flagged, judged): (f64, f64), (light_flagged, light_judged): (f64, f64)| {
            let all = judged + LIGHT_WEIGHT * light_judged;
            (all > 0.0).then(|| (flagged + LIGHT_WEIGHT * light_flagged) / all)
        };
        let catch_rate = share(spam, unwanted)?;
        let weighted_fpr = share(ham, (news.0.min(NEWSLETTER_CAP * news.1), news.1))?;
        let all_flagged = share((ham.1, ham.1), (NEWSLETTER_CAP * news.1, news.1))?;
        Some(VbSpam {
            useless: (100.0 * (1.0 - FALSE_ALARM_COST * all_flagged)).max(0.0),
            score: 100.0 * (catch_rate - FALSE_ALARM_COST * weighted_fpr),
            catch_rate,
            weighted_fpr,
            newsletters: news.1 as u64,
        })
    }
}
