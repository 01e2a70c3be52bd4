//! A small HTTP server on loopback, for the mocks of cloud services.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use serde_json::Value;

#[derive(Debug, Default)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

pub trait Service: Send + 'static {
    /// `base` is the server's own URL.
    fn answer(&mut self, request: &Request, base: &str) -> Reply;
}

pub struct Server<S> {
    pub url: String,
    service: Arc<Mutex<S>>,
}

impl<S: Service> Server<S> {
    pub fn start(service: S) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server { url: url.clone(), service: Arc::new(Mutex::new(service)) };
        let service = server.service.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (service, url) = (service.clone(), url.clone());
                thread::spawn(move || serve(stream, &service, &url));
            }
        });
        server
    }

    /// A service that has panicked, as a mock does at a write, fails the test here.
    pub fn state(&self) -> MutexGuard<'_, S> {
        self.service.lock().expect("the mock was misused")
    }
}

fn serve(mut stream: TcpStream, service: &Mutex<impl Service>, base: &str) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let words: Vec<_> = head.iter().take(1).flat_map(|line| line.split(' ')).collect();
        let [method, target, _] = words[..] else {
            return Ok(());
        };
        let fields = head[1..].iter().filter_map(|line| line.split_once(": "));
        let mut request = Request::to(method, target);
        request.headers = fields.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
        let mut body = vec![0; request.header("content-length").parse().unwrap_or(0)];
        reader.read_exact(&mut body)?;
        request.body = String::from_utf8(body).unwrap();
        let Reply { status, headers, body } = service.lock().unwrap().answer(&request, base);
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        stream.write_all(
            format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\n\r\n{body}")
                .as_bytes(),
        )?;
    }
}

impl Request {
    pub fn to(method: &str, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Request {
            method: method.into(),
            path: decoded(path),
            query: pairs(query),
            ..Request::default()
        }
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn get(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub fn token(&self) -> &str {
        self.header("authorization").strip_prefix("Bearer ").unwrap_or_default()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub fn pairs(text: &str) -> HashMap<String, String> {
    let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(&value.replace('+', " ")))).collect()
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Reply { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// The items of one page, and where the next starts.
pub fn page<T: Clone>(items: &[T], start: &str, size: usize) -> (Vec<T>, Option<usize>) {
    let start = start.parse().unwrap_or(0).min(items.len());
    let end = items.len().min(start + size);
    (items[start..end].to_vec(), (end < items.len()).then_some(end))
}
