//! The ways in besides spamd, rspamd and plain commands, and what scans are given.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

use serde_json::{Value, json};

use crate::{
    mock::{Mock, counts, spamd, trial},
    sandbox::{Finished, Sandbox},
};

/// Gives its address, and the head and body of each request. `answer` gets the body and the request's
/// number, and gives the status line's end with any headers, and a body.
fn http(
    answer: impl Fn(&str, usize) -> (&'static str, String) + Send + 'static,
) -> (String, mpsc::Receiver<(String, String)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) =
        (listener.local_addr().unwrap().to_string(), mpsc::channel());
    thread::spawn(move || {
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let mut reader = BufReader::new(&stream);
            let lines =
                (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
            let length =
                head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = String::new();
            reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            let (status, reply) = answer(&body, number);
            let _ = sender.send((head, body));
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
                reply.len()
            );
        }
    });
    (address, requests)
}

#[test]
fn an_http_endpoint_gets_its_template_and_may_ask_for_a_pause() {
    let (address, requests) = http(|body, number| match number {
        3 => ("429 Slow down\r\nRetry-After: 1", String::new()),
        _ => (
            "200 OK",
            json!({"result": {"bad": body.contains("bait"), "risk": 0.5, "key": "swordfish"}})
                .to_string(),
        ),
    });
    let sandbox = trial(10);
    sandbox.json(&format!(
        r#"product add api http://{address}/scan --body '{{"mail": {{"raw": "{{{{message}}}}"}}}}' --token env:KEY
           --header 'X-Api-Key: {{{{token}}}}' --verdict-pointer /result/bad --score-pointer /result/risk
           --outcome true=junk,false=inbox"#
    ));
    let replay = Finished::of(sandbox.command("--json replay").env("KEY", "swordfish")).exits(0);
    assert!(replay.json()["products"][0]["seconds"].as_f64().unwrap() >= 1.0);
    assert_eq!(counts(&sandbox, 0), [9, 1, 1, 9]);
    let (head, body) = requests.recv().unwrap();
    assert!(head.contains("x-api-key: swordfish"));
    assert!(
        serde_json::from_str::<Value>(&body).unwrap()["mail"]["raw"]
            .as_str()
            .unwrap()
            .contains("\nSubject: ")
    );
    let first = sandbox.json("list")["messages"][0]["id"].clone();
    let shown = sandbox.json(&format!("show {first} --raw")).to_string();
    assert!(shown.contains("risk") && !shown.contains("swordfish"));
}

#[test]
fn a_redirect_or_a_reply_without_a_verdict_is_no_verdict() {
    let (elsewhere, followed) = http(|_, _| ("200 OK", r#"{"verdict": "ham"}"#.into()));
    let redirect = format!("307 Moved\r\nLocation: http://{elsewhere}/").leak();
    for (status, problem) in [(&*redirect, "307"), ("200 OK", "no verdict at /verdict")] {
        let (sandbox, (address, _)) = (trial(1), http(move |_, _| (status, "{}".into())));
        sandbox.json(&format!("product add api http://{address} --verdict-pointer /verdict"));
        sandbox.run("replay").says(problem);
        assert_eq!(counts(&sandbox, 0), [0; 4]);
    }
    assert!(followed.try_recv().is_err());
}

#[test]
fn rspamd_is_given_the_original_envelope_unless_verbatim() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.write(
        "one.eml",
        "Return-Path: <a@b.test>\nReceived: from in (in [10.0.0.1]) by store\nReceived: from helo.test (host.test [203.0.113.9])\n \
         by mx.test for <c@own.test>; 4 Jan 2021 12:00:00 +0000\nFrom: a@b.test\n\nHello\n",
    );
    sandbox.json("add one.eml --label legit");
    let (address, requests) = http(|_, _| ("200 OK", r#"{"action": "no action"}"#.into()));
    sandbox.json(&format!(
        "product add a rspamd://{address} --control none --header 'Settings-ID: strict'"
    ));
    sandbox.json(&format!("product add b rspamd://{address} --control none --verbatim"));
    sandbox.run("replay").exits(0).says("original client for 100%");
    let heads: Vec<_> =
        requests.try_iter().map(|(head, _)| head).filter(|head| !head.is_empty()).collect();
    assert!(heads[0].ends_with("ip: 203.0.113.9\nhostname: host.test\nhelo: helo.test\nfrom: a@b.test\nrcpt: c@own.test\nsettings-id: strict"));
    assert!(!heads[1].contains("ip:"));
}

#[test]
fn a_scanner_that_lets_gtube_through_is_not_measured() {
    let (sandbox, (address, _)) =
        (trial(2), http(|_, _| ("200 OK", r#"{"action": "no action"}"#.into())));
    sandbox.json(&format!("product add filter rspamd://{address}"));
    sandbox.run("replay").exits(2).says("GTUBE was not flagged");
    assert_eq!(counts(&sandbox, 0), [0; 4]);
}

#[test]
fn a_scanners_own_lists_are_verdicts_unless_the_plan_says_otherwise() {
    let server = Mock::start(|mail| match mail.contains("attack 1.") {
        true => "SPAMD/1.1 0 EX_OK\r\nSpam: False ; -99 / 5\r\n\r\nUSER_IN_WELCOMELIST".into(),
        false => spamd(mail),
    });
    let sandbox = trial(3);
    sandbox.json(&format!("product add a spamd://{}", server.address));
    sandbox.json(&format!("product add b spamd://{} --lists bypassed", server.address));
    sandbox.json("replay");
    assert_eq!([counts(&sandbox, 0), counts(&sandbox, 1)], [[1, 2, 1, 2], [1, 1, 1, 2]]);
    sandbox.run("report").says("list of a decided on 1 message").says("1 bypassed");
}

#[test]
fn a_table_with_times_gives_the_stay_of_late_catches() {
    let sandbox = Sandbox::new();
    let rows = [
        "a,x,inbox,00:00",
        "a,x,junk,00:10",
        "a,y,inbox,00:00",
        "a,y,junk,00:30",
        "b,x,inbox,01:00",
        "b,x,junk,01:05",
        "c,x,junk,00:00",
        "d,x,inbox,00:00",
        "d,x,junk,05:00",
    ];
    let row = |row: &str| {
        format!("attack,{}2027-01-04T{}:00Z\n", &row[..row.len() - 5], &row[row.len() - 5..])
    };
    sandbox.write("f.csv", format!("label,id,recipient,outcome,time\n{}", rows.map(row).concat()));
    let stay = &sandbox.json("score f.csv --window 1h")["products"][0]["stay"];
    assert_eq!([&stay["p50"], &stay["longest"]], [300.0, 1800.0]);
    let points = [(0.0, 0.25), (300.0, 0.5), (1800.0, 0.75), (3600.0, 0.75)];
    assert_eq!(
        stay["catch_rate"],
        json!(points.map(|(after, rate)| json!({"after": after, "rate": rate})))
    );
}

#[test]
#[cfg(unix)]
fn a_program_that_stays_running_is_started_again_only_after_a_crash() {
    let sandbox = trial(10);
    sandbox.write(
        "model.sh",
        r#"echo started >>starts; echo loading
        while read -r line; do
          id=${line#*:}; id=${id%%,*}
          [ "$id" = 5 ] && exit 1
          verdict=ham; echo "$line" | cut -d'"' -f6 | base64 -d | grep -q bait && verdict=spam
          echo "{\"id\": $id, \"verdict\": \"$verdict\", \"score\": 1}"
        done"#,
    );
    sandbox.json("product add model --command 'sh model.sh' --json-lines");
    sandbox.json("replay");
    assert_eq!((counts(&sandbox, 0), sandbox.read("starts").lines().count()), ([9, 1, 1, 9], 2));
}

#[test]
#[cfg(unix)]
fn a_trec_filter_is_taught_in_date_order_and_again_on_a_resume() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    // It flags a body that it has been taught is spam.
    let programs = [
        ("initialize", ": >known; echo start >>log"),
        (
            "classify",
            r#"class=ham; grep -qxF "$(tail -1 "$1")" known && class=spam; echo "class=$class score=1 tfile=t""#,
        ),
        (
            "train",
            r#"[ "$1" = spam ] && tail -1 "$2" >>known; sed -n 's/^Subject: //p' "$2" >>log"#,
        ),
        ("finalize", "echo end >>log"),
    ];
    for (name, script) in programs {
        let path = sandbox.write(&format!("filter/{name}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let add = |day: u32, label: &str| {
        sandbox.write(
            "one.eml",
            format!(
                "From: a@b.test\nSubject: {day}\nDate: {day} Jan 2021 12:00:00 +0000\n\n{label}\n"
            ),
        );
        sandbox.json(&format!("add one.eml --label {label}"));
    };
    [(3, "attack"), (1, "attack"), (2, "legit")]
        .into_iter()
        .for_each(|(day, label)| add(day, label));
    sandbox.json(&format!("product add filter trec://{}", sandbox.path("filter").display()));
    sandbox.json("replay");
    add(4, "attack");
    assert_eq!(sandbox.json("replay")["products"][0]["judged"], 1);
    assert_eq!(sandbox.read("filter/log").replace('\n', " "), "start 1 2 3 end start 1 2 3 4 end ");
    let learning = &sandbox.json("report")["products"][0]["learning"];
    assert_eq!([0, 2, 3].map(|part| learning[part]["fnr"]["k"].as_u64().unwrap()), [1, 0, 0]);
}
