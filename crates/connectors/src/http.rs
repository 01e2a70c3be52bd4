//! Any HTTP endpoint that takes a message by POST and answers in JSON.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use mailtrial_model::{Origin, plan::Product};
use serde_json::Value;
use ureq::Agent;

use crate::{
    BadProduct, Failure, Fault, Scan, Scanner, Secret,
    filter::{self, Opened, Protocol, Usage},
    json::{self, USUAL_WORDS},
    net,
    scan::{MAX_REPLY, excerpt},
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "https",
    form: "https://HOST/PATH with --verdict-pointer /FIELD",
    outcomes: USUAL_WORDS,
    usage: Usage {
        keys: "headers body token ca_file verdict_pointer score_pointer origin",
        may_be_outside: true,
        ..Usage::SERVER
    },
    open: |rest, product| open(format!("https:{rest}"), product),
};

pub const PLAIN: Protocol = Protocol {
    scheme: "http",
    form: "http://127.0.0.1:PORT/PATH with --verdict-pointer /FIELD",
    open: |rest, product| open(format!("http:{rest}"), product),
    ..PROTOCOL
};

const TOKEN: &str = "{{token}}";

struct Http {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
    /// Without it the body is the message.
    template: Option<Value>,
    /// Where the token is kept.
    token: Option<String>,
    verdict_pointer: String,
    score_pointer: Option<String>,
}

fn open(url: String, product: &Product) -> Opened {
    let bad = |problem: &str| Err(BadProduct(problem.into()));
    let Some(verdict_pointer) = product.verdict_pointer.clone() else {
        return bad("say where the verdict is in the reply");
    };
    if product
        .score_pointer
        .iter()
        .chain([&verdict_pointer])
        .any(|pointer| !pointer.starts_with('/'))
    {
        return bad("a JSON pointer starts with a slash, as in /result/verdict");
    }
    let template = product.body.as_deref().map(serde_json::from_str::<Value>).transpose();
    let template =
        template.map_err(|error| BadProduct(format!("the body is not JSON ({error})")))?;
    let body = product.body.as_deref().unwrap_or("{{message}}");
    let names = || placeholders(body);
    if let Some(name) = names().find(|name| field(name, b"", &Origin::default(), "").is_none()) {
        return bad(&format!("the body has {{{{{name}}}}}, which stands for nothing"));
    } else if !names().any(|name| ["message", "base64"].contains(&name)) {
        return bad("the body needs {{message}} or {{base64}}");
    }
    let mut headers = filter::headers(product)?;
    let uses_token = body.contains(TOKEN) || headers.iter().any(|(_, value)| value.contains(TOKEN));
    match &product.token {
        Some(place) => drop(Secret::place("token", place)?),
        None if uses_token => return bad("{{token}} needs --token env:NAME or file:PATH"),
        None => {}
    }
    if product.token.is_some() && !uses_token {
        headers.push(("Authorization".into(), format!("Bearer {TOKEN}")));
    }
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("Content-Type")) {
        let kind = if template.is_some() { "application/json" } else { "message/rfc822" };
        headers.push(("Content-Type".into(), kind.into()));
    }
    Ok(Box::new(Http {
        agent: net::http_agent(&url, filter::timeout(product), product.ca_file.as_deref())?,
        url,
        headers,
        template,
        token: product.token.clone(),
        verdict_pointer,
        score_pointer: product.score_pointer.clone(),
    }))
}

impl Scanner for Http {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure> {
        let secret = self.token.as_ref().map(|place| Secret::read("token", place)).transpose();
        let secret = secret.map_err(|problem| Failure::new(Fault::Down, problem.0))?;
        let token = secret.as_ref().map_or("", Secret::expose);
        let mut request = self.agent.post(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value.replace(TOKEN, token));
        }
        let mut changes = Vec::new();
        let body = self.template.clone().map(|mut body| {
            fill(&mut body, &mut |name| {
                if name == "message" && str::from_utf8(message).is_err() {
                    changes = vec!["replaced bytes that are not UTF-8".into()];
                }
                field(name, message, origin, token)
            });
            body.to_string()
        });
        let mut response =
            request.send(body.as_ref().map_or(message, String::as_bytes)).map_err(failure)?;
        let raw = response
            .body_mut()
            .with_config()
            .limit(MAX_REPLY as u64)
            .read_to_vec()
            .map_err(failure)?;
        let text = String::from_utf8_lossy(&raw);
        let raw =
            secret.as_ref().map_or(text.to_string(), |secret| secret.hide_in(&text)).into_bytes();
        let pause =
            response.headers().get("Retry-After").and_then(|value| pause(value.to_str().ok()?));
        let fault = match response.status().as_u16() {
            200..300 => {
                let scan = json::scan(&raw, &self.verdict_pointer, self.score_pointer.as_deref())?;
                return Ok(Scan { changes, ..scan });
            }
            429 => Fault::Throttled(pause),
            503 if pause.is_some() => Fault::Throttled(pause),
            300..400 | 401 | 404 | 405 | 407 => Fault::Down,
            400..500 => Fault::Refused,
            _ => Fault::Broken,
        };
        let problem = format!("the server answered {}: {:?}", response.status(), excerpt(&raw));
        Err(Failure::new(fault, problem).with_raw(&raw))
    }
}

fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.split("{{").skip(1).filter_map(|part| Some(part.split_once("}}")?.0))
}

fn field(name: &str, message: &[u8], origin: &Origin, token: &str) -> Option<String> {
    Some(match name {
        "message" => String::from_utf8_lossy(message).into(),
        "base64" => BASE64_STANDARD.encode(message),
        "token" => token.into(),
        _ => origin.fields().into_iter().find(|(own, _)| *own == name)?.1.unwrap_or_default(),
    })
}

/// Fills in the template's strings, each in one pass, so that text from mail stays text.
fn fill(value: &mut Value, field: &mut impl FnMut(&str) -> Option<String>) {
    match value {
        Value::String(text) => {
            let mut parts = text.split("{{");
            let mut filled = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                match part.split_once("}}").and_then(|(name, rest)| Some(field(name)? + rest)) {
                    Some(text) => filled += &text,
                    None => filled.extend(["{{", part]),
                }
            }
            *text = filled;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, field)),
        Value::Object(items) => items.values_mut().for_each(|item| fill(item, field)),
        _ => {}
    }
}

/// `Retry-After` is a number of seconds or a date.
pub(crate) fn pause(value: &str) -> Option<Duration> {
    let seconds = value.trim().parse().ok();
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(jiff::Timestamp::now().duration_until(until).try_into().unwrap_or_default())
    })
}

fn failure(error: ureq::Error) -> Failure {
    use std::io::ErrorKind::{ConnectionRefused, InvalidData};
    match error {
        ureq::Error::Timeout(_) => std::io::Error::from(std::io::ErrorKind::TimedOut).into(),
        ureq::Error::Io(error) if !matches!(error.kind(), ConnectionRefused | InvalidData) => {
            error.into()
        }
        ureq::Error::BodyExceedsLimit(_) => Failure::new(Fault::Refused, "the reply is too long"),
        ureq::Error::Protocol(_) => {
            Failure::new(Fault::Broken, format!("the exchange broke off: {error}"))
        }
        _ => Failure::new(Fault::Down, format!("cannot reach the server: {error}")),
    }
}
