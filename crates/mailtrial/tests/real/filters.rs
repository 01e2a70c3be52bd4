//! Every verdict and score must equal what the filter's own client says of the same bytes.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

use crate::{folder, sandbox::Sandbox};

/// A second way to the same server needs only a few messages.
const SOCKET_STEP: usize = 200;
const GROUPS: [(&str, &str); 5] = [
    ("easy-ham-1", "legit"),
    ("easy-ham-2", "legit"),
    ("hard-ham-1", "legit"),
    ("spam-1", "attack"),
    ("spam-2", "attack"),
];

/// A trial with every `step`th message of the corpus, and their files by the id that `list` gives.
struct Subset {
    sandbox: Sandbox,
    files: HashMap<String, PathBuf>,
}

impl Subset {
    fn new(step: usize) -> Subset {
        let is_whole = step < SOCKET_STEP && std::env::var_os("WHOLE_CORPUS").is_some();
        let step = if is_whole { 1 } else { step };
        let sandbox = Sandbox::new();
        sandbox.json("init trial");
        let mut files = HashMap::new();
        for (group, label) in GROUPS {
            let entries = fs::read_dir(folder("CORPUS").join(group)).unwrap();
            let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
            paths.retain(|path| path.extension().unwrap() == "txt");
            paths.sort();
            for path in paths.into_iter().step_by(step) {
                let mail = fs::read(&path).unwrap();
                sandbox.write(&format!("{group}/{}", path.file_name().unwrap().display()), &mail);
                let key = u128::from_be_bytes(mailtrial_mail::identity(&mail));
                files.insert(format!("{key:032x}")[..12].into(), path);
            }
            sandbox.json(&format!("-C trial add {group} --label {label}"));
        }
        Subset { sandbox, files }
    }

    /// `client` gives the outcome and score that the filter's own client reports for a file.
    fn agrees(&self, product: &str, client: impl Fn(&Path) -> (&'static str, f64) + Sync) {
        self.sandbox.json(&format!("-C trial product add filter {product} --verbatim"));
        self.sandbox.json("-C trial replay");
        let listed = self.sandbox.json("-C trial list");
        let messages = listed["messages"].as_array().unwrap();
        assert_eq!(messages.len(), self.files.len());
        let check = |message: &Value| {
            let path = &self.files[message["id"].as_str().unwrap()];
            let (outcome, score) = client(path);
            let ours = &message["products"]["filter"];
            assert_eq!(ours["final"], outcome, "{}", path.display());
            // rspamd gives this one message either of two scores, at random.
            if !path.to_string_lossy().contains("easy-ham-1/01280") {
                assert!(
                    (ours["score"].as_f64().unwrap() - score).abs() < 1e-4,
                    "{}",
                    path.display()
                );
            }
        };
        std::thread::scope(|scope| {
            for half in messages.chunks(messages.len().div_ceil(2)) {
                scope.spawn(|| half.iter().for_each(check));
            }
        });
        let counts = &self.sandbox.json("-C trial report")["products"][0]["final"];
        assert!(counts["tp"].as_u64().unwrap() > 0 && counts["tn"].as_u64().unwrap() > 0);
    }
}

fn run(line: &str, mail: &Path) -> Output {
    let words = shlex::split(line).unwrap();
    Command::new(&words[0]).args(&words[1..]).stdin(File::open(mail).unwrap()).output().unwrap()
}

fn spamc(mail: &Path) -> (&'static str, f64) {
    let output = run("spamc -x -c -d 127.0.0.1 -p 17830", mail);
    let score =
        String::from_utf8(output.stdout).unwrap().split('/').next().unwrap().parse().unwrap();
    (["inbox", "junk"][output.status.code().unwrap() as usize], score)
}

fn rspamc(mail: &Path) -> (&'static str, f64) {
    let output = run("rspamc -h 127.0.0.1:17333 -t 60 -j --compact", mail);
    let reply: Value = serde_json::from_str(&String::from_utf8_lossy(&output.stdout)).unwrap();
    let outcome = match reply["action"].as_str().unwrap() {
        "no action" | "greylist" => "inbox",
        "add header" => "junk",
        "reject" => "blocked",
        other => panic!("{other}"),
    };
    (outcome, reply["score"].as_f64().unwrap())
}

#[test]
fn spamassassin_agrees_with_spamc() {
    Subset::new(50).agrees("spamd://127.0.0.1:17830 --timeout 2m", spamc);
}

#[test]
fn rspamd_agrees_with_rspamc() {
    Subset::new(12).agrees("rspamd://127.0.0.1:17333 --timeout 2m", rspamc);
}

#[test]
fn bogofilter_agrees_with_itself() {
    let line = format!("bogofilter -C -d {} -T", folder("SCRATCH").join("bogofilter").display());
    let product =
        format!(r"--command '{line}' --exit 0=junk,1=inbox,2=inbox --score-pattern '^. (\S+)'");
    Subset::new(12).agrees(&product, |mail| {
        let output = String::from_utf8(run(&line, mail).stdout).unwrap();
        (
            if output.starts_with('S') { "junk" } else { "inbox" },
            output[2..].trim().parse().unwrap(),
        )
    });
}

#[test]
fn unix_sockets_agree_too() {
    let socket =
        |server: &str| format!("{server}://{}/{server}/socket", folder("SCRATCH").display());
    Subset::new(SOCKET_STEP).agrees(&socket("spamd"), spamc);
    Subset::new(SOCKET_STEP).agrees(&socket("rspamd"), rspamc);
}

#[test]
fn spamd_judges_mail_that_lacks_its_last_line_feed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.eml", "From: a@example.com\nSubject: Short\n\nNo line feed");
    sandbox.json("init trial");
    sandbox.json("-C trial add a.eml --label legit");
    sandbox.json("-C trial product add spamd spamd://127.0.0.1:17830 --timeout 1m");
    assert_eq!(sandbox.json("-C trial replay")["products"][0]["judged"], 1);
}

#[test]
fn mail_too_large_for_spamc_is_an_error_and_not_ham() {
    let sandbox = Sandbox::new();
    let line = "All work and no play makes a long message.\n";
    sandbox
        .write("big.eml", format!("From: a@example.com\nSubject: Big\n\n{}", line.repeat(15_000)));
    sandbox.json("init trial");
    sandbox.json("-C trial add big.eml --label attack");
    sandbox.json("-C trial product add spamc --command 'spamc -x -c -d 127.0.0.1 -p 17830' --exit 0=inbox,1=junk");
    sandbox.run("-C trial replay").exits(3).says("spamc scanned nothing");
    let product = &sandbox.json("-C trial report")["products"][0];
    assert_eq!((&product["unresolved"]["error"], &product["final"]["fn"]), (&1.into(), &0.into()));
}

#[test]
fn the_milter_agrees_with_rspamc() {
    let subset = Subset::new(30);
    subset.sandbox.json("-C trial product add milter milter://127.0.0.1:17332 --verbatim");
    subset.sandbox.json("-C trial replay");
    for message in subset.sandbox.json("-C trial list")["messages"].as_array().unwrap() {
        let path = &subset.files[message["id"].as_str().unwrap()];
        assert_eq!(message["products"]["milter"]["final"], rspamc(path).0, "{}", path.display());
    }
    assert!(
        subset.sandbox.json("-C trial report")["products"][0]["final"]["tp"].as_u64().unwrap() > 0
    );
}

#[test]
fn false_alarms_that_hang_on_the_date_go_when_dates_are_shifted() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.json(&format!("add {}/hard-ham-1 --label legit", folder("CORPUS").display()));
    sandbox.json("product add old rspamd://127.0.0.1:17333");
    sandbox.json("product add shifted rspamd://127.0.0.1:17333 --shift-dates");
    let origins = &sandbox.json("replay")["products"][0]["origins"];
    assert!(
        origins["clients"].as_u64().unwrap() > 200 && origins["senders"].as_u64().unwrap() > 200
    );
    let report = sandbox.json("report");
    let [old, shifted] =
        [0, 1].map(|index| report["products"][index]["final"]["fp"].as_u64().unwrap());
    assert!(shifted < old);
    sandbox.run("report").says(&format!("Of the {old} false alarms of old,")).says("DATE_IN_PAST");
}

#[test]
fn clamd_agrees_with_clamdscan() {
    let sandbox = Sandbox::new();
    let attached = |base64: &str| {
        format!(
            "From: a@example.com\nSubject: File\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\
             Content-Type: application/octet-stream; name=a.bin\nContent-Transfer-Encoding: base64\n\n{base64}\n--b--\n"
        )
    };
    let samples = [
        ("encoded", attached("SEFSTUxFU1MtVEVTVC1NQVJLRVItMDAwMQ=="), "blocked"),
        ("other", attached("SEFSTUxFU1M="), "inbox"),
        (
            "plain",
            "From: a@example.com\nSubject: Text\n\nHARMLESS-TEST-MARKER-0001\n".into(),
            "blocked",
        ),
        ("too-large", attached(&"QUFB\n".repeat(1 << 20)), "error"),
    ];
    sandbox.json("init .");
    for (name, mail, _) in &samples {
        sandbox.write(
            &format!("mail/{name}.eml"),
            format!("Message-ID: <{name}@example.com>\n{mail}"),
        );
    }
    sandbox.json("add mail --label attack");
    sandbox.json("product add clamd clamd://127.0.0.1:17310");
    sandbox.run("replay").exits(3).says("size limit");
    let client =
        format!("clamdscan -c {}/clamd/clamd.conf --stream -", folder("SCRATCH").display());
    for (message, (name, _, expected)) in
        sandbox.json("list")["messages"].as_array().unwrap().iter().zip(samples)
    {
        assert_eq!(message["products"]["clamd"]["final"], expected);
        let code = run(&client, &sandbox.path(format!("mail/{name}.eml"))).status.code().unwrap();
        // Its own client sends only as much as the limit allows, and calls that clean.
        assert!(expected == "error" || ["inbox", "blocked"][code as usize] == expected, "{name}");
    }
    sandbox.json("product add named clamd://127.0.0.1:17310 --control eicar");
    sandbox.run("replay --product named").exits(2).says("EICAR was not flagged");
}
