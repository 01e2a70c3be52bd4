//! Signs in to Microsoft Entra: as an app with its secret, or as a person with a device code.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use mailtrial_model::plan::Product;
use serde_json::Value;

use crate::{
    BadProduct, Failure, Fault, Secret,
    live::{
        api::SignIn,
        settings,
        token::{Login, read_secret},
    },
};

const LOGIN: &str = "https://login.microsoftonline.com";

pub struct Session {
    login: Login,
    client: String,
    /// The permissions are those that the app has been granted.
    scope: String,
    secret_place: Option<String>,
    token_file: Option<PathBuf>,
    refresh_token: Option<Secret>,
}

impl Session {
    /// The logs and mailboxes of one app share a session, so that a person signs in only once.
    pub fn shared(
        tenant: &str,
        graph: &str,
        product: &Product,
    ) -> Result<Arc<Mutex<Session>>, BadProduct> {
        static SESSIONS: Mutex<BTreeMap<[String; 4], Arc<Mutex<Session>>>> =
            Mutex::new(BTreeMap::new());
        if tenant.is_empty()
            || !tenant.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter))
        {
            return Err(BadProduct(
                "write m365://TENANT with the tenant's id or its domain".into(),
            ));
        }
        let settings = settings(product);
        let client = settings.client_id.ok_or_else(|| {
            BadProduct(
                "give --client-id, of the app that docs/microsoft-365.md has you register".into(),
            )
        })?;
        settings
            .client_secret
            .iter()
            .try_for_each(|place| Secret::place("client_secret", place).map(drop))?;
        let url = format!(
            "{}/{tenant}/oauth2/v2.0",
            settings.login_url.as_deref().unwrap_or(LOGIN).trim_end_matches('/')
        );
        let key = [
            url.clone(),
            graph.into(),
            client.clone(),
            settings.client_secret.clone().unwrap_or_default(),
        ];
        let session = Session {
            login: Login::new(url, product)?,
            client,
            scope: format!("{graph}/.default"),
            secret_place: settings.client_secret,
            token_file: settings.token_file,
            refresh_token: None,
        };
        let mut sessions = SESSIONS.lock().expect("no holder panics");
        Ok(sessions.entry(key).or_insert_with(|| Arc::new(Mutex::new(session))).clone())
    }

    fn as_app(&self, place: &str) -> Result<Value, Failure> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client),
            ("scope", &self.scope),
        ];
        let reply = self.login.post(
            "/token",
            &form,
            Some(("client_secret", &read_secret("client_secret", place)?)),
        );
        reply.map_err(|refusal| refusal.advise("Check the tenant, the client id, and that the secret is the value, not its id, and has not expired"))
    }

    fn as_person(&mut self) -> Result<Value, Failure> {
        let scope = format!("{} offline_access", self.scope);
        let saved = || {
            Secret::read("token_file", &format!("file:{}", self.token_file.as_ref()?.display()))
                .ok()
        };
        let form =
            [("grant_type", "refresh_token"), ("client_id", &self.client), ("scope", &scope)];
        let renewed = self
            .refresh_token
            .clone()
            .or_else(saved)
            .map(|token| self.login.post("/token", &form, Some(("refresh_token", &token))));
        let reply = match renewed {
            Some(Ok(reply)) => reply,
            Some(Err(refusal)) if refusal.code.is_empty() => return Err(refusal.advise("")),
            _ => self.with_device_code(&scope)?,
        };
        if let Some(token) = reply["refresh_token"].as_str() {
            self.refresh_token = Some(Secret::new(token));
            if let Some(path) = &self.token_file {
                save(path, token).map_err(|error| {
                    Failure::new(
                        Fault::Down,
                        format!("token_file: cannot write {}: {error}", path.display()),
                    )
                })?;
            }
        }
        Ok(reply)
    }

    fn with_device_code(&self, scope: &str) -> Result<Value, Failure> {
        const ADVICE: &str =
            "The app must allow public client flows. Or sign in as the app, with --client-secret";
        let offer =
            self.login.post("/devicecode", &[("client_id", &self.client), ("scope", scope)], None);
        let offer = offer.map_err(|refusal| refusal.advise(ADVICE))?;
        let text = |key: &str| offer[key].as_str().unwrap_or_default();
        let seconds =
            |key: &str, usual| Duration::from_secs(offer[key].as_u64().unwrap_or(usual).min(3600));
        // The one thing that this crate says itself, since nothing goes on until a person acts on it.
        let _ = writeln!(std::io::stderr(), "{}", text("message").replace(char::is_control, " "));
        let (code, end) =
            (Secret::new(text("device_code")), Instant::now() + seconds("expires_in", 900));
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:device_code"),
            ("client_id", &self.client),
        ];
        let mut pause = seconds("interval", 5);
        loop {
            thread::sleep(pause);
            match self.login.post("/token", &form, Some(("device_code", &code))) {
                Err(refusal) if refusal.code == "authorization_pending" && Instant::now() < end => {
                }
                Err(refusal) if refusal.code == "slow_down" && Instant::now() < end => {
                    pause += Duration::from_secs(5)
                }
                reply => return reply.map_err(|refusal| refusal.advise(ADVICE)),
            }
        }
    }
}

impl SignIn for Arc<Mutex<Session>> {
    fn token(&mut self, is_stale: bool) -> Result<Option<Secret>, Failure> {
        let mut session = self.lock().expect("no holder panics");
        if let Some(token) = session.login.current(is_stale) {
            return Ok(Some(token));
        }
        let reply = match &session.secret_place {
            Some(place) => session.as_app(place)?,
            None => session.as_person()?,
        };
        session.login.keep(&reply).map(Some)
    }
}

/// A temporary file is private to its owner, and stays so under its new name.
fn save(path: &Path, token: &str) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(token.as_bytes())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
