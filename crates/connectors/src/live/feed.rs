//! Any vendor's paged JSON, described in the plan. Its rows become a plain table of verdicts.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    ops::Range,
};

use mailtrial_model::plan::{self, Product};
use serde_json::{Map, Value, json};

use super::{
    About, DAY, Holds, Log, TakePage,
    api::{Api, SignIn, encoded, origin},
    items, pass_on, timestamp,
    token::read_secret,
};
use crate::{BadProduct, Failure, Fault, Secret};

const ROLES: [&str; 5] = ["id", "outcome", "time", "recipient", "score"];

struct Feed {
    api: Api,
    url: String,
    plan: plan::Feed,
}

/// The place of a token that does not expire.
struct Fixed(Option<String>);

impl SignIn for Fixed {
    fn token(&mut self, _: bool) -> Result<Option<Secret>, Failure> {
        self.0.as_deref().map(|place| read_secret("token", place)).transpose()
    }
}

pub(super) fn open(url: &str, product: &Product) -> Result<Box<dyn Log>, BadProduct> {
    let plan = product.feed.clone().unwrap_or_default();
    let mut pointers =
        plan.rows.iter().chain(&plan.next).chain(&plan.detail_rows).chain(plan.fields.values());
    let has = |name: &str| {
        url.contains(&format!("{{{name}}}")) || url.contains(&format!("{{{name}_seconds}}"))
    };
    let problems = [
        (
            !has("start") || !has("end"),
            "a feed's URL needs {start} and {end}, for the times to list",
        ),
        (
            plan.rows.is_empty() || !plan.fields.contains_key("id"),
            "say where a reply has its rows and a row its Message-ID, as in --rows /threats --field id=/messageId",
        ),
        (
            plan.fields.keys().any(|role| !ROLES.contains(&role.as_str())),
            "a field is id, outcome, time, recipient or score",
        ),
        (
            pointers.any(|pointer| !pointer.is_empty() && !pointer.starts_with('/')),
            "a place in a reply is a JSON pointer, which starts with /",
        ),
        (
            plan.longest.is_some_and(|longest| longest.millis() < 1000),
            "longest must be at least 1s",
        ),
    ];
    if let Some((_, problem)) = problems.into_iter().find(|(is_so, _)| *is_so) {
        return Err(BadProduct(problem.into()));
    }
    product.token.iter().try_for_each(|place| Secret::place("token", place).map(drop))?;
    let base = origin(&url.replace(['{', '}'], "")).unwrap_or_default();
    let mut api = Api::new(
        &base,
        product,
        Fixed(product.token.clone()),
        "Check the feed's URL and its token",
    )?;
    let headers = crate::filter::headers(product)?;
    if product.token.is_none() || headers.iter().any(|(_, value)| value.contains("{{token}}")) {
        api.headers.clear();
    }
    api.headers.extend(headers);
    Ok(Box::new(Feed { api, url: url.into(), plan }))
}

impl Log for Feed {
    fn about(&self) -> About {
        let [longest, keeps] =
            [self.plan.longest, self.plan.keeps].map(|length| length.map(|length| length.millis()));
        About { name: "the feed", holds: Holds::Verdicts, keeps, longest: longest.unwrap_or(DAY) }
    }

    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure> {
        let mut url = self.url.clone();
        // Whole seconds suit every vendor. A row that comes twice counts once.
        for (name, second) in [("start", span.start / 1000), ("end", (span.end + 999) / 1000)] {
            url = url
                .replace(&format!("{{{name}}}"), &encoded(&timestamp(second * 1000).to_string()));
            url = url.replace(&format!("{{{name}_seconds}}"), &second.to_string());
        }
        let mut rows = Vec::new();
        for (list, item) in self.all(&url, &self.plan.rows.clone())? {
            let messages = match self.plan.detail.clone() {
                Some(detail) => {
                    let lists = [self.plan.detail_rows.clone().unwrap_or_default()];
                    self.all(&filled(&detail, &item)?, &lists)?
                        .into_iter()
                        .map(|(_, message)| message)
                        .collect()
                }
                None => vec![item],
            };
            messages.iter().for_each(|message| self.flatten(&list, message, &mut rows));
        }
        if !rows.is_empty() && rows.iter().all(|row| row["id"].is_null()) {
            return Err(misfit(format!("no row has an id at {}", self.plan.fields["id"])));
        }
        pass_on(&rows, take).map(|()| span.end)
    }
}

impl Feed {
    /// The items of every page, each with the name of its list.
    fn all(&mut self, url: &str, lists: &[String]) -> Result<Vec<(String, Value)>, Failure> {
        let link = |page: &str, offset: usize| {
            url.replace("{page}", page)
                .replace("{token}", page)
                .replace("{offset}", &offset.to_string())
        };
        let is_counted = url.contains("{page}") || url.contains("{offset}");
        let (mut all, mut pages, hasher) = (Vec::new(), HashSet::new(), RandomState::new());
        let mut next = Some(link(if url.contains("{page}") { "1" } else { "" }, 0));
        while let Some(current) = next {
            let (page, before) = (self.api.get(&current)?, all.len());
            for list in lists {
                let found = page
                    .pointer(list)
                    .ok_or_else(|| misfit(format!("a reply has no rows at {list}")))?;
                let found =
                    if found.is_object() { std::slice::from_ref(found) } else { items(found) };
                all.extend(found.iter().map(|item| {
                    (list.rsplit('/').next().unwrap_or_default().to_owned(), item.clone())
                }));
            }
            if !pages.insert(hasher.hash_one(&page)) {
                return Err(misfit("the same page came twice".into()));
            }
            let named = self.plan.next.as_ref().map(|pointer| page.pointer(pointer).and_then(word));
            next = match named {
                Some(Some(next))
                    if next.starts_with('/') && !url.contains("{token}")
                        || next.contains("://") =>
                {
                    Some(next)
                }
                Some(Some(next)) => Some(link(&encoded(&next), all.len())),
                None if is_counted && all.len() > before => {
                    Some(link(&(pages.len() + 1).to_string(), all.len()))
                }
                None if is_counted => None,
                _ => match offers_more(&page) {
                    Some(key) => {
                        return Err(misfit(format!(
                            "a reply offers more at {key:?}, which `next` does not point to"
                        )));
                    }
                    None => None,
                },
            };
        }
        Ok(all)
    }

    /// A row for each recipient. With no field for the outcome, the list's name is the vendor's word.
    fn flatten(&self, list: &str, message: &Value, rows: &mut Vec<Map<String, Value>>) {
        let mut row = Map::from_iter([("outcome".to_owned(), json!(list))]);
        for (role, pointer) in &self.plan.fields {
            row.insert(role.clone(), message.pointer(pointer).cloned().unwrap_or_default());
        }
        match row.get("recipient").map_or(&[][..], items) {
            [] => rows.push(row),
            recipients => rows.extend(recipients.iter().map(|recipient| {
                let mut row = row.clone();
                row["recipient"] = recipient.clone();
                row
            })),
        }
    }
}

fn misfit(what: String) -> Failure {
    Failure::new(
        Fault::Down,
        format!("the feed is not as the plan describes it: {what}. See docs/monitor.md"),
    )
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A page that is passed over would look like mail that the product let through.
fn offers_more(page: &Value) -> Option<&String> {
    page.as_object()?.iter().find_map(|(key, value)| {
        match key.to_lowercase().contains("next") && word(value).is_some() {
            true => Some(key),
            false => offers_more(value),
        }
    })
}

/// The URL with each `{/pointer}` replaced by that value of the item.
fn filled(url: &str, item: &Value) -> Result<String, Failure> {
    let Some((before, (pointer, after))) =
        url.split_once("{/").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(url.into());
    };
    let value = item
        .pointer(&format!("/{pointer}"))
        .and_then(word)
        .ok_or_else(|| misfit(format!("a row has nothing at /{pointer}")))?;
    Ok(format!("{before}{}{}", encoded(&value), filled(after, item)?))
}
