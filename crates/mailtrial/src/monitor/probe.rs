//! `product test`: signs in, reads a little of each log and mailbox, and says what is lacking.

use anyhow::{Result, bail};
use jiff::Timestamp;
use mailtrial_connectors::{
    Failure, Fault, Filter,
    live::{Holds, Live, Log},
    open_mailbox,
};
use mailtrial_model::figures::counted;
use mailtrial_tables::{Options, Table};
use serde::Serialize;
use serde_json::json;

use crate::{
    commands::product::find,
    context::{Context, Exit},
    render::Document,
    watch::log_options,
};

const HOUR: i64 = 3_600_000;

#[derive(Serialize)]
struct Check {
    what: String,
    works: bool,
    /// What was read, or what is wrong and what to do.
    message: String,
}

pub fn test(name: &str, context: &Context) -> Result<Exit> {
    let trial = context.open()?;
    let product = find(&trial.plan, name)?;
    let now = Timestamp::now().as_millisecond();
    let mut checks = Vec::new();
    let mut check = |what: &str, result: Result<String, Failure>| {
        checks.push(Check {
            what: what.into(),
            works: result.is_ok(),
            message: result.unwrap_or_else(|failure| failure.problem),
        });
    };
    let mut mailboxes = Vec::from_iter(product.mailbox.clone());
    if product.is_monitored() {
        let (live, options) = (Live::of(product)?, log_options(&trial, name));
        for mut log in live.logs {
            check(log.about().name, first_page(&mut *log, name, &options, now));
        }
        mailboxes.extend(live.mailboxes);
    } else if product.can_replay() {
        for (index, mut scanner) in Filter::new(product)?.scanners()?.into_iter().enumerate() {
            let what = product.endpoints.get(index).map_or("the command", String::as_str);
            check(
                what,
                scanner.reach().map(|()| "nothing stands in the way, and no mail was sent".into()),
            );
        }
    } else {
        bail!("{name} has only imported verdicts, so there is nothing to reach");
    }
    for url in &mailboxes {
        check(
            url,
            open_mailbox(url, product)?.changes(None, now - HOUR).map(|_| "it can be read".into()),
        );
    }
    let works = checks.iter().all(|check| check.works);
    context.print(&json!({ "product": name, "works": works, "checks": checks }), || {
        let next = context.command(if product.is_monitored() { "watch" } else { "replay" });
        let mut document = Document::saying(match works {
            true => format!("{name} is set up. Next: {next}"),
            false => format!("{name} is not set up yet."),
        });
        let line = |check: &Check| {
            format!(
                "{}: {}{}.",
                check.what,
                if check.works { "" } else { "FAILED: " },
                check.message
            )
        };
        document.list(checks.iter().map(line));
        document
    })?;
    Ok(if works { Exit::Done } else { Exit::CouldNotRun })
}

/// Looks further and further back, and stops at the first page.
fn first_page(
    log: &mut dyn Log,
    product: &str,
    options: &Options,
    now: i64,
) -> Result<String, Failure> {
    let about = log.about();
    let is_stream = matches!(about.holds, Holds::Deliveries | Holds::Both);
    let mut page = None;
    for hours in [2, 24, 48, 72, 96, 120, 144, 168].into_iter().take(if is_stream { 8 } else { 2 })
    {
        let mut start = now - hours * HOUR;
        let end = now.min(start + about.longest.min(24 * HOUR));
        while start < end {
            let reached = log.read(start..end, &mut |first| {
                page = Some(first);
                Err(Failure::new(Fault::Refused, "one page is enough"))
            });
            if let Some(page) = page {
                let account = mailtrial_tables::read(
                    &Table::from_page(about.name, product, page),
                    options,
                    &mut |_, _, _| Ok(()),
                );
                let account =
                    account.map_err(|error| Failure::new(Fault::Refused, error.to_string()))?;
                let remarks: String =
                    account.remarks.keys().map(|remark| format!("; {remark}")).collect();
                return Ok(format!("read {}{remarks}", counted(account.rows, "row", "rows")));
            }
            start = reached?;
        }
    }
    match is_stream {
        false => Ok("it can be read, and has nothing from the last day".into()),
        true => Err(Failure::new(
            Fault::Refused,
            "it can be read, but holds no mail from the last week. Advanced hunting stays empty without a licence \
             for Defender for Office 365 Plan 2, and Google's logs without an edition that has them",
        )),
    }
}
