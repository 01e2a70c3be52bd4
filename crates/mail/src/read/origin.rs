//! Where a file is, and the little that its name may decide.

use std::sync::Arc;

use mailtrial_model::Label;

use crate::{Filing, Place, Role, Skip};

/// A file on disk or in an archive.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub path: Arc<str>,
    /// The names on the path, from the one that the user gave to the file's own.
    pub names: Vec<String>,
    /// How many archives and layers of compression it is in.
    pub depth: usize,
    /// Whether the user gave this very file.
    pub is_named: bool,
    /// From a TREC index.
    pub label: Option<Label>,
}

impl Origin {
    pub fn new(path: &str, names: &[String]) -> Self {
        Origin { path: path.into(), names: names.into(), ..Origin::default() }
    }

    /// An entry of this archive.
    pub fn entry(&self, name: &str) -> Self {
        let inner = name.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        let inner: Vec<String> = inner.map(String::from).collect();
        Origin {
            path: format!("{}/{}", self.path, inner.join("/")).into(),
            names: [&self.names[..], &inner].concat(),
            depth: self.depth + 1,
            is_named: false,
            label: self.label,
        }
    }

    /// What is inside this file's compression or text encoding.
    pub fn decoded(&self) -> Self {
        let mut origin = Origin { depth: self.depth + 1, ..self.clone() };
        if let Some(name) = origin.names.last_mut() {
            let bare = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|end| name.strip_suffix(end));
            name.truncate(bare.unwrap_or(name).len());
        }
        origin
    }

    pub fn place(&self) -> Place {
        Place { path: self.path.clone(), ..Place::default() }
    }

    pub fn name(&self) -> &str {
        self.names.last().map_or("", |name| name)
    }

    fn directory(&self) -> &str {
        self.names.iter().rev().nth(1).map_or("", |name| name)
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        let extension = self.name().rsplit_once('.').map_or("", |(_, extension)| extension);
        extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// A Maildir's file holds one message, whatever lines are in it.
    pub fn is_in_maildir(&self) -> bool {
        let is_maildir_name = self.name().starts_with(|letter: char| letter.is_ascii_digit())
            || self.flags().is_some();
        matches!(self.directory(), "cur" | "new") && is_maildir_name && !self.is_named_mailbox()
    }

    /// An mbox with one message looks like a message file with a `From ` line, but for its name.
    pub fn is_named_mailbox(&self) -> bool {
        self.has_extension(&["mbox", "mbx"])
            || self.name() == "mbox"
            || Role::of(self.name()).is_some()
    }

    /// Whether finding no mail here is a failure.
    pub fn promises_mail(&self) -> bool {
        self.label.is_some()
            || self.is_in_maildir()
            || self.has_extension(&["eml", "emlx", "mbox", "mbx", "msg", "pst"])
    }

    /// Maildir's, which follow `:2,`, or `;2,` or `!2,` on systems that forbid a colon.
    fn flags(&self) -> Option<&str> {
        self.name().rsplit_once([':', ';', '!'])?.1.strip_prefix("2,")
    }

    /// Some files hold mail and are still not in the mailbox.
    pub fn skip(&self) -> Option<Skip> {
        let name = self.name();
        let is_number =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_being_delivered = self.directory() == "tmp"
            && !self.has_extension(&["eml", "txt"])
            && name.split_once('.').is_some_and(|(time, _)| time.len() >= 9 && is_number(time));
        let is_housekeeping = name.starts_with("._")
            || name.starts_with("dovecot")
                && !self.promises_mail()
                && matches!(name.get(7..8), Some("." | "-"))
            || self.has_extension(&["msf", "wdseml", "mozeml"])
            || self.names.iter().any(|name| name == "__MACOSX");
        if self.is_named {
            None
        } else if is_being_delivered || is_housekeeping {
            Some(Skip::Housekeeping)
        } else if name.strip_prefix([',', '#']).is_some_and(is_number)
            || self.flags().is_some_and(|flags| flags.contains('T'))
        {
            Some(Skip::Deleted)
        } else {
            None
        }
    }

    /// The folder of the mail in this file, which is itself a folder if it is a mailbox.
    pub fn filing(&self, is_mailbox: bool) -> Filing {
        let names: Vec<&str> = self.names.iter().map(|name| &**name).collect();
        let mut filing =
            Filing::of_path(&names[..names.len().saturating_sub(usize::from(!is_mailbox))]);
        if self.flags().is_some_and(|flags| flags.contains('D')) {
            filing.path.push(crate::filing::Folder::named(Role::Drafts.name()));
        }
        filing
    }
}
