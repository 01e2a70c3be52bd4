//! From a product of the plan to its scanners.

use std::time::Duration;

use mailtrial_model::{Observed, plan::Product};

use crate::{PROTOCOLS, Scanner, command};

pub(crate) struct Protocol {
    pub scheme: &'static str,
    /// The form of its URLs, for messages.
    pub form: &'static str,
    /// What the filter's own words mean, unless the plan says otherwise.
    pub outcomes: &'static [(&'static str, Observed)],
    /// Takes the URL after `scheme:`. Must not touch the network.
    pub open: fn(&str, &Product) -> Opened,
}

pub(crate) type Opened = Result<Box<dyn Scanner>, BadProduct>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadProduct(pub(crate) String);

/// A product whose settings have been checked.
pub struct Filter {
    /// With the usual meaning filled in for each word that the plan leaves out.
    pub product: Product,
    protocol: Option<&'static Protocol>,
}

impl Filter {
    pub fn new(product: &Product) -> Result<Filter, BadProduct> {
        let protocols =
            product.endpoints.iter().map(|url| protocol(url)).collect::<Result<Vec<_>, _>>()?;
        let protocol = protocols.first().copied();
        let command_only = product.pattern.is_some()
            || product.score_pattern.is_some()
            || !product.allow_exit.is_empty();
        let problem = if protocol.is_some() == product.command.is_some() {
            Some("give either a URL or a command")
        } else if protocols.windows(2).any(|pair| pair[0].scheme != pair[1].scheme) {
            Some("the endpoints of one product must all be of one kind")
        } else if protocol.is_some() && command_only {
            Some("patterns and exit codes are for commands, not URLs")
        } else if timeout(product).is_zero() {
            Some("the timeout must be longer than 0s")
        } else {
            None
        };
        if let Some(problem) = problem {
            return Err(BadProduct(problem.into()));
        }
        let mut filter = Filter { product: product.clone(), protocol };
        if let Some(protocol) = protocol {
            let usual =
                protocol.outcomes.iter().map(|(word, meaning)| (word.to_string(), *meaning));
            filter.product.outcomes = usual.chain(product.outcomes.clone()).collect();
        }
        filter.scanners()?;
        Ok(filter)
    }

    /// One for each endpoint.
    pub fn scanners(&self) -> Result<Vec<Box<dyn Scanner>>, BadProduct> {
        let Some(protocol) = self.protocol else { return Ok(vec![command::open(&self.product)?]) };
        let open = |url: &String| {
            (protocol.open)(&url[protocol.scheme.len() + 1..], &self.product)
                .map_err(|problem| BadProduct(format!("{url}: {problem}. Write {}", protocol.form)))
        };
        self.product.endpoints.iter().map(open).collect()
    }

    /// Whether the filter is a program of someone else's, which may learn from what it is sent.
    pub fn may_learn(&self) -> bool {
        self.protocol.is_none_or(|protocol| protocol.scheme != crate::builtin::PROTOCOL.scheme)
    }

    /// Whether a few messages are sent twice, to see if it learns.
    pub fn is_rescanned(&self) -> bool {
        self.may_learn()
    }

    /// How many scans to run at once.
    pub fn jobs(&self) -> usize {
        let usual = match self.protocol.is_some() && self.may_learn() {
            true => 8 * self.product.endpoints.len(),
            false => std::thread::available_parallelism().map_or(2, usize::from),
        };
        self.product.jobs.map_or(usual, usize::from)
    }

    pub fn retries(&self) -> u32 {
        self.product.retries.unwrap_or(2)
    }

    pub fn max_size(&self) -> usize {
        self.product.max_size.unwrap_or(50 << 20)
    }
}

pub(crate) fn timeout(product: &Product) -> Duration {
    product.timeout.map_or(Duration::from_secs(30), Duration::from)
}

fn protocol(url: &str) -> Result<&'static Protocol, BadProduct> {
    let scheme = url.split_once(':').map_or("", |(scheme, _)| scheme);
    PROTOCOLS.iter().find(|protocol| protocol.scheme.eq_ignore_ascii_case(scheme)).ok_or_else(
        || {
            let forms: Vec<_> = PROTOCOLS.iter().map(|protocol| protocol.form).collect();
            BadProduct(format!(
                "{url} is not a URL of a filter. Write one of:\n  {}",
                forms.join("\n  ")
            ))
        },
    )
}
