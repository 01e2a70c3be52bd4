//! Any bytes as a table (CSV, JSON, the tools' logs, and the times and numbers in them), and as
//! header fields with stamps.

#![no_main]

use mailtrial_tables::{
    Options, Table, read,
    stamps::{Field, STAMPERS, Trust},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let table = Table::from_bytes("spam.log", bytes.to_vec());
    let absent = vec!["inbox".parse().unwrap()];
    let options = Options { absent, zone: Some(jiff::tz::TimeZone::UTC), ..Options::default() };
    let mut entries = 0;
    let account = read(&table, &options, &mut |_, id, entry| {
        assert!(!id.is_empty() && (entry.labelled.is_some() || entry.event.is_some()));
        assert!(entry.event.iter().filter_map(|event| event.score).all(f64::is_finite));
        entries += 1;
        Ok(())
    });
    assert!(account.ok().is_none_or(
        |account| account.rows as usize <= bytes.len() && (entries == 0 || account.read > 0)
    ));

    let text = String::from_utf8_lossy(bytes);
    let fields = text.lines().filter_map(|line| line.split_once(": "));
    let fields: Vec<Field> = fields.map(|(name, value)| (name, value.into())).collect();
    for is_appended in [false, true] {
        let trust = Trust { own_hosts: vec!["own.example".into()], is_appended };
        for stamp in STAMPERS.iter().filter_map(|stamper| stamper.read(&fields, &trust).ok()) {
            assert!(stamp.score.is_none_or(f64::is_finite));
        }
    }
});
