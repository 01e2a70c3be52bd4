//! Hands over the mail in Outlook files, rebuilt.

use std::{io::BufReader, sync::Arc};

use super::{Origin, Reader, Seeking};
use crate::{
    Filing, Found, Mail, Place, Problem, Role, Skip,
    filing::Folder,
    outlook::{self, msg, pst::Pst},
};

impl Reader<'_> {
    pub(super) fn msg(&mut self, origin: &Origin, input: &mut dyn Seeking) -> Result<(), Problem> {
        match msg::read(BufReader::new(input))? {
            Some(item) => {
                self.outlook_item(origin, origin.place(), &item, origin.filing(false).into())
            }
            None if origin.promises_mail() => {
                return Err(Problem::damaged("it holds no Outlook item"));
            }
            None => self.emit(origin.place(), Found::Skipped(Skip::NotMail)),
        }
        Ok(())
    }

    pub(super) fn pst(&mut self, origin: &Origin, input: &mut dyn Seeking) -> Result<(), Problem> {
        let mut pst = Pst::open(input)?;
        for folder in pst.folders() {
            let filing =
                Arc::new(Filing { path: folder.path, in_mailbox: true, ..Filing::default() });
            let place = Place::of(&format!("{}/{}", origin.path, filing.name()));
            for (number, id) in (1..).zip(&folder.items) {
                if self.is_over() {
                    return Ok(());
                }
                let place = Place { number: Some(number), ..place.clone() };
                let (item, bytes) = pst.item(*id);
                self.budget.spend(bytes)?;
                match item {
                    Ok(item) if !folder.is_shown && !item.is_mail() => {}
                    Ok(item) if item.is_unsent() && filing.role() != Some(Role::Drafts) => {
                        let mut drafts = Filing::clone(&filing);
                        drafts.path.push(Folder::named(Role::Drafts.name()));
                        self.outlook_item(origin, place, &item, drafts.into());
                    }
                    Ok(item) => self.outlook_item(origin, place, &item, filing.clone()),
                    Err(problem) => self.emit(place, Found::Failed(problem)),
                }
            }
            let (stated, found) = (folder.stated_count, folder.items.len() as u64);
            if found < stated {
                let problem = Problem::Damaged(format!(
                    "the folder states {stated} items, and {found} were found"
                ));
                self.emit(place, Found::Failed(problem));
            }
        }
        pst.damage.map_or(Ok(()), Err)
    }

    fn outlook_item(
        &mut self,
        origin: &Origin,
        place: Place,
        item: &outlook::Item,
        filing: Arc<Filing>,
    ) {
        if !item.is_mail() {
            return self.emit(place, Found::Skipped(Skip::OutlookItem));
        }
        match item.rebuild() {
            Ok(bytes) => self.message(
                origin,
                place,
                Mail { bytes, filing, rebuilt: true, ..Mail::default() },
            ),
            Err(problem) => self.emit(place, Found::Failed(problem)),
        }
    }
}
