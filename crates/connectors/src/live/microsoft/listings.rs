//! The logs that Graph lists page by page: message trace and Submissions.

use std::ops::Range;

use jiff::SignedDuration;
use mailtrial_model::plan::Product;

use crate::{
    BadProduct, Failure,
    live::{About, DAY, HOUR, Holds, Log, TakePage, api::Api, pass_on, timestamp},
};

struct Listing {
    api: Api,
    about: About,
    link: fn(Range<i64>) -> String,
}

pub(super) fn trace(tenant: &str, product: &Product) -> Result<Box<dyn Log>, BadProduct> {
    let advice = "Message trace needs the permission ExchangeMessageTrace.Read.All with an admin's consent, and a \
         service principal in the tenant for Microsoft's app 8bd644d1-64a1-4d4b-ae52-2e0cbf64e373";
    Ok(Box::new(Listing {
        api: super::graph(tenant, product, advice)?,
        about: About {
            name: "message trace",
            holds: Holds::Deliveries,
            keeps: Some(90 * DAY - HOUR),
            longest: DAY,
        },
        link: |span| {
            // The filter has no `lt`, and Exchange counts in tenths of a microsecond.
            let (start, last) =
                (timestamp(span.start), timestamp(span.end) - SignedDuration::from_nanos(100));
            format!(
                "/v1.0/admin/exchange/tracing/messageTraces?$top=5000&$filter=receivedDateTime ge {start} and receivedDateTime le {last}"
            )
        },
    }))
}

pub(super) fn submissions(tenant: &str, product: &Product) -> Result<Box<dyn Log>, BadProduct> {
    let advice = "Submissions need the permission ThreatSubmission.Read.All with an admin's consent, and exist \
         only in the global cloud";
    Ok(Box::new(Listing {
        api: super::graph(tenant, product, advice)?,
        about: About {
            name: "Submissions",
            holds: Holds::Labels,
            keeps: Some(30 * DAY - HOUR),
            longest: 7 * DAY,
        },
        link: |span| {
            let [start, end] = [span.start, span.end].map(timestamp);
            format!(
                "/beta/security/threatSubmission/emailThreats?$filter=createdDateTime ge {start} and createdDateTime lt {end}"
            )
        },
    }))
}

impl Log for Listing {
    fn about(&self) -> About {
        self.about
    }

    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure> {
        super::list(&mut self.api, (self.link)(span.clone()), |rows| pass_on(rows, take))?;
        Ok(span.end)
    }
}
