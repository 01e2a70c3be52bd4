//! Google Workspace, through a service account.

mod bigquery;
mod gmail;
mod reports;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use mailtrial_model::plan::Product;
use ring::{rand::SystemRandom, signature};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};

use super::{
    Log,
    api::{Api, SignIn, encoded},
    settings,
    token::{Login, read_secret},
};
use crate::{BadProduct, Failure, Fault, Secret, mailbox::Kind};

pub use bigquery::export_query;
pub(super) use gmail::open as open_mailbox;

pub(crate) const MAILBOX: Kind = Kind {
    schemes: &["google"],
    form: "google://DOMAIN/ADDRESS",
    open: |url, product| Ok(Box::new(open_mailbox(url, product)?)),
};

const LOGIN: &str = "https://oauth2.googleapis.com";

pub(super) fn logs(product: &Product) -> Result<Vec<Box<dyn Log>>, BadProduct> {
    let tenant = settings(product);
    let names: Vec<_> = tenant.logs.iter().map(String::as_str).collect();
    Ok(vec![match (&names[..], &tenant.bigquery, &tenant.admin) {
        ([] | ["bigquery"], Some(dataset), _) => bigquery::open(dataset, product)?,
        ([] | ["reports"], _, Some(admin)) => reports::open(admin, product)?,
        _ => {
            return Err(BadProduct(
                "choose one log: --bigquery PROJECT.DATASET, or --admin ADDRESS for the Reports API, or \
                 --log none for mailboxes alone"
                    .into(),
            ));
        }
    }])
}

/// What a token is for. Each user and each scope has a token of its own.
struct Access<'a> {
    host: &'static str,
    scope: &'static str,
    /// `None` is the service account itself.
    user: Option<&'a str>,
    advice: &'static str,
}

struct ServiceAccount {
    login: Login,
    key_place: String,
    scope: String,
    user: Option<String>,
}

impl Access<'_> {
    fn open(&self, product: &Product) -> Result<Api, BadProduct> {
        let tenant = settings(product);
        let key_place = tenant.key.ok_or_else(|| {
            BadProduct("give --key file:PATH, the service account's key that docs/google-workspace.md has you make".into())
        })?;
        Secret::place("key", &key_place)?;
        let url =
            format!("{}/token", tenant.login_url.as_deref().unwrap_or(LOGIN).trim_end_matches('/'));
        let account = ServiceAccount {
            login: Login::new(url, product)?,
            key_place,
            scope: format!("https://www.googleapis.com/auth/{}", self.scope),
            user: self.user.map(Into::into),
        };
        Api::new(tenant.api_url.as_deref().unwrap_or(self.host), product, account, self.advice)
    }
}

impl SignIn for ServiceAccount {
    fn token(&mut self, is_stale: bool) -> Result<Option<Secret>, Failure> {
        if let Some(token) = self.login.current(is_stale) {
            return Ok(Some(token));
        }
        let assertion = self.assertion(&read_secret("key", &self.key_place)?).ok_or_else(|| {
            Failure::new(
                Fault::Down,
                format!("key: {} is not a service account's key in JSON", self.key_place),
            )
        })?;
        let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")];
        let reply =
            self.login.post("", &form, Some(("assertion", &assertion))).map_err(|refusal| {
                let advice = match (refusal.code.as_str(), &self.user) {
                    ("unauthorized_client" | "access_denied", _) => {
                        format!(
                            "Give the service account domain-wide delegation for the scope {}",
                            self.scope
                        )
                    }
                    (_, Some(user)) => format!(
                        "Check that {user} exists, that the key is active, and this machine's clock"
                    ),
                    (_, None) => "Check that the key is active, and this machine's clock".into(),
                };
                refusal.advise(&advice)
            })?;
        self.login.keep(&reply).map(Some)
    }
}

impl ServiceAccount {
    /// A JSON Web Token, signed with RS256.
    fn assertion(&self, key: &Secret) -> Option<Secret> {
        let key: Value = serde_json::from_str(key.expose()).ok()?;
        let der =
            PrivatePkcs8KeyDer::from_pem_slice(key["private_key"].as_str()?.as_bytes()).ok()?;
        let pair = signature::RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok()?;
        let now = Timestamp::now().as_second();
        let mut claims = json!({
            "iss": key["client_email"].as_str()?, "scope": self.scope, "aud": self.login.url, "iat": now, "exp": now + 3600,
        });
        if let Some(user) = &self.user {
            claims["sub"] = json!(user);
        }
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let (signed, mut signature) = (parts.join("."), vec![0; pair.public().modulus_len()]);
        pair.sign(
            &signature::RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        )
        .ok()?;
        Some(Secret::new(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))))
    }
}

/// The link of a listing's page.
fn with_page(link: &str, token: Option<&str>) -> String {
    token.map_or(link.into(), |token| format!("{link}&pageToken={}", encoded(token)))
}

fn token_in(reply: &Value, key: &str) -> Option<String> {
    reply[key].as_str().filter(|token| !token.is_empty()).map(Into::into)
}

/// Passes on every page of a listing.
fn list(
    api: &mut Api,
    link: &str,
    mut take: impl FnMut(&Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut token = None;
    loop {
        let page = api.get(&with_page(link, token.as_deref()))?;
        take(&page)?;
        token = token_in(&page, "nextPageToken");
        if token.is_none() {
            return Ok(());
        }
    }
}
