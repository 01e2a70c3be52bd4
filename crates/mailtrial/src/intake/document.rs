//! The account of an `add`, in words.

use std::cmp::Reverse;

use mailtrial_mail::Skip;
use mailtrial_model::{
    Label,
    figures::{count, counted, list, messages},
};

use super::account::{self, Account, Examples, Labels};
use crate::{context::Context, render::Document};

const SHOWN_FOLDERS: usize = 20;
const SHOWN_FAILURES: usize = 10;

impl Account {
    pub fn document(&self, context: &Context) -> Document {
        let mut document = Document::saying(self.summary());
        if self.folders.len() > 1 {
            let mut folders: Vec<_> = self.folders.iter().collect();
            folders.sort_by_key(|folder| Reverse(folder.read));
            let rows = folders.iter().take(SHOWN_FOLDERS).map(|folder| {
                let name = if folder.name.is_empty() { "(top)" } else { &folder.name };
                [name.into()]
                    .into_iter()
                    .chain([folder.read, folder.labels.attack, folder.labels.legit].map(count))
                    .collect()
            });
            document.table(&["Folder", "Messages", "As attack", "As legit"], 1, rows);
            if folders.len() > SHOWN_FOLDERS {
                document.paragraph(format!(
                    "--json lists all {} folders.",
                    count(folders.len() as u64)
                ));
            }
        }
        if self.skipped > 0 {
            document.subheading("Skipped").list(self.skips.iter().map(|(reason, skips)| {
                let such_as = if skips.count > 1 { "such as " } else { "" };
                format!("{}: {reason} ({such_as}{})", count(skips.count), skips.examples[0])
            }));
        }
        if self.failed > 0 {
            let shown = self.failures.iter().take(SHOWN_FAILURES);
            let more = self.failed.checked_sub(SHOWN_FAILURES as u64).filter(|more| *more > 0);
            let lines = shown.map(|failure| format!("{} {}.", failure.place, failure.problem));
            document.subheading("Failed").list(
                lines.chain(more.map(|more| format!("{} more, which --json lists.", count(more)))),
            );
        }
        for note in [self.label_notes(context), self.mail_notes()].concat() {
            document.paragraph(note);
        }
        document
    }

    fn summary(&self) -> String {
        let mut text = match (self.added, self.dry_run) {
            (0, false) => "Added nothing.".into(),
            (added, false) => format!("Added {}.", messages(added)),
            (added, true) => {
                format!("A dry run, so nothing has changed. It would add {}.", messages(added))
            }
        };
        let items = self.added + self.duplicates + self.skipped + self.failed;
        if items > self.added {
            text += &format!(
                " Of {}: {} new, {} already in the trial, {} skipped and {} failed.",
                counted(items, "item", "items"),
                count(self.added),
                count(self.duplicates),
                count(self.skipped),
                count(self.failed)
            );
        }
        let Labels { attack, legit, unlabelled } = self.labels;
        let labels = [(attack, "attack"), (legit, "legit"), (unlabelled, "with none")];
        let labels = list(
            labels
                .iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, label)| format!("{} {label}", count(*number))),
        );
        if !labels.is_empty() {
            text += &format!(" Labels: {labels}.");
        }
        if self.failed > 0 {
            text += " The import is incomplete: mend what failed and add it again, which adds nothing twice.";
        }
        text
    }

    fn label_notes(&self, context: &Context) -> Vec<String> {
        let mut notes = Vec::new();
        let such_as = |examples: &Examples| match examples.count {
            0 => "0".into(),
            number => format!("{} ({})", count(number), examples.examples.join(", ")),
        };
        if let Some(table) = &self.table {
            notes.push(format!(
                "Ids in the table of labels: {} matched, {} fit no message, and {} are ambiguous. An id is \
                 ambiguous if it has both labels or fits different messages, which then get no label.",
                count(table.matched),
                such_as(&table.unmatched),
                such_as(&table.ambiguous),
            ));
        }
        if let Some(first) = self.conflicts.examples.first() {
            notes.push(format!(
                "Messages with conflicting labels, both attack and legit: {}. They are not counted until \
                 you settle them. Look with `{}`, and decide with `{}`.",
                such_as(&self.conflicts),
                context.command(&format!("show {first}")),
                context.command(&format!("relabel {first} --label LABEL --reason TEXT")),
            ));
        }
        if !self.unused_rules.is_empty() {
            notes.push(format!(
                "No mail is in a folder called {}. Check the names given to --folder.",
                list(&self.unused_rules)
            ));
        }
        let named = |label: Label, as_other: fn(&Labels) -> u64| {
            let is_named = |name: &str| {
                name.rsplit('/').next().and_then(|name| name.parse().ok()) == Some(label)
            };
            self.folders
                .iter()
                .find(|folder| as_other(&folder.labels) > 0 && is_named(&folder.name))
        };
        if let Some(folder) = named(Label::Legit, |labels| labels.attack)
            .or(named(Label::Attack, |labels| labels.legit))
        {
            notes.push(format!(
                "The name of the folder {} says the opposite of the label that you gave its mail. Names \
                 count only where --folder NAME=LABEL says so.",
                folder.name
            ));
        }
        if self.labelled_by_a_filter {
            notes.push(
                "A Junk folder is some filter's verdict, not the truth, so the report will ask for the \
                 disputed messages to be reviewed before it names a winner. If that filter is under test, \
                 add this mail again with --labelled-by PRODUCT. Use --checked for mail that a person sorted."
                    .into(),
            );
        }
        if let Some(product) = &self.unknown_product {
            notes.push(format!(
                "The plan has no product called {product} yet. Add it under exactly that name."
            ));
        }
        notes
    }

    fn mail_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let taken = self.added + self.duplicates;
        let is_many = |number: u64| number > 0 && number * 3 >= taken;
        let has_skipped = |reason| self.skips.contains_key(reason);
        if !self.is_unwrapped && is_many(self.wrappers) {
            notes.push(format!(
                "{} of {} had other mail attached, as a user's report does. To test the attached mail in \
                 place of its wrapper, use --unwrap. Try it with --dry-run.",
                count(self.wrappers),
                messages(taken)
            ));
        }
        if self.labels.attack > 0 && is_many(self.inline_forwards)
            || has_skipped(Skip::InlineForward.reason())
        {
            notes.push(
                "Some of this mail was forwarded inline. It has lost the original headers, so a filter \
                 would judge the person who forwarded it. Ask for it to be forwarded as an attachment."
                    .into(),
            );
        }
        if self.is_unwrapped && self.labels.attack > 0 && !self.has_stated_selection {
            notes.push(
                "If users reported these attacks because a product let them through, add them again with \
                 --missed-by PRODUCT. Otherwise its known misses would pose as a random sample."
                    .into(),
            );
        }
        if self.simulations > 0 {
            notes.push(format!(
                "{} had the headers of a phishing simulation. Simulations measure people, not filters, \
                 which are told to let them in. --skip-simulations leaves them out.",
                messages(self.simulations)
            ));
        }
        if self.rebuilt > 0 {
            notes.push(format!(
                "{} had to be rebuilt, since Outlook does not keep mail as it was sent. Signatures such as \
                 DKIM will not verify, and a filter may score rebuilt mail differently.",
                messages(self.rebuilt)
            ));
        }
        if self.unquoted_lines > 0 {
            notes.push(format!(
                "Took mbox quoting off {} that began \">From \". --mbox-quoting states the dialect, which is \
                 mboxrd by default.",
                counted(self.unquoted_lines, "line", "lines")
            ));
        }
        if taken == 0 && (has_skipped(account::SENT) || has_skipped(account::DRAFT)) {
            notes.push("Sent mail and drafts never met your filter. To add them anyway, use --folder Sent=legit or --folder Drafts=legit.".into());
        }
        if has_skipped(Skip::Index.reason()) {
            notes.push(
                "To take labels from a TREC index, give the index itself as the PATH.".into(),
            );
        }
        notes
    }
}
