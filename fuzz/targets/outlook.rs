//! `.pst` and `.msg` files, which need real ones as seeds, and RTF as the body of a `.msg`.

#![no_main]

use std::{
    io::{Cursor, Write},
    ops::ControlFlow,
};

use mailtrial_mail::{Options, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = if bytes.starts_with(b"{") { msg_with(bytes) } else { bytes.to_vec() };
    let mut sink = |_| ControlFlow::Continue(());
    Reader::new(&Options::default(), &mut sink).stream("input", &mut &file[..]);
});

fn msg_with(rtf: &[u8]) -> Vec<u8> {
    let size = rtf.len() as u32;
    let body = [&(size + 12).to_le_bytes(), &size.to_le_bytes(), b"MELA", &[0; 4], rtf].concat();
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream("__properties_version1.0").unwrap();
    file.create_stream("__substg1.0_10090102").unwrap().write_all(&body).unwrap();
    file.into_inner().into_inner()
}
