//! Makes up harmless mail for the demo. Every name, firm and link in it is invented, and every
//! domain is one that is reserved for examples.

mod phrases;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822};
use mailtrial_model::Label;

pub use phrases::KINDS;

/// The name of the demo's source, by which reports know to say that the mail is made up.
pub const SOURCE: &str = "made-up demo mail";

/// One category of mail. In its texts, `{a|b}` stands for a choice and `{name}` for a filler.
pub struct Kind {
    pub label: Label,
    pub category: &'static str,
    pub technique: Option<&'static str>,
    messages: usize,
    /// The chance that a message is a copy of the one before, sent to someone else.
    copied: f64,
    subject: &'static str,
    /// A message has each of these with a chance of 3 in 4.
    sentences: &'static [&'static str],
    attachment: Option<&'static str>,
}

impl Kind {
    /// The same messages each time, dated in the four weeks before `now`.
    pub fn mbox(&self, now: Timestamp) -> String {
        let mut random = Rng::with_seed(xxhash_rust::xxh3::xxh3_64(self.category.as_bytes()));
        let mut mbox = String::new();
        let mut letter = self.letter(&mut random);
        for number in 0..self.messages {
            if random.f64() >= self.copied {
                letter = self.letter(&mut random);
            }
            let sent = now - SignedDuration::from_secs(random.i64(0..28 * 86_400));
            let date = rfc2822::DateTimePrinter::new()
                .timestamp_to_string(&sent)
                .expect("the date is recent");
            let reader = fill("{first}", &mut random);
            let Letter { sender, subject, text } = &letter;
            mbox += &format!(
                "From demo@example.com Mon Jan  1 00:00:00 2024\nFrom: {sender}\nTo: {}@example.com\n\
                 Subject: {subject}\nDate: {date}\nMessage-ID: <{}.{number}@demo.example>\n{}\n",
                reader.to_lowercase(),
                random.u32(..),
                self.body(&format!("Hello {reader},\n\n{text}\n"), &mut random),
            );
        }
        mbox
    }

    fn letter(&self, random: &mut Rng) -> Letter {
        let mut sentences: Vec<_> =
            self.sentences.iter().filter(|_| random.u8(..4) > 0).copied().collect();
        for _ in 0..random.usize(3..7) {
            sentences.insert(
                random.usize(..=sentences.len()),
                phrases::SMALL_TALK[random.usize(..phrases::SMALL_TALK.len())],
            );
        }
        let name = fill("{first} {last}", random);
        let domain = fill("{firm}", random).to_lowercase().replace(' ', "-");
        Letter {
            sender: format!("{name} <{}@{domain}.example>", name.to_lowercase().replace(' ', ".")),
            subject: fill(self.subject, random),
            text: format!("{}\n\n{name}", textwrap::fill(&fill(&sentences.join(" "), random), 72)),
        }
    }

    /// From the last headers on.
    fn body(&self, text: &str, random: &mut Rng) -> String {
        let Some(name) = self.attachment else { return format!("\n{text}") };
        format!(
            "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=part\n\n--part\n\n{text}\n--part\n\
             Content-Type: application/octet-stream\nContent-Disposition: attachment; filename=\"{}\"\n\n\
             This attachment is made up, and holds only this sentence.\n--part--\n",
            fill(name, random),
        )
    }
}

struct Letter {
    sender: String,
    subject: String,
    text: String,
}

fn fill(template: &str, random: &mut Rng) -> String {
    let mut text = template.to_owned();
    // Innermost first, so that choices may hold fillers.
    while let Some(end) = text.find('}') {
        let start = text[..end].rfind('{').expect("braces in phrases are paired");
        let slot = &text[start + 1..end];
        let choices = phrases::FILLERS
            .iter()
            .find(|(name, _)| *name == slot)
            .map_or(slot, |(_, words)| words);
        let choice = match slot {
            "number" => random.u32(12..9900).to_string(),
            _ => {
                random.choice(choices.split('|').collect::<Vec<_>>()).unwrap_or_default().to_owned()
            }
        };
        text.replace_range(start..=end, &choice);
    }
    text
}
