//! Reasons to doubt the figures, each with what to do about it.

use serde::{Deserialize, Serialize};

use super::{ProductReport, Report};
use crate::{
    Campaigns, Label, Observed, Plan, Rows, Selection,
    figures::{count, list, messages, percent},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caveat {
    pub kind: CaveatKind,
    pub message: String,
}

/// In order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaveatKind {
    MadeUpMail,
    FailedRows,
    NotSampled,
    OneLabel,
    TooSmall,
    TrainedOnThisMail,
    Learning,
    AdvanceLook,
    ConflictingLabels,
    Unlabelled,
    WideBounds,
    Unsure,
    AfterTheDraw,
    NotRun,
    StoppedEarly,
    Unpaired,
    PartlyShared,
    Unresolved,
    Pending,
    Gap,
    BypassNotChecked,
    ReplayRules,
    OwnLists,
    SelectedSource,
    FolderLabels,
    DifferentMail,
    Amended,
    LockedLate,
    FewCampaigns,
    StaleMail,
    NoBulkMail,
    NotMeasured,
    Unweighted,
    RebuiltMail,
    NoWindow,
    NoTechnique,
    Paperwork,
    SkippedRows,
    DoubtfulRows,
    AmbiguousRows,
    UnmatchedRows,
    UnmatchedMessages,
}

impl Caveat {
    pub fn new(kind: CaveatKind, message: impl Into<String>) -> Self {
        Caveat { kind, message: message.into() }
    }
}

pub fn find(report: &Report, rows: &Rows, campaigns: &Campaigns, plan: &Plan) -> Vec<Caveat> {
    let mut caveats = labels(report);
    caveats.extend(report.products.iter().flat_map(|product| gaps(product, plan)));
    caveats.extend(sources(rows));
    caveats.extend(
        Label::ALL.into_iter().filter_map(|label| few_campaigns(label, report, rows, campaigns)),
    );
    caveats.extend(weights(report));
    let at_once: Vec<_> = rows.products.iter().filter(|column| !column.has_window).collect();
    if !at_once.is_empty() {
        caveats.push(Caveat::new(
            CaveatKind::NoWindow,
            format!(
                "The verdicts of {} were final at once: later removals from the inbox were not observed. \
                 For a product that removes mail after delivery, use verdicts with times.",
                list(at_once.iter().map(|column| &column.name)),
            ),
        ));
    }
    if at_once.len() < rows.products.len()
        && (1..=plan.grace.millis()).contains(&plan.window.millis())
    {
        caveats.push(Caveat::new(
            CaveatKind::Gap,
            format!(
                "The grace ({}) covers the whole window ({}), so every removal counts as delivery and \
                 none as a late catch. Shorten `grace`.",
                plan.grace, plan.window,
            ),
        ));
    }
    caveats
}

fn labels(report: &Report) -> Vec<Caveat> {
    let mail = &report.mail;
    let mut caveats = Vec::new();
    for label in Label::ALL.into_iter().filter(|label| mail.labelled(*label) == 0) {
        let message = format!(
            "There are no {}, so the {} is not measured, and one rate alone says nothing of a filter. \
             Add mail labelled {label}.",
            label.plural(),
            label.rate_name(),
        );
        caveats.push(Caveat::new(CaveatKind::OneLabel, message));
    }
    if mail.conflicts > 0 {
        let message = format!(
            "Labelled both attack and legit, and so not counted: {}. In a trial, `mailtrial list --conflicts` \
             shows them and `mailtrial relabel` settles them; in a table, correct the rows.",
            messages(mail.conflicts),
        );
        caveats.push(Caveat::new(CaveatKind::ConflictingLabels, message));
    }
    if mail.unlabelled > 0 {
        let message = format!(
            "Without a label, and so in no rate: {}. Label them to count them.",
            messages(mail.unlabelled)
        );
        caveats.push(Caveat::new(CaveatKind::Unlabelled, message));
    }
    caveats
}

pub(super) fn gaps(product: &ProductReport, plan: &Plan) -> Vec<Caveat> {
    let ProductReport { name, unresolved, .. } = product;
    let mut caveats = Vec::new();
    if product.stopped_early {
        let message = format!(
            "{name} stopped early, with {} not run. Its bounds are wider than usual, so that they hold \
             although its errors chose the stop. Its counts of campaigns favour large ones, and its \
             thresholds are not analysed. `mailtrial replay` does the rest.",
            messages(product.not_run),
        );
        caveats.push(Caveat::new(CaveatKind::StoppedEarly, message));
    } else if product.not_run > 0 {
        let remedy = match plan.is_replayed(name) {
            true => "`mailtrial replay` does the rest",
            false => "Its rates are for the rest of the mail",
        };
        let message =
            format!("{name} has not been run on {}. {remedy}.", messages(product.not_run));
        caveats.push(Caveat::new(CaveatKind::NotRun, message));
    }
    let in_plan = plan.products.get(name);
    let missing = match in_plan.is_some_and(|product| product.is_delivered()) {
        true => {
            "accepted but not found in a known folder (import the quarantine's export, or say in the plan what silence means)"
        }
        false => "missing from its results (check that these cover all the mail)",
    };
    let reasons = [
        (unresolved.error, "failed (find the cause, and run them again)"),
        (
            unresolved.bypassed,
            "bypassed the filter through an allow or block list (take test mail off such lists)",
        ),
        (unresolved.missing, missing),
    ];
    if unresolved.total() > 0 {
        let reasons = reasons.iter().filter(|(number, _)| *number > 0);
        let message = format!(
            "{name} gave no verdict on {}: {}. Such mail is in no rate.",
            messages(unresolved.total()),
            list(reasons.map(|(number, reason)| format!("{} {reason}", count(*number)))),
        );
        caveats.push(Caveat::new(CaveatKind::Unresolved, message));
    }
    let in_plan = plan.products.get(name);
    if let Some(Observed::Outcome(outcome)) = in_plan.and_then(|product| product.absent) {
        let message = format!(
            "Mail with no row from {name} counts as {outcome}. That holds only if {name} saw all of it, and \
             its list is complete. If not, take `absent` out of the plan."
        );
        caveats.push(Caveat::new(CaveatKind::UnmatchedMessages, message));
    }
    if in_plan.is_some_and(|product| product.survivors_only) {
        let message = format!(
            "The verdicts of {name} were read from delivered mail, which lacks whatever it rejected or \
             quarantined, so it has counts but no rates. Import its log instead or, if it withheld \
             nothing, import again with --nothing-withheld."
        );
        caveats.push(Caveat::new(CaveatKind::SelectedSource, message));
    }
    if product.pending > 0 {
        let remedy = match in_plan.is_some_and(|product| product.is_delivered()) {
            true => "`mailtrial watch` follows mail in a mailbox to the close",
            false => {
                "Bring evidence that runs to its close, or give --as-of if the evidence already does"
            }
        };
        let message = format!(
            "The {} window is still open on {} of {name}, which the final rates leave out. {remedy}.",
            plan.window,
            messages(product.pending),
        );
        caveats.push(Caveat::new(CaveatKind::Pending, message));
    }
    caveats
}

fn sources(rows: &Rows) -> Vec<Caveat> {
    let mut sizes = vec![0; rows.sources.len()];
    for (group, size) in rows.groups.iter().zip(rows.group_sizes()) {
        sizes[group.source] += size;
    }
    let caveat = |(source, size): (&crate::Source, u64)| {
        let mail = format!("{} ({})", source.name, messages(size));
        Some(match &source.selection {
            _ if size == 0 => return None,
            Selection::Sample | Selection::Stream(_) => return None,
            Selection::MissedBy(product) => Caveat::new(
                CaveatKind::SelectedSource,
                format!(
                    "{mail} holds known misses of {product}. They are not a random sample, so they are in \
                     no rate. For rates, add attacks that no filter's verdict picked."
                ),
            ),
            Selection::LabelledBy(Some(product)) => Caveat::new(
                CaveatKind::FolderLabels,
                format!(
                    "The labels of {mail} are the verdicts of {product}, not the truth. {product} gets no \
                     rate from them, and where another product disagrees, it may be the one that is right. \
                     Review those messages."
                ),
            ),
            Selection::LabelledBy(None) => Caveat::new(
                CaveatKind::FolderLabels,
                format!(
                    "The labels of {mail} are the folders that some filter chose, not the truth. The rates \
                     flatter any product that thinks like that filter. Review the messages on which a \
                     product disagrees."
                ),
            ),
        })
    };
    rows.sources.iter().zip(sizes).filter_map(caveat).collect()
}

fn few_campaigns(
    label: Label,
    report: &Report,
    rows: &Rows,
    campaigns: &Campaigns,
) -> Option<Caveat> {
    const FEW: usize = 5;
    const MUCH: f64 = 0.25;
    let size = |members: &mut dyn Iterator<Item = usize>| {
        members.filter(|m| rows.label(*m) == Some(label)).count()
    };
    let mut sizes: Vec<_> =
        campaigns.iter().map(|mut members| size(&mut members)).filter(|size| *size > 1).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.truncate(FEW);
    let share = sizes.iter().sum::<usize>() as f64 / report.mail.labelled(label).max(1) as f64;
    let largest = match sizes.len() {
        1 => "One campaign holds".into(),
        few => format!("The {few} largest campaigns hold"),
    };
    let message = format!(
        "{largest} {} of the {}. Copies are not independent evidence: rely on the rate that counts each \
         campaign once, and add more varied mail.",
        percent(share),
        label.plural(),
    );
    (share >= MUCH).then(|| Caveat::new(CaveatKind::FewCampaigns, message))
}

fn weights(report: &Report) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    let slices = || report.products.iter().flat_map(|product| &product.categories);
    let is_measured =
        |name: &str| slices().any(|slice| slice.is_attack_named(name) && slice.last.is_some());
    let absent: Vec<_> = report
        .weights
        .iter()
        .filter(|(name, weight)| **weight > 0.0 && !is_measured(name))
        .collect();
    if !absent.is_empty() && report.products.iter().any(|product| product.last.judged() > 0) {
        let message = format!(
            "Not measured, though the plan gives it a weight: {}. So there is no blended miss rate. Add \
             such attacks, or take the weight out.",
            list(absent.iter().map(|(name, _)| name)),
        );
        caveats.push(Caveat::new(CaveatKind::NotMeasured, message));
    }
    let unweighted: std::collections::BTreeSet<_> = slices()
        .filter(|slice| {
            slice.label == Label::Attack
                && !report.weights.keys().any(|name| slice.is_attack_named(name))
        })
        .map(|slice| &slice.name)
        .collect();
    if !report.weights.is_empty() && !unweighted.is_empty() {
        let message = format!(
            "The blended miss rate leaves out {}, for want of a weight. Give one in the plan, 0 if need be.",
            list(unweighted),
        );
        caveats.push(Caveat::new(CaveatKind::Unweighted, message));
    }
    caveats
}
