//! The steps of one SMTP connection.

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use mailtrial_model::Origin;

use super::{Settings, reply::Reply};
use crate::{Failure, Fault, link::Link};

pub struct Session {
    /// `None` only while it turns into TLS.
    link: Option<Link>,
    /// The lines of the reply to EHLO, in upper case and split into words.
    extensions: Vec<Vec<String>>,
    /// Between transactions, where QUIT is read as a command.
    is_idle: bool,
}

impl Session {
    /// Greets the server, with TLS unless it is on this machine and has none that can be verified.
    pub fn open(settings: &mut Settings) -> Result<Session, Failure> {
        let (host, ca_file) = (settings.server.name().to_owned(), settings.ca_file.clone());
        let secure = |link: Link| link.secure(&host, ca_file.as_deref());
        let mut link = Link::new(settings.server.connect()?);
        if settings.is_implicit_tls {
            link = secure(link)?;
        }
        let mut session = Session { link: Some(link), extensions: Vec::new(), is_idle: false };
        expect(Reply::read(session.link())?, "the server turned the connection down")?;
        expect(session.hello(&settings.helo)?, "the server turned EHLO down")?;
        let may_be_plain = settings.server.is_local() && ca_file.is_none();
        let is_offered = session.offers("STARTTLS", None);
        if settings.is_implicit_tls || may_be_plain && (settings.stays_plain || !is_offered) {
            return Ok(session);
        } else if !is_offered {
            let problem =
                format!("{host} offers no STARTTLS, and mail is not sent to it in the clear");
            return Err(Failure::new(Fault::Down, problem));
        }
        expect(session.ask("STARTTLS")?, "the server turned STARTTLS down")?;
        session.link = match session.link.take().map(secure).transpose() {
            Err(_) if may_be_plain => {
                settings.stays_plain = true;
                return Session::open(settings);
            }
            secured => secured?,
        };
        expect(session.hello(&settings.helo)?, "the server turned EHLO down")?;
        Ok(session)
    }

    /// Makes the server take us for the original client. Gives its refusal of that client.
    pub fn pose_as(
        &mut self,
        origin: &Origin,
        settings: &Settings,
    ) -> Result<Option<Reply>, Failure> {
        let (Some(client), true) = (origin.client, self.offers("XCLIENT", Some("ADDR"))) else {
            let problem = "the server offers no XCLIENT to this machine. Allow that (in Postfix, with \
                           smtpd_authorized_xclient_hosts), or take xclient out of the plan";
            return Err(Failure::new(Fault::Down, problem));
        };
        let mut command = match client {
            IpAddr::V4(address) => format!("XCLIENT ADDR={address}"),
            IpAddr::V6(address) => format!("XCLIENT ADDR=IPV6:{address}"),
        };
        if self.offers("XCLIENT", Some("NAME")) {
            command += &format!(" NAME={}", origin.host.as_deref().unwrap_or("[UNAVAILABLE]"));
        }
        let mut reply = self.ask(&command)?;
        if reply.is_positive() {
            reply = self.hello(origin.helo.as_ref().unwrap_or(&settings.helo))?;
        } else if String::from_utf8_lossy(&reply.raw).contains("authoriz") {
            return Err(reply.failure(Fault::Down, "the server turned XCLIENT down"));
        }
        Ok(Some(reply).filter(|reply| !reply.is_positive()))
    }

    pub fn log_in(&mut self, settings: &Settings) -> Result<(), Failure> {
        let Some(login) = &settings.login else { return Ok(()) };
        let secret = login.secret()?;
        let (mechanism, response) = login.sasl(&secret);
        let mut reply;
        if login.is_token || self.offers("AUTH", Some(mechanism)) {
            reply = self.ask(&format!("AUTH {mechanism} {}", response.expose()))?;
            // XOAUTH2 explains a refusal in a challenge, which takes an empty answer.
            if reply.code == 334 {
                reply = self.ask("")?;
            }
        } else {
            reply = self.ask("AUTH LOGIN")?;
            for answer in [&login.user, secret.expose()] {
                if reply.code == 334 {
                    reply = self.ask(&BASE64_STANDARD.encode(answer))?;
                }
            }
        }
        let refusal = || login.refused(String::from_utf8_lossy(&reply.raw).trim(), &secret);
        match reply.code / 100 {
            2 => Ok(()),
            4 => Err(Failure { fault: Fault::Deferred, ..refusal() }),
            _ => Err(refusal()),
        }
    }

    /// Goes as far as the server's call for the data. Gives its refusal.
    pub fn envelope(
        &mut self,
        settings: &Settings,
        is_8bit: bool,
    ) -> Result<Option<Reply>, Failure> {
        let body = if is_8bit && self.offers("8BITMIME", None) { " BODY=8BITMIME" } else { "" };
        let commands = [
            format!("MAIL FROM:<{}>{body}\r\n", settings.from),
            format!("RCPT TO:<{}>\r\n", settings.to),
            "DATA\r\n".into(),
        ];
        let is_pipelined = self.offers("PIPELINING", None);
        self.is_idle = false;
        if is_pipelined {
            self.link().send(commands.concat().as_bytes())?;
        }
        for (command, class) in commands.iter().zip([2, 2, 3]) {
            if !is_pipelined {
                self.link().send(command.as_bytes())?;
            }
            let reply = Reply::read(self.link())?;
            if reply.code / 100 != class {
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    pub fn data(&mut self, data: &[u8]) -> Result<Reply, Failure> {
        let sent = self.link().send(data);
        match (sent, Reply::read(self.link())) {
            (Ok(()), Ok(reply)) => {
                self.is_idle = true;
                Ok(reply)
            }
            // Sending it again at once could deliver it twice.
            (Ok(()), Err(failure)) => Err(Failure::new(
                if failure.fault == Fault::Timeout { Fault::Timeout } else { Fault::Refused },
                format!("no reply to the whole message, which may yet be delivered: {failure}"),
            )),
            (Err(_), Ok(reply)) => Err(reply.failure(Fault::Refused, "the server stopped reading")),
            (Err(error), Err(_)) => Err(error.into()),
        }
    }

    fn hello(&mut self, name: &str) -> Result<Reply, Failure> {
        let mut reply = self.ask(&format!("EHLO {name}"))?;
        if matches!(reply.code, 500 | 502) {
            reply = self.ask(&format!("HELO {name}"))?;
        }
        let text = String::from_utf8_lossy(&reply.raw).to_uppercase();
        let words = |line: &str| {
            line.get(4..).unwrap_or_default().split([' ', '=']).map(String::from).collect()
        };
        self.extensions = text.lines().skip(1).map(words).collect();
        Ok(reply)
    }

    fn offers(&self, extension: &str, parameter: Option<&str>) -> bool {
        self.extensions.iter().any(|words| {
            words[0] == extension
                && parameter.is_none_or(|wanted| words.iter().any(|word| word == wanted))
        })
    }

    fn ask(&mut self, command: &str) -> Result<Reply, Failure> {
        self.link().send(format!("{command}\r\n").as_bytes())?;
        Reply::read(self.link())
    }

    fn link(&mut self) -> &mut Link {
        self.link.as_mut().expect("a session without a link is dropped")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_idle {
            let _ = self.link().send(b"QUIT\r\n");
        }
    }
}

/// For the steps before the server has heard of any message.
fn expect(reply: Reply, problem: &str) -> Result<(), Failure> {
    match reply.code / 100 {
        2 => Ok(()),
        4 => Err(reply.failure(Fault::Deferred, "deferred")),
        _ => Err(reply.failure(Fault::Down, problem)),
    }
}
