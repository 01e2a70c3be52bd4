//! What it means to scan a message.

use std::{io, time::Duration};

use mailtrial_model::{Label, Origin};

/// The most that is read of a reply, above what the message itself takes.
pub(crate) const MAX_REPLY: usize = 4 << 20;

pub trait Scanner: Send {
    fn scan(&mut self, message: &[u8], origin: &Origin) -> Result<Scan, Failure>;

    /// Checks that the filter is there, without sending mail.
    fn reach(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether the filter is known to flag its protocol's usual test pattern.
    fn honours_pattern(&mut self) -> bool {
        false
    }

    /// Tells a filter that is taught the truth about the message that it last scanned.
    fn learn(&mut self, _label: Label) -> Result<(), Failure> {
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
    /// Why a list seems to have decided, where no rule's name says so.
    pub listed: Option<String>,
    /// What the protocol had to change in the message.
    pub changes: Vec<String>,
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
    /// The server asks for this message to be tried later, as greylisting does.
    Deferred,
    /// The server asks for all mail to wait, and may say how long.
    Throttled(Option<Duration>),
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
