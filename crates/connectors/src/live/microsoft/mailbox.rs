//! A mailbox in Exchange Online: a delta query for each folder, with ids that a move leaves alone.

use std::collections::BTreeMap;

use mailtrial_model::{Outcome, plan::Product};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    BadProduct, Failure, Mailbox, Page, Sighting,
    live::{
        Archive,
        api::{Api, encoded, may_pass, pause},
        header_block, items, malformed, millis, split_mailbox, timestamp,
    },
};

const PREFER: &str = "IdType=\"ImmutableId\", odata.maxpagesize=100";
const BATCH: usize = 20;
/// A delta query with a filter stops here without a word.
const MOST_FILTERED: usize = 5000;
/// Names that work in any language.
const KNOWN: [&str; 6] = ["inbox", "junkemail", "deleteditems", "sentitems", "drafts", "outbox"];
const OUTGOING: [&str; 3] = ["sentitems", "drafts", "outbox"];

pub struct Outlook {
    api: Api,
    /// Its path below the version.
    user: String,
    /// By id, for the folders of [`KNOWN`].
    known: BTreeMap<String, &'static str>,
    /// By id, for the folders that hold received mail.
    names: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// By folder.
    links: BTreeMap<String, String>,
    /// The folders left in this round. The last is being read.
    left: Vec<String>,
    /// How many items its first listing has given, while that has a filter.
    listed: Option<usize>,
}

pub fn open(url: &str, product: &Product) -> Result<Outlook, BadProduct> {
    let (tenant, address) = split_mailbox(url)?;
    let advice =
        "Check the address, and that the app has the permission Mail.Read for this mailbox";
    let mut api = super::graph(tenant, product, advice)?;
    api.headers.push(("Prefer".into(), PREFER.into()));
    Ok(Outlook {
        api,
        user: format!("/users/{}", encoded(address)),
        known: BTreeMap::new(),
        names: BTreeMap::new(),
    })
}

fn text(item: &Value, key: &str) -> String {
    item[key].as_str().unwrap_or_default().into()
}

impl Mailbox for Outlook {
    fn changes(&mut self, cursor: Option<&str>, since: i64) -> Result<Page, Failure> {
        let mut cursor: Cursor =
            cursor.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        if cursor.left.is_empty() || self.names.is_empty() {
            self.read_folders()?;
            cursor.links.retain(|folder, _| self.names.contains_key(folder));
            cursor.left.retain(|folder| self.names.contains_key(folder));
        }
        if cursor.left.is_empty() {
            cursor.left = self.names.keys().cloned().collect();
        }
        let folder = cursor.left.pop().ok_or_else(|| malformed("the mailbox has no folders"))?;
        let whole = format!(
            "/v1.0{}/mailFolders/{}/messages/delta?$select=receivedDateTime",
            self.user,
            encoded(&folder)
        );
        let link = cursor.links.get(&folder).cloned();
        let is_new = link.is_none();
        if is_new {
            cursor.listed = Some(0);
        }
        let link = link
            .unwrap_or_else(|| format!("{whole}&$filter=receivedDateTime ge {}", timestamp(since)));
        let reply = self.api.call(&link, None)?;
        if !is_new && (reply.status == 410 || reply.status >= 400 && reply.says("syncstate")) {
            return Ok(Page { has_restarted: true, ..self.changes(None, since)? });
        }
        let body: Value = self.api.accept(reply)?.json()?;
        let changed = items(&body["value"]);
        cursor.listed = cursor.listed.map(|listed| listed + changed.len());
        let (link, is_done) =
            match (body["@odata.nextLink"].as_str(), body["@odata.deltaLink"].as_str()) {
                (Some(next), _) => (next, false),
                (None, Some(_)) if cursor.listed.take() >= Some(MOST_FILTERED) => {
                    (whole.as_str(), false)
                }
                (None, Some(delta)) => (delta, true),
                (None, None) => return Err(malformed("a page of changes has no link")),
            };
        cursor.links.insert(folder.clone(), link.into());
        cursor.left.extend((!is_done).then_some(folder));
        let mut page = Page {
            has_more: !cursor.left.is_empty(),
            cursor: serde_json::to_string(&cursor).map_err(malformed)?,
            ..Page::default()
        };
        // A move shows in two folders, in either order, so each message is asked where it is now.
        let recent = changed.iter().filter(|item| {
            millis(&text(item, "receivedDateTime")).is_none_or(|time| time >= since)
        });
        for ids in recent.map(|item| text(item, "id")).collect::<Vec<_>>().chunks(BATCH) {
            self.locate(ids.to_vec(), &mut page)?;
        }
        Ok(page)
    }

    fn fetch(&mut self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        let link = format!("/v1.0{}/messages/{}/$value", self.user, encoded(id));
        Ok(self.api.get_if_there(&link)?.map(|reply| reply.body))
    }
}

impl Archive for Outlook {
    fn kept(&mut self, since: i64) -> Result<Vec<String>, Failure> {
        self.read_folders()?;
        let found = self.search(&format!("receivedDateTime ge {}", timestamp(since)))?;
        let is_kept = |item: &&Value| {
            self.known.get(&text(item, "parentFolderId")).is_none_or(|name| *name == "inbox")
        };
        Ok(found.iter().filter(is_kept).map(|item| text(item, "id")).collect())
    }

    fn find(&mut self, message_id: &str) -> Result<Vec<String>, Failure> {
        let found =
            self.search(&format!("internetMessageId eq '<{}>'", message_id.replace('\'', "''")))?;
        Ok(found.iter().map(|item| text(item, "id")).collect())
    }
}

impl Outlook {
    fn search(&mut self, filter: &str) -> Result<Vec<Value>, Failure> {
        self.all(&format!("/messages?$select=parentFolderId&$top=500&$filter={}", encoded(filter)))
    }

    fn all(&mut self, path: &str) -> Result<Vec<Value>, Failure> {
        let mut all = Vec::new();
        super::list(&mut self.api, format!("/v1.0{}{path}", self.user), |page| {
            page.iter()
                .try_for_each(|item| item.get().parse().map(|item| all.push(item)))
                .map_err(malformed)
        })?;
        Ok(all)
    }

    fn read_folders(&mut self) -> Result<(), Failure> {
        for name in &KNOWN[self.known.len()..] {
            let folder =
                self.api.get(&format!("/v1.0{}/mailFolders/{name}?$select=id", self.user))?;
            self.known.insert(text(&folder, "id"), name);
        }
        // Unlike a plain listing, this has the folders within folders.
        let folders = self.all("/mailFolders/delta?$select=displayName")?;
        self.names = folders
            .iter()
            .map(|folder| (text(folder, "id"), text(folder, "displayName")))
            .collect();
        self.names.retain(|id, _| self.known.get(id).is_none_or(|name| !OUTGOING.contains(name)));
        Ok(())
    }

    /// A batch succeeds as a whole though any request in it may have been throttled.
    fn locate(&mut self, mut ids: Vec<String>, page: &mut Page) -> Result<(), Failure> {
        let mut tries = 0;
        while !ids.is_empty() {
            let request = |(index, id): (usize, &String)| {
                let url = format!(
                    "{}/messages/{}?$select=parentFolderId,receivedDateTime,internetMessageHeaders",
                    self.user,
                    encoded(id)
                );
                json!({"id": index.to_string(), "method": "GET", "url": url, "headers": {"Prefer": PREFER}})
            };
            let batch =
                json!({"requests": ids.iter().enumerate().map(request).collect::<Vec<_>>()});
            let reply = self.api.call("/v1.0/$batch", Some(&batch))?;
            let body: Value =
                if reply.status == 424 { reply.json()? } else { self.api.accept(reply)?.json()? };
            let (mut retry_after, mut again) = (None, Vec::new());
            for (index, id) in ids.into_iter().enumerate() {
                let response = items(&body["responses"])
                    .iter()
                    .find(|one| text(one, "id").parse() == Ok(index));
                let response = response.ok_or_else(|| malformed("a batch lacks an answer"))?;
                match response["status"].as_u64().unwrap_or(0) as u16 {
                    200 => self.sight(id, &response["body"], page)?,
                    404 => page.gone.push(id),
                    status if may_pass(status) || status == 424 => {
                        retry_after = response["headers"]["Retry-After"].as_str().or(retry_after);
                        again.push(id);
                    }
                    status => {
                        return Err(malformed(format!(
                            "a message in a batch got {status}. Check the permission Mail.Read"
                        )));
                    }
                }
            }
            if !again.is_empty() && !pause(tries, retry_after) {
                return Err(Failure::new(
                    crate::Fault::Down,
                    "Graph is still throttling this mailbox. The next look goes on from here",
                ));
            }
            (ids, tries) = (again, tries + 1);
        }
        Ok(())
    }

    fn sight(&mut self, id: String, item: &Value, page: &mut Page) -> Result<(), Failure> {
        let folder = text(item, "parentFolderId");
        // Deleted mail waits in a hidden folder. A folder that is merely new shows it next round.
        let Some(name) = self.names.get(&folder) else {
            page.gone.push(id);
            return Ok(());
        };
        page.found.push(Sighting {
            id,
            folder: name.clone(),
            outcome: match self.known.get(&folder).copied() {
                Some("inbox") => Some(Outcome::Inbox),
                Some("junkemail") => Some(Outcome::Junk),
                _ => None,
            },
            arrived: millis(&text(item, "receivedDateTime")),
            headers: header_block(&item["internetMessageHeaders"]),
            ..Sighting::default()
        });
        Ok(())
    }
}
