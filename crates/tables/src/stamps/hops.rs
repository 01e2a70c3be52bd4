//! Finds where mail entered the user's own systems, from its `Received` fields.

use std::net::IpAddr;

use super::Field;

/// How many fields, from the top, the user's own side added: those above the first hop from
/// outside. If no hop came from outside, those above the last.
pub(super) fn own_fields(fields: &[Field], own_hosts: &[String]) -> usize {
    let mut last = 0;
    for (index, hop) in hops(fields) {
        last = index;
        if !is_internal(&hop, own_hosts) {
            break;
        }
    }
    last
}

/// Whether the last host to take the mail is in one of these domains.
pub(super) fn is_delivered_by(fields: &[Field], domains: &[&str]) -> bool {
    hops(fields).next().is_some_and(|(_, hop)| {
        let host = split(&hop).1.split([' ', ';']).next().unwrap_or_default();
        domains.iter().any(|domain| is_in(host, domain))
    })
}

pub(super) fn hops(fields: &[Field]) -> impl Iterator<Item = (usize, String)> {
    let hops =
        fields.iter().enumerate().filter(|(_, (name, _))| name.eq_ignore_ascii_case("received"));
    hops.map(|(index, (_, value))| (index, value.to_ascii_lowercase()))
}

/// What comes before the word `by`, and what comes after. A client may call itself `by`.
pub(super) fn split(hop: &str) -> (&str, &str) {
    let after_name =
        hop.strip_prefix("from ").and_then(|rest| rest.find(' ')).map_or(0, |end| end + 5);
    match (hop.strip_prefix("by "), hop[after_name..].find(" by ")) {
        (Some(rest), _) => ("", rest),
        (None, Some(at)) => (&hop[..after_name + at], &hop[after_name + at + 4..]),
        (None, None) => (hop, ""),
    }
}

/// The client chooses the name after `from`, so only what the server noted can make a hop internal.
pub(super) fn is_internal(hop: &str, own_hosts: &[String]) -> bool {
    let (client, server) = split(hop);
    if !client.contains("from ") {
        return true;
    }
    let words =
        client.split([' ', '(', ')', '[', ']', '=']).map(|word| word.trim_start_matches("ipv6:"));
    let address = |word: &str| word.parse().ok().or_else(|| word.rsplit_once(':')?.0.parse().ok());
    let addresses: Vec<IpAddr> = words.filter_map(address).collect();
    let looked_up =
        client.split_once(" (").and_then(|(_, noted)| noted.split_once(" [")).map(|(name, _)| name);
    let is_own = |host: &String| {
        looked_up.is_some_and(|name| {
            !client.contains("forged") && is_in(name, &host.to_ascii_lowercase())
        })
    };
    server.contains(" with lmtp")
        || !addresses.is_empty() && addresses.iter().all(is_private)
        || own_hosts.iter().any(is_own)
}

fn is_private(address: &IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_private() || address.is_loopback() || address.is_link_local()
        }
        IpAddr::V6(address) => {
            address.is_loopback() || address.is_unique_local() || address.is_unicast_link_local()
        }
    }
}

pub(super) fn is_in(host: &str, domain: &str) -> bool {
    let host = host.trim_end_matches('.');
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
