//! From a stored message to what is sent, with every change to its bytes on record.

use std::borrow::Cow;

use jiff::Timestamp;
use mailtrial_connectors::Filter;
use mailtrial_mail::{headers, shift_dates, strip_for_delivery, strip_verdicts, with_token};
use mailtrial_model::Origin;
use mailtrial_tables::stamps::{origin, tells_origin};

pub struct Prepared<'a> {
    pub mail: Cow<'a, [u8]>,
    pub origin: Origin,
    pub changes: Vec<String>,
}

/// How a copy for a mail server can be found again.
pub struct Tracking {
    /// The copy's token, a dot and the run's number.
    pub token: String,
    /// Where the message's own would be dropped as a repeat.
    pub new_id: Option<String>,
}

/// `now` is the time of the first try, so that a greylisted message comes back the same.
pub fn prepare<'a>(
    stored: &'a [u8],
    filter: &Filter,
    tracking: Option<&Tracking>,
    now: Timestamp,
) -> Prepared<'a> {
    let product = &filter.product;
    let (mut mail, stripped) = match (product.verbatim, product.is_delivered()) {
        (true, _) => (Cow::Borrowed(stored), Vec::new()),
        (false, false) => strip_verdicts(stored),
        (false, true) => strip_for_delivery(stored),
    };
    let mut changes: Vec<_> = stripped.iter().map(|name| format!("stripped {name}")).collect();
    if let Some(shifted) = product.shift_dates.then(|| shift_dates(&mail, now)).flatten() {
        mail = shifted.into();
        changes.push("shifted its dates".into());
    }
    if let Some(Tracking { token, new_id }) = tracking {
        let (marked, more) = with_token(&mail, token, new_id.as_deref());
        mail = marked.into();
        changes.extend(more);
    }
    let origin = filter.takes_origin().then(|| {
        let fields = headers(stored).filter(|field| tells_origin(field.name()));
        origin(
            &fields.map(|field| (field.name(), field.unfolded())).collect::<Vec<_>>(),
            &product.own_hosts,
        )
    });
    Prepared { mail, origin: origin.unwrap_or_default(), changes }
}
