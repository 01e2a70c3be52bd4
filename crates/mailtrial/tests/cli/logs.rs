//! Made-up logs in folders of part files, with everything that reaches across files and shards.

use std::{collections::BTreeMap, fmt::Write};

use crate::sandbox::Sandbox;

/// The arguments of `score` for them.
pub const LOGS: &str = "logs/gateway api=logs/threats --labels labels --absent api=inbox";

/// Each row goes to a part file at random, so that a message's recipients and later events are apart.
/// The gateway's last row, which alone sets the time of the report, is in a file of its own.
pub fn write(sandbox: &Sandbox, messages: u32) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut files = BTreeMap::new();
    let mut chooser = random.fork();
    let mut add = |table: &str, row: String| {
        let part = chooser.u8(0..3);
        let (name, header) = match table {
            "labels" => (format!("labels/part-{part}.csv"), "id,label,category,campaign\n"),
            "gateway" => {
                (format!("logs/gateway/day={part}/part-0.csv"), "id,recipient,outcome,score,time\n")
            }
            _ => (format!("logs/threats/part-{part}.json"), ""),
        };
        writeln!(files.entry(name).or_insert_with(|| header.to_owned()), "{row}").unwrap();
    };
    const START: u32 = 1_772_000_000;
    const DAY: u32 = 86_400;
    for message in 0..messages {
        let is_attack = random.u8(0..3) == 0;
        let categories = if is_attack { ["bec", "spam"] } else { ["bulk", "personal"] };
        let category = categories[random.usize(0..2)];
        let campaign =
            if random.bool() { format!("{category}-{}", random.u8(0..40)) } else { String::new() };
        let [label, opposite] = if is_attack { ["attack", "legit"] } else { ["legit", "attack"] };
        let labels: &[_] = match message % 100 {
            0 => &[],
            1 => &[label, label],
            2 => &[label, opposite],
            _ => &[label],
        };
        for label in labels {
            add("labels", format!("<{message}@x>,{label},{category},{campaign}"));
        }
        let time = START + random.u32(0..10 * DAY);
        for copy in 0..(message % 97).min(random.u32(1..4)) {
            let recipient = format!("user{}@example.com", (message + copy) % 50);
            let score = random.f64() * 6.0 + if is_attack { 4.0 } else { 0.0 };
            let outcome = if score > 5.5 { "junk" } else { "inbox" };
            add("gateway", format!("{message}@x,{recipient},{outcome},{score:.2},{time}"));
            if random.u8(0..4) == 0 {
                let later = time + random.u32(0..3) * DAY / 2;
                add(
                    "gateway",
                    format!(" <{message}@x>,{},quarantine,,{later}", recipient.to_uppercase()),
                );
            }
        }
        if random.u8(0..100) < if is_attack { 90 } else { 2 } {
            add("threats", format!(r#"{{"id": "{message}@x", "outcome": "quarantine"}}"#));
        }
    }
    for (name, content) in files {
        sandbox.write(&name, content);
    }
    let last = format!("id,outcome,time\nlast@x,inbox,{}\n,inbox,\n", START + 11 * DAY + 3600);
    sandbox.write("logs/gateway/day=9/part-0.csv", last);
    sandbox.write("logs/gateway/_SUCCESS", "");
    sandbox.write("logs/threats/part-9.json", "");
}
