//! The one spelling of an outside id, used on both sides of every join.

use std::borrow::Cow;

/// Strips what mail and logs put around a Message-ID or any other key: outer space, angle brackets
/// (HTML-escaped ones too), a comment after them, and header folding. Letter case is kept, since
/// ids may differ in nothing else.
///
/// An empty result is no id at all, and must match nothing.
#[inline]
pub fn normal_id(raw: &[u8]) -> Cow<'_, [u8]> {
    // This runs for every row of a table, and nearly every id needs no more.
    let id = if let [b'<', inner @ .., b'>'] = raw { inner } else { raw };
    match id {
        [first, .., last] if !b"<&\xc2".contains(first) && last.is_ascii() && !has_space(id) => {
            id.into()
        }
        _ => stripped(raw),
    }
}

#[cold]
fn stripped(raw: &[u8]) -> Cow<'_, [u8]> {
    let mut id = trim(raw);
    while let Some(inner) = within_brackets(id) {
        id = trim(inner);
    }
    if !has_space(id) {
        return Cow::Borrowed(id);
    }
    // A Message-ID holds no space of its own, and logs differ in what they leave of a fold. In any
    // other key, such as a path, a space counts.
    let is_message_id = id.contains(&b'@');
    let is_fold = |byte: u8| if is_message_id { is_space(byte) } else { b"\r\n".contains(&byte) };
    Cow::Owned(id.iter().copied().filter(|byte| !is_fold(*byte)).collect())
}

/// Work on blocks of a fixed length is vectorised. The last may overlap the one before it.
#[inline]
fn has_space(id: &[u8]) -> bool {
    let Some(last) = id.last_chunk::<16>() else { return id.iter().any(|byte| is_space(*byte)) };
    let lesser = |a: [u8; 16], b: &[u8; 16]| std::array::from_fn(|index| a[index].min(b[index]));
    let least = id.as_chunks().0.iter().fold(*last, lesser);
    least.iter().fold(false, |found, byte| found | is_space(*byte))
}

#[inline]
fn is_space(byte: u8) -> bool {
    byte <= b' '
}

/// Outlook pads with NULs, and text copied from a web page with no-break spaces.
fn trim(mut id: &[u8]) -> &[u8] {
    loop {
        id = match id {
            [first, rest @ ..] if is_space(*first) => rest,
            [rest @ .., last] if is_space(*last) => rest,
            [0xc2, 0xa0, rest @ ..] | [rest @ .., 0xc2, 0xa0] => rest,
            _ => return id,
        };
    }
}

fn within_brackets(id: &[u8]) -> Option<&[u8]> {
    match id {
        [b'<', inner @ .., b'>'] => Some(inner),
        [b'<', rest @ .., b')'] => {
            let end = rest.iter().position(|byte| *byte == b'>')?;
            trim(&rest[end + 1..]).starts_with(b"(").then_some(&rest[..end])
        }
        [b'&', ..] => id.strip_prefix(b"&lt;")?.strip_suffix(b"&gt;"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::normal_id;

    #[test]
    fn every_spelling_of_a_message_id_is_one_id() {
        for raw in [
            "a.b@c",
            "<a.b@c>",
            " < a.b@c >\r\n",
            "<<a.b@c>>",
            "\r\n\t<a.\r\n b@c>",
            "a. b@c",
            "a.                                 b@c",
            "<a.b@c> (added by postmaster@c)",
            "&lt;a.b@c&gt;",
            "<a.b@c>\0",
            "\u{a0}<a.b@c>\u{a0}",
        ] {
            assert_eq!(&*normal_id(raw.as_bytes()), b"a.b@c", "{raw:?}");
        }
    }

    #[test]
    fn different_keys_stay_different() {
        for raw in ["A@c", "spam/my mail.eml", "007", "<a@c> 2"] {
            assert_ne!(normal_id(raw.as_bytes()), normal_id(b"a@c"));
        }
        assert_eq!(&*normal_id(b" spam/my mail.eml "), b"spam/my mail.eml");
    }

    #[test]
    fn brackets_around_nothing_are_no_id() {
        assert!(normal_id(b" <> ").is_empty());
    }
}
