//! A verdict in a JSON reply.

use mailtrial_model::{Observed, Outcome};
use serde_json::Value;

use crate::{Failure, Fault, Scan, scan::excerpt};

const PASSED: Observed = Observed::Outcome(Outcome::Inbox);
const FLAGGED: Observed = Observed::Outcome(Outcome::Junk);

/// Not true and false, which mean one thing under `is_spam` and the other under `is_safe`.
pub const USUAL_WORDS: &[(&str, Observed)] =
    &[("ham", PASSED), ("clean", PASSED), ("inbox", PASSED), ("spam", FLAGGED), ("junk", FLAGGED)];

/// Where a score pointer is given, a reply without a score is no verdict.
pub fn scan(
    raw: &[u8],
    verdict_pointer: &str,
    score_pointer: Option<&str>,
) -> Result<Scan, Failure> {
    let failure = |problem: String| {
        Failure::new(Fault::Refused, format!("{problem}: {:?}", excerpt(raw))).with_raw(raw)
    };
    let reply: Value =
        serde_json::from_slice(raw).map_err(|_| failure("the reply is not JSON".into()))?;
    let said = match reply.pointer(verdict_pointer) {
        Some(Value::String(word)) => word.clone(),
        Some(word @ (Value::Bool(_) | Value::Number(_))) => word.to_string(),
        _ => return Err(failure(format!("the reply has no verdict at {verdict_pointer}"))),
    };
    let score = score_pointer.map(|pointer| {
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let score = reply.pointer(pointer).and_then(number).filter(|score| score.is_finite());
        score.ok_or_else(|| failure(format!("the reply has no score at {pointer}")))
    });
    Ok(Scan { said, score: score.transpose()?, raw: raw.into(), ..Scan::default() })
}
