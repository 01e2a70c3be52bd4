//! Renders a document as GitHub's Markdown, for a wiki or a pull request. It has no charts.

use super::{Block, Document, Table, text::inert};

pub fn render(document: &Document) -> String {
    blocks(&document.blocks, "##")
}

/// `level` marks a subheading.
fn blocks(content: &[Block], level: &str) -> String {
    let block = |block: &Block| {
        Some(match block {
            Block::Heading(text) => format!("# {}\n", escaped(text)),
            Block::Subheading(text) => format!("{level} {}\n", escaped(text)),
            Block::Paragraph(text) => prose(text) + "\n",
            Block::List(items) => items.iter().map(|item| format!("- {}\n", prose(item))).collect(),
            Block::Lines(lines) => {
                let lines: String =
                    lines.iter().map(|line| inert(line).replace('`', "'") + "\n").collect();
                format!("```\n{lines}```\n")
            }
            Block::Table(content) => table(content),
            Block::Details(title, folded) => {
                format!("### {}\n\n{}", escaped(title), blocks(folded, "####"))
            }
            Block::Lead(paragraphs) => {
                paragraphs.iter().map(|text| prose(text)).collect::<Vec<_>>().join("\n\n") + "\n"
            }
            Block::InPlaceOfChart(within) | Block::Beside(within) => blocks(within, level),
            Block::Chart(_) => return None,
        })
    };
    content.iter().filter_map(block).collect::<Vec<_>>().join("\n")
}

/// Text that can start no markup, link or mention.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for (at, character) in inert(text).chars().enumerate() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // An escape does not stop a mention or a bare address, but a break in the word does.
            '@' => escaped.push_str("@\u{2060}"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '#' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            '-' | '+' if at == 0 => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped.replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

/// Text in which commands stand between backticks.
fn prose(text: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        1 if part.starts_with(char::is_alphabetic) && !part.contains('<') => {
            format!("`{}`", inert(part))
        }
        _ => escaped(part),
    };
    text.trim().split('`').enumerate().map(part).collect()
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let align = |column| if column < table.word_columns { "---" } else { "--:" }.to_owned();
    let cell = |text: &String| {
        if text.starts_with(' ') {
            format!("&emsp;{}", escaped(text.trim()))
        } else {
            escaped(text)
        }
    };
    let row = |cells: &Vec<String>| line(cells.iter().map(cell).collect());
    row(&table.header)
        + &line((0..table.header.len()).map(align).collect())
        + &table.rows.iter().map(row).collect::<String>()
}
