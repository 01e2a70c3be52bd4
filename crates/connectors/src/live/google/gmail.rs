//! A mailbox in Gmail: one listing with Spam and Trash, and from then on its history.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use mailtrial_model::{Outcome, plan::Product};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Access, token_in, with_page};
use crate::{
    BadProduct, Failure, Mailbox, Page, Sighting,
    live::{
        Archive,
        api::{Api, encoded},
        header_block, items, malformed, split_mailbox,
    },
};

pub struct Gmail {
    api: Api,
    user: String,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// Taken before the listing, so that nothing falls between the two.
    history: String,
    is_listing: bool,
    page: Option<String>,
}

pub fn open(url: &str, product: &Product) -> Result<Gmail, BadProduct> {
    let (_, address) = split_mailbox(url)?;
    let access = Access {
        host: "https://gmail.googleapis.com",
        scope: "gmail.readonly",
        user: Some(address),
        advice: "Check that the Gmail API is enabled in the service account's project, and that the user has Gmail",
    };
    Ok(Gmail { api: access.open(product)?, user: format!("/gmail/v1/users/{}", encoded(address)) })
}

/// In seconds, since a date would mean midnight in Pacific time.
fn after(since: i64) -> String {
    format!("after:{}", (since / 1000 - 1).max(1))
}

fn ids<'a>(messages: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = String> {
    messages.into_iter().filter_map(|message| message["id"].as_str()).map(Into::into)
}

impl Mailbox for Gmail {
    fn changes(&mut self, cursor: Option<&str>, since: i64) -> Result<Page, Failure> {
        let history = |reply: &Value| {
            token_in(reply, "historyId").ok_or_else(|| malformed("it has no history id"))
        };
        let mut cursor = match cursor.and_then(|text| serde_json::from_str(text).ok()) {
            Some(cursor) => cursor,
            None => Cursor {
                history: history(&self.api.get(&format!("{}/profile", self.user))?)?,
                is_listing: true,
                page: None,
            },
        };
        let (changed, reply): (BTreeSet<_>, _) = if cursor.is_listing {
            let reply = self
                .api
                .get(&with_page(&self.listing(&after(since), true, 100), cursor.page.as_deref()))?;
            (ids(items(&reply["messages"])).collect(), reply)
        } else {
            let link = format!(
                "{}/history?maxResults=100&startHistoryId={}",
                self.user,
                encoded(&cursor.history)
            );
            let Some(reply) = self.api.get_if_there(&with_page(&link, cursor.page.as_deref()))?
            else {
                return Ok(Page { has_restarted: true, ..self.changes(None, since)? });
            };
            let reply: Value = reply.json()?;
            let kinds = ["messagesAdded", "messagesDeleted", "labelsAdded", "labelsRemoved"];
            let changes = items(&reply["history"])
                .iter()
                .flat_map(|record| kinds.iter().flat_map(|kind| items(&record[kind])));
            (ids(changes.map(|change| &change["message"])).collect(), reply)
        };
        cursor.page = token_in(&reply, "nextPageToken");
        let mut page =
            Page { has_more: cursor.page.is_some() || cursor.is_listing, ..Page::default() };
        if cursor.page.is_none() && !std::mem::take(&mut cursor.is_listing) {
            cursor.history = history(&reply)?;
        }
        page.cursor = serde_json::to_string(&cursor).map_err(malformed)?;
        for id in changed {
            match self.message(&id, "metadata")? {
                Some(message) => page.found.extend(sighting(id, &message)),
                None => page.gone.push(id),
            }
        }
        Ok(page)
    }

    fn fetch(&mut self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        let Some(message) = self.message(id, "raw")? else { return Ok(None) };
        let raw = message["raw"].as_str().ok_or_else(|| malformed("it holds no message"))?;
        BASE64_URL_SAFE_NO_PAD.decode(raw.trim_end_matches('=')).map(Some).map_err(malformed)
    }
}

impl Archive for Gmail {
    fn kept(&mut self, since: i64) -> Result<Vec<String>, Failure> {
        self.search(&format!("{} -in:sent -in:drafts -in:chats", after(since)), false)
    }

    fn find(&mut self, message_id: &str) -> Result<Vec<String>, Failure> {
        // Gmail's search has no way to quote these, and would read the rest as more terms.
        match message_id.contains(|letter: char| letter.is_whitespace() || "\"()".contains(letter))
        {
            true => Ok(Vec::new()),
            false => self.search(&format!("rfc822msgid:<{message_id}>"), true),
        }
    }
}

impl Gmail {
    fn listing(&self, terms: &str, with_spam: bool, size: u32) -> String {
        format!(
            "{}/messages?maxResults={size}&includeSpamTrash={with_spam}&q={}",
            self.user,
            encoded(terms)
        )
    }

    fn search(&mut self, terms: &str, with_spam: bool) -> Result<Vec<String>, Failure> {
        let (link, mut found) = (self.listing(terms, with_spam, 500), Vec::new());
        super::list(&mut self.api, &link, |page| {
            found.extend(ids(items(&page["messages"])));
            Ok(())
        })?;
        Ok(found)
    }

    fn message(&mut self, id: &str, format: &str) -> Result<Option<Value>, Failure> {
        let link = format!("{}/messages/{}?format={format}", self.user, encoded(id));
        self.api.get_if_there(&link)?.map(|reply| reply.json()).transpose()
    }
}

/// `None` for the user's own mail.
fn sighting(id: String, message: &Value) -> Option<Sighting> {
    let has = |label: &str| items(&message["labelIds"]).iter().any(|own| own == label);
    let (folder, outcome) = match () {
        () if has("SPAM") => ("Spam", Some(Outcome::Junk)),
        () if has("TRASH") => ("Trash", None),
        // Whichever tab it is under.
        () if has("INBOX") => ("Inbox", Some(Outcome::Inbox)),
        () if has("SENT") || has("DRAFT") => return None,
        // A user or a user's filter did that. It is no catch.
        () => ("Archive", None),
    };
    Some(Sighting {
        id,
        folder: folder.into(),
        outcome,
        arrived: message["internalDate"].as_str().and_then(|time| time.parse().ok()),
        headers: header_block(&message["payload"]["headers"]),
        ..Sighting::default()
    })
}
