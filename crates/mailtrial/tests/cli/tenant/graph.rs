//! A mock of Microsoft's sign-in and of Graph, written from their documentation.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    server::{Reply, Request, Service, page, pairs},
    world::*,
};

pub const SECRET: &str = "s3cret~of+the/app";
const FOLDERS: [&str; 7] =
    ["inbox", "junkemail", "deleteditems", "sentitems", "drafts", "outbox", "Projects"];

#[derive(Default)]
pub struct Graph {
    pub mail: Vec<Mail>,
    pub submissions: Vec<Value>,
    pub mailbox: Mailbox,
    pub denied: Vec<&'static str>,
    pub lacks_plan_2: bool,
    /// Where next links and redirects lead, if not here.
    pub elsewhere: Option<String>,
    pub redirects: bool,
    pub requests: usize,
    pub device_codes: usize,
    /// Each token with the number of requests that it is still good for.
    pub tokens: HashMap<String, usize>,
    pub polls: usize,
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"code": code, "message": message}}))
}

impl Service for Graph {
    fn answer(&mut self, request: &Request, base: &str) -> Reply {
        if let Some(step) = request.path.strip_prefix("/contoso/oauth2/v2.0/") {
            return self.sign_in(step, &pairs(&request.body), base);
        }
        match self.tokens.get_mut(request.token()) {
            Some(uses @ 1..) => *uses -= 1,
            _ => return error(401, "InvalidAuthenticationToken", "Lifetime validation failed."),
        }
        if let (true, Some(elsewhere)) = (self.redirects, &self.elsewhere) {
            return Reply::json(307, json!({})).with("Location", elsewhere);
        }
        self.route(request, base)
    }
}

impl Graph {
    fn sign_in(&mut self, step: &str, form: &HashMap<String, String>, base: &str) -> Reply {
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let refusal = |error: &str, text: String| {
            Reply::json(400, json!({"error": error, "error_description": text}))
        };
        assert_eq!(field("client_id"), "app");
        if step == "devicecode" {
            self.device_codes += 1;
            let message = "Open the sign-in page and enter the code WXYZ.";
            self.polls = usize::from(field("scope").contains("offline_access"));
            return Reply::json(
                200,
                json!({"device_code": "s3cret-device", "user_code": "WXYZ", "expires_in": 900, "interval": 0, "message": message}),
            );
        }
        match field("grant_type") {
            "client_credentials" if field("client_secret") == SECRET => {
                assert_eq!(field("scope"), format!("{base}/.default"))
            }
            "client_credentials" => {
                return refusal(
                    "invalid_client",
                    format!("AADSTS7000215: Invalid client secret {}.", field("client_secret")),
                );
            }
            "urn:ietf:params:oauth:grant-type:device_code" if self.polls == 1 => {
                self.polls += 1;
                return refusal("authorization_pending", String::new());
            }
            "urn:ietf:params:oauth:grant-type:device_code"
                if field("device_code") == "s3cret-device" => {}
            "refresh_token" if field("refresh_token") == "s3cret-refresh" => {}
            _ => return refusal("invalid_grant", String::new()),
        }
        let token = format!("s3cret-token-{}", self.tokens.len());
        self.tokens.insert(token.clone(), 25);
        let refresh = (self.polls > 0).then_some("s3cret-refresh");
        Reply::json(
            200,
            json!({"token_type": "Bearer", "expires_in": 3599, "access_token": token, "refresh_token": refresh}),
        )
    }

    fn route(&mut self, request: &Request, base: &str) -> Reply {
        self.requests += 1;
        if self.requests.is_multiple_of(11) {
            return error(429, "TooManyRequests", "Slow down.").with("Retry-After", "0.005");
        }
        let path = request.path.as_str();
        if self.denied.iter().any(|part| path.contains(part)) {
            return error(
                403,
                "Forbidden",
                &format!("Missing application roles for {}.", request.token()),
            );
        }
        let link = format!("{}{path}", self.elsewhere.as_deref().unwrap_or(base));
        match (request.method.as_str(), path) {
            ("POST", "/v1.0/security/runHuntingQuery") => {
                self.hunt(request.json()["Query"].as_str().unwrap())
            }
            ("POST", "/v1.0/$batch") => self.batch(&request.json(), base),
            ("GET", "/v1.0/admin/exchange/tracing/messageTraces") => self.trace(request, &link),
            ("GET", "/beta/security/threatSubmission/emailThreats") => {
                let times = times_in(request.get("$filter"));
                let is_within = |one: &&Value| {
                    (times[0]..times[1])
                        .contains(&times_in(one["createdDateTime"].as_str().unwrap())[0])
                };
                listing(
                    &self.submissions.iter().filter(is_within).cloned().collect::<Vec<_>>(),
                    request,
                    &link,
                )
            }
            ("GET", _) => match path.strip_prefix("/v1.0/users/ann@example.com/") {
                Some(rest) => self.read_mailbox(rest, request, &link),
                None => error(404, "ErrorInvalidUser", "The requested user is invalid."),
            },
            _ => panic!("a write: {request:?}"),
        }
    }

    /// A reply holds 20 rows at most. The rest are dropped without a word, or refused.
    fn hunt(&self, query: &str) -> Reply {
        if self.lacks_plan_2 {
            return error(
                400,
                "BadRequest",
                "'where' operator: Failed to resolve table or column expression named 'EmailEvents'.",
            );
        }
        let times = times_in(query);
        let rows =
            if query.starts_with("EmailPostDeliveryEvents") { later_events } else { email_events };
        let is_held = |row: &Value| {
            let time = times_in(row["Timestamp"].as_str().unwrap())[0];
            (times[0].max(nanos(now() - 30 * DAY))..times[1].min(nanos(now()))).contains(&time)
        };
        let mut rows: Vec<_> = self
            .mail
            .iter()
            .filter(|mail| (times[0] - nanos(3 * DAY)..times[1]).contains(&nanos(mail.time)))
            .flat_map(rows)
            .filter(is_held)
            .collect();
        if query.ends_with("| count") {
            return Reply::json(
                200,
                json!({"schema": [{"name": "Count", "type": "Int64"}], "results": [{"Count": rows.len()}]}),
            );
        }
        if rows.len() > 20 && rows.len() % 2 == 0 {
            return error(
                400,
                "BadRequest",
                "Query execution has exceeded the allowed result size.",
            );
        }
        rows.truncate(20);
        for row in &mut rows {
            row.as_object_mut().unwrap().retain(|column, _| query.contains(column));
        }
        Reply::json(200, json!({"schema": [], "results": rows}))
    }

    fn trace(&self, request: &Request, link: &str) -> Reply {
        let times = times_in(request.get("$filter"));
        if times[1] - times[0] > nanos(10 * DAY) || times[0] < nanos(now() - 90 * DAY) {
            return error(400, "BadRequest", "The interval is too long or too old.");
        }
        let within =
            self.mail.iter().filter(|mail| (times[0]..=times[1]).contains(&nanos(mail.time)));
        listing(&within.flat_map(traces).collect::<Vec<_>>(), request, link)
    }

    fn batch(&mut self, body: &Value, base: &str) -> Reply {
        let requests = body["requests"].as_array().unwrap();
        assert!(requests.len() <= 20);
        let answer = |one: &Value| {
            let mut request = Request::to(
                one["method"].as_str().unwrap(),
                &format!("/v1.0{}", one["url"].as_str().unwrap()),
            );
            request.headers.insert(
                "prefer".into(),
                one["headers"]["Prefer"].as_str().unwrap_or_default().into(),
            );
            let reply = self.route(&request, base);
            let headers: HashMap<_, _> = reply.headers.into_iter().collect();
            json!({"id": one["id"], "status": reply.status, "headers": headers, "body": reply.body.parse::<Value>().unwrap()})
        };
        Reply::json(
            200,
            json!({"responses": requests.iter().rev().map(answer).collect::<Vec<_>>()}),
        )
    }

    fn read_mailbox(&self, path: &str, request: &Request, link: &str) -> Reply {
        assert!(
            request.header("prefer").contains("IdType=\"ImmutableId\""),
            "ids would change with a move"
        );
        let folder = |name: &str| json!({"id": format!("id-{name}"), "displayName": format!("Ordner {name}")});
        let describe = |item: &Item| json!({"id": item.id, "parentFolderId": format!("id-{}", item.folder), "receivedDateTime": iso(item.time)});
        let (items, filter) = (&self.mailbox.items, request.get("$filter"));
        let is_recent =
            |item: &&Item| times_in(filter).first().is_none_or(|since| nanos(item.time) >= *since);
        if path == "mailFolders/delta" {
            return listing(&FOLDERS.map(folder), request, link);
        }
        if let Some(name) = path
            .strip_prefix("mailFolders/id-")
            .and_then(|rest| rest.strip_suffix("/messages/delta"))
        {
            let after: Option<usize> = request.get("$deltatoken").parse().ok();
            if after.is_some_and(|after| after < self.mailbox.oldest) {
                return error(410, "SyncStateNotFound", "The sync state has expired.");
            }
            let changed =
                items.iter().filter(is_recent).filter(|item| item.change > after.unwrap_or(0));
            let changes = changed.filter_map(|item| match item.folder == name {
                true => Some(describe(item)),
                false => (after.is_some() && item.left.contains(&name))
                    .then(|| json!({"id": item.id, "@removed": {"reason": "deleted"}})),
            });
            let mut body: Value =
                listing(&changes.collect::<Vec<_>>(), request, link).body.parse().unwrap();
            if body["@odata.nextLink"].is_null() {
                body["@odata.deltaLink"] =
                    json!(format!("{link}?$deltatoken={}", self.mailbox.changes));
            }
            return Reply::json(200, body);
        }
        if let Some(name) = path.strip_prefix("mailFolders/").filter(|name| FOLDERS.contains(name))
        {
            return Reply::json(200, folder(name));
        }
        if path == "messages" {
            let wanted = filter
                .strip_prefix("internetMessageId eq '")
                .and_then(|rest| rest.strip_suffix('\''));
            assert!(
                wanted.is_none_or(|id| !id.replace("''", "").contains('\'')),
                "a quote ends the filter early"
            );
            let found = items
                .iter()
                .filter(is_recent)
                .filter(|item| wanted.is_none_or(|id| item.has_id(&id.replace("''", "'"))));
            return listing(&found.map(describe).collect::<Vec<_>>(), request, link);
        }
        let id = path.strip_prefix("messages/").unwrap_or_default();
        match items.iter().find(|item| item.id == id.trim_end_matches("/$value")) {
            Some(item) if id.ends_with("/$value") => {
                Reply { status: 200, headers: Vec::new(), body: item.text.clone() }
            }
            Some(item) => {
                let mut body = describe(item);
                body["internetMessageHeaders"] = json!(item.headers());
                Reply::json(200, body)
            }
            None => error(404, "ErrorItemNotFound", "Not found."),
        }
    }
}

fn listing(items: &[Value], request: &Request, link: &str) -> Reply {
    let (items, next) = page(items, request.get("$skiptoken"), 5);
    let mut body = json!({"value": items});
    if let Some(next) = next {
        let (filter, token) =
            (request.get("$filter").replace(' ', "%20"), request.get("$deltatoken"));
        body["@odata.nextLink"] =
            json!(format!("{link}?$filter={filter}&$deltatoken={token}&$skiptoken={next}"));
    }
    Reply::json(200, body)
}

pub fn network_id(mail: &Mail) -> String {
    format!("{:08x}-aaaa-bbbb-cccc-08dc00000000", mail.number)
}

pub fn email_events(mail: &Mail) -> Vec<Value> {
    let (action, location) = match mail.fate {
        Fate::Junk => ("Junked", "Junk folder"),
        Fate::Quarantine => ("Blocked", "Quarantine"),
        _ => ("Delivered", "Inbox/folder"),
    };
    let direction = match mail.fate {
        Fate::Outbound => "Outbound",
        Fate::Internal => "Intra-org",
        _ => "Inbound",
    };
    let row = |recipient| {
        json!({
            "Timestamp": iso(mail.time), "NetworkMessageId": network_id(mail), "InternetMessageId": mail.id(),
            "RecipientEmailAddress": recipient, "Subject": "Hello", "EmailDirection": direction,
            "DeliveryAction": action, "DeliveryLocation": location,
            // A later verdict rewrites this.
            "ThreatTypes": matches!(mail.fate, Fate::Purged(_) | Fate::FailedPurge).then_some("Phish"),
            "OrgLevelAction": if mail.fate == Fate::Allowed { "Allow" } else { "" }, "UserLevelAction": "",
        })
    };
    mail.recipients.iter().map(row).collect()
}

pub fn later_events(mail: &Mail) -> Vec<Value> {
    let (after, kind, action, result) = match mail.fate {
        Fate::Purged(after) => {
            (after, ["Phish ZAP", "Spam ZAP"][mail.number % 2], "Moved to quarantine", "Success")
        }
        Fate::FailedPurge => (HOUR, "Malware ZAP", "Moved to quarantine", "Error"),
        Fate::MovedByHand => (HOUR, "Manual Remediation", "Soft delete", "Success"),
        _ => return Vec::new(),
    };
    let row = |recipient: &&str| {
        json!({
            "Timestamp": iso(mail.time + after), "NetworkMessageId": network_id(mail), "InternetMessageId": mail.id(),
            "RecipientEmailAddress": recipient.to_lowercase(), "Action": action, "ActionType": kind,
            "ActionResult": result, "DeliveryLocation": "Quarantine",
        })
    };
    mail.recipients.iter().filter(|_| mail.time + after < now()).map(row).collect()
}

fn traces(mail: &Mail) -> Vec<Value> {
    let status = match mail.fate {
        Fate::Junk => "filteredAsSpam",
        Fate::Quarantine => "quarantined",
        _ => "delivered",
    };
    let is_outbound = mail.fate == Fate::Outbound;
    let row = |recipient: &&str| {
        json!({
            "id": network_id(mail), "messageId": mail.id(), "receivedDateTime": iso(mail.time), "status": status,
            "senderAddress": if mail.is_inbound() { "eve@sender.example" } else { "cy@example.com" },
            "recipientAddress": if is_outbound { "dan@partner.example" } else { recipient },
            "toIP": if is_outbound { "192.0.2.7" } else { "" },
        })
    };
    mail.recipients.iter().map(row).collect()
}
