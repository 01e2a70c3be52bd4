//! Answers as rspamd does, and flags only GTUBE, so that a client's own speed shows.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:17353")?;
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| listener.incoming().flatten().for_each(|client| drop(answer(client))));
        }
    });
    Ok(())
}

fn answer(mut client: TcpStream) -> io::Result<()> {
    let mut request = BufReader::with_capacity(64 << 10, &client);
    let head = (&mut request).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut message = vec![0; head.filter_map(length).last().unwrap_or(0)];
    request.read_exact(&mut message)?;
    let is_test = str::from_utf8(&message).is_ok_and(|text| text.contains("GTUBE-STANDARD"));
    let (action, score) = if is_test { ("reject", 15) } else { ("no action", 0) };
    let body =
        format!(r#"{{"action":"{action}","score":{score},"required_score":15,"symbols":{{}}}}"#);
    let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json";
    client.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
