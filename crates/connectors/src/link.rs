//! A kept connection for a protocol of lines, which may turn into TLS.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use rustls::{ClientConnection, StreamOwned, pki_types::ServerName};

use crate::{Failure, Fault, net, socket::Connection};

pub struct Link(BufReader<Stream>);

enum Stream {
    Plain(Connection),
    Tls(Box<StreamOwned<ClientConnection, Connection>>),
}

impl Link {
    pub fn new(connection: Connection) -> Link {
        Link(BufReader::new(Stream::Plain(connection)))
    }

    /// Verifies the server's certificate. Whatever it sent ahead of the handshake is dropped.
    pub fn secure(self, host: &str, ca_file: Option<&Path>) -> Result<Link, Failure> {
        let failure = |problem: &dyn std::fmt::Display| {
            let advice = "If the server has an authority of its own, give that as the ca_file";
            Failure::new(Fault::Down, format!("no verified TLS with {host}: {problem}. {advice}"))
        };
        let mut connection = match self.0.into_inner() {
            Stream::Plain(connection) => connection,
            secure => return Ok(Link(BufReader::new(secure))),
        };
        let name = ServerName::try_from(host.to_owned()).map_err(|error| failure(&error))?;
        let config = net::tls_config(ca_file).map_err(|error| failure(&error))?;
        let mut tls = ClientConnection::new(config, name).map_err(|error| failure(&error))?;
        tls.complete_io(&mut connection).map_err(|error| failure(&error))?;
        Ok(Link(BufReader::new(Stream::Tls(Box::new(StreamOwned::new(tls, connection))))))
    }

    /// Starts the timeout afresh.
    pub fn renew(&mut self) {
        match self.0.get_mut() {
            Stream::Plain(connection) => connection.renew(),
            Stream::Tls(stream) => stream.sock.renew(),
        }
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.renew();
        match self.0.get_mut() {
            Stream::Plain(connection) => connection.write_all(bytes),
            Stream::Tls(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }

    /// Appends one line with its end, as long as `into` stays within `limit` bytes.
    pub fn line(&mut self, into: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        let room = limit.saturating_sub(into.len());
        match self.0.by_ref().take(room as u64).read_until(b'\n', into)? {
            1.. if into.ends_with(b"\n") => Ok(()),
            length if length == room => Err(io::Error::other("the reply is too long")),
            _ => Err(hung_up()),
        }
    }

    pub fn bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(1 << 16));
        match self.0.by_ref().take(length as u64).read_to_end(&mut bytes)? == length {
            true => Ok(bytes),
            false => Err(hung_up()),
        }
    }
}

fn hung_up() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the server hung up")
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Stream::Plain(connection) => connection.read(buffer),
            Stream::Tls(stream) => stream.read(buffer),
        }
    }
}
