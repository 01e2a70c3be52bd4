//! Hands mail to a mail server, for the plan's one recipient. Acceptance is no verdict: where the
//! mail ends up shows in a mailbox.

mod data;
mod reply;
mod session;

use std::path::PathBuf;

use mailtrial_model::{
    Observed, Origin, Outcome, Unresolved,
    plan::{ACCEPTED, Product},
};

use self::{reply::Reply, session::Session};
use crate::{
    BadProduct, Failure, Fault, Scan, Scanner,
    control::Pattern,
    filter::{Opened, Protocol, Usage},
    login::{self, Login},
    socket::Server,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "smtp",
    form: "smtp://[USER@]HOST:PORT with --to ADDRESS",
    outcomes: &[
        (ACCEPTED, Observed::Unresolved(Unresolved::Missing)),
        (REFUSED, Observed::Outcome(Outcome::Blocked)),
    ],
    usage: Usage {
        keys: "to from helo xclient password token ca_file mailbox mailbox_password mailbox_token \
               wait new_ids",
        pattern: Some(Pattern::Gtube),
        may_be_outside: true,
        ..Usage::SERVER
    },
    open: |rest, product| open(rest, product, false),
};

pub const IMPLICIT_TLS: Protocol = Protocol {
    scheme: "smtps",
    form: "smtps://[USER@]HOST:PORT with --to ADDRESS",
    open: |rest, product| open(rest, product, true),
    ..PROTOCOL
};

const REFUSED: &str = "refused";

struct Smtp {
    settings: Settings,
    /// Kept from the last message.
    session: Option<Session>,
}

struct Settings {
    server: Server,
    is_implicit_tls: bool,
    /// Set once a loopback server's certificate has failed to verify.
    stays_plain: bool,
    ca_file: Option<PathBuf>,
    login: Option<Login>,
    helo: String,
    from: String,
    to: String,
    xclient: bool,
}

fn open(rest: &str, product: &Product, is_implicit_tls: bool) -> Opened {
    let (user, rest) = login::split_user(rest)?;
    let (Some(to), Some(from)) = (product.to.clone(), product.sender()) else {
        return Err(BadProduct("it needs the test recipient, who gets all the mail".into()));
    };
    let is_word = |text: &str| {
        !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>,;@\"".contains(&byte))
    };
    let domain = |address: &str| match address.split_once('@') {
        Some((local, domain)) if is_word(local) && is_word(domain) => Ok(domain.to_owned()),
        _ => Err(BadProduct(format!(
            "{address:?} is not one plain address, such as test@example.com"
        ))),
    };
    domain(&to)?;
    let helo = product.helo.clone().unwrap_or(domain(&from)?);
    if !is_word(&helo) {
        return Err(BadProduct(format!("{helo:?} is not a host name for helo")));
    } else if user.is_none() && (product.password.is_some() || product.token.is_some()) {
        return Err(BadProduct("a login needs its user in the URL".into()));
    }
    let (password, token) = (("password", &product.password), ("token", &product.token));
    let login = user.map(|user| Login::new(user, password, token, "MAILTRIAL_SMTP_PASSWORD"));
    let settings = Settings {
        server: Server::new(&rest, if is_implicit_tls { 465 } else { 25 }, product)?,
        is_implicit_tls,
        stays_plain: false,
        ca_file: product.ca_file.clone(),
        login: login.transpose()?,
        helo,
        from,
        to,
        xclient: product.xclient,
    };
    Ok(Box::new(Smtp { settings, session: None }))
}

impl Scanner for Smtp {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure> {
        let (data, changes) = data::encode(message);
        let client = Some(origin).filter(|origin| self.settings.xclient && origin.client.is_some());
        let is_8bit = !message.is_ascii();
        let mut kept = self.session.take().filter(|_| client.is_none());
        // A server may end a kept connection at any time, which says nothing of this message.
        let is_ready = kept
            .as_mut()
            .is_some_and(|session| matches!(session.envelope(&self.settings, is_8bit), Ok(None)));
        let mut session = match kept {
            Some(session) if is_ready => session,
            _ => {
                drop(kept);
                let mut session = Session::open(&mut self.settings)?;
                let mut refusal = None;
                if let Some(origin) = client {
                    refusal = session.pose_as(origin, &self.settings)?;
                }
                if refusal.is_none() {
                    session.log_in(&self.settings)?;
                    refusal = session.envelope(&self.settings, is_8bit)?;
                }
                match refusal {
                    Some(reply) => {
                        let is_about_mail =
                            client.is_some() && !reply.blames_sender(&self.settings.from);
                        return refused(reply, is_about_mail, changes);
                    }
                    None => session,
                }
            }
        };
        let reply = session.data(&data)?;
        if !reply.is_positive() {
            return refused(reply, true, changes);
        }
        // After XCLIENT the server takes us for that client, who may not use XCLIENT again.
        self.session = Some(session).filter(|_| client.is_none());
        Ok(Scan { said: ACCEPTED.into(), raw: reply.raw, changes, ..Scan::default() })
    }

    fn reach(&mut self) -> Result<(), Failure> {
        self.settings.server.connect().map(drop)
    }
}

/// `is_about_mail` says whether the server knew anything of the message when it refused.
fn refused(reply: Reply, is_about_mail: bool, changes: Vec<String>) -> Result<Scan, Failure> {
    let (fault, what) = match reply.code / 100 {
        4 => (Fault::Deferred, "deferred"),
        5 if !reply.is_policy() => {
            (Fault::Refused, "refused for its size, form, address or login, which is no verdict")
        }
        5 if !is_about_mail => {
            (Fault::Refused, "refused before DATA, which judges this machine and not the mail")
        }
        5 => return Ok(Scan { said: REFUSED.into(), raw: reply.raw, changes, ..Scan::default() }),
        _ => (Fault::Refused, "answered out of turn"),
    };
    Err(reply.failure(fault, what))
}
