//! Microsoft 365, Google Workspace and vendors' feeds: their exports, and mocks of their services.

mod exports;
mod feed;
mod graph;
mod logs;
mod mailboxes;
mod server;
mod workspace;
mod world;

use std::{fs, process::Stdio, thread, time::Duration};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A trial in the folder `t`, with the secrets beside it.
fn trial() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("init t").exits(0);
    sandbox.write("secret", graph::SECRET);
    sandbox.write(
        "key.json",
        json!({"client_email": "bench@logs.example", "private_key": workspace::KEY}).to_string(),
    );
    sandbox
}

/// Every service address is the mock's.
fn add_microsoft(sandbox: &Sandbox, url: &str, flags: &str) {
    let place =
        format!("--login-url {url} --api-url {url} --client-id app --client-secret file:secret");
    sandbox.run(&format!("-C t product add tenant m365://contoso {place} {flags}")).exits(0);
}

fn add_google(sandbox: &Sandbox, url: &str, flags: &str) {
    let place = format!("--login-url {url} --api-url {url} --key file:key.json");
    sandbox.run(&format!("-C t product add tenant google://example.com {place} {flags}")).exits(0);
}

fn watch_since(time: i64) -> String {
    format!("-C t watch --once --since {}", world::iso(time))
}

/// Kills `watch` at random moments, each some requests after its start, and then lets it finish.
fn watch_with_kills(sandbox: &Sandbox, since: i64, requests: impl Fn() -> usize) {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..4 {
        let fatal = requests() + random.usize(3..12);
        let mut child = sandbox.command(&watch_since(since)).stdout(Stdio::null()).spawn().unwrap();
        while requests() < fatal {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
            thread::sleep(Duration::from_millis(1));
        }
        thread::sleep(Duration::from_micros(random.u64(..3000)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    sandbox.run("-C t watch --once").exits(0);
}

fn report(sandbox: &Sandbox, labels: &str) -> Value {
    sandbox.write("labels.csv", labels);
    sandbox.run("-C t import --labels labels.csv").exits(0);
    sandbox.json("-C t report")
}

/// Every secret of the mocks starts alike.
#[track_caller]
fn assert_no_secret(sandbox: &Sandbox, output: &str) {
    let files = fs::read_dir(sandbox.path("t"))
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    for bytes in files.chain([output.as_bytes().to_vec()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("s3cret") && !text.contains(workspace::KEY.lines().nth(1).unwrap()));
    }
}
