//! What the names of a filter's rules say about a verdict.

/// Rules that fire, or fail to, because mail is replayed: later, changed, and from another machine.
const SWAYED_BY_REPLAY: &str = "DATE_IN_PAST DKIM_INVALID R_DKIM_REJECT R_DKIM_PERMFAIL DKIM_ADSP_ ARC_REJECT \
    ARC_INVALID DMARC_POLICY_REJECT DMARC_POLICY_QUARANTINE DMARC_POLICY_SOFTFAIL DMARC_REJECT DMARC_QUAR \
    SPF_FAIL SPF_SOFTFAIL SPF_HELO_FAIL SPF_HELO_SOFTFAIL R_SPF_FAIL R_SPF_SOFTFAIL VIOLATED_DIRECT_SPF \
    BLACKLIST_DKIM BLACKLIST_SPF BLACKLIST_DMARC";

/// SpamAssassin's rules for the lists that an admin or a user keeps, and the usual names of rspamd's.
const LISTS: &str = "USER_IN_WELCOMELIST USER_IN_WHITELIST USER_IN_BLOCKLIST USER_IN_BLACKLIST \
    USER_IN_DKIM_WELCOMELIST USER_IN_DKIM_WHITELIST USER_IN_SPF_WELCOMELIST USER_IN_SPF_WHITELIST \
    USER_IN_ALL_SPAM_TO SUBJECT_IN_WELCOMELIST SUBJECT_IN_BLOCKLIST LOCAL_WL_ LOCAL_BL_";

pub fn is_swayed_by_replay(rule: &str) -> bool {
    starts_with_any(rule, SWAYED_BY_REPLAY)
}

/// Whether the rule stands for an allow or block list.
pub fn is_list(rule: &str) -> bool {
    // This runs for every rule of every scan.
    ["USER_", "SUBJECT_IN", "LOCAL_"].iter().any(|start| rule.starts_with(start))
        && starts_with_any(rule, LISTS)
}

fn starts_with_any(rule: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| rule.starts_with(start))
}
