//! A server's TCP or Unix socket, with one deadline for a whole exchange.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, ToSocketAddrs},
    time::{Duration, Instant},
};

use mailtrial_model::plan::Product;
use socket2::{Domain, SockAddr, Socket, Type};

use crate::{BadProduct, Failure, Fault, filter, net, scan::MAX_REPLY};

/// A host that takes longer than this to accept a connection counts as down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

type TuneTcp = fn(&Socket) -> io::Result<()>;

pub struct Server {
    /// `host:port`, or the path of a Unix socket.
    address: String,
    /// The address that last accepted, so that a name is not looked up for every message.
    resolved: Option<SocketAddr>,
    timeout: Duration,
}

pub struct Connection {
    socket: Socket,
    timeout: Duration,
    deadline: Instant,
    /// The socket's own timeout. Setting it for every call would double the system calls.
    armed: Duration,
}

impl Server {
    /// From `//HOST`, `//HOST:PORT` or `///PATH`.
    pub fn new(rest: &str, usual_port: u16, product: &Product) -> Result<Server, BadProduct> {
        let bad = |problem: &str| BadProduct(problem.into());
        let rest = rest
            .strip_prefix("//")
            .filter(|rest| !rest.is_empty())
            .ok_or_else(|| bad("no host"))?;
        let host = rest.trim_end_matches('/');
        let address = match host.rsplit_once(':').filter(|_| !host.ends_with(']')) {
            _ if rest.starts_with('/') => rest.into(),
            _ if host.contains(['/', '@', '?', ' ']) => {
                return Err(bad("only a host and port are read"));
            }
            Some((_, port)) if port.parse::<u16>().is_err() => {
                return Err(bad("the port is not a number"));
            }
            Some(_) => host.into(),
            None => format!("{host}:{usual_port}"),
        };
        Ok(Server { address, resolved: None, timeout: filter::timeout(product) })
    }

    /// For an HTTP `Host` header.
    pub fn host(&self) -> &str {
        if self.address.starts_with('/') { "localhost" } else { &self.address }
    }

    /// The host without its port, as a certificate names it.
    pub fn name(&self) -> &str {
        name(self.host())
    }

    pub fn is_local(&self) -> bool {
        net::is_loopback(self.name())
    }

    /// For a conversation, in which no short write may be held back.
    pub fn connect(&mut self) -> Result<Connection, Failure> {
        self.connect_with(|socket| socket.set_tcp_nodelay(true))
    }

    /// For one request, which on Linux then carries the last packet of the handshake.
    fn connect_to_ask(&mut self) -> Result<Connection, Failure> {
        self.connect_with(|socket| {
            #[cfg(target_os = "linux")]
            socket.set_tcp_quickack(false)?;
            socket.set_tcp_nodelay(true)
        })
    }

    fn connect_with(&mut self, tune: TuneTcp) -> Result<Connection, Failure> {
        match self.open(tune) {
            Ok(socket) => Ok(Connection {
                socket,
                timeout: self.timeout,
                deadline: Instant::now() + self.timeout,
                armed: Duration::ZERO,
            }),
            Err(error) => Err(Failure::new(
                Fault::Down,
                format!("cannot connect to {}: {error}", self.address),
            )),
        }
    }

    fn open(&mut self, tune: TuneTcp) -> io::Result<Socket> {
        if self.address.starts_with('/') {
            let address = SockAddr::unix(&self.address)?;
            let socket = Socket::new(address.domain(), Type::STREAM, None)?;
            socket.set_write_timeout(Some(self.timeout))?;
            return socket.connect(&address).map(|()| socket);
        }
        let addresses = match self.resolved.take() {
            Some(address) => vec![address],
            None => self.address.to_socket_addrs()?.collect(),
        };
        let mut failure = io::Error::other("the name has no address");
        for address in addresses {
            let connect = |socket: Socket| {
                tune(&socket)?;
                socket.connect_timeout(&address.into(), CONNECT_TIMEOUT).map(|()| socket)
            };
            match Socket::new(Domain::for_address(address), Type::STREAM, None).and_then(connect) {
                Ok(socket) => {
                    self.resolved = Some(address);
                    return Ok(socket);
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Sends one request on a new connection, and reads until `is_whole` accepts the reply or the
    /// server closes.
    pub fn exchange(
        &mut self,
        request: &[u8],
        is_whole: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<u8>, Failure> {
        let mut connection = self.connect_to_ask()?;
        let sent = connection.write_all(request);
        connection.reply(sent, is_whole)
    }

    /// The same, but closes the sending side, and reads until the server closes.
    pub fn exchange_closing(&mut self, request: &[u8]) -> Result<Vec<u8>, Failure> {
        let mut connection = self.connect_to_ask()?;
        let sent = connection.write_all(request);
        // This fails only if the server has gone, which the reply shows.
        let _ = connection.socket.shutdown(Shutdown::Write);
        connection.reply(sent, |_| false)
    }
}

/// From `HOST`, `HOST:PORT` or `[IPV6]:PORT`.
pub fn name(address: &str) -> &str {
    let host = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
    host.map_or(address, |(host, _)| host).trim_matches(['[', ']'])
}

impl Connection {
    /// Starts the time of a new exchange.
    pub fn renew(&mut self) {
        self.deadline = Instant::now() + self.timeout;
    }

    fn reply(
        &mut self,
        sent: io::Result<()>,
        is_whole: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<u8>, Failure> {
        // A server that stopped reading may have said why, but it has not judged the whole message.
        let mut reply = Vec::new();
        let mut buffer = [0; 16 << 10];
        let received = loop {
            match self.read(&mut buffer) {
                Ok(0) => break Ok(()),
                Ok(length) => reply.extend_from_slice(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => break Err(error),
            }
            if reply.len() > MAX_REPLY {
                return Err(Failure::new(Fault::Refused, "the reply is too long"));
            } else if is_whole(&reply) {
                break Ok(());
            }
        };
        match sent.and(received) {
            Ok(()) if reply.is_empty() => {
                Err(Failure::new(Fault::Broken, "the filter hung up without a reply"))
            }
            Ok(()) => Ok(reply),
            Err(error) => Err(Failure::from(error).with_raw(&reply)),
        }
    }

    fn arm(&mut self) -> io::Result<()> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        // A shorter time would round to zero, which to a socket means no limit.
        if left < Duration::from_millis(1) {
            return Err(io::ErrorKind::TimedOut.into());
        } else if self.armed.abs_diff(left) > left / 32 {
            self.socket.set_read_timeout(Some(left))?;
            self.socket.set_write_timeout(Some(left))?;
            self.armed = left;
        }
        Ok(())
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.arm()?;
        self.socket.read(buffer)
    }
}

impl Write for Connection {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.arm()?;
        self.socket.write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
