//! What the report concludes about two real filters on the public corpus.

use std::{fs, process::Command};

use crate::{folder, sandbox::Sandbox};

/// bogofilter was trained on the other two groups.
const GROUPS: [(&str, &str); 3] =
    [("easy-ham-2", "legit"), ("hard-ham-1", "legit"), ("spam-2", "attack")];

const SCIKIT_LEARN: &str = "
import json, sys
from sklearn.metrics import roc_auc_score
messages = json.load(open(sys.argv[1]))['messages']
scores = [message['products'][sys.argv[2]]['score'] for message in messages]
print(1 - roc_auc_score([message['label'] == 'attack' for message in messages], scores))
";

#[test]
fn spamassassin_misses_less_and_bogofilter_raises_fewer_false_alarms() {
    let step = if std::env::var_os("WHOLE_CORPUS").is_some() { 1 } else { 4 };
    let sandbox = Sandbox::new();
    sandbox.json("init trial");
    for (group, label) in GROUPS {
        let entries = fs::read_dir(folder("CORPUS").join(group)).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().unwrap() == "txt");
        paths.sort();
        for path in paths.iter().skip(step - 1).step_by(step) {
            sandbox.write(
                &format!("{group}/{}", path.file_name().unwrap().display()),
                fs::read(path).unwrap(),
            );
        }
        sandbox.json(&format!("-C trial add {group} --label {label} --category {group}"));
    }
    sandbox.json("-C trial product add spamassassin spamd://127.0.0.1:17830 --timeout 2m");
    sandbox.json(&format!(
        r"-C trial product add bogofilter --command 'bogofilter -C -d {} -T' --exit 0=junk,1=inbox,2=inbox --score-pattern '^. (\S+)'",
        folder("SCRATCH").join("bogofilter").display(),
    ));
    sandbox.json("-C trial replay");
    let text = sandbox.run("-C trial report --full").exits(0);
    println!("{}", text.stdout);
    text.says("spamassassin misses less than bogofilter")
        .says("bogofilter raises fewer false alarms than spamassassin");

    let report = sandbox.json("-C trial report");
    assert!(!report["products"][0]["false_alarm_rules"].as_array().unwrap().is_empty());
    let listed = sandbox.write("listed.json", sandbox.json("-C trial list").to_string());
    for product in [0, 1].map(|index| &report["thresholds"]["products"][index]) {
        let mut python = Command::new("/usr/bin/python3");
        python.args(["-c", SCIKIT_LEARN]).arg(&listed).arg(product["name"].as_str().unwrap());
        let expected: f64 =
            crate::sandbox::Finished::of(&mut python).exits(0).stdout.trim().parse().unwrap();
        assert!((product["one_minus_auc"]["value"].as_f64().unwrap() - expected).abs() < 1e-12);
    }
}
