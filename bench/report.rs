//! Times `Report::new` alone, on made-up rows:
//! `cargo run --release -p mailtrial-model --example report`

use std::{num::NonZeroU32, time::Instant};

use mailtrial_model::{
    Column, Group, Label, Outcome, Plan, Report, Row, Rows, Source, Truth, Verdict, Verdicts,
};

const CATEGORIES: u32 = 8;

fn main() {
    let cases = [
        (5_000_000, 1, false, 0.0),
        (5_000_000, 2, false, 0.0),
        (1_000_000, 3, true, 0.0),
        (1_000_000, 3, true, 0.5),
        (1_000_000, 12, true, 0.5),
    ];
    for (messages, products, has_scores, in_campaigns) in cases {
        let rows = rows(messages, products, has_scores, in_campaigns);
        let started = Instant::now();
        std::hint::black_box(Report::new(&rows, &Plan::default()));
        println!(
            "{messages} messages, {products} products, scores: {has_scores}, in campaigns: {in_campaigns}: {:.3} s",
            started.elapsed().as_secs_f64()
        );
    }
}

fn rows(messages: u32, products: usize, has_scores: bool, in_campaigns: f64) -> Rows {
    let mut random = fastrand::Rng::with_seed(1);
    let group = |number: u32| Group {
        truth: Truth::Labelled(Label::ALL[number as usize % 2]),
        category: Some(format!("category {number}")),
        technique: None,
        source: 0,
    };
    let row = |_| {
        let campaign =
            NonZeroU32::new(random.u32(..messages / 10)).filter(|_| random.f64() < in_campaigns);
        let group = campaign.map_or(random.u32(..), NonZeroU32::get) % CATEGORIES;
        Row { lot: random.u32(..), group, campaign }
    };
    let mut rows = Rows {
        messages: (0..messages).map(row).collect(),
        groups: (0..CATEGORIES).map(group).collect(),
        sources: vec![Source::default()],
        ..Rows::default()
    };
    for product in 0..products {
        let score = |row: &Row| random.f64() + random.f64() - f64::from(row.group % 2) * 1.6;
        let scores: Vec<_> = rows.messages.iter().map(score).collect();
        let verdict = |score: &f64| {
            Verdicts::at_once(Verdict::Outcome(if *score >= 0.2 {
                Outcome::Junk
            } else {
                Outcome::Inbox
            }))
        };
        rows.products.push(Column {
            name: format!("product {product}"),
            verdicts: scores.iter().map(verdict).collect(),
            scores: if has_scores { scores } else { Vec::new() },
            ..Column::default()
        });
    }
    rows
}
