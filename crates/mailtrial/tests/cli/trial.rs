use std::fs;

use crate::{
    mock::{self, Mock, counts, spamd, trial},
    sandbox::Sandbox,
};

#[test]
fn init_makes_a_private_folder_and_takes_over_no_other() {
    let sandbox = Sandbox::new();
    sandbox.json("init trial");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(sandbox.path("trial")).unwrap()) & 0o777,
        0o700
    );
    sandbox.run("init trial").exits(2).says("already holds a trial");
    sandbox.write("papers/letter.txt", "");
    sandbox.run("init papers").exits(2).says("holds other files");
    sandbox.run("status").exits(2).says("mailtrial init");
}

#[test]
fn an_error_in_the_plan_points_at_its_line() {
    let sandbox = trial(1);
    for (plan, words) in [
        ("seed = 1\nwindow = \"two days\"\n", "line 2"),
        ("\n\nconfidense = 0.9\n", "line 3"),
        ("[products.a]\ncommand = \"x\"\n[products.a.outcomes]\n0 = \"maybe\"\n", "line 4"),
        ("[weights]\nbec = -1\n", "line 2"),
    ] {
        sandbox.write("trial.toml", plan);
        sandbox.run("status").exits(2).says(words);
    }
}

#[test]
fn products_come_and_go_and_the_comments_in_the_plan_stay() {
    let sandbox = trial(1);
    let plan = sandbox.read("trial.toml");
    sandbox.json("product add a rspamd://127.0.0.1:1 --outcome greylist=junk");
    sandbox.json("product add 'b.2' builtin:keywords");
    assert!(sandbox.read("trial.toml").starts_with(&plan));
    assert_eq!(sandbox.json("product list")["products"][0]["outcomes"]["greylist"], "junk");
    sandbox.run("product add a builtin:keywords").exits(2).says("already has");
    sandbox.run("product add c spamd:/nowhere").exits(2).says("spamd://HOST:PORT");
    sandbox.run("product add c --command true").exits(2).says("--exit");
    sandbox.json("product remove a");
    assert_eq!(sandbox.json("product list")["products"][0]["name"], "b.2");
    assert!(sandbox.read("trial.toml").contains("# How sure the bounds are."));
    assert!(sandbox.read("trial.toml").contains("# `mailtrial product add`"));
}

#[test]
fn a_moved_trial_replays_with_its_sources_gone() {
    let sandbox = trial(10);
    fs::remove_dir_all(sandbox.path("mail")).unwrap();
    let moved = Sandbox::new();
    for entry in fs::read_dir(sandbox.path("")).unwrap().flatten() {
        fs::copy(entry.path(), moved.path(entry.file_name())).unwrap();
    }
    drop(sandbox);
    moved.json(&format!("product add filter spamd://{}", Mock::start(spamd).address));
    moved.json("replay");
    assert_eq!(counts(&moved, 0), [9, 1, 1, 9]);
}

#[test]
fn status_says_what_to_run_next() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    sandbox.run("status").says("add PATH --label attack");
    mock::add(&sandbox, "attack", 0..2);
    sandbox.json("product add a builtin:keywords");
    sandbox.run("status").says("add PATH --label legit").says("mailtrial replay");
    sandbox.json("replay");
    sandbox.run("status").says("mailtrial report");
}

#[test]
fn list_and_show_lead_to_what_the_filter_said() {
    let sandbox = trial(20);
    sandbox.json(&format!("product add filter spamd://{}", Mock::start(spamd).address));
    sandbox.json("replay");
    assert_eq!(sandbox.json("list --missed")["total"], 2);
    let alarm = &sandbox.json("list --false-alarms")["messages"][0];
    assert_eq!(alarm["subject"], "legit 0.");
    let id = alarm["id"].as_str().unwrap();
    sandbox
        .run(&format!("show {id} --raw"))
        .says("Rules: ONE, TWO")
        .says("Spam: True ; 9.4")
        .says("stripped X-Spam-Flag");
}

#[test]
fn mail_under_both_labels_is_not_counted_until_it_is_settled() {
    let sandbox = trial(4);
    sandbox.json("product add all builtin:flag-everything");
    sandbox.json("replay");
    sandbox.json("show attack1@example.com --save copy.eml");
    sandbox.run("add copy.eml --label legit");
    assert_eq!(counts(&sandbox, 0), [3, 0, 4, 0]);
    sandbox.run("report").says("Labelled both attack and legit");
    assert_eq!(sandbox.json("list --conflicts")["total"], 1);
    sandbox.json("relabel attack1@example.com --label legit --reason 'asked for'");
    sandbox.run("add mail/attack.mbox --label attack");
    assert_eq!(counts(&sandbox, 0), [3, 0, 5, 0]);
}

#[test]
fn a_trial_of_a_newer_format_is_refused() {
    let sandbox = trial(1);
    let mut ledger = fs::read(sandbox.path("ledger.sqlite")).unwrap();
    // The last byte of SQLite's user_version.
    ledger[63] = 99;
    sandbox.write("ledger.sqlite", ledger);
    sandbox.run("status").exits(2).says("Upgrade mailtrial");
}

#[test]
fn no_output_takes_the_place_of_a_trial_or_an_input() {
    let sandbox = trial(1);
    for command in ["report --html ledger.sqlite", "export mail.pack", "trend --csv trial.toml"] {
        sandbox.run(command).exits(2).says("is part of a trial");
    }
    sandbox.write("a.csv", "id,label,outcome\nm,attack,junk\n");
    sandbox.run("score a.csv --markdown ./a.csv").exits(2).says("is an input");
    sandbox.json("status");
}

#[test]
fn status_follows_every_change_of_the_ledger_and_the_plan() {
    let sandbox = trial(2);
    let counted = || {
        let status = sandbox.json("status");
        assert_eq!(status, sandbox.json("status"));
        (status["messages"].as_u64().unwrap(), status["products"].as_array().unwrap().len())
    };
    assert_eq!(counted(), (4, 0));
    mock::add(&sandbox, "attack", 2..3);
    assert_eq!(counted(), (5, 0));
    sandbox.write("trial.toml", "[products.a]");
    assert_eq!(counted(), (5, 1));
    assert!(sandbox.path("status.cache").exists());
    sandbox.json("forget --source mail/legit.mbox --yes");
    assert!(!sandbox.path("status.cache").exists());
    assert_eq!(counted(), (3, 1));
}

#[test]
fn a_ledger_that_is_read_on_two_threads_gives_each_verdict_once() {
    let sandbox = Sandbox::new();
    sandbox.json("init .");
    let row = |id: usize| format!("m{id},attack,{}\n", ["inbox", "junk", "junk"][id % 3]);
    sandbox.write(
        "a.csv",
        "id,label,outcome\n".to_owned() + &(0..45_000).map(row).collect::<String>(),
    );
    sandbox.json("import a.csv");
    assert_eq!(counts(&sandbox, 0), [30_000, 15_000, 0, 0]);
}
