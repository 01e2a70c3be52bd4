//! Requests to one service: signed in, patient with throttling, and sent to no other host.

use std::{thread, time::Duration};

use mailtrial_model::plan::Product;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use ureq::{Agent, http};

use super::malformed;
use crate::{BadProduct, Failure, Fault, Secret, net, scan::excerpt};

/// Above the largest message and the largest page that either service gives.
const LONGEST_REPLY: u64 = 256 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// With these tries, pauses that the service does not set add up to four minutes.
const MOST_TRIES: u32 = 11;
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

pub trait SignIn: Send {
    /// The token to send. `is_stale` says that the last one was refused.
    fn token(&mut self, is_stale: bool) -> Result<Option<Secret>, Failure>;
}

pub struct Api {
    agent: Agent,
    /// The scheme and the host.
    origin: String,
    base: String,
    sign_in: Box<dyn SignIn>,
    /// `{{token}}` in a value stands for the token.
    pub headers: Vec<(String, String)>,
    /// What to do when access is refused.
    advice: String,
}

pub struct Reply {
    pub status: u16,
    /// A refusal never holds the token.
    pub body: Vec<u8>,
    retry_after: Option<String>,
}

pub fn agent(url: &str, product: &Product) -> Result<Agent, BadProduct> {
    // A hunting query may run for three minutes.
    let timeout = product.timeout.map_or(Duration::from_secs(200), Duration::from);
    net::http_agent(url, timeout, product.ca_file.as_deref())
}

impl Api {
    pub fn new(
        base: &str,
        product: &Product,
        sign_in: impl SignIn + 'static,
        advice: &str,
    ) -> Result<Api, BadProduct> {
        let origin = origin(base).filter(|origin| !origin.contains('@'));
        Ok(Api {
            origin: origin
                .ok_or_else(|| BadProduct("a service's address is written https://HOST".into()))?,
            agent: agent(base, product)?,
            base: base.trim_end_matches('/').into(),
            sign_in: Box::new(sign_in),
            headers: vec![("Authorization".into(), "Bearer {{token}}".into())],
            advice: advice.into(),
        })
    }

    pub fn get(&mut self, link: &str) -> Result<Value, Failure> {
        let reply = self.call(link, None)?;
        self.accept(reply)?.json()
    }

    /// `None` where the service does not have it.
    pub fn get_if_there(&mut self, link: &str) -> Result<Option<Reply>, Failure> {
        let reply = self.call(link, None)?;
        (reply.status != 404).then(|| self.accept(reply)).transpose()
    }

    /// A GET, or with a body a POST. `link` is a path, or a URL on the same host. What may pass is
    /// tried again, and any other reply is given as it is.
    pub fn call(&mut self, link: &str, body: Option<&Value>) -> Result<Reply, Failure> {
        let url = if link.starts_with('/') { format!("{}{link}", self.base) } else { link.into() };
        if origin(&url).as_ref() != Some(&self.origin) {
            let problem = format!(
                "the reply links to a host other than {}, which gets no token",
                self.origin
            );
            return Err(Failure::new(Fault::Down, problem));
        }
        let (mut tries, mut is_stale) = (0, false);
        loop {
            let token = self.sign_in.token(is_stale)?;
            let was_stale = std::mem::take(&mut is_stale);
            match self.send(&url, body, token.as_ref()) {
                Ok(reply) if reply.status == 401 && !was_stale => is_stale = true,
                Ok(reply) if reply.may_pass() => {
                    if !pause(tries, reply.retry_after.as_deref()) {
                        return Err(self.refusal(&reply));
                    }
                }
                Ok(reply) => return Ok(reply),
                Err(_) if tries < 2 && pause(tries, None) => {}
                Err(error) => {
                    return Err(Failure::new(
                        Fault::Down,
                        format!("{} cannot be reached: {error}", self.origin),
                    ));
                }
            }
            tries += 1;
        }
    }

    fn send(
        &self,
        url: &str,
        body: Option<&Value>,
        token: Option<&Secret>,
    ) -> Result<Reply, ureq::Error> {
        let mut request = http::Request::builder().uri(url.replace(' ', "%20"));
        for (name, value) in &self.headers {
            request =
                request.header(name, value.replace("{{token}}", token.map_or("", Secret::expose)));
        }
        let mut response = match body {
            Some(body) => {
                let request = request
                    .method("POST")
                    .header("Content-Type", "application/json; charset=utf-8");
                self.agent.run(request.body(body.to_string())?)?
            }
            None => self.agent.run(request.body(())?)?,
        };
        let retry_after = response
            .headers()
            .get("Retry-After")
            .and_then(|value| value.to_str().ok())
            .map(Into::into);
        let mut body = response.body_mut().with_config().limit(LONGEST_REPLY).read_to_vec()?;
        if let (false, Some(token)) = (response.status().is_success(), token) {
            body = token.hide_in(&String::from_utf8_lossy(&body)).into();
        }
        Ok(Reply { status: response.status().as_u16(), body, retry_after })
    }

    pub fn accept(&self, reply: Reply) -> Result<Reply, Failure> {
        if (200..300).contains(&reply.status) { Ok(reply) } else { Err(self.refusal(&reply)) }
    }

    pub fn refusal(&self, reply: &Reply) -> Failure {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let said = excerpt(body["error"]["message"].as_str().map_or(&reply.body, str::as_bytes));
        let advice = match reply.status {
            _ if reply.may_pass() => {
                "It is busy, or a quota is spent. The next look goes on from here"
            }
            300..400 => "Redirects are not followed: put the right address in the plan",
            _ => &self.advice,
        };
        Failure::new(
            Fault::Down,
            format!("{} answered {} ({said}). {advice}", self.origin, reply.status),
        )
    }
}

impl Reply {
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(malformed)
    }

    /// Whether the body holds these words, which are in lower case.
    pub fn says(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.body).to_lowercase().contains(words)
    }

    /// Google sends its rate limits as 403 too.
    fn may_pass(&self) -> bool {
        may_pass(self.status) || self.status == 403 && self.says("ratelimitexceeded")
    }
}

pub fn may_pass(status: u16) -> bool {
    matches!(status, 429 | 500 | 502..=504)
}

/// Waits as long as the service asks, or else longer with each try. Says false to give up instead.
pub fn pause(tries: u32, retry_after: Option<&str>) -> bool {
    let pause =
        retry_after.and_then(crate::http::pause).unwrap_or(FIRST_PAUSE * (1 << tries.min(8)));
    let may_wait = tries < MOST_TRIES && pause <= LONGEST_PAUSE;
    if may_wait {
        thread::sleep(pause);
    }
    may_wait
}

pub fn origin(url: &str) -> Option<String> {
    let uri: http::Uri = url.replace(' ', "%20").parse().ok()?;
    Some(format!("{}://{}", uri.scheme()?, uri.authority()?).to_lowercase())
}

/// As one part of a path, or one value in a query.
pub fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
