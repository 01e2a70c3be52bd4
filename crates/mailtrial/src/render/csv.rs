//! Writes CSV that a spreadsheet shows as it is, and never runs.

use super::text::inert;

const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn render(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<u8> {
    let header = header.iter().map(|title| title.to_string()).collect();
    let line =
        |row: Vec<String>| row.iter().map(|text| cell(text)).collect::<Vec<_>>().join(",") + "\r\n";
    let text: String = [header].into_iter().chain(rows).map(line).collect();
    // Without the mark Excel garbles all but ASCII. With it, scripts misread the first title.
    if text.is_ascii() { text } else { format!("\u{feff}{text}") }.into_bytes()
}

fn cell(text: &str) -> String {
    let mut text = inert(text);
    if text.trim_start().starts_with(FORMULA) && text.parse::<f64>().is_err() {
        text.insert(0, '\'');
    }
    // Where the list separator is a semicolon, Excel starts a cell at each, within quotes or not.
    if text.contains(';') {
        let guard = |piece: &str| {
            let is_formula = piece.trim_start_matches([' ', '"']).starts_with(FORMULA);
            if is_formula { format!("'{piece}") } else { piece.to_owned() }
        };
        text = text.split(';').map(guard).collect::<Vec<_>>().join(";");
    }
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

/// The text of a cell that [`render`] kept from being a formula.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.trim_start().starts_with(FORMULA)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula_and_numbers_stay_numbers() {
        let cases = [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("-0.5", "-0.5"),
            ("a;=1", "\"a;'=1\""),
            ("say \"hi\",\n=1", "\"say \"\"hi\"\", =1\""),
        ];
        for (text, written) in cases {
            assert_eq!(cell(text), written);
        }
        assert_eq!([unguarded("'=1"), unguarded("'tis")], ["=1", "'tis"]);
    }
}
