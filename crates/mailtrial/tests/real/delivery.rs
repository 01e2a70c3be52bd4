//! Replays through Postfix, rspamd and Dovecot. Each test has a mailbox of its own.

use std::{
    collections::BTreeMap,
    fs,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{folder, sandbox::Sandbox};

struct Path {
    sandbox: Sandbox,
    address: String,
}

impl Path {
    fn new(user: &str, plan: &str) -> Path {
        let sandbox = Sandbox::new();
        sandbox.json("init .");
        sandbox.write("trial.toml", plan);
        Path { sandbox, address: format!("{user}@example.test") }
    }

    /// Plain mail that the filter lets through, with the subject and Message-ID `LABEL-NUMBER`.
    fn add(&self, label: &str, messages: usize, more_headers: &str) {
        for number in 0..messages {
            let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S +0000");
            let mail = format!(
                "From: mailtrial@example.test\nTo: {}\nSubject: {label}-{number}-\nDate: {date}\n{more_headers}\
                 Message-ID: <{label}-{number}@example.test>\nMIME-Version: 1.0\nContent-Type: text/plain\n\n\
                 Before the dot.\n.\nAfter the dot, {label} {number}.\n",
                self.address
            );
            self.sandbox.write(&format!("{label}/{number}.eml"), mail);
        }
        self.sandbox.json(&format!("add {label} --label {label}"));
    }

    fn product(&self, name: &str, url: &str, flags: &str) {
        let mailbox =
            if flags.contains("--mailbox ") { "" } else { "--mailbox imap://127.0.0.1:17143" };
        let secret = if flags.contains("--mailbox-") {
            String::new()
        } else {
            format!("--mailbox-password file:{}", file("password"))
        };
        self.sandbox.json(&format!(
            "product add {name} {url} --to {} {mailbox} {secret} {flags}",
            self.address
        ));
    }

    /// `USER` stands for the mailbox.
    fn doveadm(&self, arguments: &str) -> String {
        let arguments = shlex::split(&arguments.replace("USER", &self.address)).unwrap();
        let output = Command::new("doveadm")
            .args(["-c", &file("dovecot.conf")])
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn move_to(&self, folder: &str, id: &str) {
        self.doveadm(&format!("move -u USER {folder} mailbox INBOX subject {id}-"));
    }

    /// By Message-ID: the verdicts at delivery and at the close.
    fn verdicts(&self, product: &str) -> BTreeMap<String, String> {
        let listed = self.sandbox.json("list");
        let entry = |message: &Value| {
            let [delivery, last] = ["delivery", "final"]
                .map(|key| message["products"][product][key].as_str().unwrap());
            (
                message["message_id"].as_str().unwrap().replace("@example.test", ""),
                format!("{delivery} {last}"),
            )
        };
        listed["messages"].as_array().unwrap().iter().map(entry).collect()
    }
}

fn file(name: &str) -> String {
    folder("SCRATCH").join("postfix").join(name).display().to_string()
}

fn log(name: &str) -> String {
    String::from_utf8_lossy(&fs::read(file(name)).unwrap()).into()
}

fn wait_until(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed().as_secs() < 120, "gave up waiting");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn every_outcome_matches_the_servers_own_logs() {
    let path = Path::new("logs", "");
    for (group, label) in [("easy-ham-2", "legit"), ("spam-2", "attack")] {
        let mut files: Vec<_> = fs::read_dir(folder("CORPUS").join(group))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        files.retain(|file| file.extension().unwrap() == "txt");
        files.sort();
        for file in files.iter().step_by(50) {
            path.sandbox.write(
                &format!("{group}/{}", file.file_name().unwrap().display()),
                fs::read(file).unwrap(),
            );
        }
        path.sandbox.json(&format!("add {group} --label {label}"));
    }
    let gtube =
        mailtrial_connectors::Pattern::Gtube.control("a@example.test", "b@example.test", "gtube");
    path.sandbox.write("gtube.eml", gtube);
    path.sandbox.json("add gtube.eml --label attack");
    path.product("path", "smtp://127.0.0.1:17025", "--xclient --control gtube");
    path.sandbox.json("replay");

    let (postfix, dovecot) = (log("postfix.log"), log("dovecot.log"));
    let mut seen = BTreeMap::<_, u32>::new();
    for (id, verdicts) in path.verdicts("path") {
        let id = if id == "gtube" { "gtube@example.test".into() } else { id };
        let queued =
            postfix.lines().filter(|line| line.contains("message-id=") && line.contains(&id));
        let queue_ids: Vec<_> = queued.map(|line| line.split(": ").nth(1).unwrap()).collect();
        let was_refused = |status: &str| {
            let mut refusals = postfix
                .lines()
                .filter(|line| line.contains("milter-reject") && line.contains(status));
            refusals.any(|line| queue_ids.contains(&line.split(": ").nth(1).unwrap()))
        };
        // Dovecot cuts a long id short.
        let start = &id[..id.len().min(60)];
        let stored =
            dovecot.lines().find(|line| line.contains("stored mail") && line.contains(start));
        let expected = match stored {
            Some(line) if line.ends_with("'INBOX'") => "inbox pending",
            Some(line) if line.ends_with("'Junk'") => "junk pending",
            None if was_refused(": 5.7.1") => "blocked blocked",
            _ => panic!("{id} is in no log"),
        };
        assert_eq!(verdicts, expected, "{id}");
        *seen.entry((expected, was_refused(": 4.7.1"))).or_default() += 1;
    }
    for kind in [
        ("inbox pending", false),
        ("inbox pending", true),
        ("junk pending", true),
        ("blocked blocked", false),
    ] {
        assert!(seen.contains_key(&kind), "{seen:?}");
    }
    println!("outcome, and whether it was greylisted first: {seen:?}");
    assert!(
        postfix
            .lines()
            .filter(|line| line.contains(" to=<"))
            .all(|line| line.contains("@example.test>"))
    );
    let report = path.sandbox.json("report");
    assert!(
        report["products"][0]["delay"]["p98"].as_f64().unwrap() >= 1.0,
        "greylisting delays good mail"
    );
}

#[test]
fn a_move_is_a_late_catch_only_inside_the_window() {
    let path = Path::new("window", "window = '20s'\ngrace = '0s'\n");
    path.add("attack", 6, "");
    path.add("legit", 2, "");
    path.product("path", "smtp://127.0.0.1:17025", "");
    path.sandbox.json("replay");
    let replayed = Instant::now();
    assert_eq!(path.sandbox.json("report")["products"][0]["pending"], 8);

    // While `watch` runs: a move, a removal, a lost connection and a rebuilt folder.
    let mut watch =
        path.sandbox.command("watch").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    path.doveadm("mailbox create -u USER Odd");
    path.move_to("Junk", "attack-0");
    path.move_to("Junk", "legit-0");
    path.move_to("Odd", "attack-1");
    wait_until(|| path.doveadm("who USER").contains(&path.address));
    path.doveadm("kick USER");
    path.doveadm("mailbox update -u USER --uid-validity 7 INBOX");
    path.doveadm("expunge -u USER mailbox INBOX subject attack-2-");
    // It holds no lock between looks.
    path.sandbox.json("product add other builtin:flag-nothing");
    wait_until(|| path.sandbox.run("show attack-2@example.test").stdout.contains("blocked"));
    watch.kill().unwrap();
    watch.wait().unwrap();

    // With nobody looking: one move inside the window, and one after it.
    path.move_to("Junk", "attack-3");
    thread::sleep(Duration::from_secs(22).saturating_sub(replayed.elapsed()));
    path.move_to("Junk", "attack-4");
    let flags = || path.doveadm("fetch -u USER 'mailbox uid flags' all");
    let before = flags();
    path.sandbox.run("watch").exits(0).says("Every window has closed").says("Not observed");
    assert_eq!(flags(), before);
    assert!(!before.contains("Seen") && before.contains("Recent"));

    let expected = [
        ("attack-0", "inbox junk"),
        ("attack-1", "inbox missing"),
        ("attack-2", "inbox blocked"),
        ("attack-3", "inbox junk"),
        ("attack-4", "inbox inbox"),
        ("attack-5", "inbox inbox"),
        ("legit-0", "inbox junk"),
        ("legit-1", "inbox inbox"),
    ];
    assert_eq!(
        path.verdicts("path"),
        expected.map(|(id, verdicts)| (id.into(), verdicts.into())).into()
    );
    let product = &path.sandbox.json("report")["products"][0];
    assert_eq!(
        [&product["late_catches"], &product["late_false_alarms"], &product["pending"]],
        [3, 1, 0]
    );
    assert_eq!(product["stay"]["catch_rate"][4], json!({"after": 20.0, "rate": 0.6}));

    // The plan can name a folder afterwards.
    path.sandbox.write(
        "trial.toml",
        path.sandbox.read("trial.toml").replacen("refused =", "Odd = 'quarantine'\nrefused =", 1),
    );
    assert_eq!(path.verdicts("path")["attack-1"], "inbox quarantine");
}

#[test]
fn a_filter_that_is_switched_off_stops_the_run_at_the_control() {
    let path = Path::new("off", "");
    path.add("attack", 2, "");
    path.product("named", "smtp://127.0.0.1:17026", "--control gtube");
    path.sandbox.run("replay").exits(2).says("GTUBE was not flagged").says("allow list");
    assert_eq!(path.doveadm("search -u USER subject attack"), "");

    path.product("trusted", "smtp://127.0.0.1:17025", "--from trusted@example.test");
    path.sandbox
        .run("replay --product trusted")
        .exits(2)
        .says("that looks like spam was not flagged");

    path.product("unnamed", "smtp://127.0.0.1:17026", "");
    path.sandbox.json("replay --product unnamed");
    path.sandbox.run("report").says("Bypass was not checked for unnamed");
}

#[test]
fn a_second_run_and_a_second_trial_get_new_message_ids() {
    for runs in [["replay", "replay --product path --as again"].as_slice(), &["replay"]] {
        let path = Path::new("repeat", "");
        path.add("legit", 2, "");
        path.product("path", "smtp://127.0.0.1:17025", "");
        for run in runs {
            assert_eq!(path.sandbox.json(run)["products"][0]["unseen"], 0);
        }
    }
    let ids = Path::new("repeat", "").doveadm("-f flow fetch -u USER hdr.message-id subject legit");
    assert_eq!(ids.lines().collect::<std::collections::BTreeSet<_>>().len(), 6, "{ids}");
    assert_eq!(ids.matches("<legit-").count(), 2);
}

#[test]
fn a_kill_during_sending_leaves_each_message_counted_once() {
    let path = Path::new("kill", "window = '1s'\n");
    path.add("legit", 80, "");
    path.product("path", "smtp://127.0.0.1:17025", "");
    for delivered in [10, 40] {
        let mut replay = path
            .sandbox
            .command("replay")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| {
            log("dovecot.log")
                .lines()
                .filter(|line| line.contains("(kill@") && line.contains("stored"))
                .count()
                > delivered
        });
        replay.kill().unwrap();
        replay.wait().unwrap();
    }
    path.sandbox.json("replay");
    path.sandbox.json("watch");
    let product = &path.sandbox.json("report")["products"][0];
    assert_eq!(
        [&product["final"]["tn"], &product["final"]["fp"], &product["late_false_alarms"]],
        [80, 0, 0]
    );
    assert_eq!(path.doveadm("search -u USER subject legit not body 'After the dot'"), "");
}

#[test]
fn tls_is_verified_and_logins_work() {
    let path = Path::new("tls", "");
    path.add("legit", 1, "");
    let (password, authority) =
        (format!("file:{}", file("password")), format!("--ca-file {}", file("ca.pem")));
    let starttls = "smtp://tls@127.0.0.1:17587";
    path.product("starttls", starttls, &format!("--password {password} {authority}"));
    let tokens = format!(
        "--token {password} --mailbox imaps://127.0.0.1:17993 --mailbox-token {password} {authority}"
    );
    path.product("implicit", "smtps://tls@127.0.0.1:17465", &tokens);
    path.sandbox.json("replay");
    for product in ["starttls", "implicit"] {
        assert_eq!(path.verdicts(product)["legit-0"], "inbox pending");
    }
    assert!(
        log("dovecot.log")
            .lines()
            .any(|line| line.contains("method=XOAUTH2") && line.contains("TLS"))
    );

    let wrong = path.sandbox.write("wrong", "wrong-secret").display().to_string();
    let failures = [
        ("smtps://tls@127.0.0.1:17465", format!("--password {password}"), "no verified TLS"),
        (
            "smtp://tls@localhost:17587",
            format!("--password {password} {authority}"),
            "no verified TLS",
        ),
        (starttls, format!("--password file:{wrong} {authority}"), "login of tls was refused"),
        ("smtp://127.0.0.1:17587", authority.clone(), "good control was refused"),
        ("smtp://127.0.0.1:17025", format!("--mailbox-password file:{wrong}"), "nothing was sent"),
    ];
    for (index, (url, flags, problem)) in failures.iter().enumerate() {
        path.product(&format!("bad{index}"), url, flags);
        let finished =
            path.sandbox.run(&format!("replay --product bad{index}")).exits(2).says(problem);
        assert!(!(finished.stdout + &finished.stderr).contains("wrong-secret"));
    }
    for saved in ["trial.toml", "ledger.sqlite"] {
        assert!(
            !String::from_utf8_lossy(&fs::read(path.sandbox.path(saved)).unwrap())
                .contains("open-sesame")
        );
    }
}

#[test]
fn the_mark_of_a_skipped_filter_counts_as_bypassed() {
    let path = Path::new("marks", "");
    let script = "require \"editheader\"; if header :contains \"Subject\" \"attack-0\" \
                  { addheader :last \"X-Forefront-Antispam-Report\" \"SCL:-1;SFV:SKA;DIR:INB;\"; }";
    let saved = path.sandbox.write("marks.sieve", script);
    let mut put = Command::new("doveadm");
    put.args(["-c", &file("dovecot.conf"), "sieve", "put", "-u", &path.address, "-a", "marks"]);
    assert!(put.stdin(fs::File::open(saved).unwrap()).status().unwrap().success());
    path.add("attack", 2, "");
    // A mark that came with the sample says nothing of this path.
    path.add("legit", 1, "X-Forefront-Antispam-Report: SFV:SKN;\n");
    path.product("path", "smtp://127.0.0.1:17026", "--verbatim");
    path.sandbox.json("replay");
    assert_eq!(
        Vec::from_iter(path.verdicts("path").values()),
        ["bypassed bypassed", "inbox pending", "inbox pending"]
    );
    path.sandbox.write(
        "trial.toml",
        path.sandbox.read("trial.toml").replace("verbatim =", "lists = 'verdicts'\nverbatim ="),
    );
    assert_eq!(path.verdicts("path")["attack-0"], "inbox pending");
    path.sandbox.run("report").says("SFV:SKA");
}

#[test]
fn a_mailbox_gives_a_messages_bytes() {
    let path = Path::new("bytes", "");
    path.add("legit", 1, "");
    path.product("path", "smtp://127.0.0.1:17026", "--control none");
    path.sandbox.json("replay");
    let plan = mailtrial_model::Plan::parse(&path.sandbox.read("trial.toml")).unwrap();
    let mut mailbox =
        mailtrial_connectors::open_mailbox("imap://127.0.0.1:17143", &plan.products[0]).unwrap();
    let page = mailbox.changes(None, 0).unwrap();
    let id = &page.found[0].id;
    assert!(
        mailbox.fetch(id).unwrap().unwrap().ends_with(b"dot.\r\n.\r\nAfter the dot, legit 0.\r\n")
    );
    assert!(!path.doveadm("fetch -u USER flags all").contains("Seen"));
    path.doveadm("expunge -u USER mailbox INBOX all");
    assert_eq!(mailbox.changes(Some(&page.cursor), 0).unwrap().gone, [id.as_str()]);
    assert_eq!(mailbox.fetch(id).unwrap(), None);
}

#[test]
fn a_late_first_look_guesses_no_stay_in_the_inbox_and_another_mailbox_is_refused() {
    let path = Path::new("late", "window = '1h'\ngrace = '0s'\n");
    path.add("attack", 2, "");
    path.sandbox.json("product add path smtp://127.0.0.1:17025 --to late@example.test");
    path.sandbox.json("replay");
    wait_until(|| path.doveadm("search -u USER subject attack-").lines().count() == 2);
    thread::sleep(Duration::from_secs(3));
    path.move_to("Junk", "attack-0");
    let plan = path.sandbox.read("trial.toml");
    let watch = |user: &str| {
        let mailbox = format!(
            "[products.path]\nmailbox = 'imap://{user}127.0.0.1:17143'\nmailbox_password = 'file:{}'",
            file("password")
        );
        path.sandbox.write("trial.toml", plan.replace("[products.path]", &mailbox));
        path.sandbox.run("watch --once")
    };
    watch("").exits(0);
    assert_eq!(path.verdicts("path")["attack-0"], "missing junk");
    watch("other@example.test@").says("was that of late@example.test");
    assert_eq!(path.verdicts("path")["attack-1"], "inbox pending");
}
