//! Counts as parts of a bar. Each part is also named in words, so nothing depends on its colour.

use mailtrial_model::figures::count;
use maud::{Markup, html};

use super::inert;

pub struct Bars {
    pub title: String,
    pub rows: Vec<Bar>,
}

pub struct Bar {
    pub name: String,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub size: u64,
    pub name: String,
    /// From 0, the lightest, to 4.
    pub shade: usize,
}

impl Bars {
    pub fn html(&self) -> Markup {
        let total = |bar: &Bar| bar.parts.iter().map(|part| part.size).sum::<u64>();
        let longest = self.rows.iter().map(total).max().unwrap_or(0).max(1) as f64;
        html! {
            h3 { (self.title) }
            @for bar in &self.rows {
                @let parts = || bar.parts.iter().filter(|part| part.size > 0);
                .bar {
                    (inert(&bar.name))
                    .parts { @for part in parts() {
                        i class={ "shade" (part.shade) } style=(format!("width:{:.2}%", part.size as f64 * 100.0 / longest)) {}
                    } }
                    small {
                        @for part in parts() { span { i class={ "shade" (part.shade) } {} (count(part.size)) " " (inert(&part.name)) } " " }
                        @if total(bar) == 0 { "none" }
                    }
                }
            }
        }
    }
}
