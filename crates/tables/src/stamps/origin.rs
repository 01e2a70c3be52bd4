//! Recovers a message's original envelope and client from the fields that its delivery added.

use std::net::IpAddr;

use mailtrial_model::Origin;

use super::{Field, hops};

/// Hops between Microsoft's own servers have public addresses.
const MICROSOFT: [&str; 2] = ["prod.outlook.com", "outlook.office365.com"];

/// Whether [`origin`] reads fields of this name.
pub fn tells_origin(name: &str) -> bool {
    ["Received", "Return-Path", "X-Original-To", "Delivered-To"]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
}

/// `own_hosts` are the names or domains of the user's relays that have public addresses.
pub fn origin(fields: &[Field], own_hosts: &[String]) -> Origin {
    let get = |name: &str| {
        fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let edge = hops::hops(fields).map(|(_, hop)| hop).find(|hop| !is_own(hop, own_hosts));
    let (client, server) = edge.as_deref().map(hops::split).unwrap_or_default();
    let named = server.split_once(" for ").and_then(|(_, rest)| rest.split([' ', ';']).next());
    let noted =
        [named, get("X-Original-To").map(String::as_str), get("Delivered-To").map(String::as_str)];
    let mut origin = Origin {
        sender: get("Return-Path")
            .and_then(|path| if path == "<>" { Some(String::new()) } else { address(path) }),
        recipient: noted.into_iter().flatten().find_map(address),
        ..Origin::default()
    };
    read_client(client, &mut origin);
    origin
}

fn is_own(hop: &str, own_hosts: &[String]) -> bool {
    let (client, server) = hops::split(hop);
    let is_microsoft = |host: Option<&str>| {
        MICROSOFT.iter().any(|domain| hops::is_in(host.unwrap_or_default(), domain))
    };
    hops::is_internal(hop, own_hosts)
        // A program that fetched the mail from the user's own mailbox.
        || [" with imap", " with pop"].iter().any(|protocol| server.contains(protocol))
        || is_microsoft(client.split(' ').nth(1)) && is_microsoft(server.split(' ').next())
}

/// Postfix and Sendmail write `from HELO (HOST [IP])`, Exchange `from HELO (IP)`, Exim
/// `from HOST ([IP] helo=HELO)` and qmail `from HOST (HELO HELO) (IP)`.
fn read_client(client: &str, origin: &mut Origin) {
    let mut words = client.split([' ', '(', ')']).filter(|word| !word.is_empty()).skip(1);
    let Some(first) = words.next() else { return };
    let (mut helo, mut noted, mut before) = (None, None, first);
    for word in words {
        match (before, word.strip_prefix("helo=")) {
            ("helo" | "ehlo", _) => helo = Some(word),
            (_, Some(name)) => helo = Some(name),
            // The client's greeting may be an address too, but it comes first and stands alone.
            _ => {
                noted = noted.or(ip(word).map(|address| {
                    (address, Some(before).filter(|_| client.contains(&format!("({before} ["))))
                }))
            }
        }
        before = word;
    }
    let (address, looked_up) = noted.or(ip(first).map(|address| (address, None))).unzip();
    let host = if helo.is_some() { Some(first) } else { looked_up.flatten() };
    let is_name = |name: &&str| {
        name.len() < 256
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    origin.client = address;
    origin.host = host
        .and_then(|host| host.rsplit('@').next())
        .map(|host| host.trim_end_matches('.'))
        .filter(|host| {
            is_name(host) && host.contains('.') && ip(host).is_none() && !client.contains("forged")
        })
        .map(String::from);
    origin.helo =
        helo.or(Some(first)).filter(|helo| is_name(helo) || ip(helo).is_some()).map(String::from);
}

/// `192.0.2.1`, `[192.0.2.1]`, `[ipv6:2001:db8::1]`, `[192.0.2.1]:2525` or `user@192.0.2.1`.
fn ip(word: &str) -> Option<IpAddr> {
    let word =
        word.rsplit('@').next().filter(|_| word.bytes().all(|byte| byte.is_ascii_graphic()))?;
    let inner = word.strip_prefix('[').and_then(|rest| rest.split(']').next()).unwrap_or(word);
    inner.trim_start_matches("ipv6:").parse().ok()
}

fn address(text: &str) -> Option<String> {
    let inner = text.rsplit_once('<').and_then(|(_, rest)| rest.split('>').next()).unwrap_or(text);
    let is_plain =
        inner.len() < 320 && inner.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'>');
    (is_plain && inner.contains('@')).then(|| inner.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(hops: &[&str], own: &[String]) -> String {
        let fields: Vec<Field> = hops.iter().map(|hop| ("Received", hop.to_string())).collect();
        origin(&fields, own).fields().map(|(_, value)| value.unwrap_or("-".into()))[..3].join(" ")
    }

    #[test]
    fn each_servers_way_of_noting_the_client_is_read() {
        for (hop, expected) in [
            ("from greet.test (host.test [203.0.113.9])", "203.0.113.9 host.test greet.test"),
            (
                "from greet.test (root@host.test. [IPv6:2001:db8::9])",
                "2001:db8::9 host.test greet.test",
            ),
            ("from [198.51.100.1] (unknown [203.0.113.9])", "203.0.113.9 - [198.51.100.1]"),
            ("from greet.test (203.0.113.9)", "203.0.113.9 - greet.test"),
            (
                "from host.test ([203.0.113.9]:25 helo=198.51.100.1)",
                "203.0.113.9 host.test 198.51.100.1",
            ),
            ("from [203.0.113.9] (helo=greet.test)", "203.0.113.9 - greet.test"),
            ("from unknown (HELO 198.51.100.1) (203.0.113.9)", "203.0.113.9 - 198.51.100.1"),
        ] {
            assert_eq!(of(&[&format!("{hop} by mx.own.test with SMTP")], &[]), expected, "{hop}");
        }
    }

    #[test]
    fn the_users_own_hops_are_passed_over() {
        let hops = [
            "from pop.own.test [198.51.100.3] by localhost with POP3 (fetchmail)",
            "from inner (inner [10.0.0.1]) by store.own.test",
            "from mx (mx.own.test [198.51.100.2]) by inner.own.test",
            "from a.test (a.test [203.0.113.9]) by mx.own.test",
            "from forged.test (forged.test [203.0.113.1]) by a.test",
        ];
        assert_eq!(of(&hops, &["own.test".into()]), "203.0.113.9 a.test a.test");
        assert_eq!(of(&hops[..2], &[]), "- - -");
    }
}
