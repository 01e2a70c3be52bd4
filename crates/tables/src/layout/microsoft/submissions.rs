//! Submissions, from Graph or the portal: the errors that someone noticed. They give labels alone.

use mailtrial_model::Label;

use super::PRODUCT;
use crate::{
    Entry, Labelled, NetworkIds, Options, Result, Role, Table,
    error::Fault,
    layout::{Layout, export::*},
    network_ids::network_id,
    reader::Output,
    row::{Header, Row},
};

const CLAIMS: &[(&str, Label)] = &[
    ("phish", Label::Attack),
    ("phishing", Label::Attack),
    ("malware", Label::Attack),
    ("spam", Label::Attack),
    ("junk", Label::Attack),
    ("notjunk", Label::Legit),
    ("notspam", Label::Legit),
    ("nothreatsfound", Label::Legit),
];

struct Submissions {
    product: String,
    id: Column,
    network: Column,
    claim: Column,
    /// What the tenant's own admin made of it.
    review: Column,
    /// Microsoft's answer, in brief and in detail.
    answers: [Column; 2],
    simulation: Vec<usize>,
    claims: Vocabulary<Label>,
    network_ids: NetworkIds,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "a list of Submissions" };
    let from_portal = ["Reason for submitting", "Reported reason"];
    let is_from_graph = ["createdDateTime", "category", "recipientEmailAddress"]
        .iter()
        .all(|name| finder.has(&[name]));
    if !is_from_graph && !finder.has(&from_portal) {
        return Ok(None);
    }
    let (id, network) =
        (finder.role(Role::Id, &["Internet Message ID"]), finder.find(&["Network Message ID"]));
    if id.or(network).is_none() {
        return Err(finder.lacks("Network Message ID"));
    }
    let simulation = header
        .matching(|name| name == "phishsimulation" || name.starts_with("attacksimulationinfo"));
    Ok(Some(Box::new(Submissions {
        product: table.product.clone().unwrap_or_else(|| PRODUCT.into()),
        id,
        network,
        claim: finder.role(Role::Label, &from_portal).or_else(|| header.find("category")),
        review: finder.find(&["adminReview.reviewResult", "Marked as"]),
        answers: [finder.find(&["result.category", "Result"]), finder.find(&["result.detail"])],
        simulation: simulation.into_iter().map(|column| header.take(column)).collect(),
        claims: Vocabulary::new(options, CLAIMS),
        network_ids: options.network_ids.clone(),
    })))
}

impl Layout for Submissions {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let answers = self.answers.map(|column| row.get(column));
        let is_set =
            |column: &usize| !["", "no", "false"].iter().any(|word| is(row.get(*column), word));
        if self.simulation.iter().any(is_set) || answers.iter().any(|cell| has(cell, "simulat")) {
            return Err(SIMULATION);
        }
        // Microsoft's own answer is no label: it would mark its own work.
        let is_reviewed = self.claims.get(row.get(self.review)).is_some();
        let word = row.get(if is_reviewed { self.review } else { self.claim });
        if has(word, "appears") && self.claims.get(word).is_none() {
            return Err(Fault::Skip("the reporter was unsure"));
        }
        let label = self.claims.read(word, output).ok_or(Fault::Skip("an unknown reason"))?;
        let id = match row.get(self.id) {
            [] => self.network_ids.get(&network_id(row.get(self.network))),
            id => Some(id),
        };
        let id =
            id.ok_or(Fault::Skip("no delivery has its network message ID: import those first"))?;
        if !is_reviewed && self.claims.get(answers[0]).is_some_and(|answer| answer != label) {
            output.remark("Microsoft disagrees with the reporter, whose word is the label. Check them in `mailtrial review`");
        }
        let categories = [("phish", "phishing"), ("malware", "malware"), ("", "spam")];
        let category =
            categories.into_iter().find(|(part, _)| label == Label::Attack && has(word, part));
        let category = category.map_or("", |(_, category)| category).as_bytes();
        output.emit(&Entry {
            id,
            labelled: Some(Labelled { label, category, technique: b"", campaign: "" }),
            reported_to: Some(&self.product),
            ..Entry::default()
        })
    }
}
