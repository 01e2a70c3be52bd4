//! A message as SMTP's DATA carries it.

/// With CRLF line ends, dots doubled and the closing dot; and what that changed in the message. Only
/// the closing dot can end it, whatever a server takes for a line end.
pub fn encode(message: &[u8]) -> (Vec<u8>, Vec<String>) {
    let mut data = Vec::with_capacity(message.len() + message.len() / 16 + 8);
    let (mut has_other_ends, mut has_bare_cr) = (false, false);
    let mut rest = message;
    while !rest.is_empty() {
        let (whole, after) =
            rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
        let ending = whole.iter().rev().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let (line, ending) = whole.split_at(whole.len() - ending);
        has_other_ends |= ending != b"\r\n";
        if line.starts_with(b".") {
            data.push(b'.');
        }
        let start = data.len();
        data.extend_from_slice(line);
        for position in memchr::memchr_iter(b'\r', line) {
            data[start + position] = b' ';
            has_bare_cr = true;
        }
        data.extend_from_slice(b"\r\n");
        rest = after;
    }
    data.extend_from_slice(b".\r\n");
    let changes =
        [(has_other_ends, "made line ends CRLF"), (has_bare_cr, "made a bare CR a space")];
    (
        data,
        changes
            .iter()
            .filter(|(is_made, _)| *is_made)
            .map(|(_, change)| change.to_string())
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_in_one_crlf_and_dots_are_doubled() {
        let (data, changes) = encode(b".a\n.\r\n\r\r\nb\r.\rc");
        assert_eq!(data, b"..a\r\n..\r\n\r\nb . c\r\n.\r\n");
        assert_eq!(changes.len(), 2);
        assert_eq!(encode(b"a\r\n"), (b"a\r\n.\r\n".into(), vec![]));
    }

    #[test]
    fn no_message_of_dots_and_line_ends_ends_early() {
        for number in 0..4u32.pow(7) {
            let message: Vec<_> =
                (0..7).map(|place| b".\r\na"[(number >> (2 * place) & 3) as usize]).collect();
            let text = String::from_utf8(encode(&message).0).unwrap();
            let lines: Vec<_> = text.split_terminator("\r\n").collect();
            assert!(lines.iter().all(|line| !line.contains(['\r', '\n'])), "{message:?}");
            assert_eq!(
                lines.iter().position(|line| *line == "."),
                Some(lines.len() - 1),
                "{message:?}"
            );
        }
    }
}
