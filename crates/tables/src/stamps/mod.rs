//! Verdicts that a filter left in the headers of delivered mail.
//!
//! A sender can write any header, and the sender's own filter often has. What lies above the
//! `Received` field of the hop that took the mail from outside was added by the user's side. What
//! lies below is trusted only where something vouches for it.

mod filters;
mod hops;
mod origin;

use mailtrial_model::Observed;

pub use filters::STAMPERS;
pub use origin::{origin, tells_origin};

/// A header field's name, and its value on one line.
pub type Field<'a> = (&'a str, String);

/// A kind of filter that stamps mail.
#[derive(Debug)]
pub struct Stamper {
    pub name: &'static str,
    /// Any of these is its stamp.
    fields: &'static [&'static str],
    /// Gives `None` for a stamp that it does not understand.
    verdict: fn(&Trusted) -> Option<Stamp>,
    /// Mail delivered by a host in these domains has had stamps from outside renamed or removed.
    vouching_domains: &'static [&'static str],
}

#[derive(Debug, Default)]
pub struct Trust {
    /// Names or domains of the user's relays that have public addresses.
    pub own_hosts: Vec<String>,
    /// The filter stamps every message at the end of its headers.
    pub is_appended: bool,
}

#[derive(Debug, PartialEq)]
pub struct Stamp {
    pub observed: Observed,
    /// The filter's own word.
    pub said: String,
    pub score: Option<f64>,
}

/// Why a message gave no verdict.
#[derive(Debug, PartialEq)]
pub struct Unread {
    pub reason: &'static str,
    pub has_stamp: bool,
}

struct Trusted<'a> {
    /// The fields that may be believed, the most recently added first.
    believed: Vec<&'a Field<'a>>,
    doubted: &'a [Field<'a>],
}

impl Stamper {
    /// `fields` are all those of the message, in order.
    pub fn read(&self, fields: &[Field], trust: &Trust) -> Result<Stamp, Unread> {
        let (own, below) = fields.split_at(hops::own_fields(fields, &trust.own_hosts));
        let trusted = match trust.is_appended
            || hops::is_delivered_by(fields, self.vouching_domains)
        {
            true => {
                Trusted { believed: own.iter().chain(below.iter().rev()).collect(), doubted: &[] }
            }
            false => Trusted { believed: own.iter().collect(), doubted: below },
        };
        let is_believed = self.fields.iter().any(|name| trusted.get(name).is_some());
        let is_doubted = self.fields.iter().any(|name| trusted.doubts(name));
        let reason = match is_believed.then(|| (self.verdict)(&trusted)) {
            Some(Some(stamp)) => return Ok(stamp),
            _ if is_doubted => "the stamp could be the sender's: see --appended and --own-host",
            Some(None) => "the stamp gives no verdict on incoming mail",
            None => "no stamp",
        };
        Err(Unread { reason, has_stamp: is_believed || is_doubted })
    }
}

impl<'a> Trusted<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        let field = self.believed.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        field.map(|(_, value)| value.as_str())
    }

    fn doubts(&self, name: &str) -> bool {
        self.doubted.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EDGE: &str =
        "Received: from out.sender.example ([203.0.113.9]) by mx.own.example with ESMTP";

    fn read(
        filter: &str,
        lines: &[&str],
        trust: &Trust,
    ) -> Result<(&'static str, Option<f64>), &'static str> {
        let fields = lines.iter().map(|line| line.split_once(": ").unwrap());
        let fields: Vec<Field> = fields.map(|(name, value)| (name, value.into())).collect();
        let stamper = STAMPERS.iter().find(|stamper| stamper.name == filter).unwrap();
        let stamp = stamper.read(&fields, trust).map_err(|unread| unread.reason)?;
        Ok((stamp.observed.name(), stamp.score))
    }

    #[test]
    fn each_filter_is_read() {
        let cases: &[(&str, &[&str], &str, Option<f64>)] = &[
            (
                "spamassassin",
                &["X-Spam-Status: No, score=-1.9 required=5.0 tests=BAYES_00"],
                "inbox",
                Some(-1.9),
            ),
            ("spamassassin", &["X-Spam-Status: Yes, hits=7.5 required=5.0"], "junk", Some(7.5)),
            (
                "spamassassin",
                &["X-Spam-Status: No, score=-99 tests=A, USER_IN_WELCOMELIST"],
                "bypassed",
                Some(-99.0),
            ),
            ("spamassassin", &["X-Spam-Flag: YES"], "junk", None),
            (
                "rspamd",
                &["X-Spamd-Result: default: False [7.50 / 15.00]; A(1)[]", "X-Spam: Yes"],
                "junk",
                Some(7.5),
            ),
            ("rspamd", &["X-Spamd-Result: default: False [3.30 / 15.00]"], "inbox", Some(3.3)),
            ("rspamd", &["X-Rspamd-Action: rewrite subject"], "junk", None),
            (
                "microsoft",
                &["X-Forefront-Antispam-Report: SCL:5;SRV:; SFV:SPM;DIR:INB;"],
                "junk",
                Some(5.0),
            ),
            (
                "microsoft",
                &["X-Forefront-Antispam-Report: SCL:1;SFV:NSPM;CAT:NONE"],
                "inbox",
                Some(1.0),
            ),
            ("microsoft", &["X-Forefront-Antispam-Report: SCL:-1;SFV:SKQ"], "quarantine", None),
            (
                "microsoft",
                &["X-Forefront-Antispam-Report: SCL:-1;IPV:CAL;SFV:NSPM"],
                "bypassed",
                None,
            ),
            (
                "microsoft",
                &[
                    "X-Forefront-Antispam-Report: SFV:NSPM;CAT:SPOOF",
                    "X-Microsoft-Antispam-Mailbox-Delivery: ucf:0;jmr:0;dest:J;",
                ],
                "junk",
                None,
            ),
            ("microsoft", &["X-Forefront-Antispam-Report: SCL:-1;SFV:NSPM"], "bypassed", None),
            ("microsoft", &["X-MS-Exchange-Organization-SCL: -1"], "bypassed", None),
            ("gmail", &["X-Gm-Spam: 0", "X-Gm-Phishy: 1"], "junk", None),
            (
                "proofpoint",
                &["X-Proofpoint-Spam-Details: rule=notspam mlxlogscore=999 score=0"],
                "inbox",
                Some(0.0),
            ),
            (
                "proofpoint",
                &["X-Proofpoint-Spam-Details: spamscore=3 score=99 rule=inbound_phish"],
                "junk",
                Some(99.0),
            ),
            (
                "proofpoint",
                &["X-Proofpoint-Spam-Details: rule=house_rule score=60"],
                "error",
                Some(60.0),
            ),
            ("mimecast", &["X-Mimecast-Spam-Score: 0"], "inbox", Some(0.0)),
            (
                "barracuda",
                &["X-Barracuda-Spam-Status: Yes, SCORE=4.10 using TAG_LEVEL=3.5"],
                "junk",
                Some(4.1),
            ),
            (
                "barracuda",
                &["X-BESS-Spam-Status: SCORE=0.50 using scores of KILL_LEVEL=7.0"],
                "inbox",
                Some(0.5),
            ),
            ("barracuda", &["X-ASG-Whitelist: Sender"], "bypassed", None),
        ];
        for (filter, stamps, outcome, score) in cases {
            let lines = [stamps, &[EDGE][..]].concat();
            assert_eq!(
                read(filter, &lines, &Trust::default()),
                Ok((*outcome, *score)),
                "{stamps:?}"
            );
        }
    }

    #[test]
    fn a_stamp_below_the_own_hop_is_not_believed() {
        let (own, forged) = ("X-Spam-Status: Yes, score=9", "X-Spam-Status: No, score=0");
        let local = "Received: from localhost (localhost [127.0.0.1]) by mx.own.example";
        let inner =
            "Received: from mx.own.example (mx.own.example [10.0.0.2]) by store.own.example";
        let plain = |lines: &[&str]| read("spamassassin", lines, &Trust::default());
        assert_eq!(plain(&[inner, local, own, EDGE, forged]), Ok(("junk", Some(9.0))));
        assert!(plain(&[EDGE, forged, local, EDGE]).is_err());
        assert!(plain(&[forged]).is_err());
        let split = ["X-Spamd-Result: default: False [7.50 / 15.00]", EDGE, "X-Spam: Yes"];
        assert!(read("rspamd", &split, &Trust::default()).is_err());
        for greeting in ["localhost", "[127.0.0.1]", "mx.own.example", "with LMTP"] {
            let edge =
                format!("Received: from {greeting} (unknown [203.0.113.9]) by mx.own.example");
            let trust = Trust { own_hosts: vec!["own.example".into()], is_appended: false };
            assert!(read("spamassassin", &[&edge, forged, EDGE], &trust).is_err(), "{greeting}");
        }
        let appended = Trust { is_appended: true, ..Trust::default() };
        assert_eq!(read("spamassassin", &[EDGE, forged, own], &appended), Ok(("junk", Some(9.0))));
    }

    #[test]
    fn a_relay_with_a_public_address_is_own_only_if_named() {
        let relay =
            "Received: from mx.own.example (mx.own.example [198.51.100.2]) by store.own.example";
        let lines = [relay, "X-Spam-Flag: YES", EDGE];
        assert!(read("spamassassin", &lines, &Trust::default()).is_err());
        let trust = Trust { own_hosts: vec!["own.example".into()], is_appended: false };
        assert_eq!(read("spamassassin", &lines, &trust), Ok(("junk", None)));
    }

    #[test]
    fn microsoft_vouches_only_for_incoming_mail_that_it_delivered() {
        let delivered =
            "Received: from a.prod.outlook.com (2603:10b6::1) by b.prod.outlook.com with HTTPS";
        let stamp = "X-Forefront-Antispam-Report: SFV:SPM;DIR:INB";
        let plain = |lines: &[&str]| read("microsoft", lines, &Trust::default());
        assert_eq!(plain(&[delivered, stamp]), Ok(("junk", None)));
        assert!(plain(&[EDGE, delivered, stamp]).is_err());
        assert!(plain(&[delivered, "X-Forefront-Antispam-Report: SFV:NSPM;DIR:OUT"]).is_err());
        assert_eq!(
            plain(&[delivered, "X-Forefront-Antispam-Report-Untrusted: SFV:NSPM"]),
            Err("no stamp")
        );
    }
}
