//! Any bytes as a file given to `add`: mbox, MIME, headers, folder names and archives.

#![no_main]

use std::ops::ControlFlow;

use mailtrial_mail::{Found, Item, Options, Reader, identity, inspect, strip_verdicts, summary};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for unwrap in [false, true] {
        let mut items = 0;
        let mut sink = |item: Item| {
            items += 1;
            if let Found::Mail(mail) = item.found {
                let _ = (identity(&mail.bytes), inspect(&mail.bytes), summary(&mail.bytes));
                let _ = (mail.filing.name(), mail.filing.closeness("Inbox"));
                let (stripped, _) = strip_verdicts(&mail.bytes);
                assert!(stripped.len() <= mail.bytes.len());
            }
            ControlFlow::Continue(())
        };
        let options = Options { unwrap, ..Options::default() };
        Reader::new(&options, &mut sink).stream("input", &mut &*bytes);
        assert!(items > 0, "every input ends as at least one item");
    }
});
