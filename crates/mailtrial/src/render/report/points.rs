//! The scoring tables, each beside what a filter that flags nothing would get.

use mailtrial_model::{
    figures::{count, list, percent},
    report::{Leader, ProductReport, Rating, Report, Slice, Table},
};

use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    let products: Vec<_> = report
        .products
        .iter()
        .filter(|product| {
            product.last.fnr.and(product.last.fpr).is_some_and(|rate| !rate.estimated)
        })
        .collect();
    let Some(first) = products.first() else { return };
    document.subheading("Scores");
    let row = |product: &&ProductReport| {
        let points = &product.points;
        let vbspam =
            product.vbspam.map(|vbspam| format!("{:.2}", vbspam.score)).unwrap_or_default();
        let [protection, legitimate, total] =
            [&points.protection, &points.legitimate, &points.total].map(rating);
        vec![
            product.name.clone(),
            earned(&points.total),
            protection,
            legitimate,
            total,
            flag_nothing(&points.total),
            vbspam,
        ]
    };
    let header =
        ["Product", "Points", "Attacks", "Good mail", "Total", "Flag nothing", "VBSpam style"];
    document.table(&header, 1, products.iter().map(row));
    let mut sentences = vec![format!(
        "Points follow the plan's table, and each rating is a share of the points possible. Read the total \
         beside the {} that a filter earns by flagging nothing. The VBSpam-style score is the catch rate less \
         five times a weighted false alarm rate; flagging nothing scores 0.",
        flag_nothing(&first.points.total),
    )];
    let winners: Vec<_> = report
        .leaders
        .iter()
        .map(|leader| &leader.ahead)
        .filter(|ahead| !ahead.is_empty())
        .collect();
    if winners.len() > 1 {
        sentences.push(match winners.windows(2).all(|pair| pair[0] == pair[1]) {
            true => {
                "The lead does not change with the table, though a small lead may be chance.".into()
            }
            false => "The lead changes with the table, so the choice of table decides it.".into(),
        });
    }
    document.paragraph(sentences.join(" "));
    let loss = |product: &&ProductReport| {
        let loss = product.loss.as_ref()?;
        let [expected, low, high, nothing] =
            [loss.expected, loss.low, loss.high, loss.flag_nothing]
                .map(|sum| count(sum.round() as u64));
        Some(vec![product.name.clone(), expected, format!("{low} to {high}"), nothing])
    };
    let currency = products.iter().find_map(|product| product.loss.as_ref()?.currency.as_ref());
    let title = format!(
        "Loss a year per 1,000 mailboxes{}",
        currency.map(|currency| format!(" ({currency})")).unwrap_or_default()
    );
    let bounds = format!("{} bounds", percent(report.confidence.get()));
    document.table(
        &["Product", &title, &bounds, "Flag nothing"],
        1,
        products.iter().filter_map(loss),
    );
    let category = |product: &ProductReport, slice: &Slice| {
        vec![
            slice.name.clone(),
            product.name.clone(),
            earned(&slice.points),
            rating(&slice.points),
            flag_nothing(&slice.points),
        ]
    };
    let mut categories: Vec<_> = (products.iter())
        .flat_map(|product| product.categories.iter().map(move |slice| (*product, slice)))
        .filter(|(_, slice)| slice.last.is_some())
        .collect();
    categories.sort_by_key(|(_, slice)| (slice.label, &slice.name));
    document.list(report.leaders.iter().map(leader));
    let header = ["Category", "Product", "Points", "Rating", "Flag nothing"];
    document.details("Points by category", |details| {
        details.table(
            &header,
            2,
            categories.into_iter().map(|(product, slice)| category(product, slice)),
        );
    });
}

fn leader(Leader { table, ahead, why_none }: &Leader) -> String {
    let table = match table {
        Table::Points => "points",
        Table::VbSpam => "the VBSpam-style score",
        Table::Money => "expected loss",
    };
    format!("Ahead on {table}: {}.", why_none.map_or_else(|| list(ahead), String::from))
}

pub fn earned(rating: &Rating) -> String {
    let points = |points: f64| match points.fract() == 0.0 {
        true => format!("{}{}", if points < 0.0 { "-" } else { "" }, count(points.abs() as u64)),
        false => format!("{points:.2}"),
    };
    format!("{} of {}", points(rating.earned), points(rating.possible))
}

pub fn rating(rating: &Rating) -> String {
    rating.rating.map_or(String::new(), percent)
}

fn flag_nothing(rating: &Rating) -> String {
    rating.rating.map_or(String::new(), |_| percent(rating.flag_nothing / rating.possible))
}
