//! Every form in which a table is saved gives the same entries. The files in `fixtures` hold the
//! rows of `CLEAN`, as pyarrow and openpyxl write them.

use std::io::{Cursor, Write};

use mailtrial_tables::{Account, Options, Result, Table, read};
use serde_json::json;

const CLEAN: &str = "id,label,category,outcome,score,time
<a@x>,attack,bec,junk,7.25,2026-03-01T10:00:00Z
7,legit,,inbox,-0.5,2026-03-25T14:14:30Z
<c@x>,,,junk,,
";

fn read_table(table: &Table) -> Result<(Vec<String>, Account)> {
    let mut entries = Vec::new();
    let account = read(table, &Options::default(), &mut |_, id, entry| {
        let labelled = match entry.labelled {
            Some(labelled) => Some((labelled.label, labelled.category()?)),
            None => None,
        };
        let event = entry.event.as_ref().map(|event| (event.observed, event.moment, event.score));
        entries.push(format!("{} {labelled:?} {event:?}", id.escape_ascii()));
        Ok(())
    })?;
    entries.sort();
    Ok((entries, account))
}

#[track_caller]
fn entries(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let (entries, account) = read_table(&Table::from_bytes("t", bytes.as_ref().to_vec())).unwrap();
    assert_eq!(account.failed.listed(), "");
    entries
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) {
    let error =
        read_table(&Table::from_bytes("t", bytes.as_ref().to_vec())).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn the_clean_table_is_read_right() {
    let clean = entries(CLEAN);
    assert_eq!(clean.len(), 3);
    assert!(clean[1].starts_with("a@x Some((Attack, Some(\"bec\")))"), "{clean:?}");
    assert!(clean[1].ends_with("(Outcome(Junk), At(1772359200000), Some(7.25)))"), "{clean:?}");
}

#[test]
fn text_as_excel_and_powershell_save_it() {
    let quoted = format!("\"{}\"", CLEAN.trim().replace(',', "\",\"").replace('\n', "\"\r\n\""));
    let forms = [
        CLEAN.replace(',', ";").replace('.', ","),
        format!("sep=^\n{}", CLEAN.replace(',', "^")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}#TYPE Selected.System.Object\r\n{quoted}"),
        quoted.replace(',', ", "),
        format!("#{CLEAN}"),
        format!("Export of March,,\n\"By: me, today\"\n\n{CLEAN},,,,,\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("id,label", "Message-ID,Ground truth").replace("outcome", " VERDICT "),
        CLEAN.replace("attack,bec,junk", "Phish,BEC,TRUE").replace(",,junk,,", "N/A,NULL,1,NaN,"),
        format!("{CLEAN}{}", CLEAN.lines().next().unwrap()),
    ];
    for form in forms {
        assert_eq!(entries(&form), entries(CLEAN), "{form}");
    }
    let units = || "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
    assert_eq!(entries(units().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), entries(CLEAN));
    assert_eq!(entries(units().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), entries(CLEAN));
}

#[test]
fn stray_bytes_stop_only_a_column_that_is_used() {
    let clean = entries("id,outcome\na,junk\n");
    assert_eq!(entries(b"id,subject\xe9,outcome\na,caf\xe9\0,junk\n"), clean);
    assert_eq!(
        entries(b"{\"id\":\"a\",\"subject\":\"caf\xe9 \\ud83d\",\"outcome\":\"junk\"}"),
        clean
    );
    assert_refused(b"id,label,category\na,attack,caf\xe9\n", "row 2: \"caf\u{fffd}\" is not UTF-8");
}

#[test]
fn json_in_its_usual_shapes() {
    let objects = [
        json!({"id": "<c@x>", "outcome": true, "more": {"id": 1, "list": [{}]}, "label": null}),
        json!({"id": "<a@x>", "label": "attack", "category": "bec", "outcome": "junk", "score": 7.25,
               "time": "2026-03-01T10:00:00Z"}),
        json!({"score": -0.5, "id": 7, "label": "legit", "outcome": 0, "time": 1774448070}),
    ];
    let lines = objects.iter().map(|object| format!("{object}\n")).collect::<String>();
    let reply = json!({"schema": [{"name": "id"}], "results": objects, "next": null}).to_string();
    for form in [&lines, &lines.replace('<', "\\u003c"), &format!("{:#}", json!(objects)), &reply] {
        assert_eq!(entries(form), entries(CLEAN), "{form}");
    }
    let page = Table::from_page("t", "t", json!(objects).to_string().into());
    assert_eq!(read_table(&page).unwrap().0, entries(CLEAN));
    assert_refused(
        format!("{lines}{}", "{\"a\":\n".repeat(50_000)),
        "row 4: the JSON is cut short",
    );
    assert_refused(format!("{reply}\n{reply}"), "more follows the first reply");
    assert_refused(json!(objects).to_string().trim_end_matches(']'), "cut short");

    let (entries, account) =
        read_table(&Table::from_bytes("t", format!("{lines}{{\"id\": 1\n{lines}"))).unwrap();
    assert_eq!(
        (entries.len(), account.failed.count, account.failed.examples[0].row),
        (6, 1, Some(4))
    );
}

#[test]
fn a_json_key_may_first_appear_far_down() {
    let early = "{\"id\":\"a\",\"label\":\"attack\"}\n".repeat(20_000);
    let all = entries(early + "{\"id\":\"b\",\"label\":\"attack\",\"category\":\"bec\"}");
    assert_eq!(all.len(), 20_001);
    assert!(all[20_000].contains("bec"));
}

#[test]
fn workbooks_and_parquet() {
    for name in
        ["title-and-notes.xlsx", "epoch-1904.xlsx", "two-row-groups.parquet", "int96-times.parquet"]
    {
        let path =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
        assert_eq!(read_table(&Table::from_path(&path)).unwrap().0, entries(CLEAN), "{name}");
        let bytes = std::fs::read(path).unwrap();
        assert_eq!(entries(packed(0, &bytes)), entries(CLEAN), "{name}");
        assert!(read_table(&Table::from_bytes("t", bytes[..bytes.len() / 2].to_vec())).is_err());
    }
}

const PACKINGS: usize = 5;

fn packed(packing: usize, bytes: &[u8]) -> Vec<u8> {
    macro_rules! through {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }};
    }
    match packing {
        0 => through!(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast())),
        1 => through!(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast())),
        2 => through!(
            lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap()
        ),
        3 => zstd::encode_all(bytes, 1).unwrap(),
        _ => {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            zip.start_file("t.csv", zip::write::SimpleFileOptions::default()).unwrap();
            through!(zip).into_inner()
        }
    }
}

#[test]
fn random_tables_come_back_through_every_packing() {
    let mut random = fastrand::Rng::with_seed(3);
    // The largest spans several windows.
    for rows in [1, 40, 9000] {
        let (mut csv, mut objects) = (csv::Writer::from_writer(Vec::new()), Vec::new());
        csv.write_record(["id", "subject", "outcome"]).unwrap();
        for row in 0..rows {
            let subject: String = (0..40)
                .map(|_| random.choice("é\",;\r\n a".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            let (id, outcome) =
                (format!("\"{row}\",{}", random.u32(..)), ["junk", "inbox"][random.usize(..2)]);
            csv.write_record([&id, &subject, outcome]).unwrap();
            objects.push(json!({"id": id, "subject": subject, "outcome": outcome}));
        }
        let (csv, expected) = (csv.into_inner().unwrap(), entries(json!(objects).to_string()));
        assert_eq!(expected.len(), rows);
        for packing in 0..PACKINGS {
            let packed = packed(packing, &csv);
            assert_eq!(entries(&packed), expected);
            assert!(
                read_table(&Table::from_bytes("t", packed[..packed.len() - 9].to_vec())).is_err(),
                "{packing}"
            );
        }
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    assert_refused(
        format!("id,outcome\na,{}", "x".repeat(65 << 20)),
        "row 2: the row is longer than 64 MB",
    );
    assert_refused(format!("id,outcome\n{}", ",".repeat(20_000)), "16,384 columns");
    assert_refused(
        packed(3, format!("id,outcome\n{}", "x".repeat(40 << 20)).as_bytes()),
        "500 times",
    );
    assert_refused(
        (0..4).fold(CLEAN.as_bytes().to_vec(), |bytes, _| packed(0, &bytes)),
        "3 times over",
    );
}
