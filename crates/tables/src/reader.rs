//! Takes rows from a format, passes them through the table's layout, and accounts for each.

use std::mem;

use mailtrial_model::{Cover, Moment, normal_id};

use crate::{
    Account, Entry, Error, Example, Options, Result, Table,
    cell::{Clock, Decimals, is_blank},
    error::{Fault, shortened},
    format,
    layout::{self, Layout},
    row::{Header, Row, RowBuffer},
};

/// Takes the number of a row, its id normalised (and never empty), and its entry. An error ends the
/// reading.
pub type Sink<'a> = dyn FnMut(u64, &[u8], &Entry) -> Result<(), String> + 'a;

/// Reads a table in any format and layout. Entries may reach the sink out of order, and some may
/// have reached it before an error.
pub fn read(table: &Table, options: &Options, sink: &mut Sink) -> Result<Account> {
    let mut reader = Reader {
        table,
        options,
        header: Header::default(),
        layout: None,
        likeliest: Vec::new(),
        undated: Vec::new(),
        output: Output {
            clock: Clock::new(options),
            decimals: Decimals::default(),
            account: Account {
                table: table.name.clone(),
                folder: table.folder.clone(),
                ..Account::default()
            },
            sink,
            row: 0,
        },
    };
    format::read(&mut reader)
        .and_then(|()| reader.finish())
        .map_err(|error| error.within(&table.name))
}

/// What a format talks to.
pub(crate) struct Reader<'a, 's> {
    pub table: &'a Table,
    pub options: &'a Options,
    pub header: Header,
    pub output: Output<'a, 's>,
    layout: Option<Box<dyn Layout>>,
    /// The widest of the headers that no layout knew.
    likeliest: Vec<String>,
    /// Rows that wait for the order of day and month, each with its number and its date.
    undated: Vec<(u64, RowBuffer, String)>,
}

/// What a layout talks to.
pub(crate) struct Output<'a, 's> {
    pub clock: Clock,
    decimals: Decimals,
    pub account: Account,
    sink: &'a mut Sink<'s>,
    row: u64,
}

impl Reader<'_, '_> {
    /// Says whether a layout knows this header. If so, it holds for the rows that follow.
    pub fn offer(&mut self, header: Header) -> Result<bool> {
        let Some(layout) = layout::recognise(&header, self.table, self.options)? else {
            if header.names.len() > self.likeliest.len() {
                self.likeliest = header.names;
            }
            return Ok(false);
        };
        (self.header, self.layout) = (header, Some(layout));
        Ok(true)
    }

    /// Whether [`Reader::offer`] would take or refuse this header, and not pass it over.
    pub fn knows(&self, header: &Header) -> bool {
        !matches!(layout::recognise(header, self.table, self.options), Ok(None))
    }

    #[inline]
    pub fn row(&mut self, number: u64, row: Row) -> Result<()> {
        let layout = self.layout.as_mut().expect("a header comes before its rows");
        self.output.row = number;
        match layout.read(row, &mut self.output) {
            Ok(()) => self.output.account.read += 1,
            Err(fault) => self.fault(number, row, fault)?,
        }
        Ok(())
    }

    #[cold]
    fn fault(&mut self, number: u64, row: Row, fault: Fault) -> Result<()> {
        let is_name = |column: usize| row.get(column) == self.header.names[column].as_bytes();
        match fault {
            _ if self.header.used().all(is_name) => self.skip("the header again"),
            Fault::Skip(reason) => self.skip(reason),
            Fault::Fail(problem) => self.fail(number, problem),
            Fault::Stop(problem) => return Err(Error::at(number, problem)),
            Fault::DateOrder(date) => self.undated.push((number, row.kept(&self.header), date)),
        }
        Ok(())
    }

    pub fn skip(&mut self, reason: &str) {
        *self.output.account.skipped.entry(reason.into()).or_default() += 1;
    }

    pub fn fail(&mut self, row: u64, problem: impl Into<String>) {
        self.output.account.failed.add(|| Example {
            table: Some(self.table.name.clone()),
            row: Some(row),
            id: None,
            problem: Some(problem.into()),
        });
    }

    fn finish(mut self) -> Result<Account> {
        if self.is_empty_part_file() {
            return Ok(self.output.account);
        }
        if self.layout.is_none() {
            return Err(self.no_header());
        }
        for (number, row, date) in mem::take(&mut self.undated) {
            if !self.output.clock.knows_order() {
                let problem = format!(
                    "{date} could have the day or the month first, and no date in the table \
                     settles it. Add --date-order dmy or --date-order mdy"
                );
                return Err(Error::at(number, problem));
            }
            self.row(number, row.row())?;
        }
        let mut account = self.output.account;
        account.implied_product = self.layout.as_ref().and_then(|layout| layout.implied_product());
        account.rows = account.read + account.failed.count + account.skipped.values().sum::<u64>();
        account.columns =
            self.header.used().map(|column| self.header.names[column].clone()).collect();
        self.layout.iter().try_for_each(|layout| layout.finish(&mut account))?;
        match account.failed.examples.first() {
            Some(Example { row, problem: Some(problem), .. }) if account.read == 0 => {
                Err(Error { row: *row, ..Error::new(format!("{problem}. No row could be read")) })
            }
            // A quiet week has no purges.
            _ if account.has_cover(Cover::SOME_LATER) && !account.has_cover(Cover::DELIVERIES) => {
                Ok(account)
            }
            _ if account.rows == 0 => Err(Error::new("it has a header and no rows")),
            _ => Ok(account),
        }
    }

    /// Spark and its like write a part file for a task that had no rows.
    fn is_empty_part_file(&self) -> bool {
        let Account { read, failed, skipped, .. } = &self.output.account;
        let has_rows = read + failed.count > 0 || !skipped.is_empty() || !self.undated.is_empty();
        let is_understood = self.layout.is_some() || self.likeliest.is_empty();
        self.table.folder.is_some() && is_understood && !has_rows
    }

    fn no_header(&self) -> Error {
        if self.likeliest.is_empty() {
            return Error::new("it is empty");
        }
        if self.likeliest.iter().any(|name| name.contains('\0')) {
            return Error::new(
                "it is not a table in a known format. If it is text, save it as CSV UTF-8",
            );
        }
        let names = self.likeliest.iter().take(30).map(|name| shortened(name.as_bytes()));
        let advice = match self.table.labels_only {
            true => "id and label. Name them with --column id=NAME and --column label=NAME",
            false => {
                "id, and label or outcome. Name them with --column id=NAME, --column label=NAME or \
                 --column outcome=NAME. If it lists only flagged mail, add --listed junk"
            }
        };
        Error::new(format!(
            "found the columns {:?}, but a table needs {advice}",
            names.collect::<Vec<_>>()
        ))
    }
}

impl Output<'_, '_> {
    /// Passes an entry on. A layout does so last, when nothing in the row can still be at fault.
    #[inline(always)]
    pub fn emit(&mut self, entry: &Entry) -> Result<(), Fault> {
        let id = normal_id(entry.id);
        if id.is_empty() {
            return Err(Fault::Skip("no id"));
        }
        if let Some(event) = &entry.event {
            self.account.span.include(event.moment);
        }
        if let Some(delivery) = &entry.delivery {
            self.account.span.include(Moment::At(delivery.time));
        }
        (self.sink)(self.row, &id, entry).map_err(Fault::Stop)
    }

    /// Counts a doubt about the row.
    pub fn remark(&mut self, remark: &str) {
        let found = self.account.remarks.entry(remark.into()).or_default();
        found.add(|| Example {
            table: Some(self.account.table.clone()),
            row: Some(self.row),
            id: None,
            problem: None,
        });
    }

    /// A score that is no number does not cost the row its verdict.
    #[inline]
    pub fn score(&mut self, cell: &[u8]) -> Result<Option<f64>, Fault> {
        if is_blank(cell) {
            return Ok(None);
        }
        let score = self.decimals.number(cell)?;
        if score.is_none() {
            self.remark("the score is not a number, so only the outcome counts. Mend it, or leave scores out with --column score=");
        }
        Ok(score)
    }
}
