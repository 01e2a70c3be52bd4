//! Finds campaigns: messages whose sketches show them to be copies of each other.

use std::{num::NonZeroU32, ops::Range};

use crate::{
    Sketch,
    sketch::{OPENING, SUBJECT, TEXT, mix},
};

/// Each band pairs up the sketches that agree in five of their bytes.
const BANDS: usize = 8;
/// How many of a band's sketches the others are compared with. Bounding it keeps the work linear.
const PIVOTS: usize = 3;

/// For each sketch its campaign, or `None` where it stands alone. Campaigns are numbered from 1.
/// Neither they nor their numbers depend on the order of the sketches.
pub fn campaigns(sketches: &[Sketch]) -> Vec<Option<NonZeroU32>> {
    let mut sets = Sets { parents: (0..sketches.len() as u32).collect(), sketches };
    let (mut keyed, mut members) = (Vec::with_capacity(sketches.len()), Vec::new());
    for band in 0..BANDS {
        keyed.clear();
        keyed.extend(
            sketches
                .iter()
                .zip(0..)
                .map(|(sketch, index): (_, u64)| key(sketch, band) << 32 | index),
        );
        keyed.sort_unstable();
        for bucket in
            keyed.chunk_by(|one, other| one >> 32 == other >> 32).filter(|bucket| bucket.len() > 1)
        {
            members.clear();
            members.extend(bucket.iter().map(|entry| *entry as u32));
            sets.join_copies(&mut members);
        }
    }
    sets.numbers()
}

fn key(Sketch(bytes): &Sketch, band: usize) -> u64 {
    let (text, opening) = (&bytes[TEXT][band * 4..], &bytes[OPENING][band * 3..]);
    mix(u64::from_le_bytes([text[0], text[1], text[2], opening[0], opening[1], 0, 0, 0])) >> 32
}

/// A shared footer can make the texts of short messages alike, but not their openings.
fn are_copies(Sketch(one): &Sketch, Sketch(other): &Sketch) -> bool {
    let percent = |part: Range<usize>| {
        let same: u8 =
            one[part.clone()].iter().zip(&other[part.clone()]).map(|(a, b)| u8::from(a == b)).sum();
        usize::from(same) * 100 / part.len()
    };
    percent(TEXT) >= 55 && percent(OPENING) >= if percent(SUBJECT) >= 50 { 60 } else { 80 }
}

/// Disjoint sets of sketches. The root of each is its least sketch.
struct Sets<'a> {
    parents: Vec<u32>,
    sketches: &'a [Sketch],
}

impl Sets<'_> {
    fn join_copies(&mut self, members: &mut Vec<u32>) {
        let sketches = self.sketches;
        // Later bands mostly meet what earlier ones joined, and roots are cheaper to fetch than sketches.
        let first = self.root(members[0]);
        if members[1..].iter().all(|member| self.root(*member) == first) {
            return;
        }
        for _ in 0..PIVOTS {
            let Some(&pivot) = members.iter().min_by_key(|member| &sketches[**member as usize])
            else {
                return;
            };
            members.retain(|&member| {
                let is_copy = are_copies(&sketches[pivot as usize], &sketches[member as usize]);
                if is_copy && member != pivot {
                    self.join(pivot, member);
                }
                !is_copy
            });
        }
    }

    fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other && self.sketches[one as usize] <= self.sketches[other as usize] {
            self.parents[other as usize] = one;
        } else {
            self.parents[one as usize] = other;
        }
    }

    fn root(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    fn numbers(mut self) -> Vec<Option<NonZeroU32>> {
        let count = self.parents.len() as u32;
        let roots: Vec<u32> = (0..count).map(|member| self.root(member)).collect();
        let mut numbers = vec![None; roots.len()];
        let mut shared = Vec::new();
        for (member, &root) in (0..count).zip(&roots) {
            if member != root && numbers[root as usize].replace(NonZeroU32::MIN).is_none() {
                shared.push(root);
            }
        }
        shared.sort_by_cached_key(|root| self.sketches[*root as usize]);
        for (number, root) in (1..).zip(shared) {
            numbers[root as usize] = NonZeroU32::new(number);
        }
        roots.iter().map(|root| numbers[*root as usize]).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Made-up words, the same for the same seed.
    fn words(seed: u64, count: u64) -> String {
        let letter = |bits: u64| char::from(b'a' + (bits % 26) as u8);
        let word = |index| {
            let bits = mix(mix(mix(seed) ^ index) % 2000 + 1);
            (0..6).map(|shift| letter(bits >> (shift * 8))).collect::<String>()
        };
        (0..count).map(word).collect::<Vec<_>>().join(" ")
    }

    fn sketch(subject: &str, text: &str) -> Sketch {
        Sketch::new(subject, text, b"").unwrap()
    }

    fn copy(template: u64, recipient: u64) -> Sketch {
        let (name, token) = (words(1000 + recipient, 1), words(2000 + recipient, 1));
        let text = format!(
            "Dear A{name} B{name},\n{} https://{token}.example/{token}\n{} {token} ref {recipient}x7",
            words(template, 20),
            words(template + 500, 20)
        );
        sketch(&format!("{} A{name}", words(template + 100, 3)), &text)
    }

    #[test]
    fn copies_with_other_names_links_and_tokens_are_one_campaign_in_any_order() {
        let mut sketches: Vec<Sketch> = (0..1000).map(|index| copy(index / 20, index)).collect();
        let mut found = campaigns(&sketches);
        assert!(found.chunks(20).all(|copies| copies.iter().all(|copy| *copy == copies[0])));
        assert_eq!(found.iter().flatten().collect::<HashSet<_>>().len(), 50);
        sketches.reverse();
        found.reverse();
        assert_eq!(campaigns(&sketches), found);
    }

    #[test]
    fn a_shared_footer_banner_or_quotation_joins_nothing() {
        let shared = words(7, 150);
        let banner = "CAUTION: This email originated from outside of the organization. Do not click \
                      links or open attachments unless you recognize the sender.";
        for form in [
            format!("OWN\n{shared}"),
            format!("OWN\n-- \n{shared}"),
            format!("> {shared}\nOWN"),
            format!("{banner}\n\nOWN\n{shared}"),
        ] {
            let own = |index| form.replace("OWN", &words(100 + index, 8 + index % 30));
            let sketches: Vec<Sketch> =
                (0..500).map(|index| sketch(&words(index, 4), &own(index))).collect();
            assert_eq!(campaigns(&sketches).iter().flatten().count(), 0, "{}", &form[..10]);
        }
    }

    #[test]
    fn mail_with_hardly_any_text_joins_only_the_same() {
        let picture = |bytes: &[u8]| Sketch::new("Scan", "", bytes).unwrap();
        let found = campaigns(&[picture(b"1"), picture(b"2"), picture(b"1")]);
        assert_eq!(found, [NonZeroU32::new(1), None, NonZeroU32::new(1)]);
        assert_eq!(Sketch::new("", " \n", b""), None);
    }
}
