//! A scripted mail server on loopback.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// Is given each command, and each whole message, which starts with its first header. `None` is the
/// usual reply.
type Script = dyn Fn(&str) -> Option<&'static str> + Send + Sync;

pub struct MailServer {
    pub port: u16,
    heard: Arc<Mutex<Vec<String>>>,
}

impl MailServer {
    pub fn start(
        script: impl Fn(&str) -> Option<&'static str> + Send + Sync + 'static,
    ) -> MailServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            MailServer { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let (script, heard) = (Arc::new(script), server.heard.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, heard) = (script.clone(), heard.clone());
                thread::spawn(move || serve(&stream, &*script, &heard));
            }
        });
        server
    }

    /// The commands and messages that hold this text.
    pub fn heard(&self, text: &str) -> Vec<String> {
        self.heard.lock().unwrap().iter().filter(|one| one.contains(text)).cloned().collect()
    }
}

fn serve(mut stream: &TcpStream, script: &Script, heard: &Mutex<Vec<String>>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    // As lax as a server can be: a dot after any line feed ends the message.
    let mut lines = BufReader::new(stream)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned());
    let mut reply = "220 mock";
    loop {
        stream.write_all(format!("{reply}\r\n").as_bytes()).ok()?;
        let text = match reply.starts_with("354") {
            true => lines
                .by_ref()
                .take_while(|line| line.trim_end() != ".")
                .map(|line| line + "\n")
                .collect(),
            false => lines.next()?.trim_end().to_owned(),
        };
        heard.lock().unwrap().push(text.clone());
        reply = script(&text).unwrap_or(match text.split(' ').next()? {
            "EHLO" => "250-mock\r\n250-AUTH LOGIN\r\n250 XCLIENT NAME ADDR",
            "XCLIENT" => "220 mock",
            "DATA" => "354 go on",
            _ if text.contains("GTUBE") => "554 5.7.1 test pattern",
            _ => "250 ok",
        });
    }
}
