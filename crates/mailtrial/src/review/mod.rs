//! A review: which message to judge next, and the saving of each answer. The page and the
//! spreadsheet are two ways in.

mod doubts;
mod exhibit;
mod page;
pub mod server;
pub mod sheet;

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, bail, ensure};
use mailtrial_ledger::{Loaded, NewLabel, Trial, Writer};
use mailtrial_model::{
    Campaigns, Label, Part, Plan,
    figures::{counted, messages},
    report::{Mail, Progress, Question},
    stream::{Pick, Stream, is_mostly_unlabelled},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Goal {
    /// Which product misses less: label live mail on which the products disagree
    Compare,
    /// Both error rates: label live mail from every pattern of verdicts
    Rates,
    /// Settle the doubtful labels of a corpus
    Labels,
}

pub struct Review {
    folder: PathBuf,
    plan: Plan,
    loaded: Loaded,
    author: Option<String>,
    goal: Goal,
    category: Option<String>,
    /// `None` where doubtful labels are being settled.
    stream: Option<Stream>,
    /// What no draw chooses: the doubtful labels, or what an earlier review could not tell.
    queue: Vec<usize>,
    /// The messages answered since the command began, in order.
    answered: Vec<usize>,
}

/// What the reviewer said of a message, which is an index into the rows.
pub struct Answer<'a> {
    pub message: usize,
    /// `None` where they could not tell.
    pub label: Option<Label>,
    pub category: Option<&'a str>,
    pub reason: &'static str,
}

impl Review {
    /// Opens the trial. If the review `draws`, any mail that came since the last draw is taken in.
    pub fn open(
        folder: PathBuf,
        goal: Option<Goal>,
        category: Option<String>,
        author: Option<String>,
        draws: bool,
    ) -> Result<Review> {
        let trial = Trial::open(&folder)?;
        let (mut loaded, draw) = (trial.load(None)?, trial.draw()?);
        let plan = trial.plan.clone();
        // An import goes on with the question that the export asked.
        let asked = if draws || goal.is_some() { None } else { trial.latest_question()? };
        let (asked, asked_of) = asked.unzip();
        let goal = goal.or(asked.and_then(|name| clap::ValueEnum::from_str(&name, false).ok()));
        let category = category.or(asked_of.flatten());
        drop(trial);
        let Mail { attack, legit, unlabelled, .. } = Mail::of(&loaded.rows);
        let is_live =
            draw.is_some() || unlabelled > attack + legit || is_mostly_unlabelled(0, unlabelled);
        let products = loaded.rows.products.len();
        let goal = match goal {
            _ if unlabelled == 0 && draw.is_none() || !draws && draw.is_none() => Goal::Labels,
            Some(goal) => goal,
            None if !is_live => Goal::Labels,
            // What a product adds behind another is a difference of rates.
            None if plan.products.values().any(|product| product.behind.is_some()) => Goal::Rates,
            None if products > 1 => Goal::Compare,
            None => Goal::Rates,
        };
        ensure!(
            goal == Goal::Labels || products > 0,
            "no product has given a verdict, so there is nothing to sample by. Run `mailtrial import`, \
             `watch` or `replay` first"
        );
        if goal == Goal::Compare && products < 2 {
            bail!("--goal compare needs two products, and this trial has one. Use --goal rates");
        }
        let has_grown = draw.map(|draw| draw.last_message) < loaded.numbers.last().copied();
        if goal != Goal::Labels && draws && has_grown {
            let trial = Trial::open_to_write(&folder)?;
            let mut writer = trial.writer()?;
            writer.draw()?;
            writer.commit()?;
            loaded = trial.load(None)?;
        }
        let rows = &loaded.rows;
        let stream =
            (goal != Goal::Labels).then(|| Stream::of(rows, &Campaigns::of(rows))).flatten();
        let is_unsure = |message: &usize| matches!(rows.part(*message), Some(Part::Unsure(_)));
        let queue = match stream {
            Some(_) => (0..rows.messages.len()).filter(is_unsure).collect(),
            None => doubts::find(rows, category.as_deref(), !is_live),
        };
        Ok(Review {
            folder,
            plan,
            loaded,
            author,
            goal,
            category,
            stream,
            queue,
            answered: Vec::new(),
        })
    }

    pub fn progress(&self) -> Progress {
        let category = self.category.as_deref();
        match (&self.stream, self.goal) {
            (Some(stream), Goal::Compare) => {
                Progress::new(stream, Question::Compare(category), &self.plan)
            }
            (Some(stream), _) => Progress::new(stream, Question::Rates(category), &self.plan),
            (None, _) => {
                let left = self.queued().count() as u64;
                let sentence = match left {
                    0 => "No label is in doubt.".into(),
                    _ => format!(
                        "{} to check.",
                        counted(left, "doubtful label is left", "doubtful labels are left")
                    ),
                };
                Progress::without_draw(left == 0, sentence)
            }
        }
    }

    fn queued(&self) -> impl Iterator<Item = Pick> {
        let answered: HashSet<_> = self.answered.iter().copied().collect();
        let waiting = self.queue.iter().filter(move |message| !answered.contains(message));
        waiting.map(|message| Pick { message: *message, stratum: None })
    }

    /// The next `count` messages that have had no answer.
    fn next(&self, progress: &Progress, count: usize) -> Vec<Pick> {
        match &self.stream {
            Some(stream) => stream.pick(&progress.goal, count, self.plan.confidence),
            None => self.queued().take(count).collect(),
        }
    }

    /// Records the picks and the answers, all or none. The trial is held only meanwhile, so that
    /// other commands can work during a review.
    fn save(&mut self, picks: &[Pick], answers: &[Answer]) -> Result<()> {
        self.write(|writer| {
            for Pick { message, stratum } in picks {
                if let Some(stratum) = stratum {
                    writer.pick(
                        self.loaded.numbers[*message],
                        self.goal.name(),
                        self.category.as_deref(),
                        stratum,
                    )?;
                }
            }
            for Answer { message, label, category, reason } in answers {
                let (label, category, author) = (*label, *category, self.author.as_deref());
                let review = NewLabel {
                    label,
                    category,
                    author,
                    reason: Some(reason),
                    ..NewLabel::default()
                };
                writer.label(self.loaded.numbers[*message], &review)?;
            }
            Ok(())
        })?;
        for answer in answers {
            self.answered.push(answer.message);
            if let Some(stream) = &mut self.stream {
                stream.answer(answer.message, answer.label, answer.category);
            }
        }
        Ok(())
    }

    /// Takes back the latest answer, and says which message it was for.
    fn undo(&mut self) -> Result<Option<usize>> {
        let Some(&message) = self.answered.last() else { return Ok(None) };
        self.write(|writer| Ok(writer.undo_review(self.loaded.numbers[message])?))?;
        self.answered.pop();
        match (&mut self.stream, self.loaded.rows.part(message)) {
            (Some(stream), Some(Part::Unsure(_))) => stream.answer(message, None, None),
            (Some(stream), _) => stream.withdraw(message),
            (None, _) => {}
        }
        Ok(Some(message))
    }

    fn write(&self, change: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let trial = Trial::open_to_write(&self.folder)?;
        let mut writer = trial.writer()?;
        change(&mut writer)?;
        Ok(writer.commit()?)
    }

    pub fn saved(&self) -> String {
        format!("Saved answers for {}.", messages(self.answered.len() as u64))
    }
}

impl Goal {
    fn name(self) -> &'static str {
        match self {
            Goal::Compare => "compare",
            Goal::Rates => "rates",
            Goal::Labels => "labels",
        }
    }
}
