//! Gmail's log events from the Reports API, put into the shape that BigQuery gives them.

use std::ops::Range;

use mailtrial_model::plan::Product;
use serde_json::{Map, Value, json};

use super::Access;
use crate::{
    BadProduct, Failure,
    live::{
        About, DAY, Holds, Log, TakePage, api::Api, items, malformed, millis, pass_on, timestamp,
    },
};

struct Reports(Api);

pub(super) fn open(admin: &str, product: &Product) -> Result<Box<dyn Log>, BadProduct> {
    let access = Access {
        host: "https://admin.googleapis.com",
        scope: "admin.reports.audit.readonly",
        user: Some(admin),
        advice: "Check that the Admin SDK API is enabled in the service account's project, that the admin may \
                 read reports, and that your edition has Gmail log events",
    };
    Ok(Box::new(Reports(access.open(product)?)))
}

impl Log for Reports {
    fn about(&self) -> About {
        About { name: "the Reports API", holds: Holds::Both, keeps: Some(179 * DAY), longest: DAY }
    }

    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure> {
        // With no filter, since one that Google does not understand gives an empty report.
        let link = format!(
            "/admin/reports/v1/activity/users/all/applications/gmail?maxResults=1000&startTime={}&endTime={}",
            timestamp(span.start),
            timestamp(span.end)
        );
        super::list(&mut self.0, &link, |page| {
            let mut rows = Vec::new();
            for item in items(&page["items"]) {
                let time = item["id"]["time"]
                    .as_str()
                    .and_then(millis)
                    .ok_or_else(|| malformed("an event has no time"))?;
                for event in items(&item["events"]).iter().filter(|_| time < span.end) {
                    let mut row = record(&event["parameters"]);
                    let info = row.entry("event_info").or_insert(json!({})).as_object_mut();
                    let info = info.ok_or_else(|| malformed("event_info is no record"))?;
                    info.entry("timestamp_usec").or_insert(json!(time * 1000));
                    info.entry("mail_event_type").or_insert(Value::Null);
                    rows.push(row);
                }
            }
            pass_on(&rows, take)
        })?;
        Ok(span.end)
    }
}

fn record(parameters: &Value) -> Map<String, Value> {
    let nested = |message: &Value| Value::Object(record(&message["parameter"]));
    let field = |parameter: &Value| {
        let name = parameter["name"].as_str()?;
        let value = match parameter.as_object()?.iter().find(|(key, _)| *key != "name") {
            Some((key, value)) if key == "messageValue" => nested(value),
            Some((key, values)) if key == "multiMessageValue" => {
                items(values).iter().map(nested).collect()
            }
            Some((_, value)) => value.clone(),
            // False comes as a name alone, and so does empty text.
            None if name.starts_with("is_") || name == "success" => Value::Bool(false),
            None => Value::Null,
        };
        Some((name.into(), value))
    };
    items(parameters).iter().filter_map(field).collect()
}
