//! Advanced hunting. A reply has no pages, and may be cut without a word, so each slice of time is
//! counted first and made small enough to come whole.

use std::ops::Range;

use mailtrial_model::plan::Product;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    BadProduct, Failure, Fault,
    live::{
        About, DAY, HOUR, Holds, Log, TakePage,
        api::{Api, Reply},
        malformed, pass_on, timestamp,
    },
};

/// Well within the limits of 100,000 rows and 50 MB.
const MOST_ROWS: usize = 25_000;
const ADVICE: &str =
    "Advanced hunting needs the permission ThreatHunting.Read.All with an admin's consent";
const NO_LICENCE: &str = "the tenant has no email tables in advanced hunting, which need a licence for \
     Defender for Office 365 Plan 2. Without one, read message trace: set logs = [\"trace\"]";

struct Table {
    name: &'static str,
    holds: Holds,
    columns: &'static str,
    /// Those that only some tenants have.
    newer: &'static [&'static str],
}

const COMMON: &str = "NetworkMessageId, InternetMessageId, RecipientEmailAddress, DeliveryLocation, ThreatTypes, DetectionMethods";
const TABLES: [Table; 2] = [
    Table {
        name: "EmailEvents",
        holds: Holds::Deliveries,
        columns: "EmailDirection, DeliveryAction, ConfidenceLevel, EmailActionPolicy, OrgLevelAction, \
                  OrgLevelPolicy, UserLevelAction, UserLevelPolicy, EmailClusterId = tostring(EmailClusterId), \
                  SenderFromAddress, Subject",
        newer: &["OriginalThreatTypes", "OriginalDetectionMethods", "OriginalConfidenceLevel"],
    },
    Table {
        name: "EmailPostDeliveryEvents",
        holds: Holds::LaterEvents,
        columns: "Action, ActionType, ActionResult",
        newer: &["EmailDirection"],
    },
];

struct Hunting {
    api: Api,
    table: &'static Table,
    /// How many rows have been seen to come whole.
    most_rows: usize,
    /// How much time held about that many, last time.
    length: i64,
}

#[derive(Deserialize)]
struct Results<T> {
    #[serde(alias = "Results")]
    results: Vec<T>,
}

pub(super) fn tables(tenant: &str, product: &Product) -> Result<Vec<Box<dyn Log>>, BadProduct> {
    let open = |table| -> Result<Box<dyn Log>, _> {
        let api = super::graph(tenant, product, ADVICE)?;
        Ok(Box::new(Hunting { api, table, most_rows: MOST_ROWS, length: DAY }))
    };
    TABLES.iter().map(open).collect()
}

/// For the portal: both tables in one, and a last row that says what the slice should hold.
pub fn export_query(span: Range<i64>) -> String {
    let [deliveries, later] =
        TABLES.each_ref().map(|table| table.within("sliceStart", "sliceEnd") + &table.projection());
    format!(
        "let sliceStart = max_of(datetime({}), ago(30d));\nlet sliceEnd = min_of(datetime({}), ago(1h));\n\
         let found = union\n  ({deliveries}),\n  ({later});\n\
         found | union (found | summarize SliceRows = count() | extend SliceStart = tostring(sliceStart), SliceEnd = tostring(sliceEnd))",
        timestamp(span.start),
        timestamp(span.end),
    )
}

impl Table {
    fn within(&self, start: &str, end: &str) -> String {
        format!("{} | where Timestamp >= {start} and Timestamp < {end}", self.name)
    }

    /// Times go as text, since the portal would write them in the viewer's zone without naming it.
    fn projection(&self) -> String {
        let newer: String = self
            .newer
            .iter()
            .map(|name| format!(", {name} = column_ifexists(\"{name}\", \"\")"))
            .collect();
        format!(" | project Timestamp = tostring(Timestamp), {COMMON}, {}{newer}", self.columns)
    }
}

impl Log for Hunting {
    fn about(&self) -> About {
        About {
            name: self.table.name,
            holds: self.table.holds,
            keeps: Some(30 * DAY - HOUR),
            longest: 7 * DAY,
        }
    }

    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure> {
        loop {
            let slice = span.start..span.end.min(span.start + self.length);
            let count = self.count(&slice)?;
            if count <= self.most_rows && (count == 0 || self.rows(&slice, count, take)?) {
                let is_roomy = slice.end < span.end && count < self.most_rows / 2;
                self.length *= if is_roomy { 2 } else { 1 };
                return Ok(slice.end);
            }
            let length = slice.end - slice.start;
            if length == 1 {
                return Err(malformed(format!(
                    "it never gives all {count} rows of {}",
                    timestamp(slice.start)
                )));
            }
            let share = 0.8 * self.most_rows as f64 / count as f64;
            self.length = ((length as f64 * share) as i64).max(1);
        }
    }
}

impl Hunting {
    fn query(&mut self, slice: &Range<i64>, then: &str) -> Result<Reply, Failure> {
        let [start, end] = [slice.start, slice.end].map(timestamp);
        let query =
            self.table.within(&format!("datetime({start})"), &format!("datetime({end})")) + then;
        let reply =
            self.api.call("/v1.0/security/runHuntingQuery", Some(&json!({ "Query": query })))?;
        match reply.status == 400 && reply.says("failed to resolve table") {
            true => Err(Failure::new(Fault::Down, NO_LICENCE)),
            false => Ok(reply),
        }
    }

    fn count(&mut self, slice: &Range<i64>) -> Result<usize, Failure> {
        let reply = self.query(slice, " | count")?;
        let Results::<Value> { results } = self.api.accept(reply)?.json()?;
        let count =
            results.first().and_then(|row| row["Count"].to_string().trim_matches('"').parse().ok());
        count.ok_or_else(|| malformed("it holds no count"))
    }

    /// Passes the rows on if all of them came, and otherwise asks for fewer from now on.
    fn rows(
        &mut self,
        slice: &Range<i64>,
        count: usize,
        take: &mut TakePage,
    ) -> Result<bool, Failure> {
        let reply = self.query(slice, &self.table.projection())?;
        if reply.status != 413 && !(reply.status == 400 && reply.says("exceed")) {
            let reply = self.api.accept(reply)?;
            let Results::<&RawValue> { results } = reply.json()?;
            if results.len() >= count {
                return pass_on(&results, take).map(|()| true);
            }
        }
        self.most_rows = count.div_ceil(2);
        Ok(false)
    }
}
