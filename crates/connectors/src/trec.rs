//! The TREC Spam Track's interface: a folder with the programs `initialize`, `classify`, `train` and
//! `finalize`. The filter is told each label after its verdict.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use mailtrial_model::{Label, Observed, Origin, Outcome, plan::Product};
use subprocess::Exec;
use tempfile::TempDir;

use crate::{
    BadProduct, Failure, Fault, Scan, Scanner, command,
    filter::{self, Opened, Protocol, Usage},
    scan::excerpt,
};

pub const PROTOCOL: Protocol = Protocol {
    scheme: "trec",
    form: "trec:///PATH/TO/FOLDER",
    outcomes: &[
        ("ham", Observed::Outcome(Outcome::Inbox)),
        ("spam", Observed::Outcome(Outcome::Junk)),
    ],
    usage: Usage { jobs: Some(1), ..Usage::SERVER },
    open,
};

struct Trec {
    folder: PathBuf,
    timeout: Duration,
    /// Holds the message in hand, under a name that says nothing of it. `None` before `initialize`.
    scratch: Option<TempDir>,
    /// The `class` and `tfile` that `classify` gave for the message in hand.
    classified: Option<(String, String)>,
}

fn open(rest: &str, product: &Product) -> Opened {
    let folder = Path::new(rest.strip_prefix("//").unwrap_or(rest));
    if !folder.is_absolute() {
        return Err(BadProduct("give the folder's whole path".into()));
    } else if product.endpoints.len() > 1 {
        return Err(BadProduct("one filter must see all the mail, so give one folder".into()));
    }
    Ok(Box::new(Trec {
        folder: folder.into(),
        timeout: filter::timeout(product),
        scratch: None,
        classified: None,
    }))
}

impl Scanner for Trec {
    fn scan(&mut self, message: &[u8], _: &Origin) -> Result<Scan, Failure> {
        self.classified = None;
        let file = self.file()?;
        fs::write(&file, message).map_err(|error| {
            Failure::new(Fault::Down, format!("cannot write {}: {error}", file.display()))
        })?;
        let raw = self.run("classify", &[file.as_os_str()])?;
        let output = String::from_utf8_lossy(&raw);
        let value = |name: &str| output.split_whitespace().find_map(|pair| pair.strip_prefix(name));
        let score = value("score=")
            .and_then(|score| score.parse().ok())
            .filter(|score: &f64| score.is_finite());
        let (Some(class), Some(_)) = (value("class="), score) else {
            let problem = format!("classify gave no class and score: {:?}", excerpt(&raw));
            return Err(Failure::new(Fault::Refused, problem).with_raw(&raw));
        };
        self.classified = Some((class.into(), value("tfile=").unwrap_or_default().into()));
        Ok(Scan { said: class.into(), score, raw: raw.clone(), ..Scan::default() })
    }

    fn learn(&mut self, label: Label) -> Result<(), Failure> {
        let Some((class, tfile)) = self.classified.take() else { return Ok(()) };
        let file = self.file()?;
        let truth = label.pick("spam", "ham");
        self.run("train", &[truth.as_ref(), file.as_os_str(), class.as_ref(), tfile.as_ref()])?;
        // By the interface, the filter's scratch file is ours to delete.
        let _ = fs::remove_file(self.folder.join(tfile));
        Ok(())
    }
}

impl Trec {
    fn file(&mut self) -> Result<PathBuf, Failure> {
        let scratch = match self.scratch.take() {
            Some(scratch) => scratch,
            None => {
                self.run("initialize", &[])
                    .map_err(|failure| Failure { fault: Fault::Down, ..failure })?;
                #[cfg_attr(not(unix), expect(unused_mut))]
                let mut builder = tempfile::Builder::new();
                #[cfg(unix)]
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
                builder.tempdir()?
            }
        };
        Ok(self.scratch.insert(scratch).path().join("message"))
    }

    fn run(&self, program: &str, arguments: &[&OsStr]) -> Result<Vec<u8>, Failure> {
        let exec = Exec::cmd(self.folder.join(program)).args(arguments).cwd(&self.folder);
        let named =
            |failure: Failure| Failure { problem: format!("{program}: {failure}"), ..failure };
        let finished = command::run(exec, &[], self.timeout).map_err(named)?;
        match finished.code {
            Some(0) => Ok(finished.stdout),
            _ => Err(Failure::new(
                Fault::Refused,
                format!("{program} failed: {:?}", excerpt(&finished.stderr)),
            )),
        }
    }
}

impl Drop for Trec {
    fn drop(&mut self) {
        // Every verdict is in by now, and none depends on this.
        if self.scratch.is_some() {
            let _ = self.run("finalize", &[]);
        }
    }
}
