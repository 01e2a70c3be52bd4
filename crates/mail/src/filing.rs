//! The folders that a message was kept in, and what they are for.

use base64::{
    Engine,
    alphabet::IMAP_MUTF7,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};

/// What a folder is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Inbox,
    Junk,
    Trash,
    Sent,
    Drafts,
}

/// Whole names, in lower case, as mail clients and providers write them in the larger languages.
const NAMES: [(Role, &str); 5] = [
    (
        Role::Inbox,
        "inbox|posteingang|boîte de réception|bandeja de entrada|recibidos|posta in arrivo|\
         caixa de entrada|postvak in|inkorg|inkorgen|indbakke|innboks|saapuneet|odebrane|\
         skrzynka odbiorcza|doručená pošta|gelen kutusu|входящие|受信トレイ|收件箱|收件匣|받은편지함|받은 편지함",
    ),
    (
        Role::Junk,
        "junk|spam|junk e-mail|junk email|junk mail|junk-e-mail|junkmail|bulk mail|spamverdacht|\
         courrier indésirable|indésirables|pourriel|correo no deseado|posta indesiderata|\
         lixo eletrônico|lixo eletrónico|ongewenste e-mail|skräppost|uønsket e-post|uønsket mail|\
         roskaposti|wiadomości-śmieci|nevyžádaná pošta|gereksiz e-posta|спам|нежелательная почта|\
         迷惑メール|垃圾邮件|垃圾郵件|스팸함|정크 메일",
    ),
    (
        Role::Trash,
        "trash|bin|deleted|deleted items|deleted messages|papierkorb|gelöschte elemente|\
         gelöschte objekte|corbeille|éléments supprimés|papelera|elementos eliminados|cestino|\
         posta eliminata|lixeira|itens excluídos|prullenbak|verwijderde items|papperskorgen|kosz|koš|\
         çöp kutusu|корзина|удаленные|ゴミ箱|削除済みアイテム|已删除邮件|휴지통",
    ),
    (
        Role::Sent,
        "sent|sent items|sent mail|sent messages|sent-mail|outbox|unsent messages|gesendet|\
         gesendete elemente|gesendete objekte|postausgang|envoyés|messages envoyés|éléments envoyés|\
         enviados|elementos enviados|itens enviados|inviati|posta inviata|verzonden|verzonden items|\
         skickat|sendt|lähetetyt|wysłane|odeslaná pošta|gönderilmiş postalar|отправленные|送信済み|\
         送信済みメール|送信済みアイテム|已发邮件|已发送邮件|보낸편지함|보낸 편지함",
    ),
    (
        Role::Drafts,
        "drafts|draft|entwürfe|entwurf|brouillons|brouillon|borradores|bozze|rascunhos|concepten|\
         utkast|kladder|luonnokset|wersje robocze|koncepty|taslaklar|черновики|下書き|草稿|임시보관함",
    ),
];

/// Where a message was kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filing {
    /// Outermost first, starting at what the user named.
    pub(crate) path: Vec<Folder>,
    /// Gmail's, each a path of its own. They stand for the folder where there are any.
    pub(crate) labels: Vec<Vec<Folder>>,
    /// The role where no name gives one: the top of a Maildir is its inbox.
    pub(crate) implied: Option<Role>,
    /// Whether a mail program made these folders, and not someone sorting samples.
    pub(crate) in_mailbox: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Folder {
    pub name: String,
    pub role: Option<Role>,
}

impl Role {
    /// Only a whole name has a role: `spamassassin` has none.
    pub fn of(name: &str) -> Option<Role> {
        let name = name.trim().to_lowercase();
        NAMES
            .iter()
            .find(|(_, names)| names.split('|').any(|known| known == name))
            .map(|(role, _)| *role)
    }

    pub fn name(self) -> &'static str {
        match self {
            Role::Inbox => "Inbox",
            Role::Junk => "Junk",
            Role::Trash => "Trash",
            Role::Sent => "Sent",
            Role::Drafts => "Drafts",
        }
    }
}

impl Folder {
    pub fn named(name: &str) -> Self {
        Folder { name: name.into(), role: Role::of(name) }
    }

    /// Junk, Trash, Sent and Drafts may lie under the inbox, and are no part of it.
    fn is_apart(&self) -> bool {
        self.role.is_some_and(|role| role != Role::Inbox)
    }
}

impl Filing {
    /// From the names on a path, which ends at a mailbox file or at the directory of a message.
    pub(crate) fn of_path(mut names: &[&str]) -> Self {
        let mut filing = Filing::default();
        let mut is_maildir = false;
        if let [folder @ .., "cur" | "new"] = names {
            (names, is_maildir) = (folder, true);
        }
        for (index, name) in names.iter().enumerate() {
            let is_last = index + 1 == names.len();
            if let Some(dotted) =
                name.strip_prefix('.').filter(|_| is_maildir && is_last && *name != ".maildir")
            {
                filing
                    .path
                    .extend(dotted.split('.').map(|name| Folder::named(&from_modified_utf7(name))));
                (filing.in_mailbox, is_maildir) = (true, false);
            } else if !(is_last && index > 0 && *name == "mbox") {
                let bare = [".sbd", ".mbox", ".mbx", ".imapmbox"]
                    .iter()
                    .find_map(|end| name.strip_suffix(end));
                // Thunderbird and Apple Mail put these endings on directories.
                filing.in_mailbox |= bare.is_some() && !is_last;
                filing.path.push(Folder::named(&from_modified_utf7(bare.unwrap_or(name))));
            }
        }
        filing.implied = is_maildir.then_some(Role::Inbox);
        filing
    }

    /// With the labels of an `X-Gmail-Labels` header, in which a name with a comma is quoted.
    pub(crate) fn with_labels(&self, header: &str) -> Self {
        let mut is_quoted = false;
        let names = header.split(|letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        });
        let labels = names
            .map(|name| name.trim().trim_matches('"'))
            .filter(|name| !name.is_empty())
            .map(|name| name.split('/').map(Folder::named).collect())
            .collect();
        Filing { labels, in_mailbox: true, ..self.clone() }
    }

    pub fn role(&self) -> Option<Role> {
        self.deciding_folder().and_then(|folder| folder.role).or(self.implied)
    }

    fn deciding_folder(&self) -> Option<&Folder> {
        let labelled = |role| {
            self.labels
                .iter()
                .filter(|label| label.len() == 1)
                .flatten()
                .find(|label| label.role == Some(role))
        };
        // Gmail also marks as sent what arrives with the owner's address as its sender.
        let order = [Role::Junk, Role::Inbox, Role::Drafts, Role::Sent, Role::Trash];
        (order.into_iter().find_map(labelled))
            .or_else(|| self.path.iter().rev().find(|folder| folder.is_apart()))
            .or_else(|| self.path.iter().find(|folder| folder.role.is_some()))
    }

    pub fn in_mailbox(&self) -> bool {
        self.in_mailbox
    }

    /// Whether a filter put the message here. A folder called `spam` outside a mailbox is as likely
    /// to hold samples that someone sorted.
    pub fn is_filters_junk(&self) -> bool {
        self.deciding_folder().is_some_and(|folder| {
            folder.role == Some(Role::Junk)
                && (self.in_mailbox || !folder.name.eq_ignore_ascii_case("spam"))
        })
    }

    /// What to call the folder.
    pub fn name(&self) -> String {
        if let Some(folder) = self.deciding_folder().filter(|_| !self.labels.is_empty()) {
            return folder.name.clone();
        }
        self.path.iter().map(|folder| &*folder.name).collect::<Vec<_>>().join("/")
    }

    /// How closely `wanted` names this folder, if it does: higher is closer. It is a folder's whole
    /// name, the end of its path, or a role, and it covers the ordinary folders below.
    pub fn closeness(&self, wanted: &str) -> Option<impl Ord + Copy + use<>> {
        let wanted = wanted.to_lowercase();
        let wanted: Vec<&str> =
            wanted.trim_matches('/').trim_start_matches('.').split('/').collect();
        let role = match wanted[..] {
            [name] => Role::of(name),
            _ => None,
        };
        let within = |path: &[Folder]| {
            let start = path.iter().rposition(Folder::is_apart).unwrap_or(0);
            (start..path.len()).rev().find_map(|end| {
                let names = path[..=end].iter().rev().map(|folder| folder.name.to_lowercase());
                let is_named = names.take(wanted.len()).eq(wanted.iter().rev().copied());
                (is_named || role.is_some() && path[end].role == role)
                    .then_some((end, if is_named { wanted.len() } else { 0 }))
            })
        };
        // The owner's own labels say more than Gmail's, of which only the deciding one counts.
        let by_label = self.labels.iter().filter_map(|label| match label[..] {
            [Folder { role: Some(own), .. }] => {
                within(label).filter(|_| self.role() == Some(own)).map(|at| (2, at))
            }
            _ => within(label).map(|at| (3, at)),
        });
        let is_labelled_apart =
            !self.labels.is_empty() && self.deciding_folder().is_some_and(Folder::is_apart);
        (by_label.max())
            .or_else(|| within(&self.path).filter(|_| !is_labelled_apart).map(|at| (1, at)))
            .or((role.is_some() && role == self.role()).then_some((0, (0, 0))))
    }
}

/// IMAP servers write `Entwürfe` as `Entw&APw-rfe`. A name that is not in that form stays as it is.
pub fn from_modified_utf7(name: &str) -> String {
    let decode = || {
        let mut pieces = name.split('&');
        let mut text = pieces.next()?.to_owned();
        for piece in pieces {
            let (encoded, plain) = piece.split_once('-')?;
            let bytes = GeneralPurpose::new(&IMAP_MUTF7, NO_PAD).decode(encoded).ok()?;
            match encoded.is_empty() {
                true => text.push('&'),
                false => {
                    text += &encoding_rs::UTF_16BE
                        .decode_without_bom_handling_and_without_replacement(&bytes)?
                }
            }
            text += plain;
        }
        Some(text)
    };
    decode().unwrap_or_else(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(path: &str) -> Filing {
        Filing::of_path(&path.split('/').collect::<Vec<_>>())
    }

    #[test]
    fn each_programs_layout_gives_a_name_and_a_role() {
        for (path, name, role) in [
            ("Maildir/cur", "Maildir", Some(Role::Inbox)),
            ("Maildir/.INBOX.Spam/new", "Maildir/INBOX/Spam", Some(Role::Junk)),
            ("Maildir/.Entw&APw-rfe/cur", "Maildir/Entwürfe", Some(Role::Drafts)),
            ("Maildir/.R&-D/cur", "Maildir/R&D", None),
            ("Mail/Trash.sbd/Inbox", "Mail/Trash/Inbox", Some(Role::Trash)),
            ("Sent Messages.mbox/mbox", "Sent Messages", Some(Role::Sent)),
            ("spamassassin/not-spam", "spamassassin/not-spam", None),
        ] {
            assert_eq!((&*at(path).name(), at(path).role()), (name, role));
        }
    }

    #[test]
    fn a_rule_covers_ordinary_folders_below_it_and_the_closest_wins() {
        let phish = at("Maildir/.INBOX.Phish/cur");
        assert!(phish.closeness("inbox").is_some());
        assert!(phish.closeness("phish") > phish.closeness("Inbox"));
        assert!(phish.closeness("Phis").is_none());
        let junk = at("Maildir/.INBOX.Spam/cur");
        assert!(junk.closeness("Inbox").is_none() && junk.closeness("Junk").is_some());
        let synced = at("Mail/Phish/cur");
        assert!(synced.closeness("Phish") > synced.closeness("Inbox"));
    }

    #[test]
    fn gmail_labels_stand_for_the_folder() {
        let labelled = |labels| at("All mail.mbox").with_labels(labels);
        assert_eq!(labelled("Sent,Spam").role(), Some(Role::Junk));
        assert_eq!(labelled("Gesendet,Papierkorb").role(), Some(Role::Sent));
        assert!(labelled("Spam").closeness("All mail").is_none());
        let own = labelled("Inbox,\"Big, Co\",Opened");
        assert!(own.closeness("Big, Co") > own.closeness("Inbox"));
    }
}
