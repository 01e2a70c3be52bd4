//! A few bytes that tell whether two messages are copies of each other.
//!
//! Three MinHash signatures (Broder 1997), a byte for each hash function (Li and König 2010): of the
//! text, of its opening and of the subject. Stored sketches depend on every constant here.

use std::ops::Range;

pub(crate) const TEXT: Range<usize> = 0..32;
pub(crate) const OPENING: Range<usize> = 32..56;
pub(crate) const SUBJECT: Range<usize> = 56..64;

const TEXT_WORDS: usize = 120;
const OPENING_WORDS: usize = 16;
/// With fewer words than this, only the same text is a copy.
const FEWEST_WORDS: usize = 6;
/// A run of up to this many capitalised words is taken for a name.
const NAME_WORDS: usize = 3;
/// How much is read of a text, or of what stands in for one.
const BYTES: usize = 8 * 1024;

/// How lines begin after which the sender has nothing more to say.
const FOOTER_MARKS: &[&str] = &[
    "________",
    "-----Original Message",
    "Confidentiality notice",
    "Copyright ",
    "This e-mail and any",
    "This email and any",
    "To unsubscribe",
    "You are receiving this",
    "You have received this",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sketch(pub [u8; 64]);

impl Sketch {
    /// `wordless` is the attachment or markup that stands in for a message with hardly any text.
    /// A message with nothing in it has no sketch.
    pub fn new(subject: &str, text: &str, wordless: &[u8]) -> Option<Sketch> {
        let text = &text[..text.floor_char_boundary(BYTES)];
        let mut words = Vec::with_capacity(TEXT_WORDS + 32);
        for line in own_lines(text) {
            push_words(line, true, &mut words);
            if words.len() >= TEXT_WORDS {
                break;
            }
        }
        words.truncate(TEXT_WORDS);
        if words.len() < FEWEST_WORDS {
            return Sketch::exact(subject, text, wordless);
        }
        let mut subject_words = Vec::new();
        push_words(subject, false, &mut subject_words);

        let mut bytes = [0; 64];
        let pairs = words.windows(2).map(|pair| mix(pair[0].rotate_left(21) ^ pair[1]));
        bytes[TEXT].copy_from_slice(&signature::<32>(pairs));
        bytes[OPENING].copy_from_slice(&signature::<24>(words.iter().copied().take(OPENING_WORDS)));
        bytes[SUBJECT].copy_from_slice(&signature::<8>(subject_words.into_iter()));
        Some(Sketch(bytes))
    }

    fn exact(subject: &str, text: &str, wordless: &[u8]) -> Option<Sketch> {
        let words = subject.split_whitespace().chain(text.split_whitespace());
        let wordless =
            wordless.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(BYTES);
        let mut content = words.flat_map(str::bytes).chain(wordless).peekable();
        content.peek()?;
        let whole = hash(content);
        Some(Sketch(std::array::from_fn(|index| mix(whole.wrapping_add(index as u64)) as u8)))
    }
}

/// The lines that the sender wrote: no quoted reply, no warning that a gateway put on top, and
/// nothing from the first signature or footer mark on.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let (mut written, mut in_banner) = (0, false);
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('>'));
    let lines = lines.map_while(move |line| {
        in_banner = written == 0 && !line.is_empty() && (in_banner || is_banner(line));
        if in_banner {
            return Some("");
        }
        // Above the first sentence, a mark is part of a heading.
        let is_signature = line == "--" && written > 0;
        let opens = |mark: &&str| {
            line.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark))
        };
        let is_footer = written > 40 && FOOTER_MARKS.iter().any(opens);
        written += line.len();
        (!is_signature && !is_footer).then_some(line)
    });
    lines.filter(|line| !line.is_empty())
}

fn is_banner(line: &str) -> bool {
    let line = line[..line.floor_char_boundary(300)].to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    has(&["external", "outside"])
        && has(&["caution", "warning", "originated", "external sender", "external email"])
}

/// Appends a hash of each word, leaving out what differs between copies: links, addresses, anything
/// with a digit, and in running text names.
fn push_words(line: &str, drop_names: bool, words: &mut Vec<u64>) {
    let mut capitalised = 0;
    let end_run = |words: &mut Vec<u64>, run: &mut usize| {
        if drop_names && *run <= NAME_WORDS {
            words.truncate(words.len() - *run);
        }
        *run = 0;
    };
    for token in line.split('\u{a0}').flat_map(str::split_ascii_whitespace) {
        if drop_names && words.len() - capitalised >= TEXT_WORDS {
            break;
        }
        // Most tokens are plain words.
        if token.bytes().all(|byte| byte.is_ascii_lowercase()) {
            end_run(words, &mut capitalised);
            words.push(hash(token.bytes()));
            continue;
        }
        let word = token.trim_matches(|letter: char| !letter.is_alphanumeric());
        if !word.is_ascii() && word.chars().any(is_unspaced) {
            end_run(words, &mut capitalised);
            words.extend(
                word.chars().filter(|letter| is_unspaced(*letter)).map(|letter| mix(letter.into())),
            );
        } else if !word.is_empty()
            && word
                .chars()
                .all(|letter| letter.is_alphabetic() || matches!(letter, '\'' | '’' | '-' | ','))
        {
            let mut letters = word.chars();
            if letters.next().is_some_and(char::is_uppercase) && letters.any(char::is_lowercase) {
                capitalised += 1;
            } else {
                end_run(words, &mut capitalised);
            }
            words.push(hash(word.bytes().map(|byte| byte.to_ascii_lowercase())));
        }
        if token.ends_with(|letter: char| !letter.is_alphanumeric()) {
            end_run(words, &mut capitalised);
        }
    }
    end_run(words, &mut capitalised);
}

/// Chinese, Japanese and Thai put no space between words, so each letter counts as one.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}')
}

/// For each of `N` hash functions, the low byte of its least value. They are 16 bits wide so that
/// any processor computes eight at once.
fn signature<const N: usize>(features: impl Iterator<Item = u64>) -> [u8; N] {
    let factors = const { [factors::<N>(1), factors::<N>(2)] };
    let mut least = [i16::MAX; N];
    for feature in features {
        let (first, second, third) =
            (feature as i16, (feature >> 16) as i16, (feature >> 32) as i16);
        for lane in 0..N {
            let value =
                first.wrapping_mul(factors[0][lane]) ^ second.wrapping_mul(factors[1][lane]);
            least[lane] = least[lane].min(value.wrapping_add(third));
        }
    }
    least.map(|value| value as u8)
}

const fn factors<const N: usize>(seed: u64) -> [i16; N] {
    let (mut factors, mut lane) = ([0; N], 0);
    while lane < N {
        factors[lane] = mix(seed << 32 | lane as u64) as i16 | 1;
        lane += 1;
    }
    factors
}

/// FNV-1a, mixed.
fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    mix(bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    }))
}

/// The last step of SplitMix64.
pub(crate) const fn mix(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
