//! How a message first came in.

use std::net::IpAddr;

/// The envelope and client of a message's original delivery, as far as its headers tell. It is data
/// for a filter to judge, and never says where a replay sends mail. No text in it holds white space
/// or a control character.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub client: Option<IpAddr>,
    /// The client's name in the reverse DNS.
    pub host: Option<String>,
    pub helo: Option<String>,
    /// Empty for a bounce.
    pub sender: Option<String>,
    pub recipient: Option<String>,
}

impl Origin {
    /// By the names that templates and JSON use.
    pub fn fields(&self) -> [(&'static str, Option<String>); 5] {
        [
            ("client", self.client.map(|address| address.to_string())),
            ("host", self.host.clone()),
            ("helo", self.helo.clone()),
            ("sender", self.sender.clone()),
            ("recipient", self.recipient.clone()),
        ]
    }
}
