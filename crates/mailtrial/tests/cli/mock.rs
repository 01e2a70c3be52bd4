//! A scripted filter on loopback, and a small trial to replay into it.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::sandbox::Sandbox;

/// Answers requests of spamd's or rspamd's shape: headers with a length, then the message.
pub struct Mock {
    pub address: String,
    received: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub fn start(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock =
            Mock { address: listener.local_addr().unwrap().to_string(), received: Arc::default() };
        let (answer, received) = (Arc::new(answer), mock.received.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, received) = (answer.clone(), received.clone());
                thread::spawn(move || {
                    let (is_spamd, message) = request(&stream)?;
                    if let Some(reply) = control(is_spamd, &message, &received) {
                        return stream.write_all(reply.as_bytes()).ok();
                    }
                    received.lock().unwrap().push(message.clone());
                    stream.write_all(answer(&message).as_bytes()).ok()
                });
            }
        });
        mock
    }

    pub fn received(&self) -> Vec<String> {
        self.received.lock().unwrap().clone()
    }
}

/// The controls before a run are answered as a working filter would, and not recorded.
fn control(is_spamd: bool, message: &str, received: &Mutex<Vec<String>>) -> Option<String> {
    let is_mid_run = received.lock().unwrap().len() >= 20;
    let reply = match (is_spamd, message.contains("GTUBE")) {
        (true, true) => spamd("bait"),
        (false, true) => rspamd("reject"),
        (true, false) => spamd(""),
        (false, false) => rspamd("no action"),
    };
    (message.contains("GTUBE") || message.starts_with("From: Mailtrial") && !is_mid_run)
        .then_some(reply)
}

/// Whether it is for spamd, and its message.
fn request(stream: &TcpStream) -> Option<(bool, String)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())?;
    let mut message = vec![0; length];
    reader.read_exact(&mut message).ok()?;
    Some((head[0].contains("SPAMC"), String::from_utf8(message).ok()?))
}

/// spamd's reply, from a filter that flags the word "bait".
pub fn spamd(message: &str) -> String {
    let verdict = if message.contains("bait") { "True ; 9.4" } else { "False ; 0.2" };
    format!("SPAMD/1.1 0 EX_OK\r\nContent-length: 7\r\nSpam: {verdict} / 5.0\r\n\r\nONE,TWO")
}

pub fn rspamd(action: &str) -> String {
    let body = format!(r#"{{"action":"{action}","score":4.5,"symbols":{{"ONE":{{}}}}}}"#);
    format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// A trial in the sandbox's own folder, with `each` attacks and as many good messages. Every tenth
/// attack lacks the word "bait", and every twentieth good message has it.
pub fn trial(each: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    add(&sandbox, "attack", 0..each);
    add(&sandbox, "legit", 0..each);
    sandbox
}

pub fn add(sandbox: &Sandbox, label: &str, numbers: std::ops::Range<usize>) {
    let message = |number: usize| {
        let is_bait =
            if label == "attack" { !number.is_multiple_of(10) } else { number.is_multiple_of(20) };
        let mut random =
            fastrand::Rng::with_seed((number * label.len()) as u64 * 7919 + label.len() as u64);
        let word = |_| (0..6).map(|_| random.char('c'..='z')).collect::<String>();
        format!(
            "From a@example.com Mon Jan  4 12:00:00 2027\nFrom: a@example.com\nX-Spam-Flag: YES\n\
             Subject: {label} {number}.\nMessage-ID: <{label}{number}@example.com>\n\n{} {}\n\n",
            (0..30).map(word).collect::<Vec<_>>().join(" "),
            if is_bait { "bait" } else { "" },
        )
    };
    sandbox.write(&format!("mail/{label}.mbox"), numbers.map(message).collect::<String>());
    sandbox.json(&format!("add mail/{label}.mbox --label {label}"));
}

/// `[tp, fn, fp, tn]` of the final verdicts of the product at this index in the report.
pub fn counts(sandbox: &Sandbox, product: usize) -> [u64; 4] {
    let report = sandbox.json("report");
    ["tp", "fn", "fp", "tn"]
        .map(|name| report["products"][product]["final"][name].as_u64().unwrap())
}
