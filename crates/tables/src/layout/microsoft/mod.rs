//! Microsoft 365's logs and exports, and the words that they share.

pub(super) mod explorer;
pub(super) mod hunting;
pub(super) mod submissions;
pub(super) mod trace;

use std::borrow::Cow;

use mailtrial_model::Observed;

use super::export::*;
use crate::{error::Fault, network_ids::network_id, reader::Output};

const PRODUCT: &str = "microsoft-365";

const LOCATIONS: &[(&str, Observed)] = &[
    ("inboxfolder", INBOX),
    ("inbox", INBOX),
    ("junk", JUNK),
    ("junkfolder", JUNK),
    ("deleteditems", JUNK),
    ("deleteditemsfolder", JUNK),
    ("quarantine", QUARANTINE),
    ("dropped", BLOCKED),
    // Such as a full mailbox. It is listed as blocked, but judges nothing.
    ("failed", ERROR),
    // The log does not follow the message to its folder.
    ("onpremisesexternal", MISSING),
    ("onpremexternal", MISSING),
    ("forwarded", MISSING),
    ("unknown", MISSING),
    ("", MISSING),
];

/// What a row says of one copy's delivery.
struct Arrival<'a> {
    direction: Option<&'a [u8]>,
    action: &'a [u8],
    location: &'a [u8],
    /// Whether a list allowed or blocked it. `None` where the export does not say.
    overrides: Option<[&'a [u8]; 2]>,
    /// Which list or rule did so.
    sources: [&'a [u8]; 2],
    /// The threats, how sure the filter was, and the policy that acted.
    reasons: [&'a [u8]; 3],
    methods: &'a [u8],
}

impl<'a> Arrival<'a> {
    /// The outcome, and the word that decided it.
    fn judge(
        &self,
        words: &Vocabulary<Observed>,
        output: &mut Output,
    ) -> Result<(Observed, &'a [u8]), Fault> {
        let all = self.overrides.unwrap_or_default().into_iter().chain(self.sources);
        let mentions = |word| all.clone().any(|cell| has(cell, word));
        check_direction(self.direction.unwrap_or_default())?;
        if mentions("phishingsimulation") {
            return Err(SIMULATION);
        }
        if self.direction.is_none() {
            output.remark(NO_DIRECTION);
        }
        if self.overrides.is_none() {
            output.remark(NO_BYPASS);
        }
        let by_list = self
            .overrides
            .unwrap_or_default()
            .into_iter()
            .find(|cell| has(cell, "allow") || has(cell, "block"));
        let is_flagged = || words.get(self.location).is_some_and(is_flagged);
        let (usual, said): (_, &[u8]) = if mentions("quarantinerelease") {
            (QUARANTINE, b"Quarantine release")
        } else if let Some(word) = by_list {
            (BYPASSED, word)
        } else if self.direction.is_some_and(|word| !is(word, "inbound")) {
            output.remark("the direction is unknown, so they have no verdict");
            (MISSING, b"Unknown direction")
        } else if is(self.action, "replaced") && !is_flagged() {
            (MISSING, self.action)
        } else if is_flagged() && is_partners(self.methods) {
            (INBOX, b"Thirdparty")
        } else if is(self.action, "delivered") && has(self.location, "deleted") {
            // The filter let it through, and the user's own rule filed it.
            (INBOX, self.action)
        } else {
            let observed = words.read(self.location, output).unwrap_or(ERROR);
            (who_releases(observed, self.reasons), self.location)
        };
        Ok((words.stated(said).unwrap_or(usual), said))
    }
}

fn check_direction(direction: &[u8]) -> Result<(), Fault> {
    match direction {
        _ if is(direction, "outbound") => Err(OUTBOUND),
        _ if is(direction, "intraorg") => Err(INTERNAL),
        _ => Ok(()),
    }
}

fn is_flagged(observed: Observed) -> bool {
    matches!(observed, Observed::Outcome(outcome) if outcome.is_flagged())
}

/// Inferred from the reasons: by default only an admin may release these.
fn who_releases(observed: Observed, reasons: [&[u8]; 3]) -> Observed {
    const ADMINS: [&str; 6] = [
        "malware",
        "highconfidencephish",
        "phishhigh",
        "safeattachments",
        "transportrule",
        "filetype",
    ];
    let is_admins = || reasons.iter().any(|cell| ADMINS.iter().any(|word| has(cell, word)));
    if observed == QUARANTINE && is_admins() { ADMIN_QUARANTINE } else { observed }
}

/// Whether a partner's product alone found the threat. The methods are a list, or JSON with a list
/// for each kind of threat.
fn is_partners(methods: &[u8]) -> bool {
    let is_kind = |word: &&[u8]| ["", "phish", "spam", "malware"].iter().any(|kind| is(word, kind));
    let mut named = methods.split(|byte| b",;:[]{}".contains(byte)).filter(|word| !is_kind(word));
    has(methods, "thirdparty") && named.all(|word| has(word, "thirdparty"))
}

/// A message that is sent again keeps its Message-ID and gets a new network id, so that is part of
/// the copy's name.
fn copy<'a>(address: Cow<'a, str>, network: &[u8]) -> Cow<'a, str> {
    match network_id(network) {
        id if id.is_empty() => address,
        id => format!("{address} {id}").into(),
    }
}
