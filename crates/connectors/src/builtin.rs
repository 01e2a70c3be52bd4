//! Baselines that need no server: what no filter at all, or the crudest one, would score.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use mailtrial_model::{Observed, Origin, Outcome};

use crate::{
    BadProduct, Failure, Scan, Scanner,
    filter::{Protocol, Usage},
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "builtin",
    form: "builtin:flag-nothing, builtin:keywords, builtin:keywords-strict or builtin:flag-everything",
    outcomes: &[
        ("passed", Observed::Outcome(Outcome::Inbox)),
        ("flagged", Observed::Outcome(Outcome::Junk)),
    ],
    usage: Usage::PROGRAM,
    open: |name, _| match name {
        "flag-nothing" => Ok(Box::new(Always("passed"))),
        "flag-everything" => Ok(Box::new(Always("flagged"))),
        "keywords" => Ok(Box::new(Keywords { threshold: 4.0 })),
        "keywords-strict" => Ok(Box::new(Keywords { threshold: 2.5 })),
        _ => Err(BadProduct("there is no such baseline".into())),
    },
};

const KEYWORDS: &[(&str, f64)] = &[
    ("100% free", 2.5),
    ("act now", 2.0),
    ("bank details", 2.0),
    ("bitcoin", 2.0),
    ("click here", 1.5),
    ("confidential", 1.0),
    ("congratulations", 1.5),
    ("dear customer", 1.5),
    ("dear friend", 2.5),
    ("enable macros", 3.0),
    ("expires", 1.0),
    ("gift card", 2.0),
    ("guaranteed", 2.0),
    ("immediately", 1.0),
    ("invoice", 1.0),
    ("limited time", 1.5),
    ("lottery", 2.5),
    ("lowest price", 2.0),
    ("million", 1.0),
    ("mortgage", 1.5),
    ("no prescription", 3.0),
    ("password", 1.5),
    ("suspended", 2.0),
    ("unsubscribe", 0.5),
    ("urgent", 1.5),
    ("verify your", 2.0),
    ("winner", 1.5),
    ("wire transfer", 2.0),
    (".zip\"", 1.5),
];

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
    builder.build(KEYWORDS.iter().map(|(words, _)| words)).expect("the list is small")
});

struct Always(&'static str);

/// Adds up the weights of the keywords in the raw message, each once.
struct Keywords {
    threshold: f64,
}

impl Scanner for Always {
    fn scan(&mut self, _: &[u8], _: &Origin) -> Result<Scan, Failure> {
        Ok(Scan { said: self.0.into(), ..Scan::default() })
    }
}

impl Scanner for Keywords {
    fn scan(&mut self, message: &[u8], _: &Origin) -> Result<Scan, Failure> {
        let mut is_found = [false; KEYWORDS.len()];
        for found in FINDER.find_iter(message) {
            is_found[found.pattern().as_usize()] = true;
        }
        let hits =
            KEYWORDS.iter().zip(is_found).filter_map(|(keyword, found)| found.then_some(keyword));
        let score = hits.clone().fold(0.0, |sum, (_, weight)| sum + weight);
        Ok(Scan {
            said: if score >= self.threshold { "flagged" } else { "passed" }.into(),
            score: Some(score),
            rules: hits.map(|(words, _)| words.to_string()).collect(),
            ..Scan::default()
        })
    }
}
