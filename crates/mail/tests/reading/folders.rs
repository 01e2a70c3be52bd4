use std::fs;

use mailtrial_mail::Role;
use mailtrial_model::Label;

use super::*;

fn read_files(files: &[(&str, String)], root: &str) -> Vec<Item> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    collect(&Options::default(), |reader| reader.path(&folder.path().join(root)))
}

#[test]
fn any_messages_come_back_from_a_maildir_and_from_mh() {
    let messages = awkward_messages(&mut fastrand::Rng::with_seed(2));
    let maildir: Vec<String> =
        messages.iter().map(|text| format!("{SEPARATOR}{text}{SEPARATOR}{text}")).collect();
    for (names, messages) in [
        (["m/cur/1;2,S", "m/cur/2!2,", "m/new/3", "m/new/4"], maildir),
        (["m/1", "m/2", "m/3", "m/4"], messages),
    ] {
        let files: Vec<_> = names.into_iter().zip(messages.clone()).collect();
        assert!(texts(&read_files(&files, "m")) == messages);
    }
}

#[test]
fn what_a_mail_program_keeps_beside_its_mail_is_skipped() {
    let names = [
        "m/,3",
        "m/._1.eml",
        "m/Inbox.mozmsgs/a.wdseml",
        "m/Inbox.msf",
        "m/cur/1;2,ST",
        "m/tmp/1700000000.1.host",
    ];
    let items = read_files(&names.map(|name| (name, message("1"))), "m");
    assert_eq!(
        outline(&items),
        ["Deleted", "Housekeeping", "Housekeeping", "Housekeeping", "Deleted", "Housekeeping"]
    );
}

#[test]
fn content_decides_the_format_and_a_name_only_whether_no_mail_is_a_failure() {
    let emlx = format!("{}   \n{}<?xml version=\"1.0\"?>\n", message("3").len(), message("3"));
    let files = [
        ("m/a.msg", message("1")),
        ("m/b.mbox/mbox", mboxrd(&[message("2")])),
        ("m/c.emlx", emlx),
        ("m/d.eml", "no headers\n".into()),
        ("m/e.json", "{\"Subject\": \"x\"}".into()),
    ];
    let items = read_files(&files, "m");
    assert_eq!(outline(&items), ["1", "2", "3", "NoHeaders", "NotMail"]);
    assert_eq!(texts(&items[..3]), ["1", "2", "3"].map(message));
}

#[test]
fn folders_above_the_given_path_have_no_say_except_in_a_maildir() {
    for (root, role) in [("Trash/samples", None), ("Trash/.Junk/cur", Some(Role::Junk))] {
        let items = read_files(&[(&format!("{root}/1"), message("1"))], root);
        assert_eq!(mail(&items[0]).filing.role(), role);
    }
}

#[test]
fn a_trec_index_is_resolved_from_its_folder_and_a_missing_file_fails() {
    let index = "spam ../data/inmail.1\r\nham ../data/inmail.2\nham ../data/gone\nmaybe x\n";
    let files = [
        ("full/index", index.into()),
        ("data/inmail.1", message("1")),
        ("data/inmail.2", message("2")),
    ];
    let items = read_files(&files, "full/index");
    assert_eq!(outline(&items), ["1", "2", "Io", "Damaged"]);
    assert_eq!([0, 1].map(|index| mail(&items[index]).label), Label::ALL.map(Some));
}
