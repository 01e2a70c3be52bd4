//! The comparisons and the limits in words, to open the report with.

use indexmap::IndexMap;

use super::{Comparison, Report, Test, Withheld};
use crate::{
    Label,
    figures::{count, counted, list, messages},
    gate::Decision,
};

/// With more products than this, only the leaders are named.
const FEW: usize = 4;

pub fn write(report: &Report) -> Vec<String> {
    let overall: Vec<_> = report.comparisons.iter().filter(|one| one.category.is_none()).collect();
    let by_pair = overall.chunk_by(|x, y| (&x.a, &x.b) == (&y.a, &y.b));
    let mut paragraphs: Vec<_> = by_pair.filter_map(rerun).collect();
    // Flagging nothing, or everything, wins on one rate, and must not be presented as a win.
    let idle = report.products.iter().filter(|product| product.last.flags_all_or_nothing());
    let idle: Vec<_> = idle.map(|product| &product.name).collect();
    let overall: Vec<_> = overall
        .into_iter()
        .filter(|one| !idle.contains(&&one.a) && !idle.contains(&&one.b))
        .collect();
    if !overall.is_empty() {
        let rates =
            Label::ALL.map(|label| on_rate(label, &overall, report.products.len() - idle.len()));
        let mut sentences = rates.concat();
        sentences.extend(exceptions(&overall, report));
        if let [misses, false_alarms] = overall[..]
            && (&misses.a, &misses.b) == (&false_alarms.a, &false_alarms.b)
            && misses.better.is_some()
            && misses.better.as_deref() == false_alarms.worse()
        {
            sentences.push("So the choice rests on what each kind of error costs you.".into());
        }
        if overall.iter().any(|one| one.better.is_some() && one.test == Test::Fisher) {
            sentences.push(
                "Not all of these judged the same mail, so this is the weaker comparison: it holds \
                 only if their mail was alike."
                    .into(),
            );
        }
        sentences.extend(withheld(&overall));
        if overall.len() > 2 {
            paragraphs.push(sentences.drain(..rates[0].len()).collect::<Vec<_>>().join(" "));
        }
        paragraphs.push(sentences.join(" "));
    }
    paragraphs.extend(limits(report));
    paragraphs
}

pub(super) fn fewer(label: Label) -> &'static str {
    label.pick("misses less", "raises fewer false alarms")
}

fn rerun(pair: &[&Comparison]) -> Option<String> {
    let Comparison { a, b, .. } = pair.first().filter(|one| one.rerun && one.messages.n > 0)?;
    let (fixed, broke) = pair.iter().fold((0, 0), |(fixed, broke), one| {
        (fixed + one.messages.only_a, broke + one.messages.only_b)
    });
    let by_rate = pair.iter().map(|one| {
        let (fixed, broke) = (count(one.messages.only_a), count(one.messages.only_b));
        format!("{}: {fixed} fixed, {broke} new", one.label.errors_name())
    });
    Some(format!(
        "Against {a}, {b} fixed {}, broke {} ({}), of the {} that both judged. \
         `mailtrial list --changed {a} {b}` shows them.",
        count(fixed),
        count(broke),
        by_rate.collect::<Vec<_>>().join("; "),
        messages(pair.iter().map(|one| one.messages.n).sum()),
    ))
}

pub(super) fn on_rate(label: Label, overall: &[&Comparison], products: usize) -> Vec<String> {
    let of_rate = || overall.iter().copied().filter(move |one| one.label == label);
    if of_rate().next().is_none() {
        return vec![format!("No two products can be compared on {}.", label.errors_name())];
    }
    let open: Vec<_> =
        of_rate().filter(|one| one.better.is_none() && one.withheld.is_none()).collect();
    let mut beaten = IndexMap::<&str, Vec<&str>>::new();
    for one in of_rate() {
        if let Some((better, worse)) = one.better.as_deref().zip(one.worse()) {
            beaten.entry(better).or_default().push(worse);
        }
    }
    beaten.sort_by(|_, x, _, y| y.len().cmp(&x.len()));
    if products > FEW && !beaten.is_empty() {
        return vec![leaders(label, of_rate(), &beaten)];
    }
    let wins =
        beaten.iter().map(|(name, worse)| format!("{name} {} than {}", fewer(label), list(worse)));
    let mut sentences = Vec::new();
    if !beaten.is_empty() {
        sentences.push(format!("{}.", wins.collect::<Vec<_>>().join("; ")));
    }
    let errors = label.errors_name();
    sentences.extend(match open[..] {
        [] => None,
        [one] => Some(format!(
            "On {errors}, {} and {} are too close to call: {}.",
            one.a,
            one.b,
            thin(one)
        )),
        _ if open.len() == of_rate().count() => Some(format!(
            "On {errors}, all are too close to call: chance could explain each difference."
        )),
        _ => {
            let pairs = open.iter().map(|one| format!("{} against {}", one.a, one.b));
            Some(format!("Too close to call on {errors}: {}.", list(pairs)))
        }
    });
    sentences
}

/// Why the evidence is too thin.
fn thin(one: &Comparison) -> String {
    let tested = one.tested;
    if one.test == Test::Sample {
        return "the labels so far do not settle it".into();
    } else if tested.n == 0 {
        return "they judged different mail, and chance could explain the difference".into();
    } else if tested.only_a + tested.only_b == 0 {
        return match one.messages.only_a + one.messages.only_b {
            0 => "they never disagreed".into(),
            _ => "they disagreed only within campaigns in which both erred".into(),
        };
    }
    format!(
        "{} made {} that {} did not, against {} the other way{}, which chance could explain",
        one.a,
        counted(tested.only_a, "error", "errors"),
        one.b,
        count(tested.only_b),
        if tested.n < one.messages.n { " (each campaign once)" } else { "" },
    )
}

fn leaders<'a>(
    label: Label,
    comparisons: impl Iterator<Item = &'a Comparison>,
    beaten: &IndexMap<&str, Vec<&str>>,
) -> String {
    let names: indexmap::IndexSet<_> = comparisons.flat_map(|one| [&*one.a, &*one.b]).collect();
    let is_beaten = |name: &&str| beaten.values().any(|worse| worse.contains(name));
    let leaders: Vec<_> = names.iter().copied().filter(|name| !is_beaten(name)).collect();
    match leaders[..] {
        [] => format!("On {}, every product is beaten by another.", label.errors_name()),
        [only] if beaten.get(only).is_some_and(|worse| worse.len() + 1 == names.len()) => {
            format!("{only} {} than every other product.", fewer(label))
        }
        _ => format!(
            "Fewest {}: {}. No product is shown to beat these, and each of the others is beaten.",
            label.errors_name(),
            list(leaders),
        ),
    }
}

/// The categories with a winner that the overall result does not name.
fn exceptions(overall: &[&Comparison], report: &Report) -> Option<String> {
    let mut found = IndexMap::<_, Vec<&str>>::new();
    for one in &report.comparisons {
        let (Some(category), Some(better), Some(worse)) = (&one.category, &one.better, one.worse())
        else {
            continue;
        };
        let mut of_pair = overall
            .iter()
            .filter(|whole| (&whole.a, &whole.b, whole.label) == (&one.a, &one.b, one.label));
        if of_pair.any(|whole| whole.better != one.better) {
            found.entry((better, one.label, worse)).or_default().push(category);
        }
    }
    let clauses = found.iter().map(|((better, label, worse), categories)| {
        format!("in {}, {better} {} than {worse}", list(categories), fewer(*label))
    });
    match found.len() {
        0 => None,
        1..=3 => Some(format!("But {}.", clauses.collect::<Vec<_>>().join("; "))),
        _ => Some("Several categories differ from this: see \"Which is better\".".into()),
    }
}

fn withheld(overall: &[&Comparison]) -> Vec<String> {
    let reasons = [
        (
            Withheld::UnreviewedLabels,
            "No winner is named where a product disagrees with labels that are only a filter's \
             folders: review those messages first.",
        ),
        (
            Withheld::StoppedEarly,
            "No winner is named between products with no mail in common when one stopped early: \
             finish its run.",
        ),
        (
            Withheld::Behind,
            "A product that is behind another faces different mail, so it is ranked only against others \
             in the same place.",
        ),
    ];
    let applies = |reason| overall.iter().any(|one| one.withheld == Some(reason));
    reasons
        .into_iter()
        .filter(|(reason, _)| applies(*reason))
        .map(|(_, text)| text.into())
        .collect()
}

pub(super) fn limits(report: &Report) -> Option<String> {
    let standings = [
        (Decision::Pass, "Within the plan's limits"),
        (Decision::Fail, "Over a limit of the plan"),
        (Decision::Undecided, "Too little evidence for the plan's limits"),
    ];
    let sentence = |(decision, standing): (Decision, &str)| {
        let products =
            report.products.iter().filter(|product| product.decision() == Some(decision));
        let names = list(products.map(|product| &product.name));
        (!names.is_empty()).then(|| format!("{standing}: {names}."))
    };
    let sentences: Vec<_> = standings.into_iter().filter_map(sentence).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
