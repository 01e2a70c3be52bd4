//! Renders a document as one HTML file that loads nothing and runs nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Block, Document, Table, text::inert};

pub fn render(document: &Document) -> String {
    let title = document.blocks.iter().find_map(|block| match block {
        Block::Heading(title) => Some(title.as_str()),
        _ => None,
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (inert(title.unwrap_or("mailtrial"))) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                main { @for content in &document.blocks { (block(content)) } }
                footer { "Measured with mailtrial " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Heading(text) => h1 { (inert(text)) },
            Block::Subheading(text) => h2 { (inert(text)) },
            Block::Paragraph(text) => p { (prose(text)) },
            Block::List(items) => ul { @for item in items { li { (prose(item)) } } },
            Block::Lines(lines) => pre { @for line in lines { (inert(line)) "\n" } },
            Block::Table(content) => (table(content)),
            Block::Lead(paragraphs) => .lead { @for text in paragraphs { p { (prose(text)) } } },
            Block::Beside(blocks) => .beside { @for content in blocks { (self::block(content)) } },
            Block::InPlaceOfChart(_) => {},
            Block::Chart(chart) => (chart.html()),
            Block::Details(title, blocks) => details {
                summary { (inert(title)) }
                @for content in blocks { (self::block(content)) }
            },
        }
    }
}

/// Text in which commands stand between backticks.
fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in inert(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn table(table: &Table) -> Markup {
    let is_figure = |column: usize| column >= table.word_columns;
    html! {
        .scroll {
            table {
                thead { tr {
                    @for (column, title) in table.header.iter().enumerate() {
                        th.figure[is_figure(column)] { (inert(title)) }
                    }
                } }
                tbody {
                    @for row in &table.rows {
                        tr.detail[row[0].starts_with(' ')].continued[row[0].is_empty()] {
                            @for (column, cell) in row.iter().enumerate() {
                                td.figure[is_figure(column)] {
                                    // A figure stands out from the bounds or counts that follow it.
                                    @match inert(cell).split_once(" (").filter(|_| is_figure(column)) {
                                        Some((figure, rest)) => { (figure) " " small { "(" (rest) } },
                                        None => (inert(cell)),
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
