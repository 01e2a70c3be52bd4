//! The commands of one IMAP connection. None of them can change a mailbox: folders are opened with
//! EXAMINE, and messages are read with PEEK.

use mailtrial_mail::{Role, from_modified_utf7};
use mailtrial_model::Outcome;

use super::{
    Settings,
    response::{Response, Value, quoted},
    uids,
};
use crate::{Failure, Fault, link::Link, login::Login};

/// Folders that hold no incoming mail, or only show what is in the others.
const NOT_PLACES: [&str; 7] =
    ["\\Noselect", "\\NonExistent", "\\All", "\\Flagged", "\\Important", "\\Sent", "\\Drafts"];

pub struct Session {
    link: Link,
    tag: u32,
    capabilities: Vec<Value>,
    /// The open folder and its UIDVALIDITY.
    examined: Option<(String, u32)>,
}

#[derive(Clone)]
pub struct Folder {
    /// As the server spells it.
    pub wire: String,
    pub name: String,
    pub outcome: Option<Outcome>,
}

pub struct Fetched {
    pub uid: u32,
    pub arrived: Option<i64>,
    pub filed: Option<i64>,
    pub bytes: Vec<u8>,
}

impl Session {
    pub fn open(settings: &mut Settings) -> Result<Session, Failure> {
        let (host, ca_file) = (settings.server.name().to_owned(), settings.ca_file.as_deref());
        let mut link = Link::new(settings.server.connect()?);
        if settings.is_implicit_tls {
            link = link.secure(&host, ca_file)?;
        }
        let greeting = Response::read(&mut link)?;
        if !greeting.text().to_uppercase().starts_with("* OK") {
            let greeting = crate::scan::excerpt(greeting.text().as_bytes());
            return Err(Failure::new(
                Fault::Down,
                format!("{host} did not greet as IMAP does: {greeting:?}"),
            ));
        }
        let mut session = Session { link, tag: 0, capabilities: Vec::new(), examined: None };
        session.learn_capabilities()?;
        let may_be_plain =
            settings.server.is_local() && ca_file.is_none() && !session.offers("LOGINDISABLED");
        if !settings.is_implicit_tls && !may_be_plain {
            if !session.offers("STARTTLS") {
                let problem = format!(
                    "{host} offers no STARTTLS, and no password is sent in the clear. Try imaps://"
                );
                return Err(Failure::new(Fault::Down, problem));
            }
            session.run("STARTTLS")?;
            session.link = session.link.secure(&host, ca_file)?;
            session.learn_capabilities()?;
        }
        session.log_in(&settings.login)?;
        session.learn_capabilities()?;
        Ok(session)
    }

    fn log_in(&mut self, login: &Login) -> Result<(), Failure> {
        let secret = login.secret()?;
        let (mechanism, response) = login.sasl(&secret);
        let answer = match login.is_token || self.offers("AUTH=PLAIN") {
            true => self.exchange(&format!("AUTHENTICATE {mechanism}"), response.expose())?,
            false => self.exchange(
                &format!("LOGIN {} {}", quoted(&login.user), quoted(secret.expose())),
                "",
            )?,
        };
        answer.map(drop).map_err(|reply| login.refused(&reply, &secret))
    }

    /// The inbox comes first: what has left it is then found in a folder that is read later.
    pub fn folders(&mut self) -> Result<Vec<Folder>, Failure> {
        let wants_use = self.offers("SPECIAL-USE") && self.offers("LIST-EXTENDED");
        let listed = self.run(if wants_use {
            "LIST \"\" \"*\" RETURN (SPECIAL-USE)"
        } else {
            "LIST \"\" \"*\""
        })?;
        let mut folders: Vec<_> =
            listed.into_iter().filter_map(|line| folder(&line.values())).collect();
        folders.sort_by_key(|folder| folder.outcome != Some(Outcome::Inbox));
        match folders.is_empty() {
            true => Err(Failure::new(Fault::Broken, "the server listed no folder")),
            false => Ok(folders),
        }
    }

    /// Opens the folder afresh, and gives its UIDVALIDITY and UIDNEXT.
    pub fn examine(&mut self, wire: &str) -> Result<(u32, Option<u32>), Failure> {
        self.examined = None;
        let lines = self.run(&format!("EXAMINE {}", quoted(wire)))?;
        let number = |code: &str| {
            lines.iter().find_map(|line| {
                line.text().to_uppercase().split_once(code)?.1.split_once(']')?.0.parse().ok()
            })
        };
        let validity = number("[UIDVALIDITY ").ok_or_else(|| {
            Failure::new(Fault::Broken, format!("the folder {wire:?} has no UIDVALIDITY"))
        })?;
        self.examined = Some((wire.into(), validity));
        Ok((validity, number("[UIDNEXT ")))
    }

    /// In the open folder, ascending.
    pub fn search(&mut self, criteria: &str) -> Result<Vec<u32>, Failure> {
        let lines = self.run(&format!("UID SEARCH {criteria}"))?;
        let mut found: Option<Vec<u32>> = None;
        for line in &lines {
            let text = line.text();
            let mut words = text.split_ascii_whitespace().skip(1);
            if words.next().is_some_and(|word| word.eq_ignore_ascii_case("SEARCH")) {
                found
                    .get_or_insert_default()
                    .extend(words.filter_map(|word| word.parse::<u32>().ok()));
            }
        }
        // Taken for an empty folder, no answer would read as the removal of all its mail.
        let mut found =
            found.ok_or_else(|| Failure::new(Fault::Broken, "the server did not answer SEARCH"))?;
        found.sort_unstable();
        Ok(found)
    }

    /// `section` is `HEADER`, or empty for whole messages. `None` if the UIDs are no longer valid.
    pub fn fetch(
        &mut self,
        wire: &str,
        validity: u32,
        wanted: &[u32],
        section: &str,
    ) -> Result<Option<Vec<Fetched>>, Failure> {
        let is_open = self
            .examined
            .as_ref()
            .is_some_and(|open| (open.0.as_str(), open.1) == (wire, validity));
        if !is_open && self.examine(wire)?.0 != validity {
            return Ok(None);
        }
        let saved = if self.offers("SAVEDATE") { " SAVEDATE" } else { "" };
        let set = uids::write(wanted);
        let lines =
            self.run(&format!("UID FETCH {set} (UID INTERNALDATE{saved} BODY.PEEK[{section}])"))?;
        let found = lines.into_iter().filter_map(|line| fetched(&line.values(), section));
        Ok(Some(found.filter(|one| wanted.binary_search(&one.uid).is_ok()).collect()))
    }

    fn learn_capabilities(&mut self) -> Result<(), Failure> {
        self.capabilities =
            self.run("CAPABILITY")?.into_iter().flat_map(Response::values).collect();
        Ok(())
    }

    fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered.is(capability))
    }

    fn run(&mut self, command: &str) -> Result<Vec<Response>, Failure> {
        self.exchange(command, "")?.map_err(|reply| {
            let command = crate::scan::excerpt(command.as_bytes());
            Failure::new(Fault::Broken, format!("the server answered {reply:?} to {command}"))
        })
    }

    /// The untagged responses, or the server's refusal. `answer` is for its first challenge.
    fn exchange(
        &mut self,
        command: &str,
        mut answer: &str,
    ) -> Result<Result<Vec<Response>, String>, Failure> {
        self.tag += 1;
        let tag = format!("m{} ", self.tag);
        self.link.send(format!("{tag}{command}\r\n").as_bytes())?;
        let mut untagged = Vec::new();
        loop {
            let response = Response::read(&mut self.link)?;
            let text = response.text();
            match text.strip_prefix(&tag) {
                Some(status) if status.to_uppercase().starts_with("OK") => return Ok(Ok(untagged)),
                Some(status) => return Ok(Err(status.into())),
                None if text.starts_with('+') => {
                    self.link.send(format!("{}\r\n", std::mem::take(&mut answer)).as_bytes())?;
                }
                None => untagged.push(response),
            }
        }
    }
}

fn folder(values: &[Value]) -> Option<Folder> {
    let [_, list, Value::List(flags), separator, wire, ..] = values else { return None };
    let has = |flag: &str| flags.iter().any(|own| own.is(flag));
    if !list.is("LIST") || NOT_PLACES.into_iter().any(has) {
        return None;
    }
    let name = from_modified_utf7(&wire.text());
    let last = match separator {
        Value::Text(_) => name.rsplit(&*separator.text()).next()?,
        _ => &name,
    };
    let outcome = match Role::of(last) {
        _ if name.eq_ignore_ascii_case("INBOX") => Some(Outcome::Inbox),
        _ if has("\\Junk") || has("\\Trash") => Some(Outcome::Junk),
        Some(Role::Junk | Role::Trash) => Some(Outcome::Junk),
        Some(Role::Sent | Role::Drafts) => return None,
        _ => last.eq_ignore_ascii_case("quarantine").then_some(Outcome::Quarantine),
    };
    Some(Folder { wire: wire.text().into(), name, outcome })
}

fn fetched(values: &[Value], section: &str) -> Option<Fetched> {
    let [_, _, _, Value::List(items)] = values else { return None };
    let item =
        |name: &str| items.chunks_exact(2).find(|pair| pair[0].is(name)).map(|pair| &pair[1]);
    let time = |name: &str| {
        let time = jiff::Timestamp::strptime("%d-%b-%Y %H:%M:%S %z", item(name)?.text().trim());
        Some(time.ok()?.as_millisecond())
    };
    let Value::Text(bytes) = item(&format!("BODY[{section}]"))? else { return None };
    let uid = item("UID")?.text().parse().ok()?;
    Some(Fetched {
        uid,
        arrived: time("INTERNALDATE"),
        filed: time("SAVEDATE"),
        bytes: bytes.clone(),
    })
}
