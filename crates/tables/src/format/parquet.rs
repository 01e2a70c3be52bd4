//! Parquet. Only the columns that the layout uses are decoded, a batch of rows at a time.

use std::panic::{self, AssertUnwindSafe};

use jiff::{Timestamp, tz::Offset};
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::{AsBytes, DataType},
    errors::ParquetError,
    file::reader::{ChunkReader, FileReader, SerializedFileReader},
    schema::types::ColumnDescriptor,
};

use crate::{
    Error, Result,
    reader::Reader,
    row::{Header, RowBuffer},
};

const BATCH: usize = 1024;

pub(super) fn read(source: impl ChunkReader + 'static, reader: &mut Reader) -> Result<()> {
    // The library panics on some damaged files.
    panic::catch_unwind(AssertUnwindSafe(|| read_rows(source, reader)))
        .unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into()).into()))
}

fn read_rows(source: impl ChunkReader + 'static, reader: &mut Reader) -> Result<()> {
    let file = SerializedFileReader::new(source)?;
    let schema = file.metadata().file_metadata().schema_descr();
    // A list is named by its top, so that a layout that asks for it learns why it cannot have it.
    let names = schema.columns().iter().map(|column| match column.max_rep_level() {
        0 => column.path().string(),
        _ => column.path().parts()[0].clone(),
    });
    if !reader.offer(Header::new(names))? {
        return Ok(());
    }
    let used: Vec<usize> = reader.header.used().collect();
    if let Some(list) = used.iter().find(|column| schema.column(**column).max_rep_level() > 0) {
        let name = &reader.header.names[*list];
        return Err(Error::new(format!(
            "the column {name:?} holds lists. Export a row for each item"
        )));
    }
    let (mut number, mut rows) = (0, vec![RowBuffer::default(); BATCH]);
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group)?;
        let columns = used.iter().map(|column| Ok((*column, group.get_column_reader(*column)?)));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let mut left = usize::try_from(group.metadata().num_rows()).map_err(Error::new)?;
        while left > 0 {
            let rows = &mut rows[..left.min(BATCH)];
            left -= rows.len();
            rows.iter_mut().for_each(RowBuffer::clear);
            for (column, values) in &mut columns {
                Batch { rows, column: *column, kind: &schema.column(*column) }.decode(values)?;
            }
            for row in rows {
                number += 1;
                reader.row(number, row.row())?;
            }
        }
    }
    Ok(())
}

/// One column of some rows.
struct Batch<'a> {
    rows: &'a mut [RowBuffer],
    column: usize,
    kind: &'a ColumnDescriptor,
}

/// What a whole number, or a run of bytes, stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Itself,
    Decimal { scale: i32 },
    Time { nanoseconds: i128, is_utc: bool },
    Uuid,
}

impl Batch<'_> {
    fn decode(self, values: &mut ColumnReader) -> Result<()> {
        let (column, meaning) = (self.column, Meaning::of(self.kind));
        let whole = |row: &mut RowBuffer, number: i128| meaning.write(row, column, number);
        let bytes = |row: &mut RowBuffer, bytes: &[u8]| match meaning {
            Meaning::Itself => row.set(column, bytes),
            _ => {
                let sign = if bytes.first().is_some_and(|byte| *byte > 127) { -1 } else { 0 };
                whole(row, bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte)));
            }
        };
        let instant = Meaning::Time { nanoseconds: 1_000_000, is_utc: true };
        use ColumnReader::*;
        match values {
            BoolColumnReader(values) => self.fill(values, |row, flag| row.write(column, flag)),
            Int32ColumnReader(values) => {
                self.fill(values, |row, number| whole(row, (*number).into()))
            }
            Int64ColumnReader(values) => {
                self.fill(values, |row, number| whole(row, (*number).into()))
            }
            Int96ColumnReader(values) => {
                self.fill(values, |row, time| instant.write(row, column, time.to_millis().into()))
            }
            FloatColumnReader(values) => self.fill(values, |row, number| row.write(column, number)),
            DoubleColumnReader(values) => {
                self.fill(values, |row, number| row.write(column, number))
            }
            ByteArrayColumnReader(values) => {
                self.fill(values, |row, cell| bytes(row, cell.as_bytes()))
            }
            FixedLenByteArrayColumnReader(values) => {
                self.fill(values, |row, cell| bytes(row, cell.as_bytes()))
            }
        }
    }

    fn fill<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        put: impl Fn(&mut RowBuffer, &T::T),
    ) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (read, ..) =
            reader.read_records(self.rows.len(), Some(&mut levels), None, &mut values)?;
        if read != self.rows.len() {
            return Err(ParquetError::General("a column has too few rows".into()).into());
        }
        // A column that cannot hold nulls has no levels.
        let has_value =
            |row: usize| levels.get(row).is_none_or(|level| *level == self.kind.max_def_level());
        let filled = self.rows.iter_mut().enumerate().filter(|(index, _)| has_value(*index));
        filled.zip(&values).for_each(|((_, row), value)| put(row, value));
        Ok(())
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Meaning {
        let time = |nanoseconds, is_utc| Meaning::Time { nanoseconds, is_utc };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => match kind.unit {
                TimeUnit::MILLIS => time(1_000_000, kind.is_adjusted_to_u_t_c),
                TimeUnit::MICROS => time(1000, kind.is_adjusted_to_u_t_c),
                TimeUnit::NANOS => time(1, kind.is_adjusted_to_u_t_c),
            },
            (Some(LogicalType::Uuid), _) => Meaning::Uuid,
            (_, ConvertedType::DATE) => time(86_400_000_000_000, false),
            (_, ConvertedType::DECIMAL) => Meaning::Decimal { scale: column.type_scale() },
            _ => Meaning::Itself,
        }
    }

    fn write(self, row: &mut RowBuffer, column: usize, number: i128) {
        match self {
            Meaning::Itself | Meaning::Decimal { scale: 0 } => row.write(column, number),
            Meaning::Decimal { scale } => row.write(column, format_args!("{number}e-{scale}")),
            Meaning::Time { nanoseconds, is_utc } => {
                match Timestamp::from_nanosecond(number.saturating_mul(nanoseconds)) {
                    Ok(time) if is_utc => row.write(column, time),
                    Ok(time) => row.write(column, Offset::UTC.to_datetime(time)),
                    Err(_) => row.write(column, "out of range"),
                }
            }
            Meaning::Uuid => {
                let hex = format!("{number:032x}");
                row.write(
                    column,
                    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"),
                );
            }
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Error::new(format!("{error}. Export it again, compressed with Snappy, zstd, gzip or LZ4"))
    }
}
