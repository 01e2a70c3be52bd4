//! Tables that are folders of part files.

use crate::{
    sandbox::Sandbox,
    score::{LABELS, counts},
};

const SCORE: &str = "score logs/vendor/ --labels labels.csv";

fn with_parts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("labels.csv", LABELS);
    for (file, content) in [
        ("day=1/part-0.csv", "id,outcome\na@x,junk\nb@x,junk\n"),
        ("_day=2/part-0.csv", "id,outcome\nb@x,inbox\nc@x,inbox\nd@x,junk\n"),
        ("day=3/part-0.csv", "id,outcome\n"),
        ("day=3/part-1.csv", ""),
        ("day=1/.part-0.csv.crc", "crc"),
        ("_SUCCESS", "{}"),
    ] {
        sandbox.write(&format!("logs/vendor/{file}"), content);
    }
    sandbox
}

#[test]
fn the_parts_of_a_folder_are_one_product_of_its_name() {
    let sandbox = with_parts();
    sandbox.json("init trial");
    sandbox.json("-C trial import logs/vendor --labels labels.csv");
    for report in [sandbox.json(SCORE), sandbox.json("-C trial report")] {
        let [product] = &report["products"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!((&product["name"], counts(product, "final")), (&"vendor".into(), [1, 1, 1, 1]));
    }
    assert_eq!(sandbox.json(SCORE)["join"]["rows"], 9);
}

#[test]
fn a_folder_whose_files_are_not_the_table_is_refused() {
    for (file, problem) in [
        ("product=b/part-0.csv", "its column product is in the names of folders"),
        ("_delta_log/0.json", "rows that were deleted"),
        ("_temporary/0/part-0.csv", "still being written"),
        ("part-1.csv._COPYING_", "still being written"),
        ("notes.txt", "a table needs id"),
    ] {
        let sandbox = with_parts();
        sandbox.write(&format!("logs/vendor/{file}"), "some,words\n");
        sandbox.run(SCORE).exits(2).says(problem);
    }
}

#[test]
fn a_folder_without_rows_is_refused() {
    let sandbox = with_parts();
    sandbox.write("other/_SUCCESS", "");
    sandbox.run(&format!("{SCORE} other")).exits(2).says("other: the folder has no table");
    sandbox.write("other/part-0.csv", "id,outcome\n");
    sandbox.run(&format!("{SCORE} other")).exits(2).says("other: none of its files has a row");
}

#[test]
fn two_folders_of_one_name_may_not_contradict_each_other() {
    let sandbox = with_parts();
    sandbox.write("old/vendor/part-7.csv", "id,outcome\na@x,inbox\n");
    sandbox.run(&format!("{SCORE} old/vendor")).exits(2).says("count as one product");
}
