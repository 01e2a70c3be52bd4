//! Gets mail into a trial, in one transaction: an `add` that is refused, killed or out of disk
//! leaves the trial as it was.

mod account;
mod document;
mod folders;
mod mailboxes;
mod pipeline;
mod sample;
mod table;

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use mailtrial_ledger::{Added, Key, NewLabel, NewMessage, Number, Trial, Writer};
use mailtrial_mail::{Options, Place, Role};
use mailtrial_model::{Label, Selection, Source};

pub use self::{
    account::Account,
    folders::{FolderRule, MixedFolders},
    mailboxes::Mailboxes,
    pipeline::Fetched,
    table::LabelTable,
};
use self::{
    folders::{Folders, Ruling},
    pipeline::{Prepared, Ready},
    sample::Sample,
    table::Join,
};

/// What to add, and how. The default takes all the mail in the paths under the one label.
#[derive(Default)]
pub struct Intake {
    pub paths: Vec<PathBuf>,
    /// Taken by the one run.
    pub fetched: std::cell::Cell<Option<Fetched>>,
    pub reading: Options,
    pub label: Option<Label>,
    pub category: Option<String>,
    pub technique: Option<String>,
    pub source: Option<String>,
    /// `None` leaves it to the folders.
    pub selection: Option<Selection>,
    pub rules: Vec<FolderRule>,
    pub table: Option<LabelTable>,
    pub takes_unlabelled: bool,
    /// In milliseconds since the Unix epoch.
    pub after: Option<i64>,
    pub before: Option<i64>,
    pub sample: Option<u64>,
    pub skips_simulations: bool,
    pub is_dry_run: bool,
}

enum Choice<'a> {
    Add(Box<Chosen<'a>>),
    Skip(&'static str),
    Fail(String),
}

/// A message that is to be added, if it is drawn.
struct Chosen<'a> {
    place: Place,
    message: Ready,
    labelling: Labelling<'a>,
    /// An index into [`Account::folders`].
    folder: usize,
    is_filters_verdict: bool,
}

#[derive(Clone, Copy)]
enum Labelling<'a> {
    Stated(Option<Label>, Option<&'a str>),
    /// By this row of the table, unless other mail turns out to match it too.
    Row(usize),
}

struct Run<'a> {
    intake: &'a Intake,
    writer: Writer<'a>,
    account: Account,
    folders: Folders<'a>,
    join: Option<Join<'a>>,
    /// For mail whose folder is not, and is, a filter's verdict.
    sources: [Option<i64>; 2],
    duplicates: BTreeSet<(Number, Key)>,
}

impl Intake {
    /// Prints nothing but progress.
    pub fn run(&self, trial: &Trial) -> Result<Account> {
        let account = self.transact(trial);
        if account.is_err() {
            // A new writer drops the mail that was stored and never committed.
            drop(trial.writer());
        }
        account
    }

    fn transact(&self, trial: &Trial) -> Result<Account> {
        let mut run = Run {
            intake: self,
            writer: trial.writer()?,
            account: Account::new(self, &trial.plan),
            folders: Folders::new(&self.rules, self.label),
            join: self.table.as_ref().map(Join::new),
            sources: [None; 2],
            duplicates: BTreeSet::new(),
        };
        let mut sample = self.sample.map(|size| Sample::new(size, trial)).transpose()?;
        let style = ProgressStyle::with_template("{spinner} {human_pos} read, {per_sec:0}");
        let progress = ProgressBar::no_length().with_style(style.expect("the template is valid"));
        let reading = Options { exclude: trial.own_files(), ..self.reading.clone() };
        let read = pipeline::run(
            &self.paths,
            self.fetched.take(),
            &reading,
            !self.is_dry_run,
            &mut |place, prepared| {
                progress.inc(1);
                match (run.choose(&place, prepared)?, &mut sample) {
                    (Choice::Add(chosen), Some(sample)) => {
                        sample.offer(*chosen, &mut run.account)?
                    }
                    (Choice::Add(chosen), None) => run.store(*chosen)?,
                    (Choice::Skip(reason), _) => run.account.skip(reason, &place),
                    (Choice::Fail(problem), _) => run.account.fail(&place, problem),
                }
                Ok(())
            },
        );
        progress.finish_and_clear();
        read?;
        for chosen in sample.into_iter().flat_map(Sample::drawn) {
            run.store(chosen?)?;
        }
        run.finish()
    }

    fn source_name(&self) -> String {
        let paths = || self.paths.iter().map(|path| path.to_string_lossy());
        self.source.clone().unwrap_or_else(|| match self.paths.len() {
            ..=3 => paths().collect::<Vec<_>>().join(", "),
            count => format!("{} and {} more", self.paths[0].display(), count - 1),
        })
    }
}

impl<'a> Run<'a> {
    fn choose(&mut self, place: &Place, prepared: Prepared) -> Result<Choice<'a>> {
        let intake = self.intake;
        let message = match prepared {
            Prepared::Ready(message) => *message,
            Prepared::Skipped(skip) => return Ok(Choice::Skip(skip.reason())),
            Prepared::Failed(problem) => return Ok(Choice::Fail(problem.to_string())),
        };
        let folder = self.folders.find(&message.filing, &mut self.account);
        let row = self
            .join
            .as_mut()
            .and_then(|join| join.row(place, message.inspection.message_id.as_deref()));
        let stated = |label| Labelling::Stated(label, intake.category.as_deref());
        let labelling = match (folder.ruling, message.label, row) {
            (Ruling::Skip, ..) => return Ok(Choice::Skip(account::LEFT_OUT)),
            (Ruling::None, ..) if folder.role == Some(Role::Sent) => {
                return Ok(Choice::Skip(account::SENT));
            }
            (Ruling::None, ..) if folder.role == Some(Role::Drafts) => {
                return Ok(Choice::Skip(account::DRAFT));
            }
            (_, Some(label), _) => stated(Some(label)),
            (_, _, Some(row)) => Labelling::Row(row),
            (Ruling::Label(label, category), ..) => {
                let usual = intake
                    .category
                    .as_deref()
                    .filter(|_| intake.label.is_none_or(|usual| usual == label));
                Labelling::Stated(Some(label), category.or(usual))
            }
            (Ruling::Disputed, ..) => {
                return Ok(Choice::Fail("fits two --folder rules that disagree".into()));
            }
            (Ruling::None, ..) => match intake.label {
                Some(label) => {
                    self.folders.check_unmixed(&folder, label)?;
                    stated(Some(label))
                }
                None if intake.takes_unlabelled => stated(None),
                None if intake.table.is_some() => return Ok(Choice::Skip(account::NO_ROW)),
                None if !intake.rules.is_empty() => return Ok(Choice::Skip(account::NO_RULE)),
                None => bail!(
                    "say what this mail is, with --label attack or --label legit. For mixed mail, use \
                     --folder NAME=LABEL, --labels TABLE or --unlabelled"
                ),
            },
        };
        let is_within = |date| {
            intake.after.is_none_or(|after| date >= after)
                && intake.before.is_none_or(|before| date < before)
        };
        match message.inspection.date {
            None if intake.after.or(intake.before).is_some() => {
                return Ok(Choice::Skip(account::UNDATED));
            }
            Some(date) if !is_within(date) => return Ok(Choice::Skip(account::OUTSIDE_DATES)),
            _ if intake.skips_simulations && message.inspection.is_simulation => {
                return Ok(Choice::Skip(account::SIMULATION));
            }
            _ => {}
        }
        let is_by_folder =
            message.label.is_none() && matches!(labelling, Labelling::Stated(Some(_), _));
        let is_filters_verdict =
            is_by_folder && (folder.is_filters_junk || self.folders.are_verdicts);
        let (place, folder) = (place.clone(), folder.index);
        Ok(Choice::Add(Box::new(Chosen { place, message, labelling, folder, is_filters_verdict })))
    }

    fn store(&mut self, chosen: Chosen) -> Result<()> {
        let Chosen { message, labelling, folder, .. } = &chosen;
        let place = chosen.place.to_string();
        let mut label = NewLabel {
            source: Some(self.source(chosen.is_filters_verdict)?),
            place: Some(&place),
            ..NewLabel::default()
        };
        if let Labelling::Stated(stated, category) = *labelling {
            (label.label, label.category) = (stated, category);
            label.technique =
                self.intake.technique.as_deref().filter(|_| stated != Some(Label::Legit));
            self.account.count_label(*folder, stated);
        }
        let new = NewMessage {
            key: message.key,
            message_id: message.inspection.message_id.as_deref(),
            date: message.inspection.date,
            mail: message.packed.as_ref(),
            rebuilt: message.rebuilt,
            sketch: message.inspection.sketch.as_ref().map(|sketch| &sketch.0[..]),
        };
        let added = self.writer.add(&new, &label)?;
        let (Added::New(number) | Added::Duplicate(number)) = added;
        if let Added::Duplicate(_) = added {
            self.duplicates.insert((number, message.key));
        }
        self.account.count(message, added);
        if let (Labelling::Row(row), Some(join)) = (*labelling, &mut self.join) {
            join.note(row, number, *folder, place);
        }
        Ok(())
    }

    fn source(&mut self, is_filters_verdict: bool) -> Result<i64> {
        let is_filters_verdict = is_filters_verdict && self.intake.selection.is_none();
        if let Some(id) = self.sources[usize::from(is_filters_verdict)] {
            return Ok(id);
        }
        self.account.labelled_by_a_filter |= is_filters_verdict;
        let selection = match is_filters_verdict {
            true => Selection::LabelledBy(None),
            false => self.intake.selection.clone().unwrap_or_default(),
        };
        let id = self.writer.source(&Source { name: self.account.source.clone(), selection })?;
        Ok(*self.sources[usize::from(is_filters_verdict)].insert(id))
    }

    fn finish(mut self) -> Result<Account> {
        if let Some(join) = self.join.take() {
            let Intake { category, technique, .. } = self.intake;
            let usual = NewLabel {
                source: self.sources[0],
                category: category.as_deref(),
                technique: technique.as_deref(),
                ..NewLabel::default()
            };
            join.label(&mut self.writer, usual, &mut self.account)?;
        }
        for (number, key) in &self.duplicates {
            if self.writer.has_both_labels(*number)? {
                self.account.conflicts.note(crate::lookup::short_id(key));
            }
        }
        self.account.unused_rules = self.folders.unused_rules();
        if !self.intake.is_dry_run {
            self.writer.commit()?;
        }
        Ok(self.account)
    }
}
