//! Times the search for campaigns among a million sketches:
//! `cargo run --release -p mailtrial-model --example campaigns`

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Instant,
};

use mailtrial_model::{Sketch, campaigns};

const MESSAGES: u64 = 1_000_000;

fn main() {
    for templates in [MESSAGES, MESSAGES / 10, 1] {
        // A copy differs from its template in about one byte of eight.
        let byte = |message: u64, index| match hash((message, index, 0)) % 8 {
            0 => hash((message, index, 1)) as u8,
            _ => hash((message % templates, index, 2)) as u8,
        };
        let sketch = |message| Sketch(std::array::from_fn(|index| byte(message, index)));
        let sketches: Vec<Sketch> = (0..MESSAGES).map(sketch).collect();
        let start = Instant::now();
        let found = campaigns(&sketches);
        let (time, joined) = (start.elapsed(), found.iter().flatten().count());
        println!("{templates} templates: {joined} messages in campaigns, {time:.2?}");
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
