//! A mock of Google's sign-in, Gmail, the Reports API and BigQuery, written from their documentation.

use std::collections::HashMap;

use base64::{Engine, prelude::*};
use ring::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use serde_json::{Value, json};

use super::{
    server::{Reply, Request, Service, page, pairs},
    world::*,
};

/// Made for these tests, and known to no service.
pub const KEY: &str = include_str!("test-only-key.pem");

#[derive(Default)]
pub struct Workspace {
    pub mail: Vec<Mail>,
    pub mailbox: Mailbox,
    pub lacks_delegation: bool,
    pub requests: usize,
    /// Each token with its claims, and the number of requests that it is still good for.
    pub tokens: HashMap<String, (Value, usize)>,
    /// The rows of each query.
    pub jobs: Vec<Vec<Value>>,
}

fn error(status: u16, reason: &str) -> Reply {
    Reply::json(
        status,
        json!({"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}}),
    )
}

impl Service for Workspace {
    fn answer(&mut self, request: &Request, base: &str) -> Reply {
        if request.path == "/token" {
            return self.sign_in(&pairs(&request.body), base);
        }
        let Some((claims, uses @ 1..)) = self.tokens.get_mut(request.token()) else {
            return error(401, "authError");
        };
        *uses -= 1;
        let acts = |user: Value, scope: &str| {
            claims["sub"] == user
                && claims["scope"] == format!("https://www.googleapis.com/auth/{scope}")
        };
        let (is_admin, is_ann, is_itself) = (
            acts(json!("admin@example.com"), "admin.reports.audit.readonly"),
            acts(json!("ann@example.com"), "gmail.readonly"),
            acts(Value::Null, "cloud-platform.read-only"),
        );
        self.requests += 1;
        if self.requests % 29 == 9 {
            return error(403, "userRateLimitExceeded");
        }
        let path = request.path.as_str();
        match (request.method.as_str(), path.strip_prefix("/gmail/v1/users/ann@example.com/")) {
            ("GET", Some(rest)) if is_ann => self.gmail(rest, request),
            ("GET", None)
                if is_admin
                    && path == "/admin/reports/v1/activity/users/all/applications/gmail" =>
            {
                self.report(request)
            }
            ("POST", None) if is_itself && path == "/bigquery/v2/projects/logs/queries" => {
                self.start_job(&request.json())
            }
            ("GET", None)
                if is_itself && path.starts_with("/bigquery/v2/projects/logs/queries/") =>
            {
                self.job(request)
            }
            ("GET", _) => error(403, "forbidden"),
            _ => panic!("a write: {request:?}"),
        }
    }
}

impl Workspace {
    fn sign_in(&mut self, form: &HashMap<String, String>, base: &str) -> Reply {
        assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
        let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        let (signed, signature) = form["assertion"].rsplit_once('.').unwrap();
        let der = BASE64_STANDARD
            .decode(KEY.lines().filter(|line| !line.starts_with('-')).collect::<String>());
        let key = RsaKeyPair::from_pkcs8(&der.unwrap()).unwrap();
        let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key());
        public.verify(signed.as_bytes(), &decode(signature)).unwrap();
        let claims: Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        assert_eq!(claims["aud"], format!("{base}/token"));
        assert!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap() <= 3600);
        if self.lacks_delegation {
            return Reply::json(
                401,
                json!({"error": "unauthorized_client", "error_description": "Client is unauthorized."}),
            );
        }
        let token = format!("s3cret-token-{}", self.tokens.len());
        self.tokens.insert(token.clone(), (claims, 25));
        Reply::json(200, json!({"access_token": token, "expires_in": 3599, "token_type": "Bearer"}))
    }

    /// Newest first.
    fn events(&self, is_within: impl Fn(i64) -> bool) -> Vec<Value> {
        let near = self
            .mail
            .iter()
            .filter(|mail| [0, 1, 3, 50].iter().any(|hours| is_within(mail.time + hours * HOUR)));
        let mut rows: Vec<_> =
            near.flat_map(log_events).filter(|row| is_within(time_of(row))).collect();
        rows.sort_by_key(|row| -time_of(row));
        rows
    }

    fn report(&self, request: &Request) -> Reply {
        let [start, end] = ["startTime", "endTime"].map(|name| times_in(request.get(name)).pop());
        let Some((start, end)) =
            start.zip(end).filter(|(start, end)| end - start <= nanos(30 * DAY))
        else {
            return error(400, "invalid");
        };
        let item = |row: &Value| {
            json!({
                "id": {"time": iso(time_of(row)), "applicationName": "gmail"},
                "events": [{"type": "delivery_type", "name": "delivery", "parameters": parameters(row)}],
            })
        };
        let (rows, next) = page(
            &self.events(|time| (start..=end).contains(&nanos(time))),
            request.get("pageToken"),
            15,
        );
        let mut body = json!({"kind": "admin#reports#activities", "nextPageToken": next.map(|next| next.to_string())});
        if !rows.is_empty() {
            body["items"] = rows.iter().map(item).collect();
        }
        Reply::json(200, body)
    }

    fn start_job(&mut self, body: &Value) -> Reply {
        assert_eq!(body["useLegacySql"], false);
        let query = body["query"].as_str().unwrap();
        assert!(query.starts_with("SELECT") && query.contains("`logs.workspace.activity`"));
        let after = |mark: &str| {
            query
                .split(mark)
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<i64>()
                .unwrap()
        };
        let span = after("time_usec >= ")..after("time_usec < ");
        let selected = query["SELECT".len()..query.find("FROM").unwrap()].split(',').map(str::trim);
        let field = |column: &str| {
            let path = column.trim_start_matches("TO_JSON_STRING(").split(')').next().unwrap();
            let name = column.rsplit([' ', '.']).next().unwrap();
            (name.to_owned(), path.trim_start_matches("gmail").replace('.', "/"))
        };
        let fields: Vec<_> = selected.map(field).collect();
        let cell = |value: Option<&Value>| json!({"v": value.map(|value| value.as_str().map_or(value.to_string(), Into::into))});
        let row = |row: &Value| json!({"f": fields.iter().map(|(_, path)| cell(row.pointer(path))).collect::<Vec<_>>()});
        let schema = json!({"fields": fields.iter().map(|(name, _)| json!({"name": name})).collect::<Vec<_>>()});
        let rows = self.events(|time| span.contains(&(time * 1000)));
        self.jobs.push([schema].into_iter().chain(rows.iter().map(row)).collect());
        Reply::json(
            200,
            json!({"jobComplete": false, "jobReference": {"jobId": (self.jobs.len() - 1).to_string(), "location": "EU"}}),
        )
    }

    fn job(&self, request: &Request) -> Reply {
        if request.get("location") != "EU" {
            return error(404, "notFound");
        }
        let id = request.path.rsplit('/').next().unwrap();
        let (schema, all) = self.jobs[id.parse::<usize>().unwrap()].split_first().unwrap();
        let (rows, next) = page(all, request.get("pageToken"), 15);
        Reply::json(
            200,
            json!({
                "jobComplete": true, "jobReference": {"jobId": id, "location": "EU"}, "schema": schema, "rows": rows,
                "totalRows": all.len().to_string(), "pageToken": next.map(|next| next.to_string()),
            }),
        )
    }

    fn gmail(&self, path: &str, request: &Request) -> Reply {
        let Mailbox { items, changes, oldest } = &self.mailbox;
        let name = |item: &Item| json!({"id": item.id.trim_matches(|letter: char| !letter.is_ascii_digit())});
        let paged = |key: &str, all: Vec<Value>| {
            let (items, next) = page(&all, request.get("pageToken"), 5);
            let mut body = json!({"nextPageToken": next.map(|next| next.to_string()), "historyId": changes.to_string()});
            if !items.is_empty() {
                body[key] = json!(items);
            }
            Reply::json(200, body)
        };
        let label = |item: &Item| match item.folder {
            "inbox" => "INBOX",
            "junkemail" => "SPAM",
            "deleteditems" => "TRASH",
            "sentitems" => "SENT",
            _ => "Label_1",
        };
        let meets = |item: &Item, term: &str| match term.split_once(':').unwrap() {
            ("after", seconds) => item.time >= seconds.parse::<i64>().unwrap() * 1000,
            ("rfc822msgid", id) => item.has_id(id),
            ("-in", place) => !label(item).eq_ignore_ascii_case(place),
            _ => panic!("an unknown search term: {term}"),
        };
        match path {
            "profile" => Reply::json(
                200,
                json!({"emailAddress": "ann@example.com", "historyId": changes.to_string()}),
            ),
            "messages" => {
                let shown = items.iter().filter(|item| {
                    request.get("includeSpamTrash") == "true"
                        || !["SPAM", "TRASH"].contains(&label(item))
                });
                paged(
                    "messages",
                    shown
                        .filter(|item| {
                            request.get("q").split_whitespace().all(|term| meets(item, term))
                        })
                        .map(name)
                        .collect(),
                )
            }
            "history" => match request.get("startHistoryId").parse::<usize>().unwrap() {
                start if start < *oldest => error(404, "notFound"),
                start => {
                    let record = |item: &Item| json!({(if item.left.is_empty() { "messagesAdded" } else { "labelsAdded" }): [{"message": name(item)}]});
                    paged(
                        "history",
                        items.iter().filter(|item| item.change > start).map(record).collect(),
                    )
                }
            },
            _ => match items
                .iter()
                .find(|item| name(item)["id"] == path.trim_start_matches("messages/"))
            {
                Some(item) if request.get("format") == "raw" => {
                    Reply::json(200, json!({"raw": BASE64_URL_SAFE.encode(&item.text)}))
                }
                Some(item) => Reply::json(
                    200,
                    json!({
                        "labelIds": [label(item), "CATEGORY_PROMOTIONS"], "internalDate": item.time.to_string(),
                        "payload": {"headers": item.headers()},
                    }),
                ),
                None => error(404, "notFound"),
            },
        }
    }
}

fn time_of(row: &Value) -> i64 {
    row["event_info"]["timestamp_usec"].as_i64().unwrap() / 1000
}

/// A record as the Reports API writes it.
fn parameters(record: &Value) -> Vec<Value> {
    let nested = |record: &Value| json!({"parameter": parameters(record)});
    let parameter = |(name, value): (&String, &Value)| match value {
        Value::Bool(false) => json!({"name": name}),
        Value::Bool(true) => json!({"name": name, "boolValue": true}),
        Value::Number(number) => json!({"name": name, "intValue": number.to_string()}),
        Value::Object(_) => json!({"name": name, "messageValue": nested(value)}),
        Value::Array(all) => {
            json!({"name": name, "multiMessageValue": all.iter().map(nested).collect::<Vec<_>>()})
        }
        _ => json!({"name": name, "value": value}),
    };
    record.as_object().unwrap().iter().map(parameter).collect()
}

/// A row for each stage, as BigQuery holds them.
pub fn log_events(mail: &Mail) -> Vec<Value> {
    let row = |after: i64, event: u8, action: u8, is_spam: bool| {
        let sets: &[u8] = match mail.fate {
            Fate::Outbound => &[2, 8],
            Fate::Internal => &[9, 10],
            Fate::Allowed => &[1, 9, 46],
            _ => &[1, 9, 61],
        };
        let mut row = json!({
            "event_info": {"timestamp_usec": (mail.time + after) * 1000, "mail_event_type": event, "success": true},
            "message_info": {
                "action_type": action, "rfc2822_message_id": mail.id(), "is_spam": is_spam,
                "message_set": sets.iter().map(|set| json!({"type": set})).collect::<Vec<_>>(),
                "destination": mail.recipients.iter().map(|address| json!({"address": address, "service": "gmail-ui"})).collect::<Vec<_>>(),
            },
        });
        if event > 0 {
            row["message_info"]["spam_info"] =
                json!({"disposition": 1 + u8::from(is_spam), "ip_whitelist_entry": ""});
        }
        row
    };
    let mut rows = vec![row(0, 0, 1, false)];
    rows.push(row(
        0,
        if mail.fate == Fate::Quarantine { 5 } else { 2 },
        3,
        mail.fate == Fate::Junk,
    ));
    match mail.fate {
        Fate::Purged(after) => rows.push(row(after, 4, 70, true)),
        Fate::MovedByHand => rows.push(row(HOUR, 3, 69, true)),
        Fate::FailedPurge => rows.push(row(HOUR, 7, 71, false)),
        Fate::Quarantine => rows.extend([row(HOUR, 6, 3, false), row(HOUR, 2, 3, false)]),
        _ => {}
    }
    rows.retain(|row| time_of(row) < now());
    rows
}
