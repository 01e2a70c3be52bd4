use std::io::{Cursor, Write};

use zip::{
    AesMode, CompressionMethod, ZipWriter, unstable::write::FileOptionsExt,
    write::SimpleFileOptions,
};

use super::*;

fn zip_with(options: SimpleFileOptions, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn zip(bytes: &[u8]) -> Vec<u8> {
    zip_with(SimpleFileOptions::default().compression_level(Some(1)), &[("entry", bytes)])
}

fn tar(bytes: &[u8]) -> Vec<u8> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(bytes.len() as u64);
    builder.append_data(&mut header, "long-".repeat(30), bytes).unwrap();
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut encoder =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

type Packing = fn(&[u8]) -> Vec<u8>;
const PACKINGS: [Packing; 6] = [gzip, bzip2, xz, zstd, tar, zip];

#[test]
fn any_messages_come_back_through_any_two_packings() {
    let mut random = fastrand::Rng::with_seed(1);
    for (outer, inner) in (0..6).flat_map(|outer| (0..6).map(move |inner| (outer, inner))) {
        let messages = awkward_messages(&mut random);
        let packed = PACKINGS[outer](&PACKINGS[inner](mboxrd(&messages).as_bytes()));
        assert!(texts(&read(packed)) == messages, "{outer} around {inner}");
    }
}

#[test]
fn streams_joined_end_to_end_are_all_read() {
    for pack in &PACKINGS[..5] {
        let [one, two] = ["1", "2"].map(|subject| pack(mboxrd(&[message(subject)]).as_bytes()));
        assert_eq!(outline(&read([one, two].concat())), ["1", "2"]);
    }
}

#[test]
fn an_archive_that_is_cut_short_fails_and_gives_no_half_message() {
    let mut random = fastrand::Rng::with_seed(1);
    let messages: Vec<String> = (0..3000).map(|_| message(&random.u128(..).to_string())).collect();
    for pack in PACKINGS {
        let packed = pack(mboxrd(&messages).as_bytes());
        let items = read(&packed[..packed.len() * 2 / 3]);
        let whole = items.iter().take_while(|item| matches!(item.found, Found::Mail(_))).count();
        assert!(texts(&items[..whole]) == messages[..whole]);
        assert!(matches!(items[whole].found, Found::Failed(_)));
    }
}

#[test]
fn no_password_a_wrong_one_and_an_unknown_method_differ() {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let text = message("1");
    let outcome = |zip: &[u8], password: Option<&str>| {
        outline(&read_with(
            &Options { password: password.map(Vec::from), ..Options::default() },
            zip,
        ))
    };
    let old = zip_with(
        stored.with_deprecated_encryption(b"infected").unwrap(),
        &[("a", text.as_bytes())],
    );
    let aes = zip_with(
        stored.with_aes_encryption(AesMode::Aes256, "infected"),
        &[("a", text.as_bytes())],
    );
    for zip in [&old, &aes] {
        assert_eq!(outcome(zip, Some("infected")), ["1"]);
        assert_eq!(outcome(zip, Some("other")), ["WrongPassword"]);
        assert_eq!(outcome(zip, None), ["NoPassword"]);
    }
    // A few of these pass the check at the start of the entry.
    for guess in 0..1500 {
        assert_eq!(outcome(&old, Some(&guess.to_string())), ["WrongPassword"]);
    }
    let mut unknown = zip_with(stored, &[("a", text.as_bytes())]);
    let directory = unknown.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    (unknown[8], unknown[directory + 10]) = (97, 97);
    assert_eq!(outcome(&unknown, None), ["Unsupported"]);
}

#[test]
fn twins_from_macos_are_skipped_and_repeated_names_are_not_lost_silently() {
    let text = message("1");
    let entries = ["one.eml", "two.eml", "__MACOSX/._one.eml"].map(|name| (name, text.as_bytes()));
    let mut zip = zip_with(SimpleFileOptions::default(), &entries);
    assert_eq!(outline(&read(&zip)), ["1", "1", "Housekeeping"]);
    while let Some(at) = zip.windows(7).position(|bytes| bytes == b"two.eml") {
        zip[at..at + 3].copy_from_slice(b"one");
    }
    assert_eq!(outline(&read(&zip)), ["1", "Housekeeping", "Damaged"]);
}

#[test]
fn bombs_are_refused() {
    let deep = (0..9).fold(message("1").into_bytes(), |bytes, _| gzip(&bytes));
    assert_eq!(outline(&read(deep)), ["ArchiveDepth"]);
    let endless = [
        zstd(format!("{SEPARATOR}Subject: 1\n\n").as_bytes()),
        zstd(&[b'x'; 1 << 20]).repeat(4000),
    ];
    assert_eq!(outline(&read(endless.concat())), ["Expansion"]);
}
