//! A made-up tenant whose truth is known: what each message is, and what became of it.

use jiff::Timestamp;
use serde_json::{Value, json};

pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Inbox,
    Junk,
    Quarantine,
    /// Taken out of the inbox by the filter, this long after delivery.
    Purged(i64),
    FailedPurge,
    /// By an admin at Microsoft, and by the user at Google.
    MovedByHand,
    Allowed,
    Outbound,
    Internal,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub number: usize,
    pub is_attack: bool,
    pub time: i64,
    pub fate: Fate,
    pub recipients: &'static [&'static str],
}

/// A message in a mailbox.
#[derive(Clone, Debug)]
pub struct Item {
    pub id: String,
    /// As Graph names the well-known ones.
    pub folder: &'static str,
    pub time: i64,
    pub text: String,
    /// The number of its latest change.
    pub change: usize,
    /// The folders that it has left.
    pub left: Vec<&'static str>,
}

#[derive(Default)]
pub struct Mailbox {
    pub items: Vec<Item>,
    pub changes: usize,
    /// Cursors from before this change have expired.
    pub oldest: usize,
}

pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub fn iso(time: i64) -> String {
    Timestamp::from_millisecond(time).unwrap().to_string()
}

/// The times in a query or a filter, in nanoseconds.
pub fn times_in(text: &str) -> Vec<i128> {
    let words = text.split([' ', '(', ')', '/']).filter_map(|word| word.parse::<Timestamp>().ok());
    words.map(Timestamp::as_nanosecond).collect()
}

pub fn nanos(time: i64) -> i128 {
    i128::from(time) * 1_000_000
}

/// Three weeks of mail. None is within a few hours of the close of its window.
pub fn weeks() -> Vec<Mail> {
    use Fate::*;
    const FATES: [Fate; 12] = [
        Inbox,
        Inbox,
        Junk,
        Junk,
        Quarantine,
        Purged(3 * HOUR),
        Purged(50 * HOUR),
        FailedPurge,
        MovedByHand,
        Allowed,
        Outbound,
        Internal,
    ];
    let (mut random, now) = (fastrand::Rng::with_seed(7), now());
    let mail = |number| {
        let age = if number % 20 == 0 { 5 * HOUR..40 * HOUR } else { 56 * HOUR..20 * DAY };
        Mail {
            number,
            is_attack: random.bool(),
            time: now - random.i64(age),
            fate: FATES[random.usize(..FATES.len())],
            recipients: &["Ann@example.com", "bob@example.com"][..random.usize(1..=2)],
        }
    };
    (0..240).map(mail).collect()
}

impl Mail {
    pub fn at(number: usize, time: i64, fate: Fate) -> Mail {
        Mail { number, is_attack: true, time, fate, recipients: &["ann@example.com"] }
    }

    pub fn id(&self) -> String {
        format!("<m{}+x=@sender.example>", self.number)
    }

    pub fn is_inbound(&self) -> bool {
        !matches!(self.fate, Fate::Outbound | Fate::Internal)
    }
}

pub fn labels(mail: &[Mail]) -> String {
    let row =
        |one: &Mail| format!("{},{}\n", one.id(), if one.is_attack { "attack" } else { "legit" });
    "id,label\n".to_owned()
        + &mail.iter().filter(|one| one.is_inbound()).map(row).collect::<String>()
}

/// What a report must say, worked out from the fates alone.
pub fn truth(mail: &[Mail]) -> Value {
    let judged = || mail.iter().filter(|one| one.is_inbound() && one.fate != Fate::Allowed);
    let is_closed = |one: &&Mail| one.time + 48 * HOUR < now();
    let at_once = |one: &Mail| matches!(one.fate, Fate::Junk | Fate::Quarantine);
    let is_late = |one: &Mail| matches!(one.fate, Fate::Purged(after) if after < 48 * HOUR);
    let cells = |flags: Vec<(bool, bool)>| {
        [(true, true), (true, false), (false, true), (false, false)]
            .map(|cell| flags.iter().filter(|own| **own == cell).count())
    };
    let closed = || judged().filter(is_closed);
    json!({
        "delivery": cells(judged().map(|one| (one.is_attack, at_once(one))).collect()),
        "final": cells(closed().map(|one| (one.is_attack, at_once(one) || is_late(one))).collect()),
        "late_catches": closed().filter(|one| one.is_attack && is_late(one)).count(),
        "late_false_alarms": closed().filter(|one| !one.is_attack && is_late(one)).count(),
        "pending": judged().count() - closed().count(),
        "unresolved": {"error": 0, "bypassed": mail.iter().filter(|one| one.fate == Fate::Allowed).count(), "missing": 0},
    })
}

/// The same figures, from a product of a report.
pub fn figures(product: &Value) -> Value {
    let cells = |when: &str| ["tp", "fn", "fp", "tn"].map(|cell| product[when][cell].clone());
    let mut figures = json!({"delivery": cells("delivery"), "final": cells("final")});
    for key in ["late_catches", "late_false_alarms", "pending", "unresolved"] {
        figures[key] = product[key].clone();
    }
    figures
}

impl Mailbox {
    pub fn deliver(&mut self, folder: &'static str, time: i64, text: String) {
        self.changes += 1;
        let id = format!("AAk/{}+=", self.changes);
        self.items.push(Item { id, folder, time, text, change: self.changes, left: Vec::new() });
    }

    pub fn file(&mut self, index: usize, folder: &'static str) {
        self.changes += 1;
        let item = &mut self.items[index];
        item.left.push(item.folder);
        (item.folder, item.change) = (folder, self.changes);
    }

    pub fn expire_cursors(&mut self) {
        self.changes += 1;
        self.oldest = self.changes;
    }
}

impl Item {
    pub fn headers(&self) -> Vec<Value> {
        let fields = self
            .text
            .lines()
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.split_once(": "));
        fields.map(|(name, value)| json!({"name": name, "value": value})).collect()
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.text.contains(&format!("Message-ID: {id}\r\n"))
    }
}

pub fn message(id: &str, body: &str) -> String {
    format!(
        "From: eve@sender.example\r\nTo: ann@example.com\r\nSubject: About {id}\r\nMessage-ID: <{id}+'@sender.example>\r\n\r\n{body}\r\n"
    )
}
