//! A count for every pair of many products.

use mailtrial_model::figures::count;
use maud::{Markup, html};

use super::inert;

pub struct Matrix {
    pub title: String,
    pub names: Vec<String>,
    /// By row and then column. A marked count stands out.
    pub cells: Vec<Vec<Option<(u64, bool)>>>,
}

impl Matrix {
    pub fn html(&self) -> Markup {
        html! {
            h3 { (self.title) }
            .scroll { table.matrix {
                tr { th {} @for number in 1..=self.names.len() { th.figure { (number) } } }
                @for ((name, row), number) in self.names.iter().zip(&self.cells).zip(1..) {
                    tr {
                        td { b { (number) } " " (inert(name)) }
                        @for cell in row {
                            td.figure.marked[cell.is_some_and(|cell| cell.1)] { (cell.map(|cell| count(cell.0)).unwrap_or_default()) }
                        }
                    }
                }
            } }
        }
    }
}
