//! From a product of the plan to its scanners.

use std::time::Duration;

use mailtrial_model::{Observed, plan::Product};

use crate::{Fault, PROTOCOLS, Pattern, Scanner, command, json_lines, login, net, open_mailbox};

/// How often one message is tried again at the time that a server names.
const MOST_THROTTLED: u32 = 16;

pub(crate) struct Protocol {
    pub scheme: &'static str,
    /// The form of its URLs, for messages.
    pub form: &'static str,
    /// What the filter's own words mean, unless the plan says otherwise.
    pub outcomes: &'static [(&'static str, Observed)],
    pub usage: Usage,
    /// Takes the URL after `scheme:`, or the command. Must touch neither the network nor a secret.
    pub open: fn(&str, &Product) -> Opened,
}

/// How a replay treats the filters of one protocol.
pub(crate) struct Usage {
    /// The plan keys that it reads and some other protocols do not, split by spaces.
    pub keys: &'static str,
    /// The control that is sent unless the plan names another.
    pub pattern: Option<Pattern>,
    /// Scans at once for each endpoint. `None` is one for each core.
    pub jobs: Option<usize>,
    /// Whether a host that is not this machine is likely to be someone else's.
    pub may_be_outside: bool,
}

impl Usage {
    pub const SERVER: Usage =
        Usage { keys: "", pattern: None, jobs: Some(8), may_be_outside: false };
    pub const PROGRAM: Usage = Usage { jobs: None, ..Usage::SERVER };
}

pub(crate) type Opened = Result<Box<dyn Scanner>, BadProduct>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadProduct(pub(crate) String);

/// A product whose settings have been checked.
pub struct Filter {
    /// With the usual meaning filled in for each word that the plan leaves out.
    pub product: Product,
    protocol: &'static Protocol,
}

impl Filter {
    pub fn new(product: &Product) -> Result<Filter, BadProduct> {
        let bad = |problem: &str| Err(BadProduct(problem.into()));
        product
            .endpoints
            .iter()
            .chain(&product.mailbox)
            .try_for_each(|url| login::refuse_password_in(url))?;
        let protocols =
            product.endpoints.iter().map(|url| protocol(url)).collect::<Result<Vec<_>, _>>()?;
        let protocol = match (protocols.first(), &product.command) {
            (Some(protocol), None) => *protocol,
            (None, Some(_)) if product.json_lines => &json_lines::PROTOCOL,
            (None, Some(_)) => &command::PROTOCOL,
            _ => return bad("give either a URL or a command"),
        };
        if protocols.iter().any(|other| other.scheme != protocol.scheme) {
            return bad("the endpoints of one product must all be of one kind");
        } else if let Some(key) = foreign_key(product, protocol) {
            return bad(&format!("{key} has no meaning for {}", protocol.form));
        } else if timeout(product).is_zero() {
            return bad("the timeout must be longer than 0s");
        }
        let mut filter = Filter { product: product.clone(), protocol };
        let usual = protocol.outcomes.iter().map(|(word, meaning)| (word.to_string(), *meaning));
        filter.product.outcomes = usual.chain(product.outcomes.clone()).collect();
        filter.scanners()?;
        product.mailbox.as_ref().map(|url| open_mailbox(url, product)).transpose()?;
        Ok(filter)
    }

    /// One for each endpoint.
    pub fn scanners(&self) -> Result<Vec<Box<dyn Scanner>>, BadProduct> {
        let protocol = self.protocol;
        if let Some(command) = &self.product.command {
            return Ok(vec![(protocol.open)(command, &self.product)?]);
        }
        let open = |url: &String| {
            (protocol.open)(&url[protocol.scheme.len() + 1..], &self.product)
                .map_err(|problem| BadProduct(format!("{url}: {problem}. Write {}", protocol.form)))
        };
        self.product.endpoints.iter().map(open).collect()
    }

    /// Whether the filter is a program of someone else's, which may learn from what it is sent.
    pub fn may_learn(&self) -> bool {
        self.protocol.scheme != crate::builtin::PROTOCOL.scheme && !self.product.is_taught()
    }

    /// Whether a run sends a few messages again, to see if the filter has learned.
    pub fn is_rescanned(&self) -> bool {
        self.may_learn() && !self.product.is_delivered()
    }

    /// The control that is sent unless the plan names another.
    pub fn usual_pattern(&self) -> Option<Pattern> {
        self.protocol.usage.pattern
    }

    /// Whether each message goes with its original envelope and client.
    pub fn takes_origin(&self) -> bool {
        let is_wanted = self.product.origin.unwrap_or(!self.product.verbatim);
        self.product.xclient || is_wanted && self.protocol.reads("origin")
    }

    /// Whether mail would leave this machine for what is likely to be someone else's.
    pub fn is_outside(&self) -> bool {
        self.protocol.usage.may_be_outside
            && !self.product.endpoints.iter().all(|url| is_local(url))
    }

    /// The sender and recipient that a control's headers name.
    pub fn control_envelope(&self) -> (String, String) {
        let to = self.product.to.clone().unwrap_or("bob@example.com".into());
        (self.product.sender().unwrap_or("ann@example.com".into()), to)
    }

    /// How long accepted mail may take to show in the mailbox.
    pub fn wait(&self) -> Duration {
        self.product
            .wait
            .map_or(Duration::from_secs(if self.is_outside() { 300 } else { 20 }), Duration::from)
    }

    /// How many scans to run at once.
    pub fn jobs(&self) -> usize {
        let usual = match self.protocol.usage.jobs {
            Some(_) if self.is_outside() => 2,
            Some(each) => each * self.product.endpoints.len().max(1),
            None => std::thread::available_parallelism().map_or(2, usize::from),
        };
        self.product.jobs.map_or(usual, usize::from)
    }

    /// The most messages to send in a minute. Microsoft 365 takes 30 from one account.
    pub fn per_minute(&self) -> Option<u32> {
        let is_modest = self.product.is_delivered() && self.is_outside();
        self.product.per_minute.map(u32::from).or(is_modest.then_some(30))
    }

    pub fn retries(&self) -> u32 {
        self.product.retries.unwrap_or(2)
    }

    /// How long to wait before a message that was put off is tried again, or `None` to give up.
    /// Greylisting usually lasts five minutes, and rarely more than fifteen.
    pub fn pause_after(&self, fault: Fault, deferrals: u32, waited: Duration) -> Option<Duration> {
        let patience = self.product.retry_for.map_or(Duration::from_secs(30 * 60), Duration::from);
        let left = patience.checked_sub(waited)?;
        let doubling = |first: u64| {
            Duration::from_secs(300.min(first << deferrals.saturating_sub(1).min(9))).min(left)
        };
        let pause = match fault {
            Fault::Throttled(Some(asked)) => {
                Some(asked).filter(|asked| *asked <= left && deferrals <= MOST_THROTTLED)?
            }
            // Early tries would only use up an outside server's rate limit.
            Fault::Deferred if self.is_outside() => doubling(60),
            Fault::Deferred | Fault::Throttled(None) => doubling(1),
            _ => return None,
        };
        Some(pause).filter(|_| self.product.retries.is_none_or(|retries| deferrals <= retries))
    }

    pub fn max_size(&self) -> usize {
        self.product.max_size.unwrap_or(50 << 20)
    }
}

impl Protocol {
    fn reads(&self, key: &str) -> bool {
        self.usage.keys.split(' ').any(|own| own == key)
    }
}

/// A key that the plan sets, and only other protocols read.
fn foreign_key(product: &Product, protocol: &Protocol) -> Option<&'static str> {
    let set = serde_json::to_value(product).ok()?;
    let all = PROTOCOLS.iter().chain([&command::PROTOCOL, &json_lines::PROTOCOL]);
    all.flat_map(|other| other.usage.keys.split(' '))
        .find(|key| !set[key].is_null() && !protocol.reads(key))
}

fn is_local(url: &str) -> bool {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    rest.starts_with('/')
        || net::is_loopback(crate::socket::name(authority.rsplit('@').next().unwrap_or_default()))
}

pub(crate) fn timeout(product: &Product) -> Duration {
    // A mail server may scan for minutes before it answers the end of the data.
    let usual = if product.is_delivered() { 120 } else { 30 };
    product.timeout.map_or(Duration::from_secs(usual), Duration::from)
}

/// The plan's request headers.
pub(crate) fn headers(product: &Product) -> Result<Vec<(String, String)>, BadProduct> {
    let checked = |(name, value): (&String, &String)| {
        let is_secret = ["authorization", "password", "key", "token"]
            .iter()
            .any(|end| name.to_lowercase().ends_with(end));
        if ureq::http::HeaderName::try_from(name).is_err() || value.contains(char::is_control) {
            Err(BadProduct(format!("{name:?} with its value is not an HTTP header")))
        } else if is_secret && !value.contains("{{token}}") {
            Err(BadProduct(format!(
                "the header {name} would put a secret in the plan. Write {{{{token}}}} in its place, and give \
                 --token env:NAME or file:PATH"
            )))
        } else {
            Ok((name.clone(), value.clone()))
        }
    };
    product.headers.iter().map(checked).collect()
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
