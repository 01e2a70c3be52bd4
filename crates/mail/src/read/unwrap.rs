//! Takes reported mail out of the message that it was attached to.

use std::{io::Cursor, ops::ControlFlow};

use super::{
    Reader,
    format::{Format, HEAD_BYTES, Seekable, lead_length},
};
use crate::{
    Forward, Found, Mail, Place, Problem, Skip, inspect, inspect::is_attached_mail, mime::Part,
    outlook,
};

impl Reader<'_> {
    /// Goes down one level only, since an attack may itself carry mail.
    pub(super) fn unwrap(&mut self, place: Place, wrapper: &Mail) {
        let forward = match inspect(&wrapper.bytes) {
            Ok(inspection) => inspection.forward,
            Err(problem) => return self.emit(place, Found::Failed(problem)),
        };
        let mut count = 0;
        let visited = Part::new(&wrapper.bytes).leaves(&mut |part| {
            let is_unnamed_mail = || {
                part.kind == "application/octet-stream"
                    && matches!(
                        Format::of(&part.decoded(HEAD_BYTES)),
                        Format::Message | Format::Mbox
                    )
            };
            if is_attached_mail(&part) || is_unnamed_mail() {
                count += 1;
                let found = attached(&part, wrapper).unwrap_or_else(Found::Failed);
                self.emit(Place { attachment: Some(count), ..place.clone() }, found);
            }
            if self.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match (visited, count, forward) {
            (Err(problem), ..) => self.emit(place, Found::Failed(problem)),
            (_, 0, Some(Forward::Inline)) => self.emit(place, Found::Skipped(Skip::InlineForward)),
            (_, 0, _) => self.emit(place, Found::Skipped(Skip::NothingAttached)),
            _ => {}
        }
    }
}

fn attached(part: &Part, wrapper: &Mail) -> Result<Found, Problem> {
    let content = part.decoded(usize::MAX);
    let (bytes, rebuilt) = match Format::of(&content) {
        // In a rebuilt wrapper, a message part was an Outlook item too, and a file is as it was sent.
        Format::Message | Format::Mbox => {
            (content[lead_length(&content)..].into(), wrapper.rebuilt && part.is_message())
        }
        Format::Seekable(Seekable::Msg) => match outlook::msg::read(&mut Cursor::new(content))? {
            Some(item) if item.is_mail() => (item.rebuild()?, true),
            _ => return Ok(Found::Skipped(Skip::OutlookItem)),
        },
        _ => return Err(Problem::NoHeaders),
    };
    let Mail { filing, label, filed, .. } = wrapper;
    Ok(Found::Mail(Mail {
        bytes,
        rebuilt,
        filing: filing.clone(),
        label: *label,
        filed: *filed,
        unquoted_lines: 0,
    }))
}
