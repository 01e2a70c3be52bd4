//! What each filter's stamp means. A word that is not known is an `error`, and is kept, so that the
//! plan's `outcomes` can give it a meaning.

use mailtrial_model::{Observed, Outcome, rule_names};

use super::{Stamp, Stamper, Trusted};
use crate::layout::export::{BYPASSED, INBOX, JUNK};

const fn stamper(
    name: &'static str,
    fields: &'static [&'static str],
    verdict: fn(&Trusted) -> Option<Stamp>,
) -> Stamper {
    Stamper { name, fields, verdict, vouching_domains: &[] }
}

pub const STAMPERS: &[Stamper] = &[
    stamper("spamassassin", &["X-Spam-Status", "X-Spam-Flag"], spamassassin),
    stamper("rspamd", &["X-Rspamd-Action", "X-Spamd-Result", "X-Spam"], rspamd),
    Stamper {
        vouching_domains: &["outlook.com", "office365.us", "outlook.cn"],
        ..stamper(
            "microsoft",
            &["X-Forefront-Antispam-Report", "X-MS-Exchange-Organization-SCL"],
            microsoft,
        )
    },
    stamper("gmail", &["X-Gm-Spam", "X-Gm-Phishy"], gmail),
    stamper("proofpoint", &["X-Proofpoint-Spam-Details"], proofpoint),
    stamper("mimecast", &["X-Mimecast-Spam-Score"], mimecast),
    stamper(
        "barracuda",
        &["X-Barracuda-Spam-Status", "X-BESS-Spam-Status", "X-ASG-Whitelist"],
        barracuda,
    ),
];

fn stamp(observed: Observed, said: &str, score: Option<f64>) -> Option<Stamp> {
    Some(Stamp { observed, said: said.into(), score })
}

fn words(value: &str) -> impl Iterator<Item = &str> {
    value.split([' ', ',', ';']).filter(|word| !word.is_empty())
}

/// The value of `key=value` or `key:value`. The whole key must match: `score` is not `spamscore`.
fn value_of<'a>(field: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = words(field).filter_map(|word| word.split_once(['=', ':']));
    pairs.find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn yes_or_no(field: &str) -> Option<(Observed, &'static str)> {
    match words(field).next()?.to_ascii_lowercase().as_str() {
        "yes" => Some((JUNK, "yes")),
        "no" => Some((INBOX, "no")),
        _ => None,
    }
}

fn spamassassin(fields: &Trusted) -> Option<Stamp> {
    let status = fields.get("X-Spam-Status").or_else(|| fields.get("X-Spam-Flag"))?;
    let (observed, said) = yes_or_no(status)?;
    let score = value_of(status, "score").or_else(|| value_of(status, "hits")).and_then(number);
    match status.split([' ', ',', '=', '[', ']']).find(|rule| rule_names::is_list(rule)) {
        Some(rule) => stamp(BYPASSED, rule, score),
        None => stamp(observed, said, score),
    }
}

/// `X-Spamd-Result` says `False` for all but rejected mail, so it gives only the score.
fn rspamd(fields: &Trusted) -> Option<Stamp> {
    let result = fields.get("X-Spamd-Result").and_then(|result| result.split_once('['));
    let score = result.and_then(|(_, rest)| number(words(rest).next()?));
    let action = match (fields.get("X-Rspamd-Action"), fields.get("X-Spam")) {
        (Some(action), _) => action,
        (None, Some(mark)) if yes_or_no(mark)?.0 == JUNK => "add header",
        // rspamd adds this field on its own, so one further down may be its verdict.
        (None, None) if fields.doubts("X-Spam") => return None,
        (None, _) => "no action",
    };
    let meaning = crate::format::RSPAMD_ACTIONS.iter().find(|(own, _)| *own == action);
    let observed = meaning.map_or(action, |(_, meaning)| meaning).parse();
    stamp(observed.unwrap_or(Observed::ERROR), action, score)
}

fn microsoft(fields: &Trusted) -> Option<Stamp> {
    let report = fields.get("X-Forefront-Antispam-Report").unwrap_or_default();
    if matches!(value_of(report, "DIR"), Some("OUT" | "INT")) {
        return None;
    }
    // -1 says that the filter was skipped.
    let level = fields.get("X-MS-Exchange-Organization-SCL").or(value_of(report, "SCL"));
    let score = value_of(report, "SCL").and_then(number).filter(|level| *level >= 0.0);
    if level == Some("-1") && matches!(value_of(report, "SFV"), None | Some("" | "NSPM")) {
        return stamp(BYPASSED, "SCL:-1", None);
    }
    let delivery = fields.get("X-Microsoft-Antispam-Mailbox-Delivery").unwrap_or_default();
    let is_by_rule = ["ucf", "jmr"].iter().any(|key| value_of(delivery, key) == Some("1"));
    let is_junked = value_of(delivery, "dest") == Some("J") && !is_by_rule;
    let verdict = value_of(report, "SFV")?;
    let observed = match verdict {
        "SKQ" => Observed::Outcome(Outcome::Quarantine),
        "SPM" => JUNK,
        "SKN" | "SKA" | "SFE" | "SKI" | "SKS" | "SKB" | "BLK" => BYPASSED,
        "NSPM" if value_of(report, "IPV") == Some("CAL") => {
            return stamp(BYPASSED, "IPV:CAL", score);
        }
        // Spoofing and impersonation are judged apart from spam.
        "NSPM" if is_junked => return stamp(JUNK, "dest:J", score),
        "NSPM" => INBOX,
        _ => Observed::ERROR,
    };
    stamp(observed, &format!("SFV:{verdict}"), score)
}

fn gmail(fields: &Trusted) -> Option<Stamp> {
    match (fields.get("X-Gm-Spam"), fields.get("X-Gm-Phishy")) {
        (_, Some("1")) => stamp(JUNK, "phishy", None),
        (Some("1"), _) => stamp(JUNK, "spam", None),
        (Some("0"), _) => stamp(INBOX, "clean", None),
        _ => None,
    }
}

/// Admins name the rules, so only the stock endings are known.
fn proofpoint(fields: &Trusted) -> Option<Stamp> {
    let details = fields.get("X-Proofpoint-Spam-Details")?;
    let rule = value_of(details, "rule").filter(|rule| !rule.starts_with("outbound"))?;
    let observed = match rule.rsplit('_').next()? {
        "spam" if rule.ends_with("not_spam") => INBOX,
        "notspam" => INBOX,
        "spam" | "phish" | "malware" | "impostor" => JUNK,
        _ => Observed::ERROR,
    };
    stamp(observed, rule, value_of(details, "score").and_then(number))
}

/// The score at which mail is flagged is the site's own, so only 0 is a verdict.
fn mimecast(fields: &Trusted) -> Option<Stamp> {
    let said = fields.get("X-Mimecast-Spam-Score")?;
    let score = number(said)?;
    stamp(if score <= 0.0 { INBOX } else { Observed::ERROR }, said, Some(score))
}

fn barracuda(fields: &Trusted) -> Option<Stamp> {
    if fields.get("X-ASG-Whitelist").is_some() {
        return stamp(BYPASSED, "whitelist", None);
    }
    let status =
        fields.get("X-Barracuda-Spam-Status").or_else(|| fields.get("X-BESS-Spam-Status"))?;
    let level = |key| value_of(status, key).and_then(number);
    let score = level("SCORE");
    // The cloud service gives no yes or no.
    let by_levels = || {
        let levels = ["TAG_LEVEL", "QUARANTINE_LEVEL", "KILL_LEVEL"].into_iter().filter_map(level);
        yes_or_no(if score? >= levels.reduce(f64::min)? { "yes" } else { "no" })
    };
    let (observed, said) = yes_or_no(status).or_else(by_levels)?;
    stamp(observed, said, score)
}
