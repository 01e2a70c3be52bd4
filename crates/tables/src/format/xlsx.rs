//! Excel workbooks.

use std::io::{Read, Seek};

use calamine::{DataRef, Reader as _, SheetType, Xlsx, XlsxError};

use super::ROWS_ABOVE_HEADER;
use crate::{
    Error, Result,
    reader::Reader,
    row::{Header, Row, RowBuffer, check_width},
};

pub(super) fn read(mut source: impl Read + Seek, reader: &mut Reader) -> Result<()> {
    source.rewind()?;
    let mut workbook = Xlsx::new(source).map_err(damaged)?;
    reader.output.clock.set_workbook_epoch(workbook.has_1904_epoch());
    let sheet = choose_sheet(&mut workbook, reader)?;
    let (mut has_header, mut above) = (false, 0);
    each_row(&mut workbook, &sheet, |number, row| {
        if has_header {
            reader.row(number, row)?;
        } else {
            has_header = reader.offer(Header::of(row))?;
            above += 1;
        }
        Ok(has_header || above < ROWS_ABOVE_HEADER)
    })
}

/// The sheet that the user named, or else the only one that holds a table.
fn choose_sheet(workbook: &mut Xlsx<impl Read + Seek>, reader: &Reader) -> Result<String> {
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(named) = &reader.options.sheet {
        let found = sheets.iter().find(|sheet| sheet.to_lowercase() == named.to_lowercase());
        let problem = || Error::new(format!("it has no sheet {named:?}, only {sheets:?}"));
        return found.cloned().ok_or_else(problem);
    }
    let mut tables = Vec::new();
    for sheet in &sheets {
        let (mut is_table, mut above) = (false, 0);
        each_row(workbook, sheet, |_, row| {
            is_table = reader.knows(&Header::of(row));
            above += 1;
            Ok(!is_table && above < ROWS_ABOVE_HEADER)
        })?;
        tables.extend(is_table.then_some(sheet));
    }
    match tables[..] {
        [] => sheets.first().cloned().ok_or_else(|| Error::new("it has no sheet")),
        [sheet] => Ok(sheet.clone()),
        _ => Err(Error::new(format!(
            "the sheets {tables:?} each hold a table. Choose with --sheet NAME"
        ))),
    }
}

/// Passes on each row that holds something, for as long as `take` says true.
fn each_row(
    workbook: &mut Xlsx<impl Read + Seek>,
    sheet: &str,
    mut take: impl FnMut(u64, Row) -> Result<bool>,
) -> Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut number, mut row) = (0, RowBuffer::default());
    loop {
        let cell = cells.next_cell().map_err(damaged)?;
        let own_number = cell.as_ref().map(|cell| u64::from(cell.get_position().0) + 1);
        if own_number != Some(number) {
            if row.row().width() > 0 && !take(number, row.row())? {
                return Ok(());
            }
            row.clear();
        }
        let Some((cell, own_number)) = cell.zip(own_number) else { return Ok(()) };
        number = own_number;
        let column = cell.get_position().1 as usize;
        check_width(number, column + 1)?;
        match cell.get_value() {
            DataRef::Empty => {}
            DataRef::SharedString(text) => row.set(column, text.as_bytes()),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                row.set(column, text.as_bytes());
            }
            DataRef::Int(number) => row.write(column, number),
            DataRef::Float(number) => row.write(column, number),
            DataRef::Bool(flag) => row.write(column, flag),
            DataRef::Error(error) => row.write(column, error),
            DataRef::DateTime(time) => {
                let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
                let text = format_args!(
                    "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
                );
                row.write(column, text);
            }
        }
    }
}

fn damaged(error: XlsxError) -> Error {
    Error::new(format!("the workbook cannot be read: {error}. Save it again as .xlsx or CSV"))
}
