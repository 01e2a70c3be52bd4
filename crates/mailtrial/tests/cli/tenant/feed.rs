//! A candidate's feed beside the tenant's stream.

use serde_json::json;

use super::{
    graph::Graph,
    server::{Reply, Request, Server, Service, page},
    world::*,
    *,
};

/// Lists campaigns by the time of delivery, and their messages on request.
struct Vendor {
    /// Each with how long the vendor took, and its word.
    threats: Vec<(Mail, i64, &'static str)>,
}

impl Service for Vendor {
    fn answer(&mut self, request: &Request, _: &str) -> Reply {
        assert_eq!(request.method, "GET");
        if request.token() != graph::SECRET {
            return Reply::json(401, json!({}));
        }
        let message = |(mail, delay, status): &(Mail, i64, &str)| json!({"threatId": mail.number, "mail": {"id": mail.id()}, "to": mail.recipients, "acted": iso(mail.time + delay), "status": status});
        if let Some(number) = request.path.strip_prefix("/threats/") {
            let found = self.threats.iter().filter(|(mail, ..)| mail.number.to_string() == number);
            return Reply::json(200, json!({"messages": found.map(message).collect::<Vec<_>>()}));
        }
        let span = times_in(request.get("from"))[0]..=times_in(request.get("to"))[0];
        let found: Vec<_> = self
            .threats
            .iter()
            .filter(|(mail, ..)| span.contains(&nanos(mail.time)))
            .map(message)
            .collect();
        let number: usize = request.get("page").parse().unwrap_or(1);
        let (threats, next) = page(&found, &(2 * (number - 1)).to_string(), 2);
        Reply::json(200, json!({"threats": threats, "nextPageNumber": next.map(|_| number + 1)}))
    }
}

fn side_by_side(query: &str, flags: &str) -> (Sandbox, Vec<Mail>) {
    let old = now() - 6 * DAY;
    let mail: Vec<_> = (0..7)
        .map(|number| Mail::at(number, if number < 5 { old } else { now() - DAY }, Fate::Inbox))
        .collect();
    let threats = vec![
        (mail[0].clone(), 20_000, "Would Remediate"),
        (mail[1].clone(), 5 * 60_000, "Would Remediate"),
        (mail[2].clone(), 3 * DAY, "Would Remediate"),
        (mail[3].clone(), 1000, "Something New"),
        (mail[5].clone(), 1000, "Would Remediate"),
        (Mail::at(99, old, Fate::Internal), 1000, "Would Remediate"),
    ];
    let (sandbox, vendor) = (trial(), Server::start(Vendor { threats }));
    let url = format!("feed+{}/threats?from={{start}}&to={{end}}{query}", vendor.url);
    let fields =
        "--field id=/mail/id --field time=/acted --field outcome=/status --field recipient=/to";
    let usual =
        "--token file:secret --rows /threats --absent inbox --outcome 'Would Remediate=quarantine'";
    sandbox.run(&format!("-C t product add candidate '{url}' {fields} {usual} {flags}")).exits(0);
    add_microsoft(
        &sandbox,
        &Server::start(Graph { mail: mail.clone(), ..Graph::default() }).url,
        "",
    );
    (sandbox, mail)
}

#[track_caller]
fn assert_scored_from_delivery(sandbox: &Sandbox, mail: &[Mail]) {
    sandbox.run(&watch_since(now() - 7 * DAY)).exits(0);
    let expected = json!({
        "delivery": [2, 4, 0, 0], "final": [2, 2, 0, 0], "late_catches": 1, "late_false_alarms": 0,
        "pending": 2, "unresolved": {"error": 1, "bypassed": 0, "missing": 0},
    });
    assert_eq!(figures(&report(sandbox, &labels(mail))["products"][0]), expected);
    let status = sandbox.json("-C t status");
    assert_eq!(status["messages"], 7, "the tenant's stream is the denominator");
    assert_eq!(status["logs"][0]["unresolved_words"], json!({"Something New": 1}));
    assert_no_secret(sandbox, "");
}

#[test]
fn a_candidates_window_opens_when_the_tenant_delivered() {
    for flags in ["--next /nextPageNumber", ""] {
        let (sandbox, mail) = side_by_side("&page={page}", flags);
        assert_scored_from_delivery(&sandbox, &mail);
    }
}

#[test]
fn campaigns_are_expanded_to_their_messages() {
    let (sandbox, mail) = side_by_side("&page={page}", "--next /nextPageNumber");
    let detail = "feed]\ndetail = \"/threats/{/threatId}\"\ndetail_rows = \"/messages\"";
    sandbox.write("t/trial.toml", sandbox.read("t/trial.toml").replace("feed]", detail));
    assert_scored_from_delivery(&sandbox, &mail);
}

#[test]
fn a_page_that_the_plan_would_pass_over_stops_the_feed() {
    let (sandbox, mail) = side_by_side("", "--next /next");
    sandbox.run(&watch_since(now() - 7 * DAY)).exits(3).says("offers more at \"nextPageNumber\"");
    assert_eq!(report(&sandbox, &labels(&mail))["products"][0]["delivery"]["fn"], 0);
}
