//! What a message's folder means, by the rules that the user stated.

use std::{collections::HashMap, str::FromStr, sync::Arc};

use anyhow::{Context, Result};
use mailtrial_mail::{Filing, Role};
use mailtrial_model::Label;

use super::Account;

/// Gmail's labels combine in more ways than are worth remembering.
const REMEMBERED: usize = 10_000;

/// `NAME=LABEL`, `NAME=LABEL/CATEGORY` or `NAME=skip`.
#[derive(Clone, Debug)]
pub struct FolderRule {
    name: String,
    /// `None` leaves the folder out.
    label: Option<Label>,
    category: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ruling<'a> {
    None,
    Skip,
    Label(Label, Option<&'a str>),
    Disputed,
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// Into [`Account::folders`].
    pub index: usize,
    pub ruling: Ruling<'a>,
    pub role: Option<Role>,
    pub is_filters_junk: bool,
    in_mailbox: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("--label {label} would cover both the inbox and the {} folder of a mailbox", apart.name())]
pub struct MixedFolders {
    pub label: Label,
    apart: Role,
}

pub struct Folders<'a> {
    /// Whether the rules read a mailbox's sorting into inbox and junk as the labels.
    pub are_verdicts: bool,
    rules: &'a [FolderRule],
    is_used: Vec<bool>,
    known: HashMap<Arc<Filing>, Folder<'a>>,
    indexes: HashMap<String, usize>,
    /// What `--label` has covered so far.
    has_inbox: bool,
    apart: Option<Role>,
}

impl FromStr for FolderRule {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, meaning) =
            (text.rsplit_once('=').filter(|(name, _)| !name.trim().is_empty()))
                .context("write it as NAME=LABEL, NAME=LABEL/CATEGORY or NAME=skip")?;
        let (label, category) = meaning.split_once('/').unwrap_or((meaning, ""));
        Ok(FolderRule {
            name: name.trim().into(),
            label: if label.trim().eq_ignore_ascii_case("skip") {
                None
            } else {
                Some(label.parse()?)
            },
            category: Some(category.trim().to_lowercase()).filter(|category| !category.is_empty()),
        })
    }
}

impl FolderRule {
    fn names(&self, role: Role) -> bool {
        self.name.split('/').any(|name| Role::of(name.trim_start_matches('.')) == Some(role))
    }
}

impl<'a> Folders<'a> {
    /// `usual` is the label of the folders that no rule names.
    pub fn new(rules: &'a [FolderRule], usual: Option<Label>) -> Self {
        let label_of = |role| rules.iter().find(|rule| rule.names(role))?.label;
        let are_verdicts = label_of(Role::Junk) == Some(Label::Attack)
            && label_of(Role::Inbox).or(usual) == Some(Label::Legit);
        let is_used = vec![false; rules.len()];
        Folders {
            are_verdicts,
            rules,
            is_used,
            known: HashMap::new(),
            indexes: HashMap::new(),
            has_inbox: false,
            apart: None,
        }
    }

    /// Also counts a message as read from the folder.
    pub fn find(&mut self, filing: &Arc<Filing>, account: &mut Account) -> Folder<'a> {
        let folder = self.known.get(filing).copied().unwrap_or_else(|| {
            let folder = Folder {
                index: *self
                    .indexes
                    .entry(filing.name())
                    .or_insert_with_key(|name| account.new_folder(name)),
                ruling: self.ruling(filing),
                role: filing.role(),
                is_filters_junk: filing.is_filters_junk(),
                in_mailbox: filing.in_mailbox(),
            };
            if self.known.len() == REMEMBERED {
                self.known.clear();
            }
            self.known.insert(filing.clone(), folder);
            folder
        });
        account.folders[folder.index].read += 1;
        folder
    }

    /// The rule that names the folder most closely. Sent mail and drafts need one of their own.
    fn ruling(&mut self, filing: &Filing) -> Ruling<'a> {
        let own = filing.role().filter(|role| matches!(role, Role::Sent | Role::Drafts));
        let mut closest = None;
        for (rule, is_used) in self.rules.iter().zip(&mut self.is_used) {
            let Some(closeness) =
                filing.closeness(&rule.name).filter(|_| own.is_none_or(|role| rule.names(role)))
            else {
                continue;
            };
            *is_used = true;
            let ruling = rule
                .label
                .map_or(Ruling::Skip, |label| Ruling::Label(label, rule.category.as_deref()));
            closest = match closest {
                Some((best, _)) if best > closeness => closest,
                Some((best, other)) if best == closeness && other != ruling => {
                    Some((best, Ruling::Disputed))
                }
                _ => Some((closeness, ruling)),
            };
        }
        closest.map_or(Ruling::None, |(_, ruling)| ruling)
    }

    /// Notes that `--label` covers the folder, and refuses once it covers kept and discarded mail.
    pub fn check_unmixed(&mut self, folder: &Folder, label: Label) -> Result<(), MixedFolders> {
        match folder.role {
            Some(role @ (Role::Junk | Role::Trash)) => self.apart = Some(role),
            role => self.has_inbox |= role == Some(Role::Inbox) || folder.in_mailbox,
        }
        self.apart
            .filter(|_| self.has_inbox)
            .map_or(Ok(()), |apart| Err(MixedFolders { label, apart }))
    }

    /// Those that were meant to label mail, and met none.
    pub fn unused_rules(&self) -> Vec<String> {
        let rules = self.rules.iter().zip(&self.is_used);
        let is_routine = |rule: &FolderRule| rule.label.is_none() && Role::of(&rule.name).is_some();
        rules
            .filter(|(rule, is_used)| !**is_used && !is_routine(rule))
            .map(|(rule, _)| rule.name.clone())
            .collect()
    }
}
