//! The public form of a plan, and its terms: the values that decide how verdicts are scored.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{About, Plan, Source};
use crate::{Salt, sha256};

/// Values by their dotted keys.
pub type Terms = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Plan {
    pub fn salt(&self) -> Salt {
        Salt::new(self.salt.as_deref().unwrap_or_default())
    }

    /// The plan as others may see it: no salt, server, command, address or path.
    pub fn public(&self) -> Plan {
        let salt = self.salt();
        let source = |(name, source): (&String, &Source)| (salt.source_name(name), source.public());
        Plan {
            salt: self.salt.as_ref().map(|_| salt.check()),
            sources: self.sources.iter().map(source).collect(),
            products: self
                .products
                .iter()
                .map(|(name, product)| (name.clone(), product.public(&salt)))
                .collect(),
            ..self.clone()
        }
    }

    /// Every key at the top is a term unless it is set aside here. Those of sources and products are
    /// terms only where they are named.
    pub fn terms(&self) -> Terms {
        let source = |(name, source): (&String, &Source)| {
            let is_filter = |_: &String| self.selection(name) != crate::Selection::Sample;
            let labelled_by = source.labelled_by.clone().filter(is_filter);
            let Source { independent, fair_sample, .. } = *source;
            (name.clone(), Source { independent, fair_sample, labelled_by, ..Source::default() })
        };
        let scoring = Plan {
            title: None,
            about: About::default(),
            points: self.points.in_full(),
            sources: self.sources.iter().map(source).collect(),
            products: self
                .products
                .iter()
                .map(|(name, product)| (name.clone(), product.terms()))
                .collect(),
            ..self.clone()
        };
        let mut terms: Terms = self
            .products
            .keys()
            .map(|name| (format!("products.{name}"), "tested".into()))
            .collect();
        flatten(
            serde_json::to_value(scoring).expect("a plan has only plain values"),
            "",
            &mut terms,
        );
        terms
    }

    /// The text that the fingerprint is taken of: the terms that differ from the defaults, so that
    /// it stays the same when a later release has more keys.
    pub fn fingerprinted(&self) -> String {
        let changes = changes(&Plan::default(), self).into_iter();
        changes
            .map(|change| format!("{} = {}\n", change.key, change.to.as_deref().unwrap_or("unset")))
            .collect()
    }

    pub fn fingerprint(&self) -> String {
        sha256(self.fingerprinted().as_bytes())
    }
}

/// The terms that differ between two plans.
pub fn changes(old: &Plan, new: &Plan) -> Vec<Change> {
    let (old, new) = (old.terms(), new.terms());
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |key: &String| Change {
        key: key.clone(),
        from: old.get(key).cloned(),
        to: new.get(key).cloned(),
    };
    keys.into_iter().map(change).filter(|change| change.from != change.to).collect()
}

fn flatten(value: Value, key: &str, terms: &mut Terms) {
    let text = match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                flatten(field, format!("{key}.{name}").trim_start_matches('.'), terms);
            }
            return;
        }
        Value::Null => return,
        Value::Array(items) if items.is_empty() => return,
        Value::String(text) => text,
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        other => other.to_string(),
    };
    terms.insert(key.into(), text);
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|value| value.as_deref().unwrap_or("unset"));
        write!(formatter, "{} from {from} to {to}", self.key)
    }
}
