//! What it means to scan a message.

use std::io;

use mailtrial_model::Origin;

/// The most that is read of a reply, above what the message itself takes.
pub(crate) const MAX_REPLY: usize = 4 << 20;

pub trait Scanner: Send {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure>;

    /// Checks that the filter is there, without sending mail.
    fn reach(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A complete answer from a filter.
#[derive(Debug, Default)]
pub struct Scan {
    /// The filter's own word for its verdict. The plan maps it to an outcome.
    pub said: String,
    pub score: Option<f64>,
    pub rules: Vec<String>,
    pub raw: Vec<u8>,
}

/// Anything short of a complete answer. It is never a verdict.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Failure {
    pub fault: Fault,
    pub problem: String,
    /// As much of a reply as there was.
    pub raw: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The filter never saw the message, and would see no other.
    Down,
    /// The exchange broke off, and another try may work.
    Broken,
    /// No answer in time. Another try would cost as long again.
    Timeout,
    /// The filter cannot judge this message.
    Refused,
}

impl Failure {
    pub fn new(fault: Fault, problem: impl Into<String>) -> Self {
        Failure { fault, problem: problem.into(), raw: Vec::new() }
    }

    pub(crate) fn with_raw(self, raw: &[u8]) -> Self {
        Failure { raw: raw.into(), ..self }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
                Failure::new(Fault::Timeout, "no answer within the timeout")
            }
            _ => Failure::new(Fault::Broken, format!("the exchange broke off: {error}")),
        }
    }
}

/// The start of a reply, to quote in a problem.
pub(crate) fn excerpt(reply: &[u8]) -> String {
    String::from_utf8_lossy(&reply[..reply.len().min(200)]).trim().into()
}
