//! Each product's errors week by week.

use std::collections::{BTreeMap, HashMap};

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use mailtrial_stats::shifts;
use serde::Serialize;

use crate::{
    Campaigns, Label, Part, Plan, ProductTally, Rows, Verdict,
    figures::{one_in, percent},
    report::Rate,
};

#[derive(Debug, Serialize)]
pub struct Trend {
    pub products: Vec<ProductTrend>,
    pub alerts: Vec<Alert>,
    /// Whether there are rates or reported errors in which a change could be looked for.
    pub is_tested: bool,
    /// Messages without a time or a date, which are in no week.
    pub undated: u64,
}

#[derive(Debug, Serialize)]
pub struct ProductTrend {
    pub name: String,
    pub weeks: Vec<Week>,
}

#[derive(Debug, Serialize)]
pub struct Week {
    /// Its Monday, in UTC.
    pub week: Date,
    /// With a final verdict, labelled or not.
    pub messages: u64,
    pub pending: u64,
    pub misses: u64,
    pub false_alarms: u64,
    pub late_catches: u64,
    /// `None` unless the week's labelled mail is a random sample.
    pub fnr: Option<Rate>,
    pub fpr: Option<Rate>,
    /// Of the attacks, the share that was caught late.
    pub late_catch_rate: Option<Rate>,
    /// Where there is no rate: the errors that are known, as a floor.
    pub misses_per_1000_mailboxes: Option<f64>,
    pub false_alarms_per_1000_mailboxes: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Alert {
    pub product: String,
    pub measure: &'static str,
    pub since: Date,
    pub is_worse: bool,
    pub message: String,
}

/// Events among messages, by message and with each campaign once.
#[derive(Clone, Default)]
struct Share {
    messages: (u64, u64),
    alone: (u64, u64),
    campaigns: HashMap<u32, bool>,
    unresolved: u64,
}

#[derive(Default)]
struct Counts {
    messages: u64,
    pending: u64,
    late_catches: u64,
    /// By label: errors in all labelled mail, and in the mail that may be rated.
    known: [Share; 2],
    rated: [Share; 2],
    /// The same in mail that no review drew. How many errors a review finds in a week depends on
    /// where its labels went.
    reported: [Share; 2],
    late: Share,
}

impl Trend {
    /// `times` has each message's delivery or date, in milliseconds since the Unix epoch.
    pub fn new(rows: &Rows, times: &[Option<i64>], plan: &Plan) -> Trend {
        let weeks: Vec<_> = times.iter().map(|time| monday((*time)?)).collect();
        let campaigns = Campaigns::of(rows);
        let undated = weeks.iter().filter(|week| week.is_none()).count() as u64;
        let mut trend =
            Trend { products: Vec::new(), alerts: Vec::new(), is_tested: false, undated };
        for column in &rows.products {
            let counts = count(rows, &weeks, &ProductTally::new(rows, &campaigns, column));
            for label in Label::ALL {
                trend.alerts.extend(alerts(
                    &column.name,
                    label,
                    &counts,
                    2 * rows.products.len(),
                    plan,
                ));
            }
            let mut shares = counts.values().flat_map(|week| &week.reported);
            trend.is_tested |= shares.any(|share| share.messages.1 > 0);
            let weeks = counts.iter().map(|(week, counts)| counts.week(*week, plan)).collect();
            trend.products.push(ProductTrend { name: column.name.clone(), weeks });
        }
        trend
    }
}

fn monday(millis: i64) -> Option<Date> {
    let day = TimeZone::UTC.to_datetime(Timestamp::from_millisecond(millis).ok()?).date();
    day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok()
}

fn count(rows: &Rows, weeks: &[Option<Date>], tally: &ProductTally) -> BTreeMap<Date, Counts> {
    let is_rated: Vec<_> = rows.groups.iter().map(|group| tally.is_rated(group)).collect();
    let mut counts = BTreeMap::<_, Counts>::new();
    for (message, (row, verdicts)) in rows.messages.iter().zip(&tally.column.verdicts).enumerate() {
        let Some(week) =
            weeks[message].filter(|_| !matches!(verdicts.last, Verdict::NotRun | Verdict::Unseen))
        else {
            continue;
        };
        let week = counts.entry(week).or_default();
        week.messages += u64::from(verdicts.last.outcome().is_some());
        week.pending += u64::from(verdicts.last == Verdict::Pending);
        let Some(label) = rows.label(message) else { continue };
        let (is_rated, campaign) = (is_rated[row.group as usize], row.campaign.map(u32::from));
        if let (true, Verdict::Unresolved(reason)) = (is_rated, verdicts.last) {
            week.rated[label as usize].unresolved += u64::from(label.could_be_error(reason));
        }
        let Some(is_error) = verdicts.last.is_error(label) else { continue };
        week.known[label as usize].add(is_error, campaign);
        if !matches!(rows.part(message), Some(Part::Drawn(_))) {
            week.reported[label as usize].add(is_error, campaign);
        }
        week.late_catches += u64::from(label == Label::Attack && verdicts.is_late());
        if is_rated {
            week.rated[label as usize].add(is_error, campaign);
        }
        if is_rated && label == Label::Attack {
            week.late.add(verdicts.is_late(), campaign);
        }
    }
    counts
}

impl Share {
    fn add(&mut self, is_event: bool, campaign: Option<u32>) {
        let with = |(k, n): (u64, u64)| (k + u64::from(is_event), n + 1);
        self.messages = with(self.messages);
        match campaign {
            Some(campaign) => *self.campaigns.entry(campaign).or_default() |= is_event,
            None => self.alone = with(self.alone),
        }
    }

    fn once(&self) -> (u64, u64) {
        let events = self.campaigns.values().filter(|is_event| **is_event).count();
        (self.alone.0 + events as u64, self.alone.1 + self.campaigns.len() as u64)
    }

    fn rate(&self, plan: &Plan) -> Option<Rate> {
        Rate::of_counts(self.messages, self.once(), self.unresolved, false, plan.confidence)
    }
}

impl Counts {
    fn week(&self, week: Date, plan: &Plan) -> Week {
        let [fnr, fpr] = [0, 1].map(|label| self.rated[label].rate(plan));
        let errors = |label: usize, rate: Option<Rate>| {
            rate.map_or(self.known[label].messages.0, |rate| rate.k)
        };
        let floor = |label: usize, rate: Option<Rate>| {
            let mailboxes =
                plan.traffic.mailboxes.filter(|mailboxes| rate.is_none() && mailboxes.get() > 0)?;
            Some(errors(label, rate) as f64 * 1000.0 / mailboxes.get() as f64)
        };
        Week {
            week,
            messages: self.messages,
            pending: self.pending,
            misses: errors(0, fnr),
            false_alarms: errors(1, fpr),
            late_catches: if fnr.is_some() { self.late.messages.0 } else { self.late_catches },
            fnr,
            fpr,
            late_catch_rate: self.late.rate(plan),
            misses_per_1000_mailboxes: floor(0, fnr),
            false_alarms_per_1000_mailboxes: floor(1, fpr),
        }
    }
}

/// Tests the rate where there is one, and otherwise the known errors as a share of all mail.
fn alerts(
    product: &str,
    label: Label,
    counts: &BTreeMap<Date, Counts>,
    series: usize,
    plan: &Plan,
) -> Vec<Alert> {
    let index = label as usize;
    let has_rate = counts.values().any(|week| week.rated[index].messages.1 > 0);
    let point = |week: &Counts| {
        if has_rate {
            week.rated[index].once()
        } else {
            (week.reported[index].once().0, week.messages)
        }
    };
    let (days, points): (Vec<_>, Vec<_>) =
        counts.iter().map(|(day, week)| (*day, point(week))).unzip();
    let alert = |shift: shifts::Shift| {
        let (since, is_worse) = (days[shift.from], shift.after.rate > shift.before.rate);
        let (what, figure): (_, fn(f64) -> String) = match has_rate {
            true => (label.rate_name().to_owned(), percent),
            false => (format!("known {} among all mail", label.errors_name()), one_in),
        };
        let message = format!(
            "{product}: {what} {} from {} to {} in the week of {since}, counting each campaign once. That is \
             more than chance.",
            if is_worse { "rose" } else { "fell" },
            figure(shift.before.rate),
            figure(shift.after.rate),
        );
        Alert { product: product.into(), measure: label.measure(), since, is_worse, message }
    };
    shifts::find(&points, series, plan.confidence).into_iter().map(alert).collect()
}

impl Week {
    pub fn errors(&self, label: Label) -> u64 {
        label.pick(self.misses, self.false_alarms)
    }

    pub fn rate(&self, label: Label) -> Option<&Rate> {
        label.pick(&self.fnr, &self.fpr).as_ref()
    }

    /// The known errors per 1,000 mailboxes.
    pub fn floor(&self, label: Label) -> Option<f64> {
        label.pick(self.misses_per_1000_mailboxes, self.false_alarms_per_1000_mailboxes)
    }
}
