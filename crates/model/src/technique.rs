//! MITRE ATT&CK ids for attacks by mail.

use std::str::FromStr;

/// Ids and names from ATT&CK, which is copyright The MITRE Corporation.
const NAMES: &[(&str, &str)] = &[
    ("T1027.006", "HTML Smuggling"),
    ("T1114.003", "Email Forwarding Rule"),
    ("T1534", "Internal Spearphishing"),
    ("T1564.008", "Email Hiding Rules"),
    ("T1566", "Phishing"),
    ("T1566.001", "Spearphishing Attachment"),
    ("T1566.002", "Spearphishing Link"),
    ("T1566.003", "Spearphishing via Service"),
    ("T1566.004", "Spearphishing Voice"),
    ("T1583.001", "Acquire Infrastructure: Domains"),
    ("T1585.002", "Establish Accounts: Email Accounts"),
    ("T1586.002", "Compromise Accounts: Email Accounts"),
    ("T1598", "Phishing for Information"),
    ("T1598.001", "Phishing for Information: Service"),
    ("T1598.002", "Phishing for Information: Attachment"),
    ("T1598.003", "Phishing for Information: Link"),
    ("T1598.004", "Phishing for Information: Voice"),
    ("T1657", "Financial Theft"),
    ("T1667", "Email Bombing"),
    ("T1684.001", "Impersonation"),
    ("T1684.002", "Email Spoofing"),
];

/// Ids that ATT&CK has replaced.
const RENAMED: &[(&str, &str)] = &[
    ("T1192", "T1566.002"),
    ("T1193", "T1566.001"),
    ("T1194", "T1566.003"),
    ("T1656", "T1684.001"),
    ("T1672", "T1684.002"),
];

/// An id of the right form, in its current spelling. ATT&CK grows, so it need not be one that is
/// named here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Technique(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a MITRE ATT&CK id, such as T1566 (phishing), T1566.001 (by attachment) or T1566.002 (by link)"
)]
pub struct BadTechnique(String);

impl Technique {
    pub fn id(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> Option<&'static str> {
        NAMES.iter().find(|(id, _)| *id == self.0).map(|(_, name)| *name)
    }
}

impl FromStr for Technique {
    type Err = BadTechnique;

    fn from_str(text: &str) -> Result<Self, BadTechnique> {
        let id = text.trim().to_ascii_uppercase().replace('/', ".");
        let shape: String = id.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        let is_unknown_child = ["T1566.", "T1598."].iter().any(|parent| id.starts_with(parent))
            && NAMES.iter().all(|(known, _)| *known != id);
        if !matches!(shape.as_str(), "T0000" | "T0000.000") || is_unknown_child {
            return Err(BadTechnique(text.into()));
        }
        let renamed = RENAMED.iter().find(|(old, _)| *old == id);
        Ok(Technique(renamed.map_or(id, |(_, new)| new.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_spellings_are_one_technique() {
        let parse = |text: &str| text.parse::<Technique>().ok();
        assert_eq!(parse("t1656"), parse("T1684/001"));
        assert_eq!(parse("T1656").unwrap().name(), Some("Impersonation"));
        assert_eq!(parse("T1204.002").unwrap().name(), None);
        assert_eq!(
            ["1566", "T1566.2", "T1566.009", "phishing"].map(parse),
            [None, None, None, None]
        );
    }
}
