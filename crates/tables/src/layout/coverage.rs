//! Which times a table of our own layout covers, for each of its products.

use mailtrial_model::{Cover, Moment};

use crate::{Delivery, Options, Span};

pub(super) struct Coverage {
    tenant: Option<String>,
    products: Vec<Seen>,
}

struct Seen {
    product: String,
    is_tenant: bool,
    span: Span,
    count: u64,
}

impl Coverage {
    pub fn new(options: &Options) -> Self {
        Coverage { tenant: options.tenant.clone(), products: Vec::new() }
    }

    /// Counts a row. The tenant's rows are deliveries, of which the earliest stands.
    #[inline]
    pub fn take(&mut self, product: &str, moment: Moment) -> Option<Delivery<'static>> {
        let known = self.products.iter().position(|seen| seen.product == product);
        let index = known.unwrap_or_else(|| self.add(product));
        let seen = &mut self.products[index];
        seen.span.include(moment);
        seen.count += 1;
        let time = moment.time().filter(|_| seen.is_tenant)?;
        Some(Delivery { time, campaign: "", sender: b"", subject: b"" })
    }

    #[cold]
    fn add(&mut self, product: &str) -> usize {
        let is_tenant = self.tenant.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(product));
        self.products.push(Seen {
            product: product.into(),
            is_tenant,
            span: Span::default(),
            count: 0,
        });
        self.products.len() - 1
    }

    pub fn covers(&self) -> impl Iterator<Item = Cover> {
        self.products.iter().map(|Seen { product, is_tenant, span, count }| match span.range() {
            Some(span) if *is_tenant => {
                Cover { product: product.clone(), log: Cover::DELIVERIES.into(), span }
            }
            times => Cover::plausible(product, times, *count),
        })
    }
}
