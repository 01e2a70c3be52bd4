use std::num::NonZeroUsize;

use anyhow::{Result, anyhow, ensure};
use mailtrial_connectors::Filter;
use mailtrial_ledger::Trial;
use mailtrial_model::{Count, Duration, Observed, Plan, figures::list, plan};
use serde_json::json;

use crate::{
    context::{Context, Exit, note},
    render::Document,
};

/// Add, list or remove the filters under test
#[derive(clap::Args)]
pub struct Product {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Add(Box<Add>),
    /// Show the filters in the plan
    List,
    /// Sign in, read a little, and say which permission or licence is lacking. No mail is sent
    Test {
        /// Its name in the plan
        name: String,
    },
    /// Take a filter out of the plan and of reports. Its verdicts stay in the ledger
    Remove {
        /// Its name in the plan
        name: String,
    },
}

/// Write a filter into the plan
#[derive(clap::Args)]
#[command(after_help = r"Examples:
  mailtrial product add spamassassin spamd://127.0.0.1:783
  mailtrial product add rspamd rspamd://scan1:11333 rspamd://scan2:11333 --outcome greylist=junk
  mailtrial product add bogofilter --command 'bogofilter -T' --exit 0=junk,1=inbox,2=inbox \
      --score-pattern '^. (\S+)'
  mailtrial product add gateway smtp://mx.example.com --to test@example.com \
      --mailbox imaps://imap.example.com --control gtube
  mailtrial product add clamav clamd://127.0.0.1:3310
  mailtrial product add model --command 'python3 model.py' --json-lines
  mailtrial product add defender m365://contoso.com --client-id ID --client-secret env:M365_SECRET
  mailtrial product add baseline builtin:keywords")]
struct Add {
    /// What reports call it
    name: String,

    /// Where the filter listens. Several URLs share the work, and must have the same settings
    #[arg(value_name = "URL", required_unless_present_any = ["command", "behind"], conflicts_with = "command")]
    endpoints: Vec<String>,

    /// A shell command that reads one message on standard input
    #[arg(long)]
    command: Option<String>,

    /// What the command's exit codes mean. Any other code is an error
    #[arg(long, value_name = "CODE=OUTCOME", value_delimiter = ',', value_parser = meaning,
          requires = "command", conflicts_with = "pattern")]
    exit: Vec<(String, Observed)>,

    /// Finds the filter's word in the command's output, in place of --exit
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,

    /// With --pattern: exit codes besides 0 that are no failure
    #[arg(long, value_name = "CODE", value_delimiter = ',', requires = "pattern")]
    allow_exit: Vec<i32>,

    /// What the filter's own words mean, such as greylist=junk
    #[arg(long, value_name = "WORD=OUTCOME", value_delimiter = ',', value_parser = meaning)]
    outcome: Vec<(String, Observed)>,

    /// Finds a score in the command's output. Higher must mean more suspect
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    score_pattern: Option<String>,

    /// Send stored bytes as they are, old verdict headers included
    #[arg(long)]
    verbatim: bool,

    /// It sees only what that product let through. With no URL or command, its verdicts are imported
    #[arg(long, value_name = "NAME")]
    behind: Option<String>,

    /// The filter's version, for the report
    #[arg(long, value_name = "TEXT")]
    version: Option<String>,

    /// How long to wait for one verdict [default: 30s]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Duration>,

    /// How often to try again when an exchange breaks off [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,

    /// Scans at once [default: 8 for each server, or one for each core for a command]
    #[arg(long, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,

    /// Larger mail is not sent, and counts as an error [default: 52,428,800]
    #[arg(long, value_name = "BYTES")]
    max_size: Option<Count>,

    #[command(flatten)]
    path: super::product_path::PathFlags,

    #[command(flatten)]
    live: crate::monitor::LiveArguments,
}

impl Product {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.action {
            Action::Add(arguments) => arguments.run(context)?,
            Action::Test { name } => return crate::monitor::test(&name, context),
            Action::List => {
                let products = context.open()?.plan.products;
                let named = |(name, product): (&String, &plan::Product)| {
                    let mut value = json!(product);
                    value["name"] = json!(name);
                    value
                };
                context.print(
                    &json!({ "products": products.iter().map(named).collect::<Vec<_>>() }),
                    || {
                        if products.is_empty() {
                            return Document::saying(format!(
                                "No filter yet. Add one: {}",
                                context.command("product add NAME URL")
                            ));
                        }
                        let row = |(name, product): (&String, &plan::Product)| {
                            vec![name.clone(), product.address(), meanings(product)]
                        };
                        let mut document = Document::default();
                        document.table(
                            &["Product", "Filter", "What its words mean"],
                            3,
                            products.iter().map(row),
                        );
                        document
                    },
                )?;
            }
            Action::Remove { name } => {
                let mut trial = context.open_to_write()?;
                find(&trial.plan, &name)?;
                trial.remove_product(&name)?;
                context.print(&json!({ "removed": name }), || {
                    Document::saying(format!("Removed {name} from the plan. Add it again as it was to get its verdicts back."))
                })?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Add {
    fn run(self, context: &Context) -> Result<()> {
        let name = self.name;
        let mut trial = context.open_to_write()?;
        if let Some(front) = &self.behind {
            find(&trial.plan, front)?;
            if self.endpoints.is_empty() && self.command.is_none() {
                let known = trial.plan.products.get(&name).cloned().unwrap_or_default();
                let product = plan::Product { behind: self.behind.clone(), ..known };
                check_name(&name)?;
                trial.set_product(&name, &product)?;
                return context.print(&json!({ "added": name, "product": product }), || {
                    let next = context.command(&format!("import TABLE --product {name}"));
                    Document::saying(format!(
                        "{name} is behind {front}. To bring its verdicts: {next}"
                    ))
                });
            }
        }
        let product = self.live.apply(plan::Product {
            endpoints: self.endpoints,
            command: self.command,
            pattern: self.pattern,
            allow_exit: self.allow_exit,
            score_pattern: self.score_pattern,
            verbatim: self.verbatim,
            behind: self.behind,
            version: self.version,
            timeout: self.timeout,
            retries: self.retries,
            jobs: self.jobs,
            max_size: self.max_size.map(|bytes| bytes.get() as usize),
            outcomes: self.exit.into_iter().chain(self.outcome).collect(),
            ..self.path.product()?
        })?;
        if product.is_monitored() {
            return crate::monitor::add(&name, &product, &mut trial, context);
        }
        let filter = Filter::new(&product)?;
        let was_run = trial.runs()?.iter().any(|run| run.product == name);
        add(&mut trial, &name, &filter.product)?;
        if was_run {
            note(&format!(
                "A product named {name} was run before, and its verdicts count again. If this is another \
                 filter, or its settings have changed, remove it and choose a new name."
            ));
        } else if filter.may_learn() {
            note(&learning_notice(&name));
        }
        context.print(&json!({ "added": name, "product": filter.product }), || {
            Document::saying(format!(
                "Added {name}. Its words mean {}; trial.toml can change that. Next: {}",
                meanings(&filter.product),
                context.command("replay"),
            ))
        })
    }
}

/// Writes a product into the plan under a name that is free.
pub fn add(trial: &mut Trial, name: &str, product: &plan::Product) -> Result<()> {
    check_name(name)?;
    ensure!(
        !trial.plan.products.contains_key(name),
        "the plan already has a product named {name}. Choose another name, or edit trial.toml",
    );
    ensure!(
        !trial.has_verdicts_under_other_settings(name, &product.deciding_settings())?,
        "the ledger holds verdicts of an earlier {name} with other settings. Choose another name",
    );
    Ok(trial.set_product(name, product)?)
}

pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        !name.trim().is_empty() && !name.contains(char::is_control) && !name.contains("://"),
        "{name:?} cannot be a product's name. Give a short one, such as rspamd",
    );
    Ok(())
}

pub fn find<'a>(plan: &'a Plan, name: &str) -> Result<&'a plan::Product> {
    plan.products.get(name).ok_or_else(|| match plan.products.is_empty() {
        true => anyhow!("there is no product named {name}: the plan has none"),
        false => {
            anyhow!("there is no product named {name}. The plan has {}", list(plan.products.keys()))
        }
    })
}

pub fn learning_notice(name: &str) -> String {
    format!(
        "If {name} has learning switched on, it will learn from the mail that is replayed, which changes \
         both the filter and the result. Use a scratch instance, as docs/filters.md shows."
    )
}

pub fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .ok()
        .filter(|jobs: &NonZeroUsize| jobs.get() <= 512)
        .ok_or("give a number from 1 to 512")
}

fn meanings(product: &plan::Product) -> String {
    let pairs: Vec<_> =
        product.outcomes.iter().map(|(word, observed)| format!("{word}={observed}")).collect();
    pairs.join(", ")
}

fn meaning(text: &str) -> Result<(String, Observed)> {
    let (word, outcome) =
        text.rsplit_once('=').ok_or_else(|| anyhow!("write it as WORD=OUTCOME, such as 0=junk"))?;
    Ok((word.trim().into(), outcome.parse()?))
}
