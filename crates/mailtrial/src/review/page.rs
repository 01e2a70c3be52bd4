//! The review page. Everything from a message goes in as text: none of its markup is kept, and its
//! links are words.

use mailtrial_model::{
    Label,
    figures::{count, counted},
    report::Progress,
};
use maud::{DOCTYPE, Markup, html};

use super::{Goal, Review, exhibit::Exhibit};
use crate::render::text::inert;

pub const STYLE: &str = include_str!("page.css");
pub const KEYS: &str = include_str!("keys.js");

const ATTACKS: [&str; 5] = ["bec", "phishing", "social-engineering", "malware", "spam"];
const GOOD_MAIL: [&str; 3] = ["personal", "bulk", "notice"];

/// A button.
pub struct Choice {
    key: String,
    /// `None` is unsure.
    pub label: Option<Label>,
    pub category: Option<String>,
}

impl Choice {
    /// With a button for the category under review, if it is none of the usual ones.
    pub fn all(own: Option<&str>) -> Vec<Choice> {
        let plain = [("a", Some(Label::Attack)), ("l", Some(Label::Legit)), ("u", None)];
        let plain = plain.map(|(key, label)| Choice { key: key.into(), label, category: None });
        let own = own.filter(|own| !ATTACKS.contains(own) && !GOOD_MAIL.contains(own));
        let categories = (ATTACKS.map(|name| (Label::Attack, name)).into_iter())
            .chain(GOOD_MAIL.map(|name| (Label::Legit, name)))
            .chain(own.map(|name| (Label::Attack, name)));
        let choice = |((label, name), key): ((Label, &str), u8)| Choice {
            key: key.to_string(),
            label: Some(label),
            category: Some(name.into()),
        };
        plain.into_iter().chain(categories.zip(1..).map(choice)).collect()
    }
}

pub fn review(
    review: &Review,
    progress: &Progress,
    shown: Option<(usize, Exhibit)>,
    choices: &[Choice],
) -> Markup {
    let question = match (review.goal, review.category.as_deref()) {
        (Goal::Compare, None) => "Which product misses less?".into(),
        (Goal::Compare, Some(category)) => format!("Which product misses less {category}?"),
        (Goal::Rates, _) => "What are the two error rates?".into(),
        (Goal::Labels, _) => "Are the labels right?".to_owned(),
    };
    frame(html! {
        main {
            @match &shown {
                Some((_, exhibit)) => (message(exhibit)),
                None => { h1 { "Nothing is left to label" } p { "Every message that bears on this question has an answer." } },
            }
        }
        aside {
            @if let Some((message, _)) = &shown { (buttons(*message, choices)) }
            section #progress .settled[progress.is_settled] aria-live="polite" {
                h2 { (inert(&question)) }
                @if progress.is_settled { p { strong { "You can stop now." } } }
                @for sentence in &progress.sentences { p { (inert(sentence)) } }
            }
            form.session method="post" {
                span #saved { (counted(review.answered.len() as u64, "answer", "answers")) " saved" }
                button formaction="undo" data-key="z" disabled[review.answered.is_empty()] { kbd { "z" } "Undo" }
                button formaction="finish" { "Finish" }
            }
        }
    })
}

/// The server has gone by the time that this is shown, so it asks for no style.
pub fn finished(review: &Review, progress: &Progress) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            title { "Review finished" }
            h1 { "Review finished" }
            p { (review.saved()) " " (inert(&progress.sentences.join(" "))) }
            p { "You can close this page. " code { "mailtrial report" } " has the whole result." }
        }
    }
}

fn frame(content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Phones would make links of addresses and numbers.
                meta name="format-detection" content="telephone=no, email=no, address=no";
                title { "mailtrial review" }
                link rel="stylesheet" href="page.css";
                script src="keys.js" defer {}
            }
            body { (content) }
        }
    }
}

fn buttons(message: usize, choices: &[Choice]) -> Markup {
    let button = |at: usize, choice: &Choice, name: &str| {
        html! {
            button formaction={ "answer/" (message) "/" (at) } data-key=(choice.key) {
                kbd { (choice.key) } (inert(name))
            }
        }
    };
    let groups =
        [(Some(Label::Attack), "Attack"), (Some(Label::Legit), "Legitimate"), (None, "Unsure")];
    html! {
        form.answers method="post" {
            @for (label, name) in groups {
                div class=(name.to_lowercase()) role="group" aria-label=(name) {
                    @for (at, choice) in choices.iter().enumerate().filter(|(_, choice)| choice.label == label) {
                        (button(at, choice, choice.category.as_deref().unwrap_or(name)))
                    }
                }
            }
        }
    }
}

fn message(Exhibit { message_id, reading, absence }: &Exhibit) -> Markup {
    let subject = match (reading.field("Subject"), absence) {
        ("", Some(_)) => "Look this message up",
        ("", None) => "(no subject)",
        (subject, _) => subject,
    };
    html! {
        h1 { (inert(subject)) }
        dl {
            @for (name, value) in reading.fields.iter().filter(|(name, _)| *name != "Subject") {
                dt { (name) } dd { (inert(value)) }
            }
            @if let Some(id) = message_id { dt { "Message-ID" } dd #id { (inert(id)) } }
        }
        @if let Some(absence) = absence {
            p.absence { (inert(absence)) " Search for its Message-ID in your mail system, or answer Unsure." }
        }
        @if !reading.attachments.is_empty() {
            h2 { "Attachments" }
            ul { @for file in &reading.attachments { li {
                strong { (inert(&file.name)) } " " (inert(&file.kind)) ", " (count(file.size)) " bytes"
                br; small { "SHA-256 " code { (file.sha256) } }
            } } }
        }
        @for (index, text) in reading.texts.iter().enumerate() {
            h2 { @if index == 0 { "Text" } @else { "Another text in this message" } }
            pre { @for line in text.lines() { (inert(line)) "\n" } }
        }
        @if !reading.links.is_empty() {
            h2 { "Where its links lead" }
            ul { @for link in &reading.links { li { code { (inert(link)) } } } }
        }
        @if reading.is_cut { p.absence { "This message is too long or too deeply nested to show in full." } }
    }
}
