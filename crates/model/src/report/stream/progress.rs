//! The running answer of a review.

use super::{comparisons, labels_to_halve, rate, words};
use crate::{
    Label, Plan,
    report::Comparison,
    stream::{Goal, Sought, Stream, When},
};

/// What a review asks, perhaps of one category.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    Compare(Option<&'a str>),
    Rates(Option<&'a str>),
}

pub struct Progress {
    /// Whether more labels are needless, or of no use.
    pub is_settled: bool,
    pub sentences: Vec<String>,
    /// Where more labels should go.
    pub goal: Goal,
}

impl Progress {
    pub fn new(stream: &Stream, question: Question, plan: &Plan) -> Progress {
        match question {
            Question::Compare(category) => Progress::of_comparison(stream, category, plan),
            Question::Rates(category) => Progress::of_rates(stream, category, plan),
        }
    }

    pub fn without_draw(is_settled: bool, sentence: String) -> Progress {
        Progress { is_settled, sentences: vec![sentence], goal: Goal::Rates }
    }

    fn of_comparison(stream: &Stream, category: Option<&str>, plan: &Plan) -> Progress {
        let all = comparisons(stream, category.is_some(), plan);
        let sought = sought(stream, category);
        // A product and one behind it have no winner, so labels go first to any pair that can.
        let has_rivals = all.iter().any(|one| one.withheld.is_none());
        let is_won = |[a, b]: [usize; 2]| {
            let is_it = |one: &&Comparison| {
                (&one.a, &one.b, one.label, one.category.as_deref())
                    == (&stream.products[a], &stream.products[b], sought.label, category)
            };
            all.iter()
                .find(is_it)
                .is_some_and(|one| one.better.is_some() || one.withheld.is_some() && has_rivals)
        };
        let is_open =
            |pair: &[usize; 2]| !is_won(*pair) && stream.contest(*pair, sought).waiting > 0;
        let open: Vec<_> = stream.pairs().into_iter().filter(is_open).collect();
        let mut sentences = vec![words::contest(stream, &all, sought, plan)];
        if category.is_none() {
            sentences.push(words::contest(stream, &all, Label::Legit.into(), plan));
        }
        Progress { is_settled: open.is_empty(), sentences, goal: Goal::Compare(open) }
    }

    /// Settled once each rate is known within a factor of two, or labels cannot narrow it much.
    fn of_rates(stream: &Stream, category: Option<&str>, plan: &Plan) -> Progress {
        let scopes = match category {
            Some(_) => vec![sought(stream, category)],
            None => Label::ALL.map(Sought::from).into(),
        };
        let of_product = |product| {
            let rates = scopes.iter().map(|sought| {
                (*sought, rate(stream, product, When::Final, *sought, plan.confidence))
            });
            rates.collect::<Vec<_>>()
        };
        if !stream.is_sampled() {
            return Progress::without_draw(
                false,
                "There are too few labels for an estimate yet.".into(),
            );
        }
        let rates: Vec<_> = (0..stream.products.len()).map(of_product).collect();
        let named = stream.products.iter().zip(&rates);
        let mut sentences: Vec<_> = named.map(|(name, rates)| words::ranges(name, rates)).collect();
        let all = || rates.iter().flatten().map(|(_, rate)| rate);
        let is_narrow = all().all(|rate| {
            rate.is_some_and(|rate| rate.high <= 2.0 * rate.rate && rate.low >= rate.rate / 2.0)
        });
        let more = labels_to_halve(stream, category, plan.confidence);
        sentences.extend(more.map(words::halving));
        let is_spent = more.is_none() && all().all(Option::is_some)
            || stream.pick(&Goal::Rates, 1, plan.confidence).is_empty();
        Progress { is_settled: is_narrow || is_spent, sentences, goal: Goal::Rates }
    }
}

/// A category is one of attacks, unless labels have put it only under good mail.
fn sought<'a>(stream: &Stream, category: Option<&'a str>) -> Sought<'a> {
    let is_under =
        |label| category.is_some_and(|name| stream.categories().contains(&(label, name)));
    let label = if is_under(Label::Legit) && !is_under(Label::Attack) {
        Label::Legit
    } else {
        Label::Attack
    };
    Sought { label, category }
}
