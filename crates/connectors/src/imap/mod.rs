//! A mailbox over IMAP. The cursor holds the UIDs that have been seen in each folder, so a look
//! needs no extension and trusts no search of headers.

mod response;
mod session;
mod uids;

use std::{collections::BTreeMap, path::PathBuf};

use mailtrial_model::plan::Product;
use serde::{Deserialize, Serialize};

use self::session::{Folder, Session};
use crate::{
    BadProduct, Failure, Fault, Mailbox, Page, Sighting,
    login::{self, Login},
    mailbox::Kind,
    socket::Server,
};

pub const MAILBOX: Kind = Kind {
    schemes: &["imap", "imaps"],
    form: "imaps://[USER@]HOST:PORT or imap://[USER@]HOST:PORT",
    open,
};

const PAGE: usize = 500;
const RECONNECTIONS: u32 = 2;

struct Imap {
    settings: Settings,
    session: Option<Session>,
    /// What is left to fetch, and the cursor of the page that left it.
    unfetched: (String, Vec<Batch>),
}

struct Settings {
    server: Server,
    is_implicit_tls: bool,
    ca_file: Option<PathBuf>,
    login: Login,
}

/// By folder, as the server spells it.
type Cursor = BTreeMap<String, Seen>;

#[derive(Serialize, Deserialize)]
struct Seen {
    validity: u32,
    /// Lower UIDs were too old at the first look.
    floor: u32,
    uids: String,
}

struct Batch {
    folder: Folder,
    uids: Vec<u32>,
}

fn open(url: &str, product: &Product) -> Result<Box<dyn Mailbox>, BadProduct> {
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let is_implicit_tls = scheme.eq_ignore_ascii_case("imaps");
    let (user, rest) = login::split_user(rest)?;
    let user = user.or(product.to.clone()).ok_or_else(|| BadProduct("no user".into()))?;
    let password = ("mailbox_password", &product.mailbox_password);
    let token = ("mailbox_token", &product.mailbox_token);
    let settings = Settings {
        server: Server::new(&rest, if is_implicit_tls { 993 } else { 143 }, product)?,
        is_implicit_tls,
        ca_file: product.ca_file.clone(),
        login: Login::new(user, password, token, "MAILTRIAL_IMAP_PASSWORD")?,
    };
    Ok(Box::new(Imap { settings, session: None, unfetched: Default::default() }))
}

impl Mailbox for Imap {
    fn changes(&mut self, cursor: Option<&str>, since: i64) -> Result<Page, Failure> {
        let (left_at, mut batches) = std::mem::take(&mut self.unfetched);
        if cursor != Some(&left_at) {
            batches.clear();
        }
        let (page, batches) = self
            .with_session(|session| page(session, cursor, since, std::mem::take(&mut batches)))?;
        self.unfetched = (page.cursor.clone(), batches);
        Ok(page)
    }

    fn fetch(&mut self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        let parts = || {
            let mut parts = id.splitn(3, ' ');
            Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?))
        };
        let Some((validity, uid, folder)) = parts() else { return Ok(None) };
        let found = self.with_session(|session| session.fetch(folder, validity, &[uid], ""))?;
        Ok(found.and_then(|mut found| Some(found.pop()?.bytes)))
    }
}

impl Imap {
    /// Connects again if the connection drops, as servers do to idle ones.
    fn with_session<T>(
        &mut self,
        mut work: impl FnMut(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut reconnections = 0;
        loop {
            let session = self.session.take().map_or_else(|| Session::open(&mut self.settings), Ok);
            let result = session.and_then(|mut session| {
                let result = work(&mut session)?;
                self.session = Some(session);
                Ok(result)
            });
            match result {
                Err(failure) if failure.fault != Fault::Down && reconnections < RECONNECTIONS => {
                    reconnections += 1
                }
                result => return result,
            }
        }
    }
}

/// One page, and the batches that are left after it. With no batches to go on, it looks afresh.
fn page(
    session: &mut Session,
    cursor: Option<&str>,
    since: i64,
    mut batches: Vec<Batch>,
) -> Result<(Page, Vec<Batch>), Failure> {
    let known: Option<Cursor> = cursor.and_then(|cursor| serde_json::from_str(cursor).ok());
    let mut page = Page { has_restarted: cursor.is_some() && known.is_none(), ..Page::default() };
    let since = known.is_none().then_some(since);
    let mut cursor = known.unwrap_or_default();
    if batches.is_empty() {
        batches = survey(session, &mut cursor, since, &mut page.gone)?;
    }
    if let Some(Batch { folder, uids: wanted }) = batches.pop() {
        let seen = cursor.get_mut(&folder.wire).expect("the survey entered every folder");
        let fetched = session.fetch(&folder.wire, seen.validity, &wanted, "HEADER")?;
        let fetched = fetched
            .ok_or_else(|| Failure::new(Fault::Broken, "a folder was rebuilt during the look"))?;
        let mut all = uids::read(&seen.uids);
        all.extend(fetched.iter().map(|one| one.uid));
        all.sort_unstable();
        all.dedup();
        seen.uids = uids::write(&all);
        page.found.extend(fetched.into_iter().map(|one| Sighting {
            id: id(&folder.wire, seen.validity, one.uid),
            folder: folder.name.clone(),
            outcome: folder.outcome,
            arrived: one.arrived,
            filed: one.filed,
            headers: one.bytes,
        }));
    }
    page.cursor = serde_json::to_string(&cursor).expect("a cursor has only text and numbers");
    page.has_more = !batches.is_empty();
    Ok((page, batches))
}

/// Takes what has gone out of the cursor, and gives what is new, last batch first. `since` is given
/// at the first look alone.
fn survey(
    session: &mut Session,
    cursor: &mut Cursor,
    since: Option<i64>,
    gone: &mut Vec<String>,
) -> Result<Vec<Batch>, Failure> {
    let mut before = std::mem::take(cursor);
    let mut batches = Vec::new();
    for folder in session.folders()? {
        let (validity, next) = session.examine(&folder.wire)?;
        let is_valid = before.get(&folder.wire).is_some_and(|seen| seen.validity == validity);
        let seen = if is_valid { before.remove(&folder.wire) } else { None };
        let floor =
            match (&seen, since.and_then(|since| jiff::Timestamp::from_millisecond(since).ok())) {
                (Some(seen), _) => seen.floor,
                (None, Some(since)) if since.as_second() > 0 => {
                    // SINCE goes by the server's own day, which may be behind.
                    let day = since - jiff::SignedDuration::from_hours(24);
                    let recent = session.search(&format!("SINCE {}", day.strftime("%d-%b-%Y")))?;
                    recent.first().copied().or(next).unwrap_or(1)
                }
                (None, _) => 1,
            };
        let mut present = session.search(&format!("UID {floor}:* UNDELETED"))?;
        // A range that ends in * always holds the last message.
        present.retain(|uid| *uid >= floor);
        let known = seen.map(|seen| uids::read(&seen.uids)).unwrap_or_default();
        let left = uids::without(&known, &present);
        gone.extend(left.iter().map(|uid| id(&folder.wire, validity, *uid)));
        let batch = |uids: &[u32]| Batch { folder: folder.clone(), uids: uids.into() };
        batches.extend(uids::without(&present, &known).chunks(PAGE).map(batch));
        cursor.insert(
            folder.wire,
            Seen { validity, floor, uids: uids::write(&uids::without(&known, &left)) },
        );
    }
    // These folders were deleted or rebuilt.
    for (wire, seen) in before {
        gone.extend(uids::read(&seen.uids).into_iter().map(|uid| id(&wire, seen.validity, uid)));
    }
    batches.reverse();
    Ok(batches)
}

fn id(folder: &str, validity: u32, uid: u32) -> String {
    format!("{validity} {uid} {folder}")
}
