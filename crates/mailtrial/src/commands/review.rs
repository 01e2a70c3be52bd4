use std::{io::IsTerminal, path::PathBuf};

use anyhow::Result;
use mailtrial_model::{
    Count,
    figures::{count, messages},
};
use serde_json::json;

use crate::{
    context::{Context, Exit, login_name, note, quoted},
    render::Document,
    review::{self, Goal, server::Server, sheet},
};

/// Label a small, well-chosen sample of live mail, or settle doubtful labels
///
/// The products' verdicts choose where to sample, and are hidden from you. Stop whenever you like:
/// the report's bounds still hold.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial review
  mailtrial review --goal compare --category bec
  mailtrial review --goal rates --export sample.csv --count 200
  mailtrial review --import sample.csv")]
pub struct Review {
    /// What the labels are for [default: compare; rates with one product or with --behind; labels with no live mail]
    #[arg(long)]
    goal: Option<Goal>,

    /// Keep going until this category is settled, such as bec
    #[arg(long)]
    category: Option<String>,

    /// Write the next messages to a CSV file, for you to fill in its column `label`
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,

    /// How many messages to export
    #[arg(long, value_name = "N", default_value = "100", requires = "export")]
    count: Count,

    /// Save the labels in such a file: attack, legit or unsure
    #[arg(long, value_name = "FILE", conflicts_with = "export")]
    import: Option<PathBuf>,

    /// Who is labelling [default: your login name]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,

    /// The port of the page, on 127.0.0.1 [default: any free one]
    #[arg(long, conflicts_with_all = ["export", "import"])]
    port: Option<u16>,

    /// Print the page's address, and start no browser
    #[arg(long)]
    no_open: bool,
}

impl Review {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let category = self.category.map(|name| name.trim().to_lowercase());
        let author = self.author.or_else(login_name);
        let mut review = review::Review::open(
            context.folder()?,
            self.goal,
            category,
            author,
            self.import.is_none(),
        )?;
        let mut document = Document::default();
        let mut result = if let Some(path) = &self.import {
            let imported = sheet::import(&mut review, path)?;
            document.paragraph(format!(
                "Saved {} labels, {} unsure and {} skipped. {} rows were saved before, and {} are still blank.",
                count(imported.labelled),
                count(imported.unsure),
                count(imported.skipped),
                count(imported.unchanged),
                count(imported.blank),
            ));
            serde_json::to_value(imported)?
        } else if let Some(path) = &self.export {
            let exported = sheet::export(&mut review, path, self.count.get() as usize)?;
            let next =
                context.command(&format!("review --import {}", quoted(&path.to_string_lossy())));
            match exported {
                0 => document.paragraph("Nothing is left to label for this goal."),
                _ => document
                    .paragraph(format!(
                        "Wrote {} to {}. From the top, put attack, legit or unsure in the column `label`, \
                         and a category if you like. Stop where you like, and then run:",
                        messages(exported as u64),
                        path.display(),
                    ))
                    .lines([next]),
            };
            json!({ "exported": exported })
        } else {
            let mut server = Server::start(self.port.unwrap_or(0))?;
            context.print(&json!({ "url": server.url() }), || {
                let mut document =
                    Document::saying("The review is at this address. Keep it to yourself:");
                document.lines([server.url()]);
                document
            })?;
            note(
                "Each answer is saved at once. To stop, press Finish on the page, or Ctrl-C here.",
            );
            if !self.no_open && std::io::stdout().is_terminal() {
                server.open_browser()?;
            }
            server.serve(&mut review)?;
            note(&format!("{} {}", review.saved(), review.progress().sentences.join(" ")));
            return Ok(Exit::Done);
        };
        let progress = review.progress();
        let stop = progress.is_settled.then(|| "You can stop now.".to_owned());
        let answer = progress.sentences.into_iter().chain(stop).collect::<Vec<_>>().join(" ");
        (result["settled"], result["answer"]) = (json!(progress.is_settled), json!(answer));
        document.paragraph(answer);
        context.print(&result, || document)?;
        Ok(Exit::Done)
    }
}
