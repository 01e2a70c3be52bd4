use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use mailtrial_mail::{Options, Quoting};
use mailtrial_model::{Count, Instant, Label, Selection};

use crate::{
    context::{Context, Exit, quoted},
    intake::{FolderRule, Intake, LabelTable, Mailboxes, MixedFolders},
};

/// Add labelled mail: messages, folders, mailboxes, Outlook files and archives of them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Add {
    /// .eml, mbox, Maildir, MH, .msg, .pst, zip, tar, gz, bz2, xz, zstd, a folder of these, or a TREC
    /// index. `-` is standard input
    #[arg(value_name = "PATH", required_unless_present = "from", conflicts_with = "from")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    mailboxes: Mailboxes,

    /// attack (any unwanted mail) or legit
    #[arg(long)]
    label: Option<Label>,

    /// Such as bec, phishing, malware or spam; personal, bulk or notice
    #[arg(long)]
    category: Option<String>,

    /// A MITRE ATT&CK id, such as T1566.002
    #[arg(long, value_parser = technique)]
    technique: Option<String>,

    /// Where this mail came from [default: the paths]
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,

    /// Label a folder or a Gmail label, or leave it out: Inbox=legit, Phish=attack/phishing, Trash=skip
    #[arg(long, value_name = "NAME=LABEL", help_heading = LABELS)]
    folder: Vec<FolderRule>,

    /// A table with the columns id (a Message-ID or a file name) and label, or a TREC index
    #[arg(long, value_name = "TABLE", help_heading = LABELS)]
    labels: Option<PathBuf>,

    /// Also add mail that gets no label, to label later
    #[arg(long, conflicts_with = "label", help_heading = LABELS)]
    unlabelled: bool,

    /// These attacks were reported because PRODUCT let them through, so they give it no rate
    #[arg(long, value_name = "PRODUCT", group = "selection", help_heading = LABELS)]
    missed_by: Option<String>,

    /// PRODUCT sorted this mail into its folders, so the folders give it no rate
    #[arg(long, value_name = "PRODUCT", group = "selection", help_heading = LABELS)]
    labelled_by: Option<String>,

    /// A person sorted this mail, even where its folder is called Junk
    #[arg(long, group = "selection", help_heading = LABELS)]
    checked: bool,

    /// Add the mail that is attached to each message, as a report button sends it, in its place
    #[arg(long, help_heading = CHOICE)]
    unwrap: bool,

    /// Only mail that arrived at or after this date or time
    #[arg(long, value_name = "DATE", help_heading = CHOICE)]
    after: Option<Instant>,

    /// Only mail that arrived before this date or time
    #[arg(long, value_name = "DATE", help_heading = CHOICE)]
    before: Option<Instant>,

    /// Only N messages, drawn at random with the plan's seed
    #[arg(long, value_name = "N", help_heading = CHOICE)]
    sample: Option<Count>,

    /// Leave out phishing simulations, which are known by their headers
    #[arg(long, help_heading = CHOICE)]
    skip_simulations: bool,

    /// Say what would be added, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// The environment variable that holds the password of zip files
    #[arg(long, value_name = "VAR")]
    password_env: Option<String>,

    /// Which ">From " lines of an mbox lose a ">": mboxrd (all), mboxo (those with one) or none
    #[arg(long, value_name = "DIALECT", value_parser = quoting, default_value = "mboxrd")]
    mbox_quoting: Quoting,
}

const LABELS: &str = "Where labels come from";
const CHOICE: &str = "Which mail to take";

const EXAMPLES: &str = "\
Examples:
  mailtrial add confirmed-phish/ --label attack --category phishing
  mailtrial add Inbox.mbox --label legit --after 2026-01-01 --sample 5,000
  mailtrial add ~/Maildir --folder Inbox=legit --folder Junk=attack --labelled-by rspamd
  mailtrial add reports.pst --label attack --unwrap --missed-by defender
  mailtrial add --from defender --label legit --after 2026-12-01 --sample 2,000
  ZIP=infected mailtrial add samples.zip --label attack --password-env ZIP";

impl Add {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open_to_write()?;
        let mut intake = self.intake()?;
        self.mailboxes.supply(&mut intake, &trial)?;
        let account =
            intake.run(&trial).map_err(|error| match error.downcast::<MixedFolders>() {
                Ok(mixed) => self.refusal(context, &mixed),
                Err(error) => error,
            })?;
        context.print(&account, || account.document(context))?;
        Ok(if account.is_complete() { Exit::Done } else { Exit::Incomplete })
    }

    fn intake(&self) -> Result<Intake> {
        for path in self.paths.iter().filter(|path| *path != Path::new("-")) {
            path.metadata().with_context(|| format!("could not read {}", path.display()))?;
        }
        let pipes = self.paths.iter().chain(&self.labels).filter(|path| *path == Path::new("-"));
        ensure!(pipes.count() <= 1, "standard input can be read only once");
        ensure!(self.sample.is_none_or(|count| count.get() > 0), "--sample must be at least 1");
        if let (Some(after), Some(before)) = (self.after, self.before) {
            ensure!(after < before, "--after must be earlier than --before");
        }
        ensure!(
            self.missed_by.is_none() || self.label != Some(Label::Legit),
            "--missed-by is for attacks that a product let through. For good mail that it flagged, \
             use --labelled-by"
        );
        let password = self.password_env.as_ref().map(|name| {
            // The name is not repeated, since people give the password itself by mistake.
            std::env::var_os(name).context("--password-env takes the name of an environment variable, and the one given is not set")
        });
        let has_no_labels = self.folder.is_empty() && self.labels.is_none() && !self.unlabelled;
        let text = |text: &Option<String>| {
            text.as_ref().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        Ok(Intake {
            paths: self.paths.clone(),
            fetched: None.into(),
            reading: Options {
                password: password.transpose()?.map(|password| password.into_encoded_bytes()),
                quoting: self.mbox_quoting,
                unwrap: self.unwrap,
                exclude: Vec::new(),
            },
            label: self
                .label
                .or((self.missed_by.is_some() && has_no_labels).then_some(Label::Attack)),
            category: text(&self.category).map(|category| category.to_lowercase()),
            technique: self.technique.clone(),
            source: text(&self.source),
            selection: match (&self.missed_by, &self.labelled_by) {
                (Some(product), _) => Some(Selection::MissedBy(product.clone())),
                (_, Some(product)) => Some(Selection::LabelledBy(Some(product.clone()))),
                _ => self.checked.then_some(Selection::Sample),
            },
            rules: self.folder.clone(),
            table: self.labels.as_deref().map(LabelTable::read).transpose()?,
            takes_unlabelled: self.unlabelled,
            after: self.after.map(Instant::millis),
            before: self.before.map(Instant::millis),
            sample: self.sample.map(Count::get),
            skips_simulations: self.skip_simulations,
            is_dry_run: self.dry_run,
        })
    }

    fn refusal(&self, context: &Context, mixed: &MixedFolders) -> anyhow::Error {
        let paths: Vec<String> =
            self.paths.iter().map(|path| quoted(&path.to_string_lossy())).collect();
        let add = context.command(&format!(
            "add {}{}",
            paths.join(" "),
            if self.unwrap { " --unwrap" } else { "" }
        ));
        let label = mixed.label;
        anyhow::anyhow!(
            "{mixed}. Nothing was added.\n\
             To leave out Junk and Trash:\n  {add} --label {label} --folder Junk=skip --folder Trash=skip\n\
             To take the folders as labels, which are then your filter's verdicts:\n  \
             {add} --folder Inbox=legit --folder Junk=attack\n\
             If all of it is {label}:\n  {add} --label {label} --folder Junk={label} --folder Trash={label} --checked"
        )
    }
}

fn technique(text: &str) -> Result<String> {
    Ok(text.parse::<mailtrial_model::Technique>()?.id().into())
}

fn quoting(text: &str) -> Result<Quoting> {
    match text {
        "mboxrd" => Ok(Quoting::Mboxrd),
        "mboxo" => Ok(Quoting::Mboxo),
        "none" => Ok(Quoting::None),
        _ => bail!("give mboxrd, mboxo or none"),
    }
}
