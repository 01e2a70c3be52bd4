//! A file for each command, with its arguments and a `run` method.

mod add;
mod amend;
mod bound;
mod check;
mod claim;
mod cluster;
mod completions;
mod demo;
mod export;
mod forget;
mod import;
mod init;
mod list;
mod lock;
mod man;
mod merge;
mod odds;
pub mod product;
mod product_path;
mod queries;
mod relabel;
mod replay;
mod report;
mod review;
mod score;
mod show;
mod size;
mod status;
mod trend;
mod verify;
mod watch;

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::context::{Context, Exit};

/// After a command that took this long, the time to prepare `status` goes unnoticed.
const LONG: Duration = Duration::from_secs(5);

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let fills_trial = matches!(self, Command::Add(_) | Command::Import(_) | Command::Replay(_));
        let started = Instant::now();
        let exit = self.dispatch(context)?;
        if fills_trial && started.elapsed() > LONG {
            // If this fails, so will `status`, which then says why.
            let _ = status::prepare(context);
        }
        Ok(exit)
    }
}

macro_rules! commands {
    ($($module:ident::$name:ident,)*) => {
        /// The help of each command is the doc comment on its arguments.
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name($module::$name),)*
        }

        impl Command {
            fn dispatch(self, context: &Context) -> Result<Exit> {
                match self {
                    $(Command::$name(command) => command.run(context),)*
                }
            }
        }
    };
}

// In the order of `--help`.
commands! {
    demo::Demo,
    init::Init,
    add::Add,
    product::Product,
    replay::Replay,
    watch::Watch,
    import::Import,
    review::Review,
    queries::Queries,
    status::Status,
    report::Report,
    trend::Trend,
    check::Check,
    score::Score,
    list::List,
    show::Show,
    relabel::Relabel,
    lock::Lock,
    amend::Amend,
    export::Export,
    verify::Verify,
    merge::Merge,
    cluster::Cluster,
    forget::Forget,
    bound::Bound,
    size::Size,
    odds::Odds,
    claim::Claim,
    completions::Completions,
    man::Man,
}
