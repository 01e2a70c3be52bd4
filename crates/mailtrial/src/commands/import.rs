use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mailtrial_model::{
    Selection,
    figures::{count, counted, messages},
    report::Caveat,
};
use mailtrial_tables::{
    Table,
    stamps::{STAMPERS, Stamper, Trust},
};
use serde::Serialize;

use crate::{
    context::{Context, Exit},
    import::{Imported, Importer},
    render::Document,
    tables::{Tables, describe},
};

/// Take verdicts and labels into the trial, from tables or from the headers of its mail
///
/// Rows find their message by Message-ID or by the path of its file. An id that the trial does not
/// know becomes a message without mail. `mailtrial score --help` lists the columns.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial import export.csv --product vendor-a --labels labels.csv
  mailtrial import threats.xlsx --product vendor-b --listed quarantine --absent inbox
  mailtrial import --labels reported.csv --missed-by vendor-a
  mailtrial import --stamps spamassassin --nothing-withheld")]
pub struct Import {
    /// Where the labelled messages came from [default: the name of each file]
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,

    /// The labelled messages were reported because this product let them through
    #[arg(long, value_name = "PRODUCT")]
    missed_by: Option<String>,

    #[command(flatten)]
    tables: Tables,

    /// Read the verdicts that this filter left in the headers of the trial's mail
    #[arg(long, value_name = "FILTER", value_parser = stamper(), conflicts_with = "tables",
          help_heading = STAMPS)]
    stamps: Option<&'static Stamper>,

    /// A relay or domain of your own that hands mail on from a public address
    #[arg(long, value_name = "HOST", requires = "stamps", help_heading = STAMPS)]
    own_host: Vec<String>,

    /// The filter stamps every message at the end of its headers, so the last stamp is its own
    #[arg(long, requires = "stamps", help_heading = STAMPS)]
    appended: bool,

    /// The filter rejected and quarantined nothing, or the trial holds that mail too. Without this
    /// it gets counts, but no rates
    #[arg(long, requires = "stamps", help_heading = STAMPS)]
    nothing_withheld: bool,
}

const STAMPS: &str = "Verdicts stamped in mail";

fn stamper() -> impl TypedValueParser<Value = &'static Stamper> {
    let names = PossibleValuesParser::new(STAMPERS.iter().map(|stamper| stamper.name));
    names.try_map(|name| STAMPERS.iter().find(|own| own.name == name).ok_or("unknown filter"))
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    imported: &'a Imported,
    caveats: &'a [Caveat],
}

impl Import {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let tables = self.tables.tables()?;
        let options = self.tables.options(&tables, Some(context.folder()?));
        ensure!(
            !tables.is_empty() || self.stamps.is_some(),
            "name a table, --labels or --stamps. `mailtrial import --help` has examples"
        );
        Table::check_together(&tables)?;
        let mut trial = context.open_to_write()?;
        let mut importer = Importer::new(&trial, &options)?;
        for table in &tables {
            let selection = self.missed_by.clone().map_or(Selection::Sample, Selection::MissedBy);
            importer.read(table, self.source.as_deref(), selection)?;
        }
        if let Some(stamper) = self.stamps {
            let trust = Trust { own_hosts: self.own_host, is_appended: self.appended };
            let name = self.tables.product.as_deref().unwrap_or(stamper.name);
            importer.read_stamps(stamper, &trust, name)?;
        }
        let imported = importer.finish()?;
        imported.register(&mut trial, |product| {
            if self.stamps.is_some() {
                product.survivors_only = !self.nothing_withheld;
            }
        })?;

        let caveats = imported.join.caveats();
        let printed = Printed { imported: &imported, caveats: &caveats };
        context.print(&printed, || document(&imported, &caveats, context))?;
        let is_empty = imported.added + imported.duplicates == 0;
        Ok(if is_empty || imported.join.is_incomplete() { Exit::Incomplete } else { Exit::Done })
    }
}

fn document(imported: &Imported, caveats: &[Caveat], context: &Context) -> Document {
    let mut document = Document::saying(format!(
        "Added {}; {} already there, {} skipped and {} failed. New to the trial: {}.",
        counted(imported.added, "row", "rows"),
        count(imported.duplicates),
        count(imported.skipped),
        count(imported.failed),
        messages(imported.new_messages),
    ));
    describe(&mut document, &imported.join);
    document.list(caveats.iter().map(|caveat| caveat.message.clone()));
    let next = match imported.join.labels.messages {
        0 if imported.join.has_deliveries => "status",
        0 => "import --labels TABLE",
        _ => "report",
    };
    document.paragraph(format!("Next: {}", context.command(next)));
    document
}
