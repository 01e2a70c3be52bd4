//! A result as people read it, before any format is chosen. Every string in it is plain text.

use super::chart::Chart;

#[derive(Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Subheading(String),
    Paragraph(String),
    /// The paragraphs that give the answer, which a page sets apart.
    Lead(Vec<String>),
    List(Vec<String>),
    /// Lines that must not be wrapped, such as commands to copy.
    Lines(Vec<String>),
    Table(Table),
    Chart(Chart),
    /// What a chart shows, for the formats that have no pictures.
    InPlaceOfChart(Vec<Block>),
    /// Side by side where there is room.
    Beside(Vec<Block>),
    /// More than a first reading needs, under a title. A page folds it, and a terminal only names it.
    Details(String, Vec<Block>),
}

pub struct Table {
    pub header: Vec<String>,
    /// How many columns, from the left, hold words. The rest hold figures.
    pub word_columns: usize,
    /// A row whose first cell is empty or indented belongs to the row above.
    pub rows: Vec<Vec<String>>,
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn subheading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Subheading(text.into()))
    }

    pub fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::List(items.into_iter().collect()))
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::Lines(lines.into_iter().collect()))
    }

    pub fn table(
        &mut self,
        header: &[&str],
        word_columns: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let header = header.iter().map(|title| title.to_string()).collect();
        self.push(Block::Table(Table { header, word_columns, rows: rows.into_iter().collect() }))
    }

    pub fn details(&mut self, title: &str, write: impl FnOnce(&mut Document)) -> &mut Self {
        let mut details = Document::default();
        write(&mut details);
        self.push(Block::Details(title.into(), details.blocks))
    }

    pub fn in_place_of_chart(
        &mut self,
        write: impl FnOnce(&mut Document) -> &mut Document,
    ) -> &mut Self {
        let blocks = std::mem::take(&mut write(&mut Document::default()).blocks);
        self.push(Block::InPlaceOfChart(blocks))
    }

    /// With all details in the open, each under its title.
    pub fn unfolded(self) -> Self {
        let unfold = |block| match block {
            Block::Details(title, blocks) => {
                [Block::Subheading(title)].into_iter().chain(blocks).collect()
            }
            block => vec![block],
        };
        Document { blocks: self.blocks.into_iter().flat_map(unfold).collect() }
    }

    /// Adds a block, unless it has nothing in it.
    pub fn push(&mut self, block: Block) -> &mut Self {
        match &block {
            Block::List(items) | Block::Lines(items) | Block::Lead(items) if items.is_empty() => {}
            Block::Table(table) if table.rows.is_empty() => {}
            Block::Details(_, blocks) | Block::InPlaceOfChart(blocks) | Block::Beside(blocks)
                if blocks.is_empty() => {}
            _ => self.blocks.push(block),
        }
        self
    }

    /// A document of one paragraph.
    pub fn saying(text: impl Into<String>) -> Self {
        Document { blocks: vec![Block::Paragraph(text.into())] }
    }
}
