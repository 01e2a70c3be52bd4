//! Gmail's log events from the Workspace log export in BigQuery.

use std::ops::Range;

use mailtrial_model::plan::Product;
use serde_json::{Map, Value, json};

use super::{Access, token_in, with_page};
use crate::{
    BadProduct, Failure,
    live::{
        About, DAY, Holds, Log, TakePage,
        api::{Api, encoded},
        items, malformed, pass_on, timestamp,
    },
};

const EVENT_FIELDS: [&str; 3] = ["timestamp_usec", "mail_event_type", "success"];
const MESSAGE_FIELDS: [&str; 11] = [
    "action_type",
    "rfc2822_message_id",
    "subject",
    "is_spam",
    "is_policy_check_for_sender",
    "source.from_header_address",
    "connection_info.is_internal",
    "connection_info.smtp_reply_code",
    "spam_info.disposition",
    "spam_info.classification_reason",
    "spam_info.ip_whitelist_entry",
];
/// These go as JSON, which a CSV can hold too.
const REPEATED_FIELDS: [&str; 3] = ["destination", "message_set", "triggered_rule_info"];

struct BigQuery {
    api: Api,
    dataset: String,
    link: String,
}

pub(super) fn open(dataset: &str, product: &Product) -> Result<Box<dyn Log>, BadProduct> {
    let access = Access {
        host: "https://bigquery.googleapis.com",
        scope: "cloud-platform.read-only",
        user: None,
        advice: "The service account needs the role BigQuery Job User in the project, and BigQuery Data Viewer \
                 on the dataset. The export needs an Enterprise or Education edition",
    };
    let link = format!("/bigquery/v2/projects/{}/queries", project(dataset)?);
    Ok(Box::new(BigQuery { api: access.open(product)?, dataset: dataset.into(), link }))
}

/// Also makes sure that the name can stand in SQL.
fn project(dataset: &str) -> Result<&str, BadProduct> {
    let is_plain =
        dataset.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.:".contains(letter));
    let parts = dataset
        .rsplit_once('.')
        .filter(|(project, name)| is_plain && !project.is_empty() && !name.is_empty());
    parts
        .map(|(project, _)| project)
        .ok_or_else(|| BadProduct("write the BigQuery dataset as PROJECT.DATASET".into()))
}

fn query(dataset: &str, span: &Range<i64>) -> String {
    let columns = EVENT_FIELDS.iter().map(|name| format!("gmail.event_info.{name}"));
    let columns =
        columns.chain(MESSAGE_FIELDS.iter().map(|name| format!("gmail.message_info.{name}")));
    let repeated = REPEATED_FIELDS
        .iter()
        .map(|name| format!("TO_JSON_STRING(gmail.message_info.{name}) AS {name}"));
    // Naming the partitions keeps the bill small. They go by days of Pacific time.
    format!(
        "SELECT {}\nFROM `{dataset}.activity`\nWHERE record_type = 'gmail' AND time_usec >= {} AND time_usec < {}\n  \
         AND _PARTITIONTIME BETWEEN TIMESTAMP('{}') AND TIMESTAMP('{}')",
        columns.chain(repeated).collect::<Vec<_>>().join(", "),
        span.start * 1000,
        span.end * 1000,
        timestamp(span.start - 2 * DAY),
        timestamp(span.end + 2 * DAY),
    )
}

/// For the console: the same rows, and one more that says what the slice should hold.
pub fn export_query(dataset: &str, span: Range<i64>) -> Result<String, BadProduct> {
    project(dataset)?;
    Ok(format!(
        "WITH found AS ({})\nSELECT * FROM found FULL OUTER UNION ALL BY NAME\n\
         SELECT COUNT(*) AS SliceRows, '{}' AS SliceStart,\n  FORMAT_TIMESTAMP('%FT%TZ', \
         LEAST(TIMESTAMP('{}'), TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR))) AS SliceEnd FROM found",
        query(dataset, &span),
        timestamp(span.start),
        timestamp(span.end),
    ))
}

impl Log for BigQuery {
    fn about(&self) -> About {
        About { name: "BigQuery", holds: Holds::Both, keeps: None, longest: DAY }
    }

    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure> {
        let request = json!({"query": query(&self.dataset, &span), "useLegacySql": false, "maxResults": 10_000});
        let reply = self.api.call(&self.link, Some(&request))?;
        let mut page: Value = self.api.accept(reply)?.json()?;
        let [job, location] = ["jobId", "location"]
            .map(|key| encoded(page["jobReference"][key].as_str().unwrap_or_default()));
        // The service holds each of these requests for ten seconds while the job runs.
        let link = format!("{}/{job}?location={location}&maxResults=10000", self.link);
        let mut count = 0;
        loop {
            let row = |row: &Value| -> Map<String, Value> {
                let cells = items(&page["schema"]["fields"]).iter().zip(items(&row["f"]));
                cells
                    .map(|(field, cell)| {
                        (field["name"].as_str().unwrap_or_default().into(), cell["v"].clone())
                    })
                    .collect()
            };
            let rows: Vec<_> = items(&page["rows"]).iter().map(row).collect();
            count += rows.len();
            pass_on(&rows, take)?;
            let token = token_in(&page, "pageToken");
            if page["jobComplete"] != false && token.is_none() {
                break;
            }
            page = self.api.get(&with_page(&link, token.as_deref()))?;
        }
        match page["totalRows"].as_str().and_then(|total| total.parse().ok()) == Some(count) {
            true => Ok(span.end),
            false => {
                Err(malformed(format!("it gave {count} rows, and counts {}", page["totalRows"])))
            }
        }
    }
}
