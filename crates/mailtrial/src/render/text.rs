//! Renders a document for an 80-column terminal.

use textwrap::{Options, WordSplitter, core::display_width};

use super::{Block, Document, Table};

const WIDTH: usize = 80;
const GAP: &str = "  ";

pub fn render(document: &Document) -> String {
    let mut blocks = blocks(&document.blocks);
    let folded = document.blocks.iter().filter_map(|block| match block {
        Block::Details(title, _) => Some(format!("{title}.")),
        _ => None,
    });
    let folded: Vec<_> = folded.collect();
    if !folded.is_empty() {
        blocks.push(paragraph(&format!("The report has more with --full: {}", folded.join(" "))));
    }
    blocks.join("\n")
}

/// Replaces what a terminal would obey, or what would reorder the text around it.
pub fn inert(text: &str) -> String {
    let shown = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(shown).collect()
}

pub fn paragraph(text: &str) -> String {
    textwrap::fill(&inert(text), wrapping(WIDTH).break_words(false)) + "\n"
}

fn wrapping(width: usize) -> Options<'static> {
    Options::new(width).word_splitter(WordSplitter::NoHyphenation)
}

fn blocks(content: &[Block]) -> Vec<String> {
    content.iter().map(block).filter(|text| !text.is_empty()).collect()
}

fn block(block: &Block) -> String {
    let underlined = |text: &str, line: &str| {
        paragraph(text) + &line.repeat(display_width(&inert(text)).min(WIDTH)) + "\n"
    };
    match block {
        Block::Heading(text) => underlined(text, "="),
        Block::Subheading(text) => underlined(text, "-"),
        Block::Paragraph(text) => paragraph(text),
        Block::List(items) => {
            let bullet =
                wrapping(WIDTH).break_words(false).initial_indent("- ").subsequent_indent("  ");
            items.iter().map(|item| textwrap::fill(&inert(item), &bullet) + "\n").collect()
        }
        Block::Lines(lines) => lines.iter().map(|line| format!("  {}\n", inert(line))).collect(),
        Block::Table(content) => table(content),
        Block::Lead(paragraphs) => {
            paragraphs.iter().map(|text| paragraph(text)).collect::<Vec<_>>().join("\n")
        }
        Block::InPlaceOfChart(within) | Block::Beside(within) => blocks(within).join("\n"),
        Block::Chart(_) | Block::Details(..) => String::new(),
    }
}

fn table(table: &Table) -> String {
    let cleaned = |row: &Vec<String>| row.iter().map(|cell| inert(cell)).collect::<Vec<_>>();
    let header = cleaned(&table.header);
    let rows: Vec<_> = table.rows.iter().map(cleaned).collect();
    let widths = column_widths(&header, &rows);
    let rule = widths.iter().map(|width| "-".repeat(*width)).collect();
    let mut text = String::new();
    for row in [&header, &rule].into_iter().chain(&rows) {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| textwrap::wrap(cell, wrapping(*width)))
            .collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let part = cell.get(line).map_or("", |part| part);
                let padding = " ".repeat(width.saturating_sub(display_width(part)));
                if column < table.word_columns {
                    format!("{part}{padding}")
                } else {
                    padding + part
                }
            });
            text += padded.collect::<Vec<_>>().join(GAP).trim_end();
            text.push('\n');
        }
    }
    text
}

/// Narrows the columns until the table fits: first by wrapping titles, then by wrapping cells
/// between words, and only then by breaking words.
fn column_widths(header: &[String], rows: &[Vec<String>]) -> Vec<usize> {
    let longest_word = |text: &str| text.split(' ').map(display_width).max().unwrap_or(0);
    let widest = |title: &dyn Fn(&str) -> usize, cell: &dyn Fn(&str) -> usize| -> Vec<usize> {
        let column = |index: usize| {
            let cells = rows.iter().filter_map(|row| row.get(index)).map(|text| cell(text));
            cells.fold(title(&header[index]), usize::max).clamp(1, WIDTH)
        };
        (0..header.len()).map(column).collect()
    };
    let mut widths = widest(&display_width, &display_width);
    let room = WIDTH.saturating_sub(GAP.len() * header.len().saturating_sub(1));
    let word = |text: &str| longest_word(text).min(30);
    for floors in
        [widest(&longest_word, &display_width), widest(&word, &word), vec![4; header.len()]]
    {
        while widths.iter().sum::<usize>() > room {
            let can_narrow = (0..widths.len()).filter(|&index| widths[index] > floors[index]);
            let Some(index) = can_narrow.max_by_key(|&index| widths[index]) else { break };
            widths[index] -= 1;
        }
    }
    widths
}
