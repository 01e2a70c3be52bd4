use std::collections::BTreeSet;

use anyhow::Result;
use jiff::ZonedDateTime;
use mailtrial_ledger::{Loaded, Trial};
use mailtrial_model::{
    Column, Label, Plan, Verdict,
    figures::{count, messages},
    report::{Caveat, CaveatKind, Mail},
};
use serde::{Deserialize, Serialize};

use crate::{
    context::{Context, Exit, print_bytes},
    monitor::LogStanding,
    render::{Document, text},
    replay::is_left,
};

const MOST_FINDINGS: usize = 6;
/// The table and the next steps cover these.
const SHOWN_ELSEWHERE: &[CaveatKind] = &[
    CaveatKind::OneLabel,
    CaveatKind::ConflictingLabels,
    CaveatKind::NotRun,
    CaveatKind::Unresolved,
    CaveatKind::NoWindow,
];

/// Say where the trial stands, and what to run next
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial -C spring-trial status")]
pub struct Status {}

#[derive(Serialize, Deserialize)]
struct Printed {
    json: String,
    text: String,
}

#[derive(Serialize)]
struct Standing {
    messages: usize,
    mail: Mail,
    products: Vec<Progress>,
    /// Of the products whose verdicts on live mail come from logs, feeds or mailboxes.
    logs: Vec<LogStanding>,
    /// What could be held against the test, the gravest first.
    findings: Vec<Caveat>,
    /// Commands, each with why to run it.
    next: Vec<Step>,
}

#[derive(Default, Serialize)]
struct Progress {
    name: String,
    judged: u64,
    pending: u64,
    unresolved: u64,
    not_run: u64,
    /// What `replay` would send.
    left: u64,
    #[serde(skip)]
    is_watched: bool,
}

#[derive(Serialize)]
struct Step {
    why: String,
    command: String,
}

impl Status {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let printed: Printed = serde_json::from_str(&printed(context)?)?;
        print_bytes(if context.json { &printed.json } else { &printed.text }.as_bytes())?;
        Ok(Exit::Done)
    }
}

/// Works out what `status` will say, so that it answers at once.
pub fn prepare(context: &Context) -> Result<()> {
    printed(context).map(drop)
}

/// A [`Printed`], as JSON.
fn printed(context: &Context) -> Result<String> {
    let trial = context.open()?;
    let build = std::env::current_exe()?.metadata()?.modified()?;
    // Consent lapses, and mail goes stale, by the day.
    let key = format!("{build:?} {} {}", ZonedDateTime::now().date(), context.command(""));
    trial.cached(&key, || {
        let standing = standing(&trial, context)?;
        let json = serde_json::to_string_pretty(&standing)? + "\n";
        Ok(serde_json::to_string(&Printed { json, text: text::render(&document(&standing)) })?)
    })
}

fn standing(trial: &Trial, context: &Context) -> Result<Standing> {
    let mut loaded = trial.load(None)?;
    trial.withhold_lapsed(&mut loaded)?;
    // No finding needs the scores, and sorting them is most of a report's work.
    loaded.rows.products.iter_mut().for_each(|column| column.scores.clear());
    let mut findings = super::report::of_trial(trial, &loaded, None)?.caveats;
    findings.retain(|finding| !SHOWN_ELSEWHERE.contains(&finding.kind));
    let mail = Mail::of(&loaded.rows);
    let products: Vec<_> =
        loaded.rows.products.iter().map(|column| progress(column, &loaded, &trial.plan)).collect();
    let logs = LogStanding::all(trial, context)?;
    let failed = trial.plan.products.keys().map(|name| trial.failed_rows(name));
    let files: BTreeSet<_> = failed.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    let mend = |(file, _)| Step {
        why: format!("Mend the rows of {file} that could not be read, and import it as before"),
        command: context.command("import TABLE"),
    };
    let mut next: Vec<_> = files.into_iter().map(mend).collect();
    next.extend(next_steps(&mail, &products, context));
    Ok(Standing { messages: loaded.numbers.len(), mail, products, logs, findings, next })
}

fn progress(column: &Column, loaded: &Loaded, plan: &Plan) -> Progress {
    let mut progress = Progress { name: column.name.clone(), ..Progress::default() };
    progress.is_watched = plan.products[&column.name].mailbox.is_some();
    let is_replayed = plan.is_replayed(&column.name);
    for (verdicts, stored) in column.verdicts.iter().zip(&loaded.stored) {
        *match verdicts.last {
            Verdict::Outcome(_) => &mut progress.judged,
            Verdict::Pending => &mut progress.pending,
            Verdict::Unresolved(_) => &mut progress.unresolved,
            Verdict::Unseen => continue,
            Verdict::NotRun => &mut progress.not_run,
        } += 1;
        progress.left += u64::from(is_replayed && stored.is_some() && is_left(verdicts.delivery));
    }
    progress
}

fn next_steps(mail: &Mail, products: &[Progress], context: &Context) -> Vec<Step> {
    let is_live = mail.unlabelled > mail.attack + mail.legit
        && products.iter().any(|product| product.judged > 0);
    let lacks = |label: Label| mail.labelled(label) == 0 && !is_live;
    let steps = [
        (lacks(Label::Attack), "Add attacks", "add PATH --label attack"),
        (lacks(Label::Legit), "Add good mail", "add PATH --label legit"),
        (mail.conflicts > 0, "Settle the mail that has both labels", "list --conflicts"),
        (products.is_empty(), "Add a filter", "product add NAME URL"),
        (
            products.iter().any(|product| product.unresolved > 0),
            "See what got no verdict",
            "list --unresolved",
        ),
        (products.iter().any(|product| product.left > 0), "Scan what is left", "replay"),
        (
            products.iter().any(|product| product.is_watched && product.pending > 0),
            "Follow the mail until its window closes",
            "watch",
        ),
        (is_live, "Label a sample of the mail", "review"),
        (products.iter().any(|product| product.judged > 0), "Read the result", "report"),
    ];
    let due = steps.into_iter().filter(|(is_due, ..)| *is_due);
    due.map(|(_, why, command)| Step { why: why.into(), command: context.command(command) })
        .collect()
}

fn document(
    Standing { messages: total, mail, products, logs, findings, next }: &Standing,
) -> Document {
    let mut kinds: Vec<_> = Label::ALL.map(|label| label.counted(mail.labelled(label))).into();
    kinds.extend(
        (mail.conflicts > 0).then(|| format!("{} with both labels", count(mail.conflicts))),
    );
    kinds.extend(
        (mail.unlabelled > 0).then(|| format!("{} without a label", count(mail.unlabelled))),
    );
    let mut document = Document::saying(format!(
        "The trial holds {}: {}.",
        messages(*total as u64),
        mailtrial_model::figures::list(kinds),
    ));
    let row = |product: &Progress| {
        let counts =
            [product.judged, product.pending, product.unresolved, product.not_run].map(count);
        [product.name.clone()].into_iter().chain(counts).collect()
    };
    document.table(
        &["Product", "Judged", "Pending", "No verdict", "Not run"],
        1,
        products.iter().map(row),
    );
    logs.iter().for_each(|log| log.describe(&mut document));
    if !findings.is_empty() {
        document.subheading("What could be held against this test");
        document.list(findings.iter().take(MOST_FINDINGS).map(|finding| finding.message.clone()));
    }
    if findings.len() > MOST_FINDINGS {
        document
            .paragraph(format!("The report has {} lesser ones.", findings.len() - MOST_FINDINGS));
    }
    document.subheading("Next");
    document.list(next.iter().map(|step| format!("{}: {}", step.why, step.command)));
    document
}
