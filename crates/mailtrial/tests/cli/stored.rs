//! Trials and bundles as each released format stored them. Every later build must open them whole,
//! so nothing in `stored/` ever changes.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{mock::counts, sandbox::Sandbox};

/// For each format: a corpus that was replayed, and live mail that was reviewed.
const FORMATS: [[&str; 2]; 1] = [["format-1", "format-1-live"]];

fn opened(format: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored").join(format);
    for entry in fs::read_dir(folder).unwrap().flatten() {
        fs::copy(entry.path(), sandbox.path(entry.file_name())).unwrap();
    }
    sandbox
}

/// The recorded output leaves out sentences, and a later build may add fields.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_holds(&now[name], field, &format!("{place}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_holds(&now[index], item, &format!("{place}[{index}]"));
            }
        }
        Value::Number(number) if number.is_f64() => {
            assert!((now.as_f64().unwrap() - number.as_f64().unwrap()).abs() < 1e-9, "{place}");
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn each_command_still_says_what_it_said() {
    for format in FORMATS.as_flattened() {
        let sandbox = opened(format);
        let recorded: Value = serde_json::from_str(&sandbox.read("recorded.json")).unwrap();
        assert!(recorded["report"].is_object() && recorded["verify result.bundle"].is_object());
        for (command, then) in recorded.as_object().unwrap() {
            assert_holds(&sandbox.json(command), then, command);
        }
    }
}

#[test]
fn the_stored_mail_can_be_replayed_and_more_added() {
    for [format, _] in FORMATS {
        let sandbox = opened(format);
        crate::mock::add(&sandbox, "attack", 100..101);
        sandbox.json("product add later builtin:flag-everything");
        sandbox.json("replay --product later");
        let later = sandbox.json("product list")["products"].as_array().unwrap().len() - 1;
        assert_eq!(counts(&sandbox, later), [20, 0, 21, 0]);
    }
}
