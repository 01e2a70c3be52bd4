//! Builds rows. A verdict is one character: `.` right, `x` wrong, `?` a failed scan, `b` bypassed,
//! `p` pending, `-` not run.

use std::num::NonZeroU32;

use mailtrial_model::{
    Column, Group, Label, Outcome, Plan, Report, Row, Rows, Selection, Source, Truth, Unresolved,
    Verdict, Verdicts,
};

pub struct Mail {
    pub rows: Rows,
    campaigns: u32,
}

impl Mail {
    /// With products named a, b, c and so on.
    pub fn new(products: usize) -> Mail {
        let column = |name: char| Column { name: name.into(), ..Column::default() };
        let products = ('a'..='z').take(products).map(column).collect();
        Mail { rows: Rows { products, ..Rows::default() }, campaigns: 0 }
    }

    /// Starts a group, which the next messages join.
    pub fn group(
        &mut self,
        truth: Truth,
        category: Option<&str>,
        selection: Selection,
    ) -> &mut Self {
        let (category, source) = (category.map(String::from), self.rows.sources.len());
        self.rows.groups.push(Group { truth, category, technique: None, source });
        self.rows.sources.push(Source { selection, ..Source::default() });
        self
    }

    pub fn of(&mut self, label: Label) -> &mut Self {
        self.group(Truth::Labelled(label), None, Selection::Sample)
    }

    pub fn in_category(&mut self, label: Label, category: &str) -> &mut Self {
        self.group(Truth::Labelled(label), Some(category), Selection::Sample)
    }

    /// Messages that stand alone, each with these verdicts.
    pub fn add(&mut self, times: usize, verdicts: &str) -> &mut Self {
        (0..times).for_each(|_| self.push(verdicts, None));
        self
    }

    /// One campaign, with the verdicts of each copy.
    pub fn campaign(&mut self, copies: &[&str]) -> &mut Self {
        self.campaigns += 1;
        // Far apart, since nothing may count on campaigns having small numbers.
        let number = NonZeroU32::new(self.campaigns.wrapping_mul(0x9e37_79b9));
        copies.iter().for_each(|verdicts| self.push(verdicts, number));
        self
    }

    fn push(&mut self, verdicts: &str, campaign: Option<NonZeroU32>) {
        let group = self.rows.groups.len() - 1;
        let label = self.rows.groups[group].truth.label().unwrap();
        let lot = fastrand::Rng::with_seed(self.rows.messages.len() as u64).u32(..);
        self.rows.messages.push(Row { lot, group: group as u32, campaign });
        for (column, mark) in self.rows.products.iter_mut().zip(verdicts.chars()) {
            column.verdicts.push(Verdicts::at_once(match mark {
                '.' => Verdict::Outcome(label.pick(Outcome::Junk, Outcome::Inbox)),
                'x' => Verdict::Outcome(label.pick(Outcome::Inbox, Outcome::Junk)),
                '?' => Verdict::Unresolved(Unresolved::Error),
                'b' => Verdict::Unresolved(Unresolved::Bypassed),
                'p' => Verdict::Pending,
                _ => Verdict::NotRun,
            }));
        }
    }

    pub fn report(&self, plan: &str) -> Report {
        Report::new(&self.rows, &Plan::parse(plan).unwrap())
    }
}

/// Expects at most the chance `risk`, give or take three standard errors of the simulation.
#[track_caller]
pub fn assert_rare(runs: u32, risk: f64, mut happens: impl FnMut(&mut fastrand::Rng) -> bool) {
    let mut random = fastrand::Rng::with_seed(2027);
    let share = (0..runs).filter(|_| happens(&mut random)).count() as f64 / f64::from(runs);
    println!("{}: {share}", std::panic::Location::caller());
    assert!(share <= risk + 3.0 * (risk * (1.0 - risk) / f64::from(runs)).sqrt(), "{share}");
}
