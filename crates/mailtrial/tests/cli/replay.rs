use std::{
    net::TcpListener,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use serde_json::json;

use crate::{
    mock::{self, Mock, counts, rspamd, spamd, trial},
    sandbox::Sandbox,
};

/// Expects that the message "attack 3." alone ended as an error, for this reason.
#[track_caller]
fn one_error(sandbox: &Sandbox, reason: &str) {
    sandbox.run("replay").exits(3).says(reason);
    let report = sandbox.json("report");
    assert_eq!(
        report["products"][0]["unresolved"],
        json!({"error": 1, "bypassed": 0, "missing": 0})
    );
    let fnr = &report["products"][0]["final"]["fnr"];
    assert_eq!([&fnr["k"], &fnr["n"], &fnr["worst"]["k"], &fnr["worst"]["n"]], [1, 4, 2, 5]);
    sandbox.run("list --unresolved").says("attack 3.");
}

fn failing_server(scheme: &str, fail: fn(String) -> String, reason: &str) {
    let is_spamd = scheme == "spamd";
    let server = Mock::start(move |message| {
        let action = if message.contains("bait") { "reject" } else { "no action" };
        let reply = if is_spamd { spamd(message) } else { rspamd(action) };
        if message.contains("attack 3.") { fail(reply) } else { reply }
    });
    let sandbox = trial(5);
    sandbox.json(&format!("product add filter {scheme}://{} --timeout 2s", server.address));
    one_error(&sandbox, reason);
}

#[test]
fn a_hang_up_is_an_error() {
    for scheme in ["spamd", "rspamd"] {
        failing_server(scheme, |_| String::new(), "hung up");
    }
}

#[test]
fn half_a_reply_is_an_error() {
    for scheme in ["spamd", "rspamd"] {
        failing_server(scheme, |reply| reply[..reply.len() - 3].into(), "cut short");
    }
}

#[test]
fn a_timeout_is_an_error() {
    let late = |reply| {
        thread::sleep(Duration::from_secs(20));
        reply
    };
    failing_server("spamd", late, "timeout");
}

#[test]
fn an_unknown_action_or_a_soft_reject_is_an_error() {
    failing_server("rspamd", |_| rspamd("ponder"), "has no outcome in the plan");
    failing_server("rspamd", |_| rspamd("soft reject"), "counts as an error");
}

#[cfg(unix)]
fn failing_command(fail: &str, reason: &str) {
    let sandbox = trial(5);
    let script = format!(
        "mail=$(cat); case $mail in *'attack 3.'*) {fail};; *bait*) exit 0;; *) exit 1;; esac"
    );
    sandbox.write("filter.sh", script);
    sandbox.json(
        "product add filter --command 'exec sh filter.sh' --exit 0=junk,1=inbox --timeout 2s",
    );
    one_error(&sandbox, reason);
}

#[test]
#[cfg(unix)]
fn a_command_that_fails_gives_an_error() {
    failing_command("kill -SEGV $$", "crashed");
    failing_command("exit 3", "exited with 3");
    failing_command("echo 'Traceback (most recent call last):' >&2; exit 1", "crashed");
    failing_command("yes", "too long");
}

#[test]
#[cfg(unix)]
fn a_command_that_hangs_gives_an_error() {
    failing_command("sleep 600 | cat", "timeout");
}

#[test]
#[cfg(unix)]
fn a_command_may_answer_before_it_has_read_a_long_message() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.write("big.eml", format!("From: a@example.com\n\n{}", "long\n".repeat(200_000)));
    sandbox.json("add big.eml --label attack");
    sandbox.json("product add a --command 'sleep 0.2; exec <&-; sleep 0.2' --exit 0=junk");
    sandbox.json("replay");
    assert_eq!(counts(&sandbox, 0), [1, 0, 0, 0]);
}

#[test]
#[cfg(unix)]
fn a_pattern_reads_the_verdict_and_the_score() {
    let sandbox = trial(20);
    sandbox.write("filter.sh", "grep -q bait && echo 'bayes: yes 0.9' || echo 'bayes: no -1e-2'");
    sandbox.json(
        r"product add filter --command 'sh filter.sh' --pattern ': (\w+)' --outcome yes=junk,no=inbox
          --score-pattern '(\S+)$'",
    );
    sandbox.json("replay");
    assert_eq!(counts(&sandbox, 0), [18, 2, 1, 19]);
    assert_eq!(sandbox.json("show attack0@example.com")["products"]["filter"]["score"], -0.01);
}

#[test]
fn an_oversize_message_is_an_error_and_is_not_sent() {
    let server = Mock::start(spamd);
    let sandbox = trial(3);
    mock::add(&sandbox, "attack", 4..5);
    sandbox.write(
        "big.eml",
        format!("From: a@example.com\nSubject: attack 3.\n\n{}", "bait\n".repeat(500)),
    );
    sandbox.json("add big.eml --label attack");
    sandbox.json(&format!("product add filter spamd://{} --max-size 2,000", server.address));
    one_error(&sandbox, "max_size");
    assert_eq!(server.received().len(), 7);
}

#[test]
fn a_second_replay_does_only_what_is_left() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let server =
        Mock::start(move |message| match message.contains("attack 3.") && !mended.load(SeqCst) {
            true => String::new(),
            false => spamd(message),
        });
    let sandbox = trial(5);
    sandbox.json(&format!("product add filter spamd://{} --retries 1", server.address));
    sandbox.run("replay").exits(3).says("learn");
    assert_eq!(server.received().len(), 11);
    is_mended.store(true, SeqCst);
    sandbox.json("replay");
    assert_eq!((server.received().len(), counts(&sandbox, 0)), (12, [4, 1, 1, 4]));
    sandbox.run("replay").exits(0).says("Nothing left to do").says("--as");
    assert_eq!(server.received().len(), 12);
}

#[test]
fn old_verdict_headers_are_stripped_unless_verbatim() {
    for (flag, is_kept) in [("", false), ("--verbatim", true)] {
        let server = Mock::start(spamd);
        let sandbox = trial(1);
        sandbox.json(&format!("product add filter spamd://{} {flag}", server.address));
        sandbox.json("replay");
        assert_eq!(server.received()[0].contains("X-Spam-Flag"), is_kept);
    }
}

#[test]
fn the_order_is_random_and_follows_the_seed() {
    let order = |seed: &str| {
        let server = Mock::start(spamd);
        let sandbox = trial(15);
        sandbox.write("trial.toml", format!("seed = {seed}"));
        sandbox.json(&format!("product add filter spamd://{}", server.address));
        sandbox.json("replay --jobs 1");
        server.received()
    };
    let first = order("1");
    assert!(first[..15].iter().any(|message| message.contains("legit")));
    assert_eq!(first, order("1"));
    assert_ne!(first, order("2"));
}

fn closed_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
fn a_filter_that_is_down_is_reported_once_and_its_mail_is_not_run() {
    let sandbox = trial(100);
    sandbox.json(&format!("product add down spamd://{}", closed_port()));
    let finished = sandbox.run("replay").exits(2);
    assert_eq!(finished.stdout.matches("connect").count(), 1);
    sandbox.json("product add up builtin:keywords");
    sandbox.run("replay").exits(3);
    let products = &sandbox.json("report")["products"];
    assert_eq!(
        [&products[0]["not_run"], &products[0]["unresolved"]["error"], &products[1]["not_run"]],
        [200, 0, 0]
    );
}

#[test]
fn a_filter_that_fails_on_everything_is_given_up() {
    let server = Mock::start(|_| "SPAMD/1.0 76 Bad header line\r\n".into());
    let sandbox = trial(300);
    sandbox.json(&format!("product add filter spamd://{} --retries 0", server.address));
    sandbox.run("replay --jobs 1").exits(3).says("even a plain one");
    assert!(server.received().len() < 50);
}

#[test]
fn endpoints_share_the_work_and_cover_for_one_that_is_down() {
    let slow = |message: &str| {
        thread::sleep(Duration::from_millis(5));
        spamd(message)
    };
    let (one, two) = (Mock::start(slow), Mock::start(slow));
    let sandbox = trial(100);
    sandbox.json(&format!(
        "product add filter spamd://{} spamd://{} spamd://{}",
        one.address,
        closed_port(),
        two.address
    ));
    sandbox.json("replay");
    assert_eq!(counts(&sandbox, 0), [90, 10, 5, 95]);
    assert!(!one.received().is_empty() && !two.received().is_empty());
}

#[test]
fn a_change_of_mapping_needs_no_new_run() {
    let server = Mock::start(|_| rspamd("greylist"));
    let sandbox = trial(2);
    sandbox.json(&format!("product add filter rspamd://{}", server.address));
    sandbox.json("replay");
    assert_eq!(counts(&sandbox, 0), [0, 2, 0, 2]);
    sandbox.write(
        "trial.toml",
        sandbox.read("trial.toml").replace("greylist = \"inbox\"", "greylist = \"junk\""),
    );
    assert_eq!(counts(&sandbox, 0), [2, 0, 2, 0]);
}

#[test]
fn a_new_run_stands_beside_the_old_and_takes_the_new_mail() {
    let sandbox = trial(2);
    sandbox.json("product add old builtin:flag-nothing");
    sandbox.json("replay");
    sandbox
        .write("trial.toml", sandbox.read("trial.toml").replace("flag-nothing", "flag-everything"));
    mock::add(&sandbox, "attack", 2..3);
    sandbox.run("replay").exits(2).says("must not be mixed");
    sandbox.json("replay --product old --as new");
    sandbox.run("replay").exits(0).says("Nothing left");
    assert_eq!([counts(&sandbox, 0), counts(&sandbox, 1)], [[0, 2, 0, 2], [3, 0, 2, 0]]);
}

#[test]
fn after_a_kill_a_rerun_gives_the_counts_of_an_undisturbed_run() {
    let is_stalling = Arc::new(AtomicBool::new(true));
    let stalling = is_stalling.clone();
    let server = Mock::start(move |message| {
        while message.contains("attack 77.") && stalling.load(SeqCst) {
            thread::sleep(Duration::from_millis(20));
        }
        spamd(message)
    });
    let sandbox = trial(100);
    sandbox.json(&format!("product add filter spamd://{}", server.address));
    let mut running =
        sandbox.command("replay").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // Reading goes on beside the replay, and sees finished scans while one is still under way.
    let is_saved = (0..200).any(|_| {
        thread::sleep(Duration::from_millis(50));
        sandbox.json("status")["products"][0]["judged"] == 199
    });
    let second = sandbox.run("replay");
    running.kill().and_then(|()| running.wait()).unwrap();
    assert!(is_saved);
    second.exits(2).says("another mailtrial command");
    is_stalling.store(false, SeqCst);
    assert_eq!(sandbox.json("replay")["products"][0]["judged"], 1);
    assert_eq!(counts(&sandbox, 0), [90, 10, 5, 95]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_ends_the_commands_that_are_running() {
    let sandbox = trial(1);
    sandbox.json("product add slow --command 'echo $$ > id; mv id pid; sleep 600' --exit 0=junk");
    let replay = sandbox.command("replay --jobs 1").stderr(Stdio::piped()).spawn().unwrap();
    let wait_until = |holds: &dyn Fn() -> bool| {
        assert!((0..1000).any(|_| holds() || {
            thread::sleep(Duration::from_millis(10));
            false
        }));
    };
    wait_until(&|| sandbox.path("pid").exists());
    let interrupt = format!("kill -INT {}", replay.id());
    std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap();
    assert_eq!(replay.wait_with_output().unwrap().status.code(), Some(130));
    let state = format!("/proc/{}/stat", sandbox.read("pid").trim());
    wait_until(&|| !std::fs::read_to_string(&state).is_ok_and(|state| state.contains(") S ")));
    assert_eq!(sandbox.json("status")["products"][0]["not_run"], 2);
}
