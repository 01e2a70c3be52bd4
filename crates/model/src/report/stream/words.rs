//! The estimates for live mail in words.

use super::StreamReport;
use crate::{
    Label, Plan,
    figures::{count, counted, list, messages, percent},
    report::{Caveat, CaveatKind, Comparison, Rate, ranking},
    stream::{Sought, Stream},
};

/// Ends with a paragraph for each product that has estimates.
pub fn summary(found: &StreamReport, stream: Option<&Stream>, plan: &Plan) -> Vec<String> {
    let Some(stream) = stream else { return Vec::new() };
    let mut paragraphs = Vec::new();
    if stream.products.len() > 1 {
        let overall =
            Label::ALL.map(|label| contest(stream, &found.comparisons, label.into(), plan));
        let won = found.comparisons.iter().filter(|one| one.better.is_some());
        let categories: std::collections::BTreeSet<_> =
            won.filter_map(|one| Some((one.label, one.category.as_deref()?))).collect();
        let by_category = categories.into_iter().map(|(label, name)| {
            contest(stream, &found.comparisons, Sought { label, category: Some(name) }, plan)
        });
        paragraphs.push(overall.into_iter().chain(by_category).collect::<Vec<_>>().join(" "));
    }
    let basis = format!(
        "This rests on {} drawn at random from {} of live mail",
        counted(found.labelled, "label", "labels"),
        messages(found.messages),
    );
    paragraphs.push(match found.products.is_empty() {
        true => format!("{basis}, which give no rates yet."),
        false => format!("{basis}, so the counts and rates are estimates. Go by their bounds."),
    });
    paragraphs.extend(found.products.iter().map(|product| {
        ranges(
            &product.name,
            &Label::ALL.map(|label| (label.into(), product.last.rate(label).copied())),
        )
    }));
    paragraphs
}

/// `a: miss rate 1% to 9% (about 5%), and false alarm rate ...`
pub fn ranges(product: &str, rates: &[(Sought, Option<Rate>)]) -> String {
    let clause = |(sought, rate): &(Sought, Option<Rate>)| {
        let name = [sought.category.unwrap_or_default(), sought.label.rate_name()].join(" ");
        match rate {
            Some(rate) => format!(
                "{} {} to {} (about {})",
                name.trim(),
                percent(rate.low),
                percent(rate.high),
                percent(rate.rate)
            ),
            None => format!("{} not measured yet", name.trim()),
        }
    };
    format!("{product}: {}.", rates.iter().map(clause).collect::<Vec<_>>().join("; "))
}

/// Who is better on one rate, or else how far off an answer is.
pub fn contest(stream: &Stream, all: &[Comparison], sought: Sought, plan: &Plan) -> String {
    let is_of_it =
        |one: &&Comparison| (one.label, one.category.as_deref()) == (sought.label, sought.category);
    let found: Vec<_> = all.iter().filter(is_of_it).collect();
    let (errors, scope) = (
        sought.label.errors_name(),
        sought.category.map(|name| format!("In {name}: ")).unwrap_or_default(),
    );
    let sentence = match (&stream.pairs()[..], &found[..]) {
        (_, []) if sought.category.is_some() => {
            "no message has been given this category yet.".into()
        }
        (_, []) => format!(
            "No two products have final verdicts on the same mail, so {errors} cannot be compared."
        ),
        ([pair], [one]) => {
            let contest = stream.contest(*pair, sought);
            let [only_a, only_b] = contest.test.errors.map(count);
            let (a, b) = (&one.a, &one.b);
            let tally = format!(
                "of the sampled {errors} that only one made, {a} has {only_a} and {b} {only_b}"
            );
            // As if it were the first of its family to be settled, which takes the most evidence.
            let rivals = all.iter().filter(|other| {
                other.category.is_some() == one.category.is_some() && other.better.is_none()
            });
            let growth =
                contest.test.growth_to_reach(plan.confidence.risk() / rivals.count().max(1) as f64);
            let more =
                growth.map(|growth| (contest.drawn as f64 * (growth - 1.0)).ceil().max(1.0) as u64);
            match (one.better.as_ref().zip(one.worse()), more, contest.waiting) {
                (Some((better, worse)), ..) => {
                    format!("{better} {} than {worse}: {tally}.", ranking::fewer(sought.label))
                }
                (_, _, 0) => format!(
                    "Too close to call on {errors}, with every disagreement reviewed: {tally}."
                ),
                (_, Some(more), waiting) if more <= waiting => {
                    format!(
                        "Not settled on {errors}: {tally}. If that holds, about {} will settle it.",
                        counted(rounded(more), "more label", "more labels")
                    )
                }
                (_, _, waiting) => format!(
                    "Not settled on {errors}: {tally}. Disagreements left to label: {}.",
                    count(waiting)
                ),
            }
        }
        _ => ranking::on_rate(sought.label, &found, stream.products.len()).join(" "),
    };
    scope + &sentence
}

pub fn halving(labels: u64) -> String {
    format!("About {} more labels would halve the widest interval.", count(labels))
}

/// Up, to two significant digits: a forecast has no more.
pub fn rounded(number: u64) -> u64 {
    number.next_multiple_of(10_u64.pow(number.max(1).ilog10().saturating_sub(1)))
}

pub fn caveats(found: &StreamReport, stream: Option<&Stream>, plan: &Plan) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    let mut say = |kind, message: String| caveats.push(Caveat::new(kind, message));
    if stream.is_none() {
        say(
            CaveatKind::NotSampled,
            format!(
                "No sample of the {} of live mail is labelled. Known cases, such as users' \
             reports, give counts but no rate. `mailtrial review` labels a sample that does. If no \
             verdict swayed what was labelled, say `fair_sample = true` for that source in trial.toml.",
                messages(found.undrawn),
            ),
        );
        return caveats;
    }
    if found.products.is_empty() {
        let bare = found.strata.iter().filter(|stratum| stratum.sampled == stratum.unsure);
        let bare: Vec<_> = bare.map(|stratum| &stratum.name).take(3).collect();
        say(
            CaveatKind::NotSampled,
            format!(
                "The sample has no label for mail {}, so there are no rates, and misses that all products \
             share are unseen. `mailtrial review --goal rates` samples that too.",
                list(bare),
            ),
        );
    }
    let rates =
        found.products.iter().flat_map(|product| [product.last.fnr, product.last.fpr]).flatten();
    if let Some(more) =
        found.labels_to_halve.filter(|_| rates.clone().any(|rate| rate.high > 2.0 * rate.rate))
    {
        let passed = found.strata.iter().find(|stratum| stratum.name == "flagged by none");
        let cause = passed.filter(|passed| passed.sampled < passed.messages).map(|passed| {
            format!(
                " Only {} of the {} that no product flagged are labelled, and shared misses hide there.",
                count(passed.sampled),
                messages(passed.messages),
            )
        });
        say(
            CaveatKind::WideBounds,
            format!(
                "The {} bounds are wide.{} {} `mailtrial review --goal rates` goes on.",
                plan.confidence,
                cause.unwrap_or_default(),
                halving(more),
            ),
        );
    }
    if found.unsure > 0 {
        say(
            CaveatKind::Unsure,
            format!(
                "Skipped or unsure in the review: {}. The bounds allow for either label. Label them to \
             narrow the bounds.",
                messages(found.unsure),
            ),
        );
    }
    if found.undrawn > 0 {
        say(
            CaveatKind::AfterTheDraw,
            format!(
                "In no estimate, since they came after the draw: {}. The next `mailtrial review` takes them \
             in, and keeps the labels so far.",
                messages(found.undrawn),
            ),
        );
    }
    caveats
}
