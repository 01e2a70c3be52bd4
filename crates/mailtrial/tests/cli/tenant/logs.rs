//! `watch` and `product test` on a tenant's logs.

use serde_json::json;

use super::{
    graph::Graph,
    server::{Reply, Request, Server, Service},
    workspace::Workspace,
    world::*,
    *,
};

fn rows(mail: &[Mail], fate: Fate) -> usize {
    mail.iter().filter(|one| one.fate == fate).map(|one| one.recipients.len()).sum()
}

fn standing(sandbox: &Sandbox) -> Value {
    sandbox.json("-C t status")["logs"][0].clone()
}

fn microsoft(mail: Vec<Mail>, flags: &str) -> (Server<Graph>, Sandbox) {
    let (server, sandbox) = (Server::start(Graph { mail, ..Graph::default() }), trial());
    add_microsoft(&sandbox, &server.url, flags);
    (server, sandbox)
}

#[test]
fn hunting_recovers_three_weeks_exactly_through_kills_caps_and_throttling() {
    let mail = weeks();
    let (server, sandbox) = microsoft(mail.clone(), "");
    watch_with_kills(&sandbox, now() - 21 * DAY, || server.state().requests);
    assert_eq!(sandbox.json(&watch_since(now() - 20 * DAY))["products"][0]["observations"], 0);
    assert_eq!(figures(&report(&sandbox, &labels(&mail))["products"][0]), truth(&mail));
    let standing = standing(&sandbox);
    assert_eq!(standing["left_out"]["outbound mail"], rows(&mail, Fate::Outbound));
    assert_eq!(standing["left_out"]["internal mail"], rows(&mail, Fate::Internal));
    assert_eq!(standing["missing"], json!([]));
    assert!(server.state().tokens.len() > 6, "tokens expired on the way");
    assert_no_secret(&sandbox, "");
}

#[test]
fn google_recovers_three_weeks_exactly_from_either_log() {
    for log in ["--admin admin@example.com", "--bigquery logs.workspace"] {
        let (mail, sandbox) = (weeks(), trial());
        let server = Server::start(Workspace { mail: mail.clone(), ..Workspace::default() });
        add_google(&sandbox, &server.url, log);
        watch_with_kills(&sandbox, now() - 21 * DAY, || server.state().requests);
        assert_eq!(
            figures(&report(&sandbox, &labels(&mail))["products"][0]),
            truth(&mail),
            "{log}"
        );
        let outbound = mail.iter().filter(|one| one.fate == Fate::Outbound).count();
        assert_eq!(standing(&sandbox)["left_out"]["outbound mail"], 2 * outbound);
        sandbox.run("-C t product test tenant").exits(0).says("is set up");
        assert_no_secret(&sandbox, "");
    }
}

#[test]
fn message_trace_gives_the_delivery_and_says_that_removals_were_not_seen() {
    let mail: Vec<_> = weeks().into_iter().filter(|one| one.fate != Fate::Allowed).collect();
    let (server, sandbox) = microsoft(mail.clone(), "--log trace");
    watch_with_kills(&sandbox, now() - 21 * DAY, || server.state().requests);
    let report = report(&sandbox, &labels(&mail));
    assert_eq!(figures(&report["products"][0])["final"], truth(&mail)["delivery"]);
    assert!(report["caveats"].to_string().contains("no-window"));
    assert_eq!(standing(&sandbox)["left_out"]["outbound mail"], rows(&mail, Fate::Outbound));
}

#[test]
fn a_row_that_the_log_shows_late_is_found_by_the_second_reading() {
    let (server, sandbox) = microsoft(vec![Mail::at(1, now() - 3 * HOUR, Fate::Junk)], "");
    sandbox.run(&watch_since(now() - 4 * HOUR)).exits(0);
    server.state().mail.push(Mail::at(2, now() - 3 * HOUR, Fate::Inbox));
    // The second reading comes half a window later, so a shorter window stands in for waiting.
    sandbox.write(
        "t/trial.toml",
        "window = \"1h\"\n".to_owned()
            + &sandbox.read("t/trial.toml").replace("\nwindow =", "\n# window ="),
    );
    assert_eq!(sandbox.json("-C t watch --once")["products"][0]["observations"], 1);
}

#[test]
fn what_the_log_no_longer_holds_is_a_gap_in_the_report() {
    let mail = vec![Mail::at(1, now() - 29 * DAY, Fate::Junk)];
    let (_server, sandbox) = microsoft(mail.clone(), "");
    sandbox.run(&watch_since(now() - 40 * DAY)).exits(0).says("no longer had its rows");
    assert!(
        report(&sandbox, &labels(&mail))["caveats"].to_string().contains("no longer had its rows")
    );
}

#[test]
fn no_window_closes_while_the_purges_cannot_be_read() {
    struct NoPurges(Graph);
    impl Service for NoPurges {
        fn answer(&mut self, request: &Request, base: &str) -> Reply {
            match request.body.contains("PostDelivery") {
                true => Reply::json(403, json!({})),
                false => self.0.answer(request, base),
            }
        }
    }
    let (mail, sandbox) = (vec![Mail::at(1, now() - 5 * DAY, Fate::Purged(HOUR))], trial());
    let server = Server::start(NoPurges(Graph { mail: mail.clone(), ..Graph::default() }));
    add_microsoft(&sandbox, &server.url, "");
    sandbox.run(&watch_since(now() - 6 * DAY)).exits(2).says("EmailPostDeliveryEvents");
    sandbox.write("labels.csv", labels(&mail));
    sandbox.run("-C t import --labels labels.csv").exits(0);
    assert_eq!(sandbox.json("-C t status")["products"][0]["judged"], 0);
}

#[test]
fn an_empty_log_is_a_problem_and_is_read_again_once_mended() {
    let (server, sandbox) = microsoft(Vec::new(), "");
    sandbox.run(&watch_since(now() - 3 * DAY)).exits(2).says("holds no mail at all");
    sandbox.run("-C t product test tenant").exits(2).says("Plan 2");
    server.state().mail.push(Mail::at(1, now() - 2 * DAY, Fate::Junk));
    assert_eq!(sandbox.json("-C t watch --once")["products"][0]["observations"], 1);
}

#[test]
fn submissions_label_known_cases_and_give_no_rate() {
    let mail: Vec<_> =
        (0..3).map(|number| Mail::at(number, now() - 4 * DAY, Fate::Inbox)).collect();
    let (server, sandbox) = microsoft(mail.clone(), "--log hunting,submissions");
    let submission = |mail: &Mail, simulation: Value| {
        json!({
            "createdDateTime": iso(mail.time + HOUR), "category": "phishing", "recipientEmailAddress": "ann@example.com",
            "internetMessageId": mail.id().trim_matches(['<', '>']), "attackSimulationInfo": simulation,
            "result": {"category": "noThreatsFound"},
        })
    };
    server.state().submissions =
        vec![submission(&mail[0], Value::Null), submission(&mail[1], json!({"attackSimId": "7"}))];
    sandbox.run(&watch_since(now() - 5 * DAY)).exits(0);
    let status = sandbox.json("-C t status");
    assert_eq!(
        (&status["mail"]["attack"], &status["logs"][0]["left_out"]["simulated phishing"]),
        (&json!(1), &json!(1))
    );
    assert!(sandbox.json("-C t report")["products"][0]["final"]["fnr"].is_null());
}

#[test]
fn product_test_names_the_permission_or_licence_and_no_secret() {
    let (server, sandbox) =
        microsoft(weeks(), "--log hunting,submissions --read-mailbox ann@example.com");
    let test = |code, words| {
        let finished = sandbox.run("-C t product test tenant").exits(code).says(words);
        assert_no_secret(&sandbox, &(finished.stdout + &finished.stderr));
    };
    test(0, "EmailEvents: read");
    for (path, permission) in [
        ("Hunting", "ThreatHunting.Read.All"),
        ("threatSubmission", "ThreatSubmission.Read.All"),
        ("users", "Mail.Read"),
    ] {
        server.state().denied = vec![path];
        test(2, permission);
    }
    server.state().lacks_plan_2 = true;
    test(2, "Defender for Office 365 Plan 2");
    sandbox.write("secret", "s3cret-wrong");
    test(2, "Invalid client secret [secret]");
    let place = format!("--login-url {0} --api-url {0}", server.url);
    let refused = sandbox
        .run(&format!(
            "-C t product add b m365://contoso {place} --client-id app --client-secret s3cret"
        ))
        .exits(2);
    assert_no_secret(&sandbox, &refused.stderr);

    let (server, sandbox) =
        (Server::start(Workspace { lacks_delegation: true, ..Workspace::default() }), trial());
    add_google(&sandbox, &server.url, "--admin admin@example.com");
    sandbox.run("-C t product test tenant").exits(2).says(
        "delegation for the scope https://www.googleapis.com/auth/admin.reports.audit.readonly",
    );
}

#[test]
fn a_token_follows_neither_a_next_link_nor_a_redirect_to_another_host() {
    struct Counter(usize);
    impl Service for Counter {
        fn answer(&mut self, _: &Request, _: &str) -> Reply {
            self.0 += 1;
            Reply::json(200, json!({"value": []}))
        }
    }
    let other = Server::start(Counter(0));
    let (server, sandbox) = microsoft(weeks(), "--log trace");
    server.state().elsewhere = Some(other.url.clone());
    sandbox.run(&watch_since(now() - 21 * DAY)).exits(2).says("which gets no token");
    server.state().redirects = true;
    sandbox.run("-C t watch --once").exits(2).says("Redirects are not followed");
    assert_eq!(other.state().0, 0);
}

#[test]
fn a_person_signs_in_once_with_a_device_code() {
    let (server, sandbox) = (Server::start(Graph { mail: weeks(), ..Graph::default() }), trial());
    let flags =
        format!("--login-url {0} --api-url {0} --client-id app --token-file signed-in", server.url);
    sandbox.run(&format!("-C t product add tenant m365://contoso {flags}")).exits(0);
    let first = sandbox.run("-C t product test tenant").exits(0).says("enter the code WXYZ");
    sandbox.run(&watch_since(now() - 4 * DAY)).exits(0);
    assert_eq!(server.state().device_codes, 1);
    assert_no_secret(&sandbox, &(first.stdout + &first.stderr));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&sandbox.path("signed-in").metadata().unwrap()) & 0o77,
        0
    );
}
