//! Portals' exports, and the traps in each.

use serde_json::json;

use super::{world::*, *};

const EVENTS: &str = "Timestamp,NetworkMessageId,InternetMessageId,RecipientEmailAddress,EmailDirection,DeliveryAction,\
    DeliveryLocation,ThreatTypes,DetectionMethods,OrgLevelAction,OrgLevelPolicy,UserLevelAction";
const LATER: &str = "Timestamp,NetworkMessageId,InternetMessageId,RecipientEmailAddress,Action,ActionType,ActionResult,\
    DeliveryLocation,DetectionMethods";
const AS_OF: &str = "--as-of 2026-03-20";

/// A trial with these tables in it, as `0.csv` and so on.
fn imported(tables: &[&str], flags: &str) -> Sandbox {
    let sandbox = trial();
    let names: Vec<_> = (0..tables.len()).map(|index| format!("{index}.csv")).collect();
    names.iter().zip(tables).for_each(|(name, table)| drop(sandbox.write(name, table)));
    sandbox.run(&format!("-C t import {} {flags}", names.join(" "))).exits(0);
    sandbox
}

/// The two verdicts of the one attack `<a@x>`, from `score` with these tables.
#[track_caller]
fn check(tables: &[String], flags: &str, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("labels.csv", "id,label\na@x,attack\n");
    let names: Vec<_> = tables
        .iter()
        .enumerate()
        .map(|(index, table)| sandbox.write(&format!("{index}.csv"), table))
        .collect();
    let names: Vec<_> =
        names.iter().map(|path| path.file_name().unwrap().to_string_lossy()).collect();
    let report =
        sandbox.json(&format!("score {} --labels labels.csv {AS_OF} {flags}", names.join(" ")));
    let product = report["products"].as_array().unwrap().last().unwrap();
    let unresolved =
        product["unresolved"].as_object().unwrap().iter().find(|(_, count)| **count == 1);
    let verdict = |when: &str| match (&product[when]["tp"], &product[when]["fn"]) {
        (caught, _) if caught == 1 => "caught",
        (_, missed) if missed == 1 => "missed",
        _ => unresolved.map_or("pending", |(reason, _)| reason),
    };
    assert_eq!(format!("{}, {}", verdict("delivery"), verdict("final")), expected, "{tables:?}");
}

/// Each row starts at the direction, or at the action.
fn hunting(deliveries: &[&str], later: &[&str]) -> [String; 2] {
    let table = |header: &str, rows: &[&str], hour| {
        let row = |row: &&str| {
            format!("\n2026-03-05T{hour}:00:00.1234567Z,n-1,<a@x>,Ann@example.com,{row}")
        };
        header.to_owned() + &rows.iter().map(row).collect::<String>() + "\n"
    };
    [table(EVENTS, deliveries, 10), table(LATER, later, 12)]
}

const DELIVERED: &str = "Inbound,Delivered,Inbox/folder,Phish,,,,";
const PURGED: &str = "Moved to quarantine,Spam ZAP,Success,Quarantine,";

#[test]
fn the_place_decides_at_delivery_in_any_spelling() {
    for (row, expected) in [
        ("Inbound,Delivered,Inbox/Folder,Phish,,,,", "missed, missed"),
        ("inbound,Junked,Junk,,,,,", "caught, caught"),
        ("Inbound,Blocked,Dropped,,,,,", "caught, caught"),
        ("Inbound,Delivered,Deleted items,,,,,", "missed, missed"),
        ("Inbound,Blocked,Failed,,,,,", "error, error"),
        ("Inbound,Replaced,Inbox/folder,,,,,", "missing, missing"),
        ("Inbound,Delivered,On-premises/external,,,,,", "missing, missing"),
        ("Inbound,Delivered,Inbox/folder,,,,,Allow", "bypassed, bypassed"),
        ("Inbound,Blocked,Quarantine,,,Block,Exchange transport rule,", "bypassed, bypassed"),
        ("Inbound,Delivered,Inbox/folder,,,Allow,Quarantine release,", "caught, caught"),
        (r#"Inbound,Junked,Junk folder,Phish,"{""Phish"":[""Thirdparty""]}",,,"#, "missed, missed"),
        (
            r#"Inbound,Junked,Junk folder,Phish,"{""Phish"":[""Thirdparty"",""Spoof DMARC""]}",,,"#,
            "caught, caught",
        ),
    ] {
        check(&hunting(&[row], &[]), "", expected);
    }
}

#[test]
fn only_microsofts_own_successful_purge_is_a_late_catch() {
    for (row, expected) in [
        (PURGED, "missed, caught"),
        ("Moved to quarantine,Phish ZAP,Error,Quarantine,", "missed, missed"),
        ("Add message info only,Phish ZAP,Success,Inbox/folder,", "missed, missed"),
        ("Soft delete,Manual remediation,Success,Deleted items,", "missed, missed"),
        ("Reprocessed,Dynamic Delivery,Success,Junk folder,", "missed, missed"),
        ("Moved to quarantine,Phish ZAP,Success,Quarantine,Thirdparty", "missed, missed"),
        ("Moved to quarantine,A New Kind,Success,Quarantine,", "missed, missing"),
    ] {
        check(&hunting(&[DELIVERED], &[row]), "", expected);
    }
    let new = hunting(&[DELIVERED], &["Moved to quarantine,A New Kind,Success,Quarantine,"]);
    check(&new, "--word 'a new kind=product'", "missed, caught");
    check(&hunting(&[DELIVERED], &[PURGED]), "--window 1h", "missed, missed");
}

#[test]
fn a_purge_belongs_to_one_copy_and_is_never_a_delivery() {
    let [events, later] = hunting(&[DELIVERED], &[PURGED]);
    check(&[events.clone(), later.replace("Ann@", "bob@")], "", "missed, missed");
    check(&[events.clone(), later.replace("n-1", "n-2")], "", "missed, missed");
    let resent = "2026-03-05T11:00:00Z,n-2,<a@x>,ann@example.com,Inbound,Blocked,Quarantine,,,,,\n";
    check(&[events.clone() + resent], "", "missed, missed");
    // A stream repeats the row with its new place, whoever moved the message.
    let [_, by_admin] = hunting(&[], &["Moved to junk,Manual remediation,Success,Junk folder,"]);
    check(&[events + &resent.replace("n-2", "n-1"), by_admin], "", "missed, missed");
}

#[test]
fn a_candidates_export_is_timed_from_the_tenants_delivery() {
    for (time, expected) in [
        ("05T10:00:30", "caught, caught"),
        ("05T10:05:00", "missed, caught"),
        ("08T10:00:00", "missed, missed"),
    ] {
        let [events, _] = hunting(&[DELIVERED], &[]);
        check(
            &[events, format!("id,outcome,time\na@x,junk,2026-03-{time}Z\n")],
            "--absent 1=inbox",
            expected,
        );
    }
}

#[test]
fn a_list_that_names_only_some_recipients_leaves_the_others_in_the_inbox() {
    let [events, _] = hunting(&[DELIVERED], &[]);
    let row = events.lines().last().unwrap().replace("Ann@", "bob@");
    for (bobs_place, listed, expected) in [
        ("Inbox/folder", "ann", "missed, missed"),
        ("Inbox/folder", "ann@x;robert@x", "caught, caught"),
        ("Inbox/folder", "", "caught, caught"),
        ("Junk folder", "ann", "caught, caught"),
    ] {
        let events = format!("{events}{}\n", row.replace("Inbox/folder", bobs_place));
        check(
            &[events, format!("id,outcome,recipient\na@x,junk,{listed}\n")],
            "--absent 1=inbox",
            expected,
        );
    }
}

#[test]
fn the_original_columns_say_what_was_known_at_delivery() {
    let row = "2026-03-05T10:00:00Z,n-1,<a@x>,ann@example.com,Inbound,Junked,Junk folder,Phish,Spoof DMARC,,,";
    for (original, expected) in [("Thirdparty", "missed, missed"), ("", "caught, caught")] {
        check(&[format!("{EVENTS},OriginalDetectionMethods\n{row},{original}\n")], "", expected);
    }
}

#[test]
fn a_verdict_is_not_taken_for_an_action() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,label,verdict,action\na@x,attack,malicious,delivered\n");
    sandbox.run("score a.csv").exits(2).says("could each be the outcome");
}

#[test]
fn a_refused_session_is_no_message() {
    let sandbox = trial();
    let row = |id| {
        format!("{id},Received,a@example.com,SMTP_IN,2026/03/05 14:14:00 UTC,BOUNCED,550 5.7.1\n")
    };
    sandbox.write(
        "a.csv",
        SEARCH.to_owned() + &row("<a@x>") + &row("<1.SMTPIN_ADDED_REJECT_SESSION@mx>"),
    );
    let imported = sandbox.json("-C t import a.csv");
    assert_eq!([&imported["new_messages"], &imported["skipped"]], [1, 1]);
}

#[test]
fn score_and_import_agree_with_the_truth_of_a_whole_tenant() {
    let (mail, sandbox) = (weeks(), trial());
    let lines = |rows: fn(&Mail) -> Vec<Value>, wrap: fn(Value) -> Value| {
        mail.iter().flat_map(rows).map(|row| wrap(row).to_string() + "\n").collect::<String>()
    };
    sandbox.write("labels.csv", labels(&mail));
    sandbox.write(
        "events.json",
        lines(
            graph::email_events,
            |row| json!({"category": "AdvancedHunting-EmailEvents", "properties": row}),
        ),
    );
    sandbox.write("later.json", lines(graph::later_events, |row| row));
    sandbox.write(
        "gmail.json",
        lines(workspace::log_events, |row| json!({"record_type": "gmail", "gmail": row})),
    );
    let (tables, as_of) = (
        "later.json events.json gmail.json --labels labels.csv",
        format!("--as-of {}", iso(now())),
    );
    sandbox.run(&format!("-C t import {tables}")).exits(0).says("(outbound mail)");
    for report in [
        sandbox.json(&format!("score {tables} {as_of}")),
        sandbox.json(&format!("-C t report {as_of}")),
    ] {
        let products = report["products"].as_array().unwrap();
        assert_eq!(products.iter().map(figures).collect::<Vec<_>>(), [truth(&mail), truth(&mail)]);
    }
    crate::cluster::equals_score(&sandbox, tables, 5);
    sandbox
        .run("score events.json --labels labels.csv")
        .says("no export has EmailPostDeliveryEvents");
    let with_bob = mail.iter().filter(|one| one.is_inbound() && one.recipients.len() == 2).count();
    let before = sandbox.json("-C t status")["messages"].as_u64().unwrap();
    sandbox.run("-C t forget --mailbox bob@example.com --yes").exits(0);
    assert_eq!(sandbox.json("-C t status")["messages"], before - with_bob as u64);
}

#[test]
fn simulations_stay_out_and_an_unknown_word_is_named_until_the_plan_maps_it() {
    let [events, _] = hunting(
        &[
            "Inbound,Delivered,Holding pen,,,,,",
            "Inbound,Delivered,Inbox/folder,,,Allow,Phishing simulation,",
        ],
        &[],
    );
    check(std::slice::from_ref(&events), "", "error, error");
    check(std::slice::from_ref(&events), "--word 'Holding pen=junk'", "caught, caught");
    let sandbox = imported(&[&events], "");
    sandbox
        .run("-C t import 0.csv")
        .says("1 (simulated phishing)")
        .says("\"Holding pen\" is not an outcome");
    sandbox.run("-C t status").says("1 (\"Holding pen\")");
    sandbox.write(
        "t/trial.toml",
        sandbox.read("t/trial.toml") + "outcomes = { \"Holding pen\" = \"junk\" }\n",
    );
    assert_eq!(sandbox.json("-C t status")["products"][0]["unresolved"], 0);
}

#[test]
fn the_clusters_of_a_log_are_campaigns() {
    let sandbox = Sandbox::new();
    let row = |number| {
        format!("2026-03-05T10:00:00Z,n{number},{number}@x,ann@example.com,{DELIVERED},77\n")
    };
    sandbox.write(
        "events.csv",
        format!("{EVENTS},EmailClusterId\n{}", (0..5).map(row).collect::<String>()),
    );
    sandbox.write(
        "labels.csv",
        (0..5).fold("id,label\n".to_owned(), |all, number| format!("{all}{number}@x,attack\n")),
    );
    sandbox.run("init t").exits(0);
    sandbox.run("-C t import events.csv --labels labels.csv").exits(0);
    for command in ["score events.csv --labels labels.csv", "-C t report"] {
        assert_eq!(
            sandbox.json(command)["products"][0]["delivery"]["fnr"]["campaigns"]["n"],
            1,
            "{command}"
        );
    }
}

#[test]
fn slices_say_what_they_cover_and_status_names_the_rest() {
    let header = format!("{EVENTS},Action,ActionType,ActionResult,SliceRows,SliceStart,SliceEnd");
    let slice = |day: u8, rows: u8| {
        let next = day + 1;
        format!(
            "{header}\n2026-03-0{day}T10:00:00Z,n{day},{day}@x,ann@example.com,{DELIVERED},,,,,,\n{}{rows},2026-03-0{day}T00:00:00Z,2026-03-0{next}T00:00:00Z\n",
            ",".repeat(15)
        )
    };
    let sandbox = imported(&[&slice(1, 1), &slice(2, 1), &slice(3, 1), &slice(5, 1)], "");
    let status = sandbox
        .run("-C t status")
        .says("Missing: from 2026-03-04T00:00:00Z to 2026-03-05T00:00:00Z");
    status.says("The last window closes on Sunday 2026-03-08");
    let product = &sandbox.json("-C t status")["products"][0];
    // The missing day may hold a purge of the two before it.
    assert_eq!([&product["judged"], &product["unresolved"], &product["pending"]], [1, 2, 1]);
    sandbox.write("cut.csv", slice(4, 2));
    sandbox
        .run("-C t import cut.csv")
        .exits(2)
        .says("the query counted 2 rows, and the file has 1");
    sandbox.write("cut.csv", slice(4, 1).lines().take(2).collect::<Vec<_>>().join("\n"));
    sandbox.run("-C t import cut.csv").exits(2).says("cut short");
    sandbox.write("whole.csv", slice(4, 1));
    sandbox.run("-C t import whole.csv").exits(0);
    assert_eq!(sandbox.json("-C t status")["logs"][0]["missing"], json!([]));

    let slices =
        sandbox.json("queries --from 2026-03-01 --to 2026-03-02T06:00Z --slice 12h")["slices"]
            .clone();
    assert_eq!(
        (&slices[1]["end"], &slices[2]["end"]),
        (&slices[2]["start"], &json!("2026-03-02T06:00:00Z"))
    );
    assert!(header.split(',').all(|column| slices[0]["query"].as_str().unwrap().contains(column)));
    sandbox.run("queries --from 2026-03-01 --to 2026-03-02 --bigquery 'a.b`;DROP'").exits(2);
}

#[test]
fn a_file_that_stops_at_the_portals_cap_is_cut_short() {
    let sandbox = trial();
    let rows = |header: &str, count, row: fn(usize) -> String| {
        header.to_owned() + &(0..count).map(row).collect::<String>()
    };
    let trace = |count| {
        rows("Received,MessageId,SenderAddress,RecipientAddress,Status\n", count, |number| {
            format!("2026-03-05 10:00,{number}@x,e@s.example,a@example.com,Delivered\n")
        })
    };
    sandbox.write("trace.csv", trace(1000));
    sandbox.run("-C t import trace.csv").exits(3).says("cut short");
    sandbox.write("trace.csv", trace(1001));
    sandbox.run("-C t import trace.csv").exits(0);
    sandbox.write(
        "search.csv",
        rows(SEARCH, 2000, |number| {
            format!(
                "{}@x,Received,a@example.com,GMAIL_INBOX,2026/03/05 10:00:00 UTC,DELIVERED,\n",
                number / 2
            )
        }),
    );
    sandbox.run("-C t import search.csv").exits(3).says("cut short");
    sandbox.write(
        "later.csv",
        rows(LATER, 10_000, |number| {
            format!("\n2026-03-05T10:00:00Z,n,{number}@x,a@example.com,{PURGED}")
        }),
    );
    sandbox.run("-C t import later.csv").exits(2).says("cut short");
}

#[test]
fn threat_explorer_needs_auto_purge_named_for_a_move_to_junk() {
    let header = "\u{feff}Email date (UTC),Recipients,Internet message ID,Directionality,Delivery action,Original delivery location,Latest delivery location";
    for (more, row, expected) in [
        ("", "Delivered to junk,Junk folder,Inbox/folder", "caught, caught"),
        ("", "Delivered,Inbox/folder,Quarantine", "missed, caught"),
        ("", "Delivered,Inbox/folder,Junk folder", "missed, missing"),
        (",Additional actions", "Delivered,Inbox/folder,Junk folder,ZAP", "missed, caught"),
        (
            ",Additional actions",
            "Delivered,Inbox/folder,Junk folder,Manual remediation",
            "missed, missed",
        ),
        (
            ",Additional actions",
            "Delivered,Inbox/folder,Inbox/folder,\"ZAP, Quarantine release\"",
            "missed, caught",
        ),
        (
            ",Additional actions",
            "Delivered,Inbox/folder,Deleted items,\"ZAP, Manual remediation\"",
            "missed, missing",
        ),
        (
            ",System overrides",
            "Delivered,Inbox/folder,Inbox/folder,Allowed by user policy",
            "bypassed, bypassed",
        ),
    ] {
        check(
            &[format!(
                "{header}{more}\n\"Mar 5, 2026 2:14 PM\",ann@example.com,<a@x>,Inbound,{row}\n"
            )],
            "",
            expected,
        );
    }
    check(
        &[format!(
            "{header}\n3/19/2026 2:14:00 PM,ann@example.com,<a@x>,Inbound,Delivered,Inbox/folder,Quarantine\n"
        )],
        "",
        "missed, pending",
    );
}

#[test]
fn the_portals_submissions_join_by_network_id_and_give_no_rate() {
    let [events, _] = hunting(&[DELIVERED], &[]);
    let reports = "Submission name,Date submitted (UTC-07:00),Reason for submitting,Result,Network Message ID\nHi,3/5/2026,Phish,No threats found,N1\n";
    let sandbox = imported(&[&events, reports], "");
    let later = imported(&[&events], "");
    later.write("1.csv", reports);
    later.run("-C t import --labels 1.csv").exits(0).says("Microsoft disagrees");
    for report in [
        sandbox.json(&format!("score 1.csv 0.csv {AS_OF}")),
        sandbox.json("-C t report"),
        later.json("-C t report"),
    ] {
        assert_eq!(report["mail"]["attack"], 1);
        assert!(report["products"][0]["delivery"]["fnr"].is_null());
    }
    sandbox.json("cluster prepare job --shards 2 -- 1.csv 0.csv");
    sandbox.run("cluster split job 1").exits(2).says("by network message ID alone");

    let with_ids = reports.replace("ID\n", "ID,Internet message ID\n").replace("N1", "N1,<a@x>");
    sandbox.write("1.csv", with_ids);
    let report = crate::cluster::equals_score(&sandbox, &format!("0.csv 1.csv {AS_OF}"), 3);
    assert_eq!(report["mail"]["attack"], 1);
    assert!(report["products"][0]["delivery"]["fnr"].is_null());
}

const SEARCH: &str = "Message ID,Direction,Recipient address,Event target,Event date,Event status,Event description\n";

#[test]
fn email_log_search_is_reduced_to_each_recipients_delivery() {
    for (row, expected) in [
        ("GMAIL_INBOX,{},DELIVERED,", "missed, missed"),
        ("GMAIL_SPAM,{},DELIVERED,", "caught, caught"),
        ("SMTP_IN,{},BOUNCED,550 5.7.1 Likely unsolicited", "caught, caught"),
        ("SMTP_IN,{},BOUNCED,550 5.1.1 No such user", "error, error"),
        ("SMTP_IN,{},DEFERRED,421 Connection to 10.5.7.20 timed out", "error, error"),
        (
            "SMTP_IN,{},QUARANTINED,\n<a@x>,Received,a@example.com,GMAIL_INBOX,{},DELIVERED,",
            "caught, caught",
        ),
        ("A_NEW_TARGET,{},DELIVERED,", "error, error"),
    ] {
        let rows = format!(
            "<a@x>,Received,a@example.com,SMTP_IN,{{}},INSERTED,\n<a@x>,Received,a@example.com,{row}\n"
        );
        check(&[SEARCH.to_owned() + &rows.replace("{}", "2026/03/05 14:14:00 UTC")], "", expected);
    }
}

#[test]
fn gmails_own_reclassification_is_a_late_catch_and_a_users_mark_is_not() {
    let header = "Date,Message ID,Event,To (Envelope),Traffic source,Spam classification\n";
    let first = |class: &str| {
        format!("{header}2026-03-05T11:00:00+01:00,<a@x>,Receive,a@example.com,External,{class}\n")
    };
    for (event, expected) in [
        ("Late spam classification", "missed, caught"),
        ("User spam classification", "missed, missed"),
        ("Open", "missed, missed"),
    ] {
        check(
            &[format!(
                "{}2026-03-05T12:00:00Z,<a@x>,{event},A@example.com,External,Spam\n",
                first("Clean")
            )],
            "",
            expected,
        );
    }
    check(&[first("Suspicious")], "", "missing, missing");
    check(
        &[first("Suspicious").replace("Message ID", "Kennung")],
        "--column id=Kennung --word suspicious=junk",
        "caught, caught",
    );

    let header = "timestamp_usec,rfc2822_message_id,mail_event_type,action_type,success,is_spam,disposition,ip_whitelist_entry\n";
    for (row, expected) in [
        ("2,3,true,false,1,192.0.2.0/24", "bypassed, bypassed"),
        ("2,3,true,,,", "missing, missing"),
        ("2,3,true,false,9,", "error, error"),
        ("0,1,false,,,", "caught, caught"),
    ] {
        check(&[format!("{header}1772704800000000,<a@x>,{row}\n")], "", expected);
    }
}
