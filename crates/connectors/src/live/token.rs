//! OAuth's token endpoint, which Microsoft and Google speak alike.

use std::time::{Duration, Instant};

use mailtrial_model::plan::Product;
use serde_json::Value;
use ureq::Agent;

use super::{api, malformed};
use crate::{BadProduct, Failure, Fault, Secret, scan::excerpt};

pub struct Login {
    agent: Agent,
    pub url: String,
    /// With the time to renew it, well before it expires.
    token: Option<(Secret, Instant)>,
}

pub struct Refusal {
    /// OAuth's own word, such as `invalid_grant`. Empty where the service gave none.
    pub code: String,
    said: String,
}

impl Login {
    pub fn new(url: String, product: &Product) -> Result<Login, BadProduct> {
        Ok(Login { agent: api::agent(&url, product)?, url, token: None })
    }

    pub fn current(&self, is_stale: bool) -> Option<Secret> {
        let (token, renewal) = self.token.as_ref()?;
        (!is_stale && Instant::now() < *renewal).then(|| token.clone())
    }

    /// Posts a form with one secret field.
    pub fn post(
        &self,
        path: &str,
        form: &[(&str, &str)],
        secret: Option<(&str, &Secret)>,
    ) -> Result<Value, Refusal> {
        let fields =
            form.iter().copied().chain(secret.map(|(name, secret)| (name, secret.expose())));
        let refusal = |code: &Value, said: &str| {
            let forms = secret.iter().flat_map(|(_, secret)| {
                [(*secret).clone(), Secret::new(api::encoded(secret.expose()))]
            });
            let said = forms.fold(said.to_owned(), |said, secret| secret.hide_in(&said));
            Refusal {
                code: code.as_str().unwrap_or_default().into(),
                said: excerpt(said.as_bytes()),
            }
        };
        let response = self.agent.post(format!("{}{path}", self.url)).send_form(fields);
        let mut response =
            response.map_err(|error| refusal(&Value::Null, &format!("{}: {error}", self.url)))?;
        let body = response.body_mut().read_to_vec().unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match response.status() {
            status if status.is_success() => Ok(body),
            status => Err(refusal(
                &body["error"],
                body["error_description"].as_str().unwrap_or(status.as_str()),
            )),
        }
    }

    /// Keeps the access token of a reply.
    pub fn keep(&mut self, reply: &Value) -> Result<Secret, Failure> {
        let token = reply["access_token"].as_str().filter(|token| !token.is_empty());
        let token = Secret::new(token.ok_or_else(|| malformed("it holds no access token"))?);
        let life = Duration::from_secs(reply["expires_in"].as_u64().unwrap_or(3600).min(86_400));
        self.token = Some((token.clone(), Instant::now() + life * 3 / 4));
        Ok(token)
    }
}

impl Refusal {
    pub fn advise(self, advice: &str) -> Failure {
        let problem = match self.code.as_str() {
            "" => format!("the sign-in failed ({})", self.said),
            code => format!("the sign-in was refused ({code}: {}). {advice}", self.said),
        };
        Failure::new(Fault::Down, problem)
    }
}

pub fn read_secret(key: &str, place: &str) -> Result<Secret, Failure> {
    Secret::read(key, place).map_err(|problem| Failure::new(Fault::Down, problem.0))
}
