//! Goes through files, folders and archives. Each format's file adds its method to [`Reader`].

mod archive;
mod budget;
mod format;
mod index;
mod mbox;
mod origin;
mod outlook;
mod unwrap;
mod window;

use std::{
    fs::{self, File},
    io::{self, Cursor, Read, Seek},
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use index::index_entry;
pub use mbox::Quoting;
use walkdir::WalkDir;

use self::{
    budget::{Budget, Earning},
    format::{Format, HEAD_BYTES, Seekable, lead_length, stated_length},
    origin::Origin,
    window::Window,
};
use crate::{Filing, Found, Item, Mail, Place, Problem, Skip, header::first_line, headers, limits};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For zip files.
    pub password: Option<Vec<u8>>,
    pub quoting: Quoting,
    /// Whether to hand over the mail that is attached to each message, in its place.
    pub unwrap: bool,
    /// Files to pass over, as canonical paths: those that are being written.
    pub exclude: Vec<PathBuf>,
}

/// Hands each item to a sink, until that breaks. One bad item never ends the reading.
pub struct Reader<'a> {
    options: &'a Options,
    sink: &'a mut dyn FnMut(Item) -> ControlFlow<()>,
    is_stopped: bool,
    items: u64,
    /// Of the file on disk that is being read.
    budget: Budget,
    /// The bytes of the nested files that are in memory.
    held: usize,
}

pub(crate) trait Seeking: Read + Seek {}

impl<T: Read + Seek> Seeking for T {}

impl<'a> Reader<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn FnMut(Item) -> ControlFlow<()>) -> Self {
        Reader { options, sink, is_stopped: false, items: 0, budget: Budget::default(), held: 0 }
    }

    /// Reads a file, or everything in a folder, in the order of the names.
    pub fn path(&mut self, root: &Path) {
        let canonical = fs::canonicalize(root).unwrap_or_else(|_| root.into());
        let top = top_names(if root.file_name().is_some() { root } else { &canonical }, &canonical);
        if !root.is_dir() {
            return self.file(
                root,
                &Origin { is_named: true, ..Origin::new(&root.to_string_lossy(), &top) },
            );
        }
        let mut entries =
            WalkDir::new(root).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next().filter(|_| !self.is_stopped) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let place = Place::of(&error.path().unwrap_or(root).to_string_lossy());
                    // Without an I/O error, it is a link back to a folder that is being read.
                    let found = error
                        .into_io_error()
                        .map_or(Found::Skipped(Skip::Link), |error| Found::Failed(error.into()));
                    self.emit(place, found);
                    continue;
                }
            };
            let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let names = top
                .iter()
                .cloned()
                .chain(below.iter().map(|name| name.to_string_lossy().into_owned()));
            let origin = Origin::new(&entry.path().to_string_lossy(), &names.collect::<Vec<_>>());
            let is_folder = entry.file_type().is_dir();
            if is_folder && origin.name() == ".git"
                || self.options.exclude.contains(&canonical.join(below))
            {
                if is_folder {
                    entries.skip_current_dir();
                }
                self.emit(origin.place(), Found::Skipped(Skip::Housekeeping));
            } else if entry.file_type().is_file() {
                self.file(entry.path(), &origin);
            } else if !is_folder {
                self.emit(origin.place(), Found::Skipped(Skip::Link));
            }
        }
    }

    /// Reads a stream, such as standard input. `name` stands for it in places.
    pub fn stream(&mut self, name: &str, input: &mut dyn Read) {
        self.budget = Budget::new(None);
        let origin = Origin::new(name, &[name.into()]);
        self.item(&origin, |reader| {
            reader.content(&origin, &mut Earning(input, reader.budget.clone()))
        });
    }

    fn file(&mut self, path: &Path, origin: &Origin) {
        self.budget = Budget::default();
        self.item(origin, |reader| {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            reader.budget = Budget::new(metadata.is_file().then_some(metadata.len()));
            let mut file = Earning(file, reader.budget.clone());
            let mut window = Window::new(&mut file);
            match Format::of(window.fill(HEAD_BYTES)) {
                Format::Seekable(format) if metadata.is_file() => {
                    reader.seekable(origin, format, &mut file)
                }
                format => reader.in_format(origin, format, window),
            }
        });
    }

    /// Reads one file or entry, and makes sure that it ends as at least one item.
    fn item(&mut self, origin: &Origin, read: impl FnOnce(&mut Self) -> Result<(), Problem>) {
        if let Some(skip) = origin.skip() {
            return self.emit(origin.place(), Found::Skipped(skip));
        }
        let (items, held) = (self.items, self.held);
        // The libraries for archives and Outlook files do not all promise never to panic.
        let read = catch_unwind(AssertUnwindSafe(|| read(self)))
            .unwrap_or_else(|_| Err(Problem::damaged("the reader of its format gave up")));
        self.held = held;
        match read {
            // A bomb is one failure, of the file on disk.
            _ if self.budget.is_spent() && origin.depth > 0 => {}
            _ if self.budget.is_spent() => {
                self.emit(origin.place(), Found::Failed(Problem::Expansion))
            }
            Err(problem) => self.emit(origin.place(), Found::Failed(problem)),
            Ok(()) if self.items == items => self.emit(origin.place(), Found::Skipped(Skip::Empty)),
            Ok(()) => {}
        }
    }

    fn content(&mut self, origin: &Origin, input: &mut dyn Read) -> Result<(), Problem> {
        if origin.depth > limits::ARCHIVE_DEPTH {
            return Err(Problem::ArchiveDepth);
        }
        let mut window = Window::new(input);
        let format = Format::of(window.fill(HEAD_BYTES));
        self.in_format(origin, format, window)
    }

    fn in_format(
        &mut self,
        origin: &Origin,
        format: Format,
        mut window: Window,
    ) -> Result<(), Problem> {
        if window.held().len() < HEAD_BYTES && format != Format::Mbox {
            window.check()?;
        }
        if matches!(format, Format::Message | Format::Mbox | Format::Emlx) {
            window.consume(lead_length(window.held()));
        }
        let skip = match format {
            Format::Mbox if !origin.is_in_maildir() => return self.mbox(origin, window),
            Format::Message if origin.is_named_mailbox() => return self.mbox(origin, window),
            Format::Message | Format::Mbox | Format::Emlx => {
                return self.single(origin, format, window);
            }
            Format::Compressed(compression) => {
                return self.compressed(origin, compression, &mut window);
            }
            Format::Tar => return self.tar(origin, &mut window),
            Format::Seekable(format) => {
                let bytes =
                    window.rest(limits::HELD_BYTES - self.held)?.ok_or(Problem::HeldSize)?;
                self.held += bytes.len();
                return self.seekable(origin, format, &mut Cursor::new(bytes));
            }
            Format::Utf16 => {
                return self.content(
                    &origin.decoded(),
                    &mut encoding_rs_io::DecodeReaderBytes::new(window),
                );
            }
            Format::CarriageReturns => {
                return self.content(&origin.decoded(), &mut LineFeeds(window));
            }
            Format::Index if origin.is_named => return self.index(origin, &mut window),
            Format::Unsupported(what) => return Err(Problem::Unsupported(what.into())),
            Format::Other | Format::Index if origin.promises_mail() => {
                return Err(Problem::NoHeaders);
            }
            Format::Empty if origin.label.is_some() => return Err(Problem::NoHeaders),
            Format::Index => Skip::Index,
            Format::AppleDouble => Skip::Housekeeping,
            Format::Empty => Skip::Empty,
            Format::Other => Skip::NotMail,
        };
        self.emit(origin.place(), Found::Skipped(skip));
        Ok(())
    }

    fn seekable(
        &mut self,
        origin: &Origin,
        format: Seekable,
        input: &mut dyn Seeking,
    ) -> Result<(), Problem> {
        input.rewind()?;
        match format {
            Seekable::Zip => self.zip(origin, input),
            Seekable::Msg => self.msg(origin, input),
            Seekable::Pst => self.pst(origin, input),
        }
    }

    fn single(&mut self, origin: &Origin, format: Format, window: Window) -> Result<(), Problem> {
        let mut bytes = window.rest(limits::MESSAGE_BYTES)?.ok_or(Problem::MessageSize)?;
        if format == Format::Emlx {
            if origin.name().ends_with(".partial.emlx") {
                let what = "a message without its attachments. Export the mailbox from Apple Mail";
                return Err(Problem::Unsupported(what.into()));
            }
            let line = first_line(&bytes);
            let message = stated_length(line).and_then(|length| bytes[line.len()..].get(..length));
            bytes = message.ok_or_else(|| Problem::damaged("it is cut short"))?.into();
        }
        self.message(
            origin,
            origin.place(),
            Mail { bytes, filing: origin.filing(false).into(), ..Mail::default() },
        );
        Ok(())
    }

    /// Every message passes through here, whatever held it.
    fn message(&mut self, origin: &Origin, place: Place, mut mail: Mail) {
        mail.label = origin.label;
        // Exports put their own headers on top. One below a `Received` came with the message.
        for field in headers(&mail.bytes).take_while(|field| !field.is("Received")) {
            if field.is("X-Gmail-Labels") {
                mail.filing = Arc::new(mail.filing.with_labels(&field.decoded()));
                break;
            } else if field.is("X-Mozilla-Status") && !mail.filing.in_mailbox {
                mail.filing = Arc::new(Filing { in_mailbox: true, ..Filing::clone(&mail.filing) });
            }
        }
        match self.options.unwrap {
            true => self.unwrap(place, &mail),
            false => self.emit(place, Found::Mail(mail)),
        }
    }

    fn emit(&mut self, place: Place, found: Found) {
        self.items += 1;
        self.is_stopped = self.is_stopped || (self.sink)(Item { place, found }).is_break();
    }

    /// Whether to give up on the file on disk that is being read.
    fn is_over(&self) -> bool {
        self.is_stopped || self.budget.is_spent()
    }
}

/// The names that count as folders for what the user gave. Those above it say nothing of the mail,
/// unless it is inside a Maildir or is the file in an Apple Mail export.
fn top_names(given: &Path, canonical: &Path) -> Vec<String> {
    let above = canonical.parent().into_iter().flat_map(Path::iter);
    let mut names: Vec<String> =
        above.chain(given.file_name()).map(|name| name.to_string_lossy().into_owned()).collect();
    let count = match &names.iter().map(|name| &**name).collect::<Vec<_>>()[..] {
        [.., "cur" | "new", _] if !canonical.is_dir() => 3,
        [.., "cur" | "new"] => 2,
        [.., export, "mbox"] if export.ends_with(".mbox") => 2,
        _ => 1,
    };
    names.split_off(names.len().saturating_sub(count))
}

/// Reads carriage returns as line feeds.
struct LineFeeds<R>(R);

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        into[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}
