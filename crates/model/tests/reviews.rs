//! Seeded simulations of whole reviews, through the code that picks messages and writes the report.

use std::num::NonZeroU32;

use mailtrial_model::{
    Campaigns, Column, Group, Label, Outcome, Part, Plan, Report, Row, Rows, Selection, Source,
    Truth, Verdict, Verdicts,
    report::{Progress, Question},
    stream::{Goal, Stream},
};

/// Which products flagged, as bits, with so many attacks and good messages.
type Pattern = (u32, u32, u32);

const DRAWN: u32 = 0;

struct Live {
    rows: Rows,
    truth: Vec<Label>,
}

impl Live {
    fn new(products: usize, patterns: &[Pattern], seed: u64) -> Live {
        let source = |part| Source { name: "log".into(), selection: Selection::Stream(part) };
        let group = |truth, source| Group { truth, category: None, technique: None, source };
        let labelled = [0, 1]
            .into_iter()
            .flat_map(|source| Label::ALL.map(|label| group(Truth::Reviewed(label), source)));
        let mut rows = Rows {
            groups: [group(Truth::Unlabelled, 0)].into_iter().chain(labelled).collect(),
            sources: vec![source(Part::Drawn(seed)), source(Part::Known(seed))],
            products: (0..products)
                .map(|at| Column { name: format!("p{at}"), ..Column::default() })
                .collect(),
            ..Rows::default()
        };
        let mut truth = Vec::new();
        for &(flags, attacks, legit) in patterns {
            truth.extend(
                (0..attacks + legit)
                    .map(|at| if at < attacks { Label::Attack } else { Label::Legit }),
            );
            for (at, column) in rows.products.iter_mut().enumerate() {
                let outcome = if flags >> at & 1 == 1 { Outcome::Junk } else { Outcome::Inbox };
                column.verdicts.resize(truth.len(), Verdicts::at_once(Verdict::Outcome(outcome)));
            }
        }
        rows.messages =
            (0..truth.len() as u32).map(|lot| Row { lot, group: DRAWN, campaign: None }).collect();
        Live { rows, truth }
    }

    fn stream(&self) -> Stream {
        Stream::of(&self.rows, &Campaigns::of(&self.rows)).unwrap()
    }

    fn label(&mut self, message: usize, is_known: bool) {
        self.rows.messages[message].group =
            1 + 2 * u32::from(is_known) + self.truth[message] as u32;
    }

    /// Looks after every label until the question is settled. Gives the labels used and the winner.
    fn compare(&mut self) -> (usize, Option<String>) {
        let (mut stream, plan) = (self.stream(), Plan::default());
        for labels in 0.. {
            let progress = Progress::new(&stream, Question::Compare(None), &plan);
            if progress.is_settled {
                return (labels, Report::new(&self.rows, &plan).comparisons.remove(0).better);
            }
            let message = stream.pick(&progress.goal, 1, plan.confidence)[0].message;
            stream.answer(message, Some(self.truth[message]), None);
            self.label(message, false);
        }
        unreachable!()
    }

    fn review_for_rates(&mut self, labels: usize) -> Report {
        for pick in self.stream().pick(&Goal::Rates, labels, Default::default()) {
            self.label(pick.message, false);
        }
        Report::new(&self.rows, &Plan::default())
    }

    fn is_covered(&self, report: &Report) -> bool {
        self.rows.products.iter().zip(&report.products).all(|(column, product)| {
            Label::ALL.into_iter().all(|label| {
                let of_label =
                    column.verdicts.iter().zip(&self.truth).filter(|(_, truth)| **truth == label);
                let errors = of_label
                    .clone()
                    .filter(|(verdicts, _)| verdicts.last.is_error(label) == Some(true));
                let truly = errors.count() as f64 / of_label.count() as f64;
                product.last.rate(label).is_none_or(|rate| (rate.low..=rate.high).contains(&truly))
            })
        })
    }
}

/// `RUNS=20` gives the figures in docs/methods.md.
fn runs(usual: u64) -> u64 {
    usual * std::env::var("RUNS").map_or(1, |times| times.parse().unwrap())
}

#[test]
fn a_hundred_labels_name_the_product_that_misses_less() {
    // Mail on which they agree plays no part, so most of the 200,000 messages are left out.
    let patterns = [(0b11, 188, 4), (0b01, 20, 160), (0b10, 80, 60), (0, 2, 200)];
    let mut results: Vec<_> =
        (0..runs(101)).map(|seed| Live::new(2, &patterns, seed).compare()).collect();
    results.sort();
    let median = results[results.len() / 2].0;
    println!("median {median}, nine in ten within {}", results[results.len() * 9 / 10].0);
    assert!(median <= 100);
    assert!(results.iter().all(|(_, winner)| winner.as_deref() == Some("p1")));
}

#[test]
fn equal_products_seldom_have_a_winner_however_often_one_looks() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut poisson = |mean: f64| {
        let arrivals =
            std::iter::successors(Some(0.0), |time| Some(time - (1.0 - random.f64()).ln()));
        arrivals.take_while(|time| *time < mean).count() as u32 - 1
    };
    let mut has_winner = |seed: &u64| {
        let patterns = [(0b01, poisson(50.0), 160), (0b10, poisson(50.0), 60)];
        Live::new(2, &patterns, *seed).compare().1.is_some()
    };
    let winners = (0..runs(100)).filter(&mut has_winner).count() as f64 / runs(100) as f64;
    println!("a winner in {winners} of runs");
    assert!(winners <= 0.05);
}

#[test]
fn the_bounds_cover_both_rates_of_every_product_at_every_look() {
    let four: Vec<_> = (1..15)
        .map(|flags: u32| (flags, 3 * flags.count_ones(), 30 / flags.count_ones()))
        .collect();
    let streams = [
        ("two products", 2, vec![(0b11, 376, 8), (0b01, 4, 32), (0b10, 16, 12), (0, 4, 3500)]),
        (
            "two, most misses shared",
            2,
            vec![(0b11, 300, 8), (0b01, 4, 32), (0b10, 8, 12), (0, 120, 3500)],
        ),
        ("four products", 4, [&four[..], &[(15, 300, 4), (0, 4, 3000)]].concat()),
        ("four, most misses shared", 4, [&four[..], &[(15, 300, 4), (0, 200, 3000)]].concat()),
    ];
    for (name, products, patterns) in streams {
        let always = |seed: &u64| {
            let mut live = Live::new(products, &patterns, *seed);
            [40, 60, 200, 700].into_iter().all(|labels| {
                let report = live.review_for_rates(labels);
                assert!(
                    labels < 200
                        || report.products.iter().all(|product| product.last.fnr.is_some())
                );
                live.is_covered(&report)
            })
        };
        let coverage = (0..runs(20)).filter(always).count() as f64 / runs(20) as f64;
        println!("{name}: {coverage}");
        assert!(coverage >= 0.95, "{name}: {coverage}");
    }
}

#[test]
fn the_estimates_are_centred_on_the_truth_and_shared_misses_are_found() {
    let patterns = [(0b11, 300, 8), (0b01, 4, 32), (0b10, 8, 12), (0, 120, 3500)];
    let misses = |seed| Live::new(2, &patterns, seed).review_for_rates(500).products[0].last.fn_;
    let mean = (0..40).map(misses).sum::<u64>() as f64 / 40.0;
    assert!((108.0..148.0).contains(&mean), "{mean} misses, and truly 128");
}

#[test]
fn users_reports_of_one_products_misses_sway_neither_the_winner_nor_the_rates() {
    let patterns = [(0b10, 80, 60), (0b01, 20, 160), (0b11, 380, 8), (0, 4, 2000)];
    for seed in 0..10 {
        let mut live = Live::new(2, &patterns, seed);
        (0..80).for_each(|missed_by_p0| live.label(missed_by_p0, true));
        let before = Report::new(&live.rows, &Plan::default());
        assert!(before.products[0].last.fnr.is_none() && before.comparisons[0].better.is_none());
        assert_eq!(live.compare().1.as_deref(), Some("p1"));
        let report = live.review_for_rates(200);
        assert!(live.is_covered(&report) && report.products[0].last.fn_ >= 80);
    }
}

#[test]
fn a_campaign_of_many_copies_is_one_piece_of_evidence() {
    let mut live = Live::new(2, &[(0b10, 200, 0), (0b01, 3, 0)], 1);
    live.rows.messages[..200].iter_mut().for_each(|row| row.campaign = NonZeroU32::new(1));
    assert_eq!(live.compare(), (4, None));
}

#[test]
fn a_product_added_after_the_labels_gets_bounds_that_hold() {
    let patterns = [
        (0b111, 250, 4),
        (0b011, 50, 4),
        (0b101, 4, 32),
        (0b010, 16, 12),
        (0b100, 30, 30),
        (0, 10, 3000),
    ];
    for seed in 0..10 {
        let mut live = Live::new(3, &patterns, seed);
        let later = live.rows.products.pop().unwrap();
        live.review_for_rates(400);
        live.rows.products.push(later);
        assert!(live.is_covered(&Report::new(&live.rows, &Plan::default())));
        // The labels so far still count, so a few more make up the sample.
        let report = live.review_for_rates(20);
        assert!(live.is_covered(&report) && report.products[2].last.fnr.is_some());
        assert!(
            report.stream.unwrap().strata.iter().map(|stratum| stratum.sampled).sum::<u64>() >= 420
        );
    }
}
