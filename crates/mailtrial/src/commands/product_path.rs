//! The flags of `product add` for mail servers, HTTP endpoints and the way that mail is sent.

use std::{num::NonZeroU32, path::PathBuf};

use anyhow::{Context as _, Result, anyhow};
use mailtrial_model::{
    Duration,
    plan::{Lists, Product},
};

const SMTP: &str = "For a mail server (smtp://)";
const HTTP: &str = "For an HTTP endpoint";
const PATH: &str = "How mail is sent";

#[derive(clap::Args)]
pub struct PathFlags {
    /// The test recipient, who gets all the mail
    #[arg(long, value_name = "ADDRESS", help_heading = SMTP)]
    to: Option<String>,

    /// Where to look for that recipient's mail, such as imaps://USER@HOST
    #[arg(long, value_name = "URL", help_heading = SMTP)]
    mailbox: Option<String>,

    /// env:NAME or file:PATH [default: env:MAILTRIAL_IMAP_PASSWORD]
    #[arg(long, value_name = "PLACE", requires = "mailbox", help_heading = SMTP)]
    mailbox_password: Option<String>,

    /// Where an OAuth access token for the mailbox is kept, in place of a password
    #[arg(long, value_name = "PLACE", requires = "mailbox", help_heading = SMTP)]
    mailbox_token: Option<String>,

    /// For the user in the URL: env:NAME or file:PATH [default: env:MAILTRIAL_SMTP_PASSWORD]
    #[arg(long, value_name = "PLACE", help_heading = SMTP)]
    password: Option<String>,

    /// The envelope sender, who gets any bounces [default: mailtrial@ the recipient's domain]
    #[arg(long, value_name = "ADDRESS", help_heading = SMTP)]
    from: Option<String>,

    /// Pass each message's original client address with XCLIENT
    #[arg(long, help_heading = SMTP)]
    xclient: bool,

    /// How long mail may take to show in the mailbox [default: 5m, or 20s on this machine]
    #[arg(long, value_name = "DURATION", help_heading = SMTP)]
    wait: Option<Duration>,

    /// Where the verdict is in the JSON reply, such as /result/verdict
    #[arg(long, value_name = "POINTER", help_heading = HTTP)]
    verdict_pointer: Option<String>,

    /// Where the score is. Higher must mean more suspect
    #[arg(long, value_name = "POINTER", help_heading = HTTP)]
    score_pointer: Option<String>,

    /// The request as JSON, with {{message}} or {{base64}} in a string [default: the message itself]
    #[arg(long, value_name = "JSON", help_heading = HTTP)]
    body: Option<String>,

    /// A request header, also for rspamd://. {{token}} stands for the token
    #[arg(long, value_name = "NAME: VALUE", value_parser = header, help_heading = HTTP)]
    header: Vec<(String, String)>,

    /// Where the API key or access token is kept: env:NAME or file:PATH
    #[arg(long, value_name = "PLACE", help_heading = HTTP)]
    token: Option<String>,

    /// The command stays running, and answers each line of JSON with one
    #[arg(long, requires = "command", help_heading = PATH)]
    json_lines: bool,

    /// What the filter must flag before a run: gtube, eicar or a file. `none` sends no controls
    #[arg(long, value_name = "CONTROL", help_heading = PATH)]
    control: Option<String>,

    /// Mail that an allow or block list decided counts as: verdicts or bypassed
    #[arg(long, value_name = "HOW", value_parser = lists, help_heading = PATH)]
    lists: Option<Lists>,

    /// Move each message's dates, so that it seems to have come just now. This breaks DKIM
    #[arg(long, conflicts_with = "verbatim", help_heading = PATH)]
    shift_dates: bool,

    /// A relay of your own that has a public address, so that it is not taken for the original client
    #[arg(long, value_name = "DOMAIN", help_heading = PATH)]
    own_host: Vec<String>,

    /// The most messages to send in a minute [default: 30 for a mail server elsewhere]
    #[arg(long, value_name = "N", help_heading = PATH)]
    per_minute: Option<NonZeroU32>,

    /// How long to keep trying mail that is deferred [default: 30m]
    #[arg(long, value_name = "DURATION", help_heading = PATH)]
    retry_for: Option<Duration>,

    /// The certificate authorities to trust, in PEM form [default: the system's]
    #[arg(long, value_name = "FILE", help_heading = PATH)]
    ca_file: Option<PathBuf>,
}

impl PathFlags {
    /// Files are named by their whole path, since later commands may run in another folder.
    pub fn product(self) -> Result<Product> {
        let whole = |path: &std::path::Path| {
            std::fs::metadata(path)
                .and_then(|_| std::path::absolute(path))
                .with_context(|| format!("cannot use {}", path.display()))
        };
        let place = |place: Option<String>| {
            let file = place
                .as_deref()
                .and_then(|place| std::path::absolute(place.strip_prefix("file:")?).ok());
            file.map(|file| format!("file:{}", file.display())).or(place)
        };
        let control = self.control.map(|control| match control.to_lowercase().as_str() {
            word @ ("gtube" | "eicar" | "none") => Ok(word.into()),
            _ => whole(control.as_ref()).map(|path| path.display().to_string()),
        });
        Ok(Product {
            to: self.to,
            from: self.from,
            xclient: self.xclient,
            wait: self.wait,
            mailbox: self.mailbox,
            mailbox_password: place(self.mailbox_password),
            mailbox_token: place(self.mailbox_token),
            password: place(self.password),
            token: place(self.token),
            verdict_pointer: self.verdict_pointer,
            score_pointer: self.score_pointer,
            body: self.body,
            headers: self.header.into_iter().collect(),
            json_lines: self.json_lines,
            control: control.transpose()?,
            lists: self.lists,
            shift_dates: self.shift_dates,
            own_hosts: self.own_host,
            per_minute: self.per_minute,
            retry_for: self.retry_for,
            ca_file: self.ca_file.as_deref().map(whole).transpose()?,
            ..Product::default()
        })
    }
}

fn header(text: &str) -> Result<(String, String)> {
    let (name, value) =
        text.split_once(':').ok_or_else(|| anyhow!("write it as 'Settings-ID: strict'"))?;
    Ok((name.trim().into(), value.trim().into()))
}

fn lists(text: &str) -> Result<Lists> {
    Ok(serde_json::from_value(text.into())?)
}
