//! Writes numbers for people to read.

/// `750,000`
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 miss`, `2,500 misses`
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// `1 message`, `2,500 messages`
pub fn messages(number: u64) -> String {
    counted(number, "message", "messages")
}

/// A fraction as a percentage with three significant digits, or as many as it takes never to
/// round to 100%.
pub fn percent(fraction: f64) -> String {
    let value = fraction * 100.0;
    if value == 0.0 {
        return "0%".into();
    }
    let mut decimals = (2.0 - value.abs().log10().floor()).max(0.0);
    if value > 99.0 && value < 100.0 {
        decimals = decimals.max(1.0 - (100.0 - value).log10().floor());
    }
    let text = format!("{value:.0$}", decimals as usize);
    match text.contains('.') {
        true => format!("{}%", text.trim_end_matches('0').trim_end_matches('.')),
        false => format!("{text}%"),
    }
}

/// A number with three significant digits, and all those before the point: `0.0123`, `12.3`, `12,345`.
pub fn rounded(number: f64) -> String {
    match number >= 99.0 {
        true => count(number.round() as u64),
        false => percent(number / 100.0).replace('%', ""),
    }
}

/// `1 in 2,500`, or `none` for a rate of zero.
pub fn one_in(fraction: f64) -> String {
    let inverse = 1.0 / fraction;
    if fraction <= 0.0 {
        "none".into()
    } else if inverse < 9.95 {
        format!("1 in {}", (inverse * 10.0).round() / 10.0)
    } else {
        format!("1 in {}", count(inverse.round() as u64))
    }
}

/// `a`, `a and b`, `a, b and c`
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// For what users typed, in what others will read.
pub fn without_addresses(text: &str) -> String {
    let words: Vec<_> =
        text.split(' ').map(|word| if word.contains('@') { "[address]" } else { word }).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_never_round_to_none_or_all() {
        let cases = [
            (0.0, "0%"),
            (0.015, "1.5%"),
            (0.005524, "0.552%"),
            (4e-6, "0.0004%"),
            (0.8059, "80.6%"),
            (0.99999, "99.999%"),
            (1.0, "100%"),
            (-0.0123, "-1.23%"),
        ];
        for (fraction, text) in cases {
            assert_eq!(percent(fraction), text);
        }
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        assert_eq!([0, 999, 1000, 748_932].map(count), ["0", "999", "1,000", "748,932"]);
        assert_eq!([0.0004, 0.25, 0.4].map(one_in), ["1 in 2,500", "1 in 4", "1 in 2.5"]);
    }
}
