//! A check of the test itself: what a losing vendor could hold against it, each with its remedy.

use mailtrial_stats::size::Design;

use super::{Caveat, CaveatKind, Record, Report};
use crate::{
    Act, Group, History, Label, Plan, Rows, Selection, Technique, Truth, Verdict,
    figures::{count, list, messages, percent},
};

/// What the rows alone show.
pub fn of_rows(report: &Report, rows: &Rows, plan: &Plan) -> Vec<Caveat> {
    let single = [hard_mail(report, rows), different_mail(rows), bad_techniques(rows)];
    too_small(rows, plan).into_iter().chain(single.into_iter().flatten()).collect()
}

/// A limit that this much mail could not show to hold, even for a filter that made no error.
fn too_small(rows: &Rows, plan: &Plan) -> Vec<Caveat> {
    let finding = |(scope, limit): (crate::plan::Scope, f64)| {
        let needed = Design::allowing(0, limit, plan.confidence)?.messages;
        let is_in = |group: &Group| {
            let is_sample = !matches!(rows.sources[group.source].selection, Selection::MissedBy(_));
            let may_have_label = group.truth == Truth::Unlabelled
                || group.truth.label() == Some(scope.label)
                    && scope.has_category(group.category.as_deref());
            is_sample && may_have_label
        };
        let is_in: Vec<_> = rows.groups.iter().map(is_in).collect();
        let mut campaigns = rustc_hash::FxHashSet::default();
        let independent = (rows.messages.iter())
            .filter(|row| {
                is_in[row.group as usize]
                    && row.campaign.is_none_or(|campaign| campaigns.insert(campaign))
            })
            .count() as u64;
        let message = format!(
            "To show a {} under {} takes {} even with no error. The trial has {}, counting each campaign \
             once. Add more, or relax the limit.",
            scope.rate_name(),
            percent(limit),
            scope.label.counted(needed),
            count(independent),
        );
        (independent < needed).then(|| Caveat::new(CaveatKind::TooSmall, message))
    };
    plan.limits.iter().filter_map(finding).collect()
}

/// What only a trial can know.
pub fn of_trial(
    report: &Report,
    record: &Record,
    rows: &Rows,
    plan: &Plan,
    history: &History,
) -> Vec<Caveat> {
    let mut caveats = learning(plan, history, record);
    caveats.extend(
        [stale(plan, history), rebuilt(history), advance_look(record)].into_iter().flatten(),
    );
    if let Some(lock) = &record.lock {
        if !lock.before_first_verdict {
            caveats.push(Caveat::new(
                CaveatKind::LockedLate,
                "The plan was locked after verdicts had been seen, so its scoring could have been chosen to \
                 suit them. Next time run `mailtrial lock` first.",
            ));
        }
        if !record.amendments.is_empty() {
            caveats.push(Caveat::new(
                CaveatKind::Amended,
                "The plan was amended after it was locked. Compare the results under both plans, in the record.",
            ));
        }
        let others =
            [regrouped(rows, history), no_technique(report, rows), paperwork(record, plan)];
        caveats.extend(others.into_iter().flatten());
    }
    caveats
}

fn regrouped(rows: &Rows, history: &History) -> Option<Caveat> {
    let all = history.backgrounds.iter().enumerate();
    let moved: Vec<_> =
        all.filter(|(_, background)| background.is_regrouped).map(|(message, _)| message).collect();
    let errors = |column: &crate::Column| {
        let is_error = |message: &&usize| {
            let verdict = column.verdicts[**message].last;
            rows.label(**message).and_then(|label| verdict.is_error(label)) == Some(true)
        };
        format!("{} of {}", count(moved.iter().filter(is_error).count() as u64), column.name)
    };
    let message = format!(
        "After the lock, {} got another category, campaign or source, which can move rates and \
         comparisons. Errors among them: {}. Ask the tester why.",
        messages(moved.len() as u64),
        list(rows.products.iter().map(errors)),
    );
    (!moved.is_empty()).then(|| Caveat::new(CaveatKind::Amended, message))
}

fn size(rows: &Rows, is_wanted: impl Fn(&Group) -> bool) -> u64 {
    let sized = rows.groups.iter().zip(rows.group_sizes());
    sized.filter(|(group, _)| is_wanted(group)).map(|(_, size)| size).sum()
}

fn hard_mail(report: &Report, rows: &Rows) -> Option<Caveat> {
    let lacks = |names: &[&str]| {
        let is_named = |group: &&Group| {
            group
                .category
                .as_ref()
                .is_some_and(|name| names.contains(&name.to_lowercase().as_str()))
        };
        !rows.groups.iter().filter(is_named).any(|group| group.truth.label() == Some(Label::Legit))
    };
    let kinds = [
        (super::vbspam::NEWSLETTERS, "`bulk` (newsletters)"),
        (&["notice", "notices"], "`notice` (automated mail)"),
    ];
    let lacking: Vec<_> =
        kinds.into_iter().filter(|(names, _)| lacks(names)).map(|(_, kind)| kind).collect();
    let message = format!(
        "No good mail has the category {}. Most false alarms fall on such mail, so without it the rate \
         looks too good. Add some, or give what you have its category.",
        lacking.join(" or "),
    );
    (report.mail.legit > 0 && !lacking.is_empty())
        .then(|| Caveat::new(CaveatKind::NoBulkMail, message))
}

fn different_mail(rows: &Rows) -> Option<Caveat> {
    if rows.products.len() < 2 {
        return None;
    }
    let (mut by_any, mut by_all) = (0, 0);
    for message in (0..rows.messages.len()).filter(|&message| rows.label(message).is_some()) {
        let judges = rows
            .products
            .iter()
            .filter(|column| {
                matches!(column.verdicts[message].delivery, Verdict::Outcome(_) | Verdict::Unseen)
            })
            .count();
        by_any += u64::from(judges > 0);
        by_all += u64::from(judges == rows.products.len());
    }
    let message = format!(
        "The products did not all judge the same mail: {} of {} have a verdict from each. Go by the \
         comparisons, which use only shared mail, or fill the gaps.",
        count(by_all),
        messages(by_any),
    );
    (by_all < by_any).then(|| Caveat::new(CaveatKind::DifferentMail, message))
}

fn bad_techniques(rows: &Rows) -> Option<Caveat> {
    let stated = rows.groups.iter().filter_map(|group| group.technique.as_deref());
    let bad: std::collections::BTreeSet<_> =
        stated.filter(|id| id.parse::<Technique>().is_err()).collect();
    let message = format!(
        "Not ids of MITRE ATT&CK: {}. Use ids such as T1566.002.",
        list(bad.iter().take(5))
    );
    (!bad.is_empty()).then(|| Caveat::new(CaveatKind::NoTechnique, message))
}

fn no_technique(report: &Report, rows: &Rows) -> Option<Caveat> {
    let without =
        size(rows, |group| group.truth.label() == Some(Label::Attack) && group.technique.is_none());
    let message = format!(
        "{} of {} have no MITRE ATT&CK technique, so readers cannot tell what kind of attack was tested. \
         Add them again with --technique.",
        count(without),
        Label::Attack.counted(report.mail.attack),
    );
    (without > 0).then(|| Caveat::new(CaveatKind::NoTechnique, message))
}

fn learning(plan: &Plan, history: &History, record: &Record) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for name in plan.products.keys() {
        let changed = history.events.iter().find_map(|event| match &event.act {
            // One changed score can be chance: some rules depend on the order of a hash table.
            Act::Rescan { product, messages, changed_verdicts, changed_scores }
                if product == name && (*changed_verdicts > 0 || *changed_scores > 1) =>
            {
                Some(format!("of {messages} messages, {changed_verdicts} got another verdict and {changed_scores} another score"))
            }
            _ => None,
        });
        caveats.extend(changed.map(|changed| {
            let message = format!(
                "{name} changed its answers when it saw the same mail again: {changed}. It seems to learn or \
                 update during the run, so its result depends on the order. Switch that off, and run it \
                 again with `replay --as`."
            );
            Caveat::new(CaveatKind::Learning, message)
        }));
    }
    for (name, product) in &plan.products {
        let known =
            record.sources.iter().filter(|source| product.trained_on.contains(&source.name));
        let seen: u64 = known.map(|source| source.messages).sum();
        if seen > 0 {
            let message = format!(
                "{name} was trained on {} of this trial, which flatters it. Take that mail out for every \
                 product, with `mailtrial forget --source`.",
                messages(seen),
            );
            caveats.push(Caveat::new(CaveatKind::TrainedOnThisMail, message));
        }
    }
    caveats
}

fn stale(plan: &Plan, history: &History) -> Option<Caveat> {
    const MUCH: f64 = 0.25;
    let stale = history.backgrounds.iter().filter(|background| background.is_stale).count();
    let share = stale as f64 / history.backgrounds.len().max(1) as f64;
    let message = format!(
        "{} of the mail is more than {} days old. Attacks, blocklists and date rules have moved on, so \
         today's rates may differ. Add recent mail.",
        percent(share),
        plan.stale_after.millis() / 86_400_000,
    );
    (share >= MUCH).then(|| Caveat::new(CaveatKind::StaleMail, message))
}

fn rebuilt(history: &History) -> Option<Caveat> {
    let rebuilt = history.backgrounds.iter().filter(|background| background.is_rebuilt).count();
    let message = format!(
        "Rebuilt from Outlook items, and so not the bytes that were sent: {}. Signatures such as DKIM \
         will not verify, which can sway a filter. Use .eml files where you can.",
        messages(rebuilt as u64),
    );
    (rebuilt > 0).then(|| Caveat::new(CaveatKind::RebuiltMail, message))
}

fn advance_look(record: &Record) -> Option<Caveat> {
    let knows = |product: &&super::record::ProductRecord| {
        product.vendor_saw_samples == Some(true) || product.vendor_supplied_samples == Some(true)
    };
    let names: Vec<_> = record.products.iter().filter(knows).map(|product| &product.name).collect();
    let message = format!(
        "Samples were seen or supplied beforehand by the vendor of {}, and not by every vendor. Give all \
         the same look, or test on mail that none has seen.",
        list(&names),
    );
    (1..record.products.len())
        .contains(&names.len())
        .then(|| Caveat::new(CaveatKind::AdvanceLook, message))
}

fn paperwork(record: &Record, plan: &Plan) -> Option<Caveat> {
    let mut gaps = Vec::new();
    let mut note = |table: String, keys: &[(&str, bool)]| {
        let absent: Vec<_> =
            keys.iter().filter(|(_, is_absent)| *is_absent).map(|(key, _)| *key).collect();
        gaps.extend((!absent.is_empty()).then(|| format!("{table} ({})", absent.join(", "))));
    };
    let any_source =
        |lacks: fn(&super::record::SourceRecord) -> bool| record.sources.iter().any(lacks);
    note(
        "sources".into(),
        &[
            ("origin", any_source(|source| source.provenance.origin.is_none())),
            ("curation", any_source(|source| source.provenance.curation.is_none())),
            ("labelled_by", any_source(|source| source.provenance.labelled_by.is_none())),
            ("collected", any_source(|source| source.provenance.collected.is_none())),
            (
                "consent",
                any_source(|source| source.has_legit && source.provenance.consent.is_none()),
            ),
        ],
    );
    let any_product =
        |lacks: fn(&super::record::ProductRecord) -> bool| record.products.iter().any(lacks);
    note(
        "products".into(),
        &[
            ("version", any_product(|product| product.version.is_none())),
            ("settings", any_product(|product| product.settings.is_none())),
            ("differences", any_product(|product| product.differences.is_none())),
            (
                "vendor_supplied_samples",
                any_product(|product| product.vendor_supplied_samples.is_none()),
            ),
            ("vendor_saw_samples", any_product(|product| product.vendor_saw_samples.is_none())),
        ],
    );
    note("about".into(), &plan.about.items().map(|(key, _, text)| (key, text.is_none())));
    let message = format!(
        "The record has gaps under {}. Fill them in trial.toml: that needs no amendment.",
        list(&gaps)
    );
    (!gaps.is_empty()).then(|| Caveat::new(CaveatKind::Paperwork, message))
}
