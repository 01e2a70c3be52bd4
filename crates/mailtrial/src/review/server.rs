//! Serves the page to one reviewer on this machine. What it shows is private mail and live attacks,
//! so every request must carry the token and come from the page itself.

use std::{
    net::Ipv4Addr,
    process::{Command, Stdio},
};

use anyhow::{Result, anyhow};
use mailtrial_ledger::Trial;
use mailtrial_model::{report::Progress, stream::Pick};
use maud::Markup;
use tiny_http::{Header, Method, Request, Response};

use super::{
    Answer, Review,
    exhibit::Exhibits,
    page::{self, Choice},
};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

pub struct Server {
    http: tiny_http::Server,
    port: u16,
    token: String,
    /// Good for one visit. Other users can read a browser's command line, so the token is not in it.
    ticket: Option<String>,
}

/// What the page shows now. It changes only with an answer, so a reload loses nothing.
struct State {
    progress: Progress,
    pick: Option<Pick>,
}

enum Reply {
    Content(&'static str, String),
    Home,
    Refusal(u16, String),
}

impl Server {
    /// Port 0 is any that is free.
    pub fn start(port: u16) -> Result<Server> {
        let http = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            anyhow!("could not listen on port {port}: {error}. Try another --port")
        })?;
        let port = http.server_addr().to_ip().map_or(port, |address| address.port());
        Ok(Server { http, port, token: secret()?, ticket: None })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// The address is printed anyway, so it is no error if there is no browser.
    pub fn open_browser(&mut self) -> Result<()> {
        let url = format!("http://127.0.0.1:{}/{}/", self.port, self.ticket.insert(secret()?));
        let opener = match std::env::consts::OS {
            "windows" => "explorer",
            "macos" => "open",
            _ => "xdg-open",
        };
        let _ = Command::new(opener)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Ok(())
    }

    /// Runs until the reviewer presses "Finish".
    pub fn serve(mut self, review: &mut Review) -> Result<()> {
        let choices = Choice::all(review.category.as_deref());
        let (mut state, mut exhibits) = (State::of(review), Exhibits::new());
        loop {
            let request = self.http.recv()?;
            let route = self.admit(&request);
            let steps: Vec<_> = route.iter().flat_map(|route| route.split('/')).collect();
            let is_finished = (request.method(), &steps[..]) == (&Method::Post, &["finish"]);
            let mut handle = || -> Result<Reply> {
                Ok(match (request.method(), &steps[..]) {
                    (_, []) => Reply::Refusal(
                        403,
                        "Use the address that `mailtrial review` printed.".into(),
                    ),
                    (Method::Get, [""]) => {
                        let trial = Trial::open(&review.folder)?;
                        let message = state.pick.as_ref().map(|pick| pick.message);
                        let shown = message.map(|at| {
                            exhibits.get(review, &trial, at).map(|exhibit| (at, exhibit))
                        });
                        html(page::review(review, &state.progress, shown.transpose()?, &choices))
                    }
                    (Method::Get, ["page.css"]) => Reply::Content("text/css", page::STYLE.into()),
                    (Method::Get, ["keys.js"]) => {
                        Reply::Content("text/javascript", page::KEYS.into())
                    }
                    (Method::Get, _) => Reply::Home,
                    (Method::Post, ["answer", message, choice]) => {
                        // A second press, or another tab, names a message that is no longer shown.
                        let pick =
                            state.pick.clone().filter(|pick| message.parse() == Ok(pick.message));
                        let choice = choice.parse().ok().and_then(|at: usize| choices.get(at));
                        if let Some((pick, Choice { label, category, .. })) = pick.zip(choice) {
                            let reason = if label.is_some() { "review" } else { "unsure" };
                            let answer = Answer {
                                message: pick.message,
                                label: *label,
                                category: category.as_deref(),
                                reason,
                            };
                            review.save(&[pick], &[answer])?;
                            state = State::of(review);
                        }
                        Reply::Home
                    }
                    (Method::Post, ["undo"]) => {
                        if let Some(message) = review.undo()? {
                            state = State {
                                pick: Some(Pick { message, stratum: None }),
                                ..State::of(review)
                            };
                        }
                        Reply::Home
                    }
                    (Method::Post, ["finish"]) => html(page::finished(review, &state.progress)),
                    _ => Reply::Refusal(404, "There is no such page.".into()),
                })
            };
            let reply = handle().unwrap_or_else(|error| {
                Reply::Refusal(
                    500,
                    format!("Nothing was changed: {error:#}\n\nGo back, and try again."),
                )
            });
            // A browser that has gone away is no reason to stop.
            let _ = request.respond(self.response(reply));
            if is_finished {
                return Ok(());
            }
        }
    }

    /// What follows the token in the address, if the request may be answered.
    fn admit(&mut self, request: &Request) -> Option<String> {
        let header = |name: &'static str| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        // Any other name is a site that has pointed itself at this machine.
        let is_ours = |host: &&str| {
            ["127.0.0.1", "localhost"].iter().any(|name| *host == format!("{name}:{}", self.port))
        };
        let own = format!("http://{}", header("Host").filter(is_ours)?);
        if !header("Origin").map_or(*request.method() == Method::Get, |origin| origin == own) {
            return None;
        }
        let (given, route) = request.url().strip_prefix('/')?.split_once('/')?;
        if self.ticket.take_if(|ticket| is_same(given, ticket)).is_some() {
            return Some("start".into());
        }
        is_same(given, &self.token).then(|| route.split('?').next().unwrap_or_default().into())
    }

    fn response(&self, reply: Reply) -> Response<impl std::io::Read + use<>> {
        let home = format!("/{}/", self.token);
        let (status, kind, body, location) = match reply {
            Reply::Content(kind, body) => (200, kind, body, None),
            Reply::Home => (303, "text/plain", String::new(), Some(("Location", home.as_str()))),
            Reply::Refusal(status, message) => (status, "text/plain", message, None),
        };
        let kind = format!("{kind}; charset=utf-8");
        let headers = [
            ("Content-Type", kind.as_str()),
            ("Content-Security-Policy", POLICY),
            ("X-Content-Type-Options", "nosniff"),
            ("Referrer-Policy", "same-origin"),
            ("Cache-Control", "no-store"),
        ];
        let headers = headers
            .into_iter()
            .chain(location)
            .filter_map(|(name, value)| Header::from_bytes(name, value).ok());
        headers.fold(Response::from_data(body).with_status_code(status), Response::with_header)
    }
}

impl State {
    fn of(review: &Review) -> State {
        let progress = review.progress();
        State { pick: review.next(&progress, 1).pop().or_else(|| review.queued().next()), progress }
    }
}

fn html(page: Markup) -> Reply {
    Reply::Content("text/html", page.into_string())
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random numbers: {error}"))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Takes as long whichever character differs.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len()
        && given.bytes().zip(secret.bytes()).fold(0, |sum, (a, b)| sum | a ^ b) == 0
}
