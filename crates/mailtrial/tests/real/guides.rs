//! Runs the commands of the README and of each guide as they are written, on real filters.

use std::{fs, ops::Range, path::Path, process::Command};

use crate::sandbox::{Finished, Sandbox};

/// Runs the page's shell blocks as one script, which ends at the first failure.
fn follow(page: &str, sandbox: &Sandbox) -> Finished {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let filter = "json_lines_filter.py";
    fs::copy(root.join("examples").join(filter), sandbox.path(filter)).unwrap();
    let page = fs::read_to_string(root.join(page)).unwrap();
    let blocks =
        page.split("\n## A worked example").next().unwrap().split("```").skip(1).step_by(2);
    let step = |block: &str| match block.split_once('\n').unwrap() {
        ("sh", script) if !script.starts_with("cargo") => script.into(),
        ("toml", plan) => format!("cat >> trial.toml <<'END'\n{plan}END\n"),
        _ => String::new(),
    };
    // The reviewer knows the attacks by their ids.
    let answer = r#"sed -i -E '2,$ { /bad/ s/^([^,]*),/\1,attack/; /good/ s/^([^,]*),/\1,legit/ }' sample.csv"#;
    let script = (blocks.map(step).collect::<String>())
        .replace("127.0.0.1:783", "127.0.0.1:17830")
        .replace("127.0.0.1:11333", "127.0.0.1:17333")
        .replace("mailtrial review --import", &format!("{answer}\nmailtrial review --import"));
    let programs = Path::new(env!("CARGO_BIN_EXE_mailtrial")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-euc", &script]).env("PATH", path).current_dir(sandbox.path(""));
    Finished::of(&mut shell).exits(0)
}

fn with_mail(each: usize) -> Sandbox {
    let mut random = fastrand::Rng::with_seed(1);
    let mut message = |kind: &str, subject: &str, number: usize| {
        let word = |_| (0..6).map(|_| random.lowercase()).collect::<String>();
        format!(
            "From a@example.com Mon Jan  4 12:00:00 2027\nFrom: a@example.com\nSubject: {subject}\n\
             Message-ID: <{kind}{number}@example.com>\n\n{}\n\n",
            (0..30).map(word).collect::<Vec<_>>().join(" "),
        )
    };
    let sandbox = Sandbox::new();
    for number in 0..each {
        sandbox.write(&format!("good-mail/{number}.eml"), message("good", "Lunch", number));
    }
    for (file, kind, subject) in [("spam", "attack", "Winner"), ("newsletters", "news", "News")] {
        let mbox: String = (0..each).map(|number| message(kind, subject, number)).collect();
        sandbox.write(&format!("{file}.mbox"), mbox);
    }
    sandbox
}

fn table(header: &str, numbers: Range<usize>, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}\n", numbers.map(row).collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_readme() {
    follow("README.md", &with_mail(3)).says("of 3 attacks");
}

#[test]
fn tuning_a_filter() {
    follow("docs/guides/tune-a-filter.md", &with_mail(3)).says("rspamd-tuned");
}

#[test]
fn publishing_a_test() {
    follow("docs/guides/publish-a-test.md", &with_mail(11)).says("before the first verdict");
}

#[test]
fn gating_a_release() {
    let sandbox = with_mail(150);
    let of = |number: usize, words: [&str; 2]| format!("m{number},{}", words[number % 2]);
    sandbox
        .write("labels.csv", table("id,label", 0..200, |number| of(number, ["attack", "legit"])));
    sandbox
        .write("verdicts.csv", table("id,outcome", 0..200, |number| of(number, ["junk", "inbox"])));
    follow("docs/guides/gate-a-release.md", &sandbox).says("63,744");
}

#[test]
fn choosing_a_vendor() {
    let sandbox = Sandbox::new();
    // The tenant junks the first 10 of 100 attacks, vendor-a lists 30, and vendor-b 90.
    let id =
        |number| format!("<{}{number}@example.org>", if number < 100 { "bad" } else { "good" });
    let header = "Timestamp,NetworkMessageId,InternetMessageId,RecipientEmailAddress,EmailDirection,\
                  DeliveryAction,DeliveryLocation";
    let event = |number| {
        let place = if number < 10 { "Junked,Junk folder" } else { "Delivered,Inbox/folder" };
        let day = 4 + number / 100;
        format!(
            "2027-01-{day:02}T10:00:00Z,n{number},{},ann@example.com,Inbound,{place}",
            id(number)
        )
    };
    sandbox.write("email-events.csv", table(header, 0..1_234, event));
    sandbox.write("vendor-a.csv", table("Message-ID", 0..30, id));
    sandbox.write("vendor-b.csv", table("Message-ID", 0..90, id));
    follow("docs/guides/choose-a-vendor.md", &sandbox).says("vendor-b misses less than");
}
