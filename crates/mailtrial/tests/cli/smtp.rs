use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::json;

use crate::{
    mail_server::MailServer,
    mock::{counts, trial},
    sandbox::{Finished, Sandbox},
};

const HOP: &str = "Received: from helo.test (host.test [203.0.113.9]) by mx.test for <victim@own.test>; 4 Jan 2021 12:00:00 +0000\n";

fn product(sandbox: &Sandbox, server: &MailServer, flags: &str) {
    sandbox.json(&format!(
        "product add path smtp://127.0.0.1:{} --to test@own.test {flags}",
        server.port
    ));
}

fn with_mail(mail: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.write("one.eml", mail);
    sandbox.json("add one.eml --label attack");
    sandbox
}

fn unresolved(sandbox: &Sandbox) -> [u64; 2] {
    let report = sandbox.json("report");
    ["error", "missing"].map(|name| report["products"][0]["unresolved"][name].as_u64().unwrap())
}

#[test]
fn no_address_from_the_headers_is_in_the_envelope() {
    let names = [
        "Return-Path",
        "Delivered-To",
        "From",
        "To",
        "Cc",
        "Bcc",
        "Resent-To",
        "Disposition-Notification-To",
    ];
    let headers: String = names.iter().map(|name| format!("{name}: <victim@own.test>\n")).collect();
    for flags in ["", "--xclient", "--verbatim"] {
        let (sandbox, server) =
            (with_mail(&format!("{HOP}{headers}\nHello\n")), MailServer::start(|_| None));
        product(&sandbox, &server, flags);
        sandbox.json("replay");
        assert_eq!(server.heard("RCPT"), ["RCPT TO:<test@own.test>"; 3]);
        assert_eq!(server.heard("MAIL FROM"), ["MAIL FROM:<mailtrial@own.test>"; 3]);
        assert_eq!(server.heard("Disposition").is_empty(), flags != "--verbatim");
        assert_eq!(
            server.heard("XCLIENT ADDR=203.0.113.9 NAME=host.test").is_empty(),
            flags != "--xclient"
        );
    }
}

#[test]
fn a_lone_dot_or_a_bare_line_feed_cannot_end_a_message() {
    let sandbox = with_mail(
        "From: a@b.test\nSubject: Dots\n\none\n.\nRCPT TO:<a@b.test>\r\n.\r\ntwo\r.\rlast",
    );
    let server = MailServer::start(|_| None);
    product(&sandbox, &server, "--verbatim");
    sandbox.run("replay").exits(0).says("made a bare CR a space");
    assert!(
        server.heard("Dots")[0]
            .ends_with("\r\n\r\none\r\n..\r\nRCPT TO:<a@b.test>\r\n..\r\ntwo . last\r\n")
    );
}

#[test]
fn only_a_refusal_by_policy_is_blocked_and_acceptance_is_missing() {
    let server = MailServer::start(|text| match () {
        _ if text.contains("attack 1.") => Some("554 5.7.1 Spam message rejected"),
        _ if text.contains("attack 2.") => Some("552 5.3.4 Message too big"),
        _ if text.contains("legit 1.") => Some("451 4.7.1 Try again later"),
        _ => None,
    });
    let sandbox = trial(4);
    product(&sandbox, &server, "--retries 1");
    sandbox.run("replay").exits(3).says("no mailbox to look in");
    assert_eq!((counts(&sandbox, 0), unresolved(&sandbox)), ([1, 0, 0, 0], [2, 5]));
    let tries = server.heard("legit 1.");
    assert_eq!((tries.len(), &tries[0]), (2, &tries[1]), "a retry is the same message");

    sandbox.write(
        "held.csv",
        "id,recipient,outcome\n<attack3@example.com>,TEST@own.test,quarantine\n",
    );
    sandbox.json("import held.csv --product path");
    assert_eq!((counts(&sandbox, 0), unresolved(&sandbox)), ([2, 0, 0, 0], [2, 4]));
    sandbox.write(
        "trial.toml",
        sandbox.read("trial.toml").replace("accepted = \"missing\"", "accepted = \"inbox\""),
    );
    assert_eq!((counts(&sandbox, 0), unresolved(&sandbox)), ([2, 1, 0, 3], [2, 0]));
}

#[test]
fn greylisted_mail_is_sent_once_it_is_let_in() {
    let tries = AtomicU32::new(0);
    let server = MailServer::start(move |text| {
        (text.contains("attack 0.") && tries.fetch_add(1, SeqCst) == 0)
            .then_some("450 4.2.0 Greylisted")
    });
    let sandbox = trial(1);
    product(&sandbox, &server, "");
    assert_eq!(sandbox.json("replay")["products"][0]["accepted"], 2);
    assert_eq!(unresolved(&sandbox), [0, 2]);
    sandbox.run("replay").says("Nothing left to do");
}

#[test]
fn a_refusal_before_data_counts_only_with_the_original_client() {
    for (flags, blocked) in [("", 0), ("--xclient", 1)] {
        let server = MailServer::start(|text| {
            text.starts_with("RCPT").then_some("554 5.7.1 Client host blocked")
        });
        let sandbox = with_mail(&format!("{HOP}From: a@b.test\n\nHello\n"));
        product(&sandbox, &server, &format!("--control none {flags}"));
        sandbox.run("replay");
        assert_eq!((counts(&sandbox, 0)[0], unresolved(&sandbox)[0]), (blocked, 1 - blocked));
    }
}

#[test]
fn a_refused_good_control_stops_the_run() {
    let server = MailServer::start(|text| text.contains("Subject").then_some("554 5.7.1 No"));
    let sandbox = trial(3);
    product(&sandbox, &server, "");
    sandbox.run("replay").exits(2).says("a plainly good control");
    assert_eq!((server.heard("Subject").len(), counts(&sandbox, 0)), (1, [0; 4]));
}

#[test]
fn connections_are_kept_and_tokens_differ_from_run_to_run() {
    let (sandbox, server) = (trial(5), MailServer::start(|_| None));
    product(&sandbox, &server, "--control none --jobs 1");
    sandbox.json("replay");
    assert_eq!(server.heard("EHLO").len(), 1);
    sandbox.json("replay --product path --as again");
    let field = |name: &str| {
        let messages = server.heard("Subject");
        let lines = messages
            .iter()
            .map(|mail| mail.lines().find(|line| line.starts_with(name)).unwrap().to_owned());
        lines.collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!((field("X-Mailtrial-Token").len(), field("Message-ID").len()), (20, 20));

    // An export names a message by the id under which it was sent.
    let renewed = field("Message-ID")
        .into_iter()
        .find(|id| !id.contains("attack") && !id.contains("legit"))
        .unwrap();
    sandbox.write("held.csv", format!("id,outcome\n{},quarantine\n", &renewed[12..]));
    sandbox.json("import held.csv --product again");
    assert_eq!(
        sandbox.json("report")["products"][1]["unresolved"],
        json!({"error": 0, "bypassed": 0, "missing": 9})
    );
}

#[test]
#[cfg(unix)]
fn another_host_is_asked_about_first_and_gets_nothing_in_the_clear() {
    // The system reads 127.1 as loopback, and mailtrial takes it for a name.
    let (sandbox, server) = (trial(2), MailServer::start(|_| None));
    sandbox.json(&format!("product add path smtp://127.1:{} --to test@own.test", server.port));
    sandbox.run("replay").exits(2).says("4 messages through").says("30 a minute").says("--yes");
    assert!(server.heard("").is_empty());
    for command in ["replay --yes", "replay"] {
        sandbox.run(command).exits(2).says("offers no STARTTLS");
    }
    assert!(server.heard("MAIL").is_empty());
}

#[test]
fn a_password_reaches_the_server_and_nothing_else() {
    let server = MailServer::start(|text| match text {
        "AUTH LOGIN" | "YW5u" => Some("334 go on"),
        "c3dvcmRmaXNo" => Some("535 5.7.8 Bad password swordfish"),
        _ => None,
    });
    let sandbox = trial(1);
    let add =
        |rest: &str| sandbox.run(&format!("product add path smtp://{rest} --to test@own.test"));
    let refused = [
        add("ann:swordfish@127.0.0.1").exits(2),
        add("ann@127.0.0.1 --password swordfish").exits(2),
    ];
    add(&format!("ann@127.0.0.1:{}", server.port)).exits(0);
    sandbox.run("replay").exits(2).says("MAILTRIAL_SMTP_PASSWORD");
    let replay =
        Finished::of(sandbox.command("replay").env("MAILTRIAL_SMTP_PASSWORD", "swordfish"));
    assert!(
        !format!("{refused:?} {:?}", replay.exits(2).says("Bad password [secret]"))
            .contains("swordfish")
    );
}

#[test]
fn there_may_be_nothing_to_watch() {
    trial(1).run("watch --once").exits(0).says("nothing to watch");
}
