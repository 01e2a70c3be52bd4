//! Counts a product's verdicts, message by message and with each campaign once.

use std::ops::AddAssign;

use crate::{Column, Group, Label, Outcome, Rows, Unresolved, Verdict, Verdicts};

/// The messages of each campaign.
pub struct Campaigns {
    /// Campaign and message index, in order.
    members: Vec<(u32, u32)>,
    /// Each member's group. Campaigns lie scattered among the rows, and every count would otherwise
    /// fetch these one by one from main memory.
    groups: Vec<u32>,
}

/// One product's verdicts on a set of messages with one label, at one of the two moments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    outcomes: [u64; Outcome::ALL.len()],
    unresolved: [u64; Unresolved::ALL.len()],
    pub pending: u64,
    pub not_run: u64,
    /// Judged messages that are further copies of a campaign.
    pub copies: u64,
    /// Errors that are further errors in a campaign.
    pub copied_errors: u64,
    /// Whether the product's run stopped early, which takes wider bounds.
    pub stopped_early: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tallies {
    pub delivery: Tally,
    pub last: Tally,
    /// In the inbox at delivery, and flagged by the close of the window: by final outcome.
    late: [u64; Outcome::ALL.len()],
}

/// One product's tallies for each group, from which those of any slice of the mail follow.
pub struct ProductTally<'a> {
    rows: &'a Rows,
    campaigns: &'a Campaigns,
    pub column: &'a Column,
    groups: Vec<Tallies>,
    /// In the order of [`Campaigns::members`].
    copies: Vec<Verdicts>,
}

impl Campaigns {
    pub fn of(rows: &Rows) -> Self {
        let indexed = rows.messages.iter().zip(0..);
        let mut members: Vec<_> =
            indexed.filter_map(|(row, index)| Some((row.campaign?.get(), index))).collect();
        members.sort_unstable_by_key(|&(campaign, index)| {
            u64::from(campaign) << 32 | u64::from(index)
        });
        let groups = members.iter().map(|member| rows.messages[member.1 as usize].group).collect();
        Campaigns { members, groups }
    }

    /// Every message in a campaign, in order: its campaign, its index and its group.
    pub fn members(&self) -> impl Iterator<Item = (u32, usize, usize)> {
        let members = self.members.iter().zip(&self.groups);
        members.map(|(&(campaign, message), &group)| (campaign, message as usize, group as usize))
    }

    /// For each campaign, the indexes of its messages.
    pub fn iter(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
        let campaigns = self.members.chunk_by(|a, b| a.0 == b.0);
        campaigns.map(|members| members.iter().map(|member| member.1 as usize))
    }
}

impl<'a> ProductTally<'a> {
    pub fn new(rows: &'a Rows, campaigns: &'a Campaigns, column: &'a Column) -> Self {
        let none = Tally { stopped_early: column.stopped_early(), ..Tally::default() };
        let mut groups =
            vec![Tallies { delivery: none, last: none, ..Tallies::default() }; rows.groups.len()];
        for (row, verdicts) in rows.messages.iter().zip(&column.verdicts) {
            groups[row.group as usize].count(*verdicts);
        }
        let copies = campaigns.members().map(|(_, message, _)| column.verdicts[message]).collect();
        ProductTally { rows, campaigns, column, groups, copies }
    }

    /// Each labelled group with its tallies, in which campaigns play no part.
    pub fn groups(&self) -> impl Iterator<Item = (Label, &'a Group, &Tallies)> {
        let groups = self.rows.groups.iter().zip(&self.groups);
        groups.filter_map(|(group, tallies)| Some((group.truth.label()?, group, tallies)))
    }

    /// Whether mail of this group may count towards the product's rates.
    pub fn is_rated(&self, group: &Group) -> bool {
        self.rows.rated_label(group, self.column).is_some()
    }

    /// The tallies of `count` slices of the mail that counts towards the product's rates. `slice`
    /// says which of them a group belongs to, and must keep the two labels apart.
    pub fn slices(
        &self,
        count: usize,
        slice: impl Fn(Label, &'a Group) -> Option<usize>,
    ) -> Vec<Tallies> {
        let place = |group: &'a Group| {
            let label = group.truth.label().filter(|_| self.is_rated(group))?;
            Some((slice(label, group)?, label))
        };
        let places: Vec<_> = self.rows.groups.iter().map(place).collect();
        let mut slices = vec![Tallies::default(); count];
        if places.iter().all(Option::is_none) {
            return slices;
        }
        for (place, tallies) in places.iter().zip(&self.groups) {
            if let Some((slice, _)) = place {
                slices[*slice] += *tallies;
            }
        }
        // For each slice and moment: the last campaign that had a verdict there, and an error.
        let mut latest = vec![[(None, None); 2]; count];
        for ((campaign, _, group), verdicts) in self.campaigns.members().zip(&self.copies) {
            let Some((slice, label)) = places[group] else { continue };
            let Tallies { delivery, last, .. } = &mut slices[slice];
            let moments = [(delivery, verdicts.delivery), (last, verdicts.last)];
            for ((tally, verdict), (judged, erred)) in moments.into_iter().zip(&mut latest[slice]) {
                let Some(is_error) = verdict.is_error(label) else { continue };
                tally.copies += u64::from(judged.replace(campaign) == Some(campaign));
                tally.copied_errors +=
                    u64::from(is_error && erred.replace(campaign) == Some(campaign));
            }
        }
        slices
    }
}

impl Tallies {
    fn count(&mut self, verdicts: Verdicts) {
        self.delivery.count(verdicts.delivery);
        self.last.count(verdicts.last);
        if let (true, Some(outcome)) = (verdicts.is_late(), verdicts.last.outcome()) {
            self.late[outcome as usize] += 1;
        }
    }

    pub fn late(&self) -> u64 {
        self.late.iter().sum()
    }

    pub fn late_to(&self, outcome: Outcome) -> u64 {
        self.late[outcome as usize]
    }
}

impl Tally {
    fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Outcome(outcome) => self.outcomes[outcome as usize] += 1,
            Verdict::Unresolved(reason) => self.unresolved[reason as usize] += 1,
            Verdict::Pending => self.pending += 1,
            Verdict::NotRun => self.not_run += 1,
            Verdict::Unseen => {}
        }
    }

    pub fn outcome(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    pub fn unresolved(&self, reason: Unresolved) -> u64 {
        self.unresolved[reason as usize]
    }

    pub fn judged(&self) -> u64 {
        self.outcomes.iter().sum()
    }

    pub fn flagged(&self) -> u64 {
        self.judged() - self.outcome(Outcome::Inbox)
    }

    pub fn errors(&self, label: Label) -> u64 {
        match label {
            Label::Attack => self.outcome(Outcome::Inbox),
            Label::Legit => self.flagged(),
        }
    }

    /// Unresolved messages that could be errors.
    pub fn possible_errors(&self, label: Label) -> u64 {
        let reasons = Unresolved::ALL.into_iter().filter(|reason| label.could_be_error(*reason));
        reasons.map(|reason| self.unresolved(reason)).sum()
    }

    pub fn messages(&self) -> u64 {
        self.judged() + self.unresolved.iter().sum::<u64>() + self.pending + self.not_run
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.outcomes.iter_mut().zip(other.outcomes).for_each(|(sum, count)| *sum += count);
        self.unresolved.iter_mut().zip(other.unresolved).for_each(|(sum, count)| *sum += count);
        self.pending += other.pending;
        self.not_run += other.not_run;
        self.copies += other.copies;
        self.stopped_early |= other.stopped_early;
        self.copied_errors += other.copied_errors;
    }
}

impl AddAssign for Tallies {
    fn add_assign(&mut self, other: Tallies) {
        self.delivery += other.delivery;
        self.last += other.last;
        self.late.iter_mut().zip(other.late).for_each(|(sum, count)| *sum += count);
    }
}
