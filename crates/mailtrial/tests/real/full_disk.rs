//! A disk that really fills up: a small tmpfs, in the mount namespace of `.ci/real`.

use std::process::Command;

use crate::{folder, sandbox::Sandbox};

fn mount(arguments: &[&str], sandbox: &Sandbox) {
    assert!(
        Command::new("mount").args(arguments).arg(sandbox.path("disk")).status().unwrap().success()
    );
}

#[test]
fn after_a_full_disk_a_rerun_gives_the_counts_of_an_undisturbed_run() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("disk")).unwrap();
    mount(&["-t", "tmpfs", "-o", "size=1m", "tmpfs"], &sandbox);
    let add = format!("add {} --label attack", folder("CORPUS").join("spam-2").display());
    for trial in ["disk/trial", "undisturbed"] {
        sandbox.json(&format!("init {trial}"));
        sandbox.json(&format!("-C {trial} product add keywords builtin:keywords"));
    }
    for step in [add.as_str(), "replay"] {
        sandbox.json(&format!("-C undisturbed {step}"));
        sandbox.run(&format!("-C disk/trial {step}")).exits(2).says("the disk is full");
        sandbox.json("-C disk/trial status");
        mount(&["-o", "remount,size=24m"], &sandbox);
        sandbox.write("disk/filler", "");
        sandbox.json(&format!("-C disk/trial {step}"));
        // Fills the disk again, but for room to open the ledger.
        assert!(std::fs::write(sandbox.path("disk/filler"), vec![1; 24 << 20]).is_err());
        let filler =
            std::fs::File::options().write(true).open(sandbox.path("disk/filler")).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - (96 << 10)).unwrap();
    }
    let counts =
        |trial: &str| sandbox.json(&format!("-C {trial} report"))["products"][0]["final"].clone();
    assert_eq!(counts("disk/trial"), counts("undisturbed"));
    assert!(Command::new("umount").arg(sandbox.path("disk")).status().unwrap().success());
}
