//! Messages whose verdict is known beforehand, to check a path before it is measured.

use base64::{Engine, prelude::BASE64_STANDARD};

/// A harmless pattern that filters agree to flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Gtube,
    Eicar,
    /// No standard: a harmless note that rspamd's stock rules score at about 16, with no lookups.
    Lookalike,
}

const SUBJECT: &str = "Checking the mail path";
const GREETING: &str = "Hello,\n\nThis note checks that ordinary mail gets through before we begin.\n\
    There is nothing that you need to do about it.\n\nThank you.\n";

/// Plainly good mail. `id` makes its Message-ID unique.
pub fn good_control(from: &str, to: &str, id: &str) -> Vec<u8> {
    message(from, to, id, "text/plain; charset=us-ascii", GREETING)
}

impl Pattern {
    pub fn name(self) -> &'static str {
        match self {
            Pattern::Gtube => "GTUBE",
            Pattern::Eicar => "EICAR",
            Pattern::Lookalike => "that looks like spam",
        }
    }

    /// The good control with the pattern in it.
    pub fn control(self, from: &str, to: &str, id: &str) -> Vec<u8> {
        // Kept backwards, so that no scanner takes mailtrial itself for the test file.
        let forwards = |text: &str| std::hint::black_box(text).chars().rev().collect::<String>();
        match self {
            Pattern::Gtube => {
                let pattern = forwards(
                    "X43.C*LIAME-TSET-EBU-ITNA-DRADNATS-EBUTG*NENDI2*3NBSN.1NDAQBDJ4C*SJX",
                );
                message(
                    from,
                    to,
                    id,
                    "text/plain; charset=us-ascii",
                    &format!("{GREETING}\n{pattern}\n"),
                )
            }
            Pattern::Lookalike => {
                let body = "<html><body><p>My name is Mr. Test. This harmless note is made to look like spam.</p>\n\
                    <font color=\"#ffffff\">It checks that the filter is on, and you can delete it.</font></body></html>\n";
                let kind =
                    "text/html\nX-Priority: 1\nX-Mailer: Microsoft Outlook Express 6.00.2600.0000";
                let plain =
                    String::from_utf8_lossy(&message(from, to, id, kind, body)).into_owned();
                let loud = "RE: THIS IS A TEST OF THE SPAM FILTER, YOU HAVE WON $1,000,000!!!";
                plain
                    .replacen("Mailtrial <", "\"support@bank.example.com\" <", 1)
                    .replacen(SUBJECT, loud, 1)
                    .into()
            }
            Pattern::Eicar => {
                let file = forwards(
                    r"*H+H$!ELIF-TSET-SURIVITNA-DRADNATS-RACIE$}7)CC7)^P(45XZP\4[PA@%P!O5X",
                );
                let encoded = BASE64_STANDARD.encode(file);
                let (first, second) = encoded.split_at(76);
                let body = format!(
                    "--part\nContent-Type: text/plain\n\n{GREETING}\n--part\nContent-Type: application/octet-stream\n\
                     Content-Disposition: attachment; filename=\"eicar.com\"\nContent-Transfer-Encoding: base64\n\n\
                     {first}\n{second}\n--part--\n"
                );
                message(from, to, id, "multipart/mixed; boundary=\"part\"", &body)
            }
        }
    }
}

fn message(from: &str, to: &str, id: &str, kind: &str, body: &str) -> Vec<u8> {
    let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S +0000");
    let domain = from.rsplit('@').next().unwrap_or_default();
    format!(
        "From: Mailtrial <{from}>\nTo: {to}\nSubject: {SUBJECT}\nDate: {date}\n\
         Message-ID: <{id}@{domain}>\nMIME-Version: 1.0\nContent-Type: {kind}\n\n{body}"
    )
    .into()
}
