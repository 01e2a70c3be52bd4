//! Signing in to a mail server, which SMTP and IMAP do alike.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;

use crate::{BadProduct, Failure, Fault, Secret};

pub struct Login {
    pub user: String,
    /// Whether the secret is an OAuth access token.
    pub is_token: bool,
    key: &'static str,
    place: String,
}

/// The plan's key for a secret, and its value there.
type Setting<'a> = (&'static str, &'a Option<String>);

/// Splits `//USER@HOST` into the user and `//HOST`.
pub fn split_user(rest: &str) -> Result<(Option<String>, String), BadProduct> {
    let Some((user, host)) = rest.strip_prefix("//").and_then(|rest| rest.rsplit_once('@')) else {
        return Ok((None, rest.into()));
    };
    let user = percent_decode_str(user).decode_utf8_lossy();
    if user.contains(char::is_control) {
        return Err(BadProduct("the user name holds a control character".into()));
    }
    Ok((Some(user.into()), format!("//{host}")))
}

/// A check that quotes nothing, to be made before any message quotes the URL.
pub fn refuse_password_in(url: &str) -> Result<(), BadProduct> {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let is_http = url.to_lowercase().starts_with("http");
    let authority = if is_http { rest.split(['/', '?']).next().unwrap_or_default() } else { rest };
    match authority.rsplit_once('@') {
        Some((user, _)) if user.contains(':') => Err(BadProduct(
            "a URL is saved in the plan, so it must hold no password. Put that in MAILTRIAL_IMAP_PASSWORD \
             or MAILTRIAL_SMTP_PASSWORD, or name another place: --password, --mailbox-password or --token with env:NAME or file:PATH"
                .into(),
        )),
        _ => Ok(()),
    }
}

impl Login {
    /// With neither setting, the password is in the environment variable `usual`.
    pub fn new(
        user: String,
        password: Setting,
        token: Setting,
        usual: &str,
    ) -> Result<Login, BadProduct> {
        let (key, place) = match (password.1, token.1) {
            (Some(_), Some(_)) => {
                return Err(BadProduct(format!("give {} or {}, not both", password.0, token.0)));
            }
            (_, Some(place)) => (token.0, place.clone()),
            (place, None) => (password.0, place.clone().unwrap_or(format!("env:{usual}"))),
        };
        Secret::place(key, &place)?;
        Ok(Login { user, is_token: token.1.is_some(), key, place })
    }

    /// Read at every sign-in, so that another program can keep a token fresh in a file.
    pub fn secret(&self) -> Result<Secret, Failure> {
        Secret::read(self.key, &self.place).map_err(|problem| Failure::new(Fault::Down, problem.0))
    }

    /// The SASL mechanism, and its one response in base64.
    pub fn sasl(&self, secret: &Secret) -> (&'static str, Secret) {
        let (user, secret) = (&self.user, secret.expose());
        let (mechanism, response) = match self.is_token {
            true => ("XOAUTH2", format!("user={user}\x01auth=Bearer {secret}\x01\x01")),
            false => ("PLAIN", format!("\0{user}\0{secret}")),
        };
        (mechanism, Secret::new(BASE64_STANDARD.encode(response)))
    }

    /// Trying again could lock the account, so this stops a run.
    pub fn refused(&self, reply: &str, secret: &Secret) -> Failure {
        let encoded = Secret::new(BASE64_STANDARD.encode(secret.expose()));
        let reply = secret.hide_in(&encoded.hide_in(&self.sasl(secret).1.hide_in(reply)));
        let Login { user, key, place, .. } = self;
        Failure::new(
            Fault::Down,
            format!("the login of {user} was refused ({reply}). Check the {key} in {place}"),
        )
    }
}
