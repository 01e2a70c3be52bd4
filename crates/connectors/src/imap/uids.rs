//! Ascending UIDs in IMAP's short form: `1:5,7`.

pub fn write(uids: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}:{last}"),
        _ => run[0].to_string(),
    };
    uids.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(range).collect::<Vec<_>>().join(",")
}

/// The reverse of [`write`].
pub fn read(text: &str) -> Vec<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once(':').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

/// Those of `all` that are not in `others`.
pub fn without(all: &[u32], others: &[u32]) -> Vec<u32> {
    all.iter().copied().filter(|uid| others.binary_search(uid).is_err()).collect()
}
