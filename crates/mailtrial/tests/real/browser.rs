//! The review page and the report in headless Chromium, driven through ChromeDriver.

use std::{net::TcpListener, process::Command, thread, time::Duration};

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    served::{Served, http},
};

struct Browser {
    address: String,
    session: String,
    _driver: Served,
}

impl Browser {
    fn start() -> Browser {
        let driver =
            Served::start(Command::new("chromedriver").arg("--port=0"), "successfully on port ");
        let address = format!("127.0.0.1:{}", driver.announced.trim_end_matches('.'));
        let mut browser = Browser { address, session: String::new(), _driver: driver };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
        ];
        // Chromium refuses to start its sandbox as root.
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            flags.push("--no-sandbox");
        }
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": flags } } } }));
        browser.session =
            format!("/{}", started["sessionId"].as_str().expect("Chromium did not start"));
        browser
    }

    fn ask(&self, method: &str, command: &str, body: &str) -> Value {
        let Browser { address, session, .. } = self;
        let reply = http(
            address,
            &format!("{method} /session{session}{command}"),
            &format!("Host: {address}\r\n"),
            body,
        );
        serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take()
    }

    fn post(&self, command: &str, body: Value) -> Value {
        self.ask("POST", command, &body.to_string())
    }

    fn open(&self, url: &str) {
        assert_eq!(self.post("/url", json!({ "url": url })), Value::Null);
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    fn text(&self, selector: &str) -> String {
        let text = self.evaluate(&format!(
            "document.readyState == 'complete' && document.querySelector({selector:?})?.innerText"
        ));
        text.as_str().unwrap_or_default().into()
    }

    /// Waits for the page that says how many answers are then saved.
    #[track_caller]
    fn press(&self, key: &str, saved: usize) {
        let strokes = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes }] }),
        );
        for _ in 0..600 {
            if self.text("#saved").starts_with(&format!("{saved} ")) {
                return;
            }
            thread::sleep(Duration::from_millis(50));
        }
        panic!("after {key} the page says: {}", self.text("body"));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.ask("DELETE", "", "");
    }
}

fn serve(sandbox: &Sandbox, browser: &Browser) -> Served {
    let served = Served::start(&mut sandbox.command("review --author kim"), "http://");
    browser.open(&format!("http://{}", served.announced));
    served
}

#[test]
fn keys_label_and_undo_and_nothing_is_lost_to_a_reload_or_a_restart() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.json("init .");
    let rows: String =
        (0..200).map(|id| format!("m{id},alpha,inbox\nm{id},beta,quarantine\n")).collect();
    sandbox.write("log.csv", format!("id,product,outcome\n{rows}"));
    sandbox.json("import log.csv");
    let served = serve(&sandbox, &browser);
    assert!(!browser.text("body").contains("quarantine"));

    let first = browser.text("#id");
    browser.press("l", 1);
    let second = browser.text("#id");
    assert_ne!(first, second);
    browser.post("/refresh", json!({}));
    assert_eq!([browser.text("#id"), browser.text("#saved")], [&*second, "1 answer saved"]);
    browser.press("z", 0);
    assert_eq!(browser.text("#id"), first);
    browser.press("1", 1);
    browser.press("u", 2);
    let third = browser.text("#id");
    sandbox.run(&format!("show {first}")).says("attack, bec").says("legit by kim: review (undone)");

    drop(served);
    let _served = serve(&sandbox, &browser);
    assert_eq!(browser.text("#id"), third);
    assert!(!browser.text("#progress").contains("You can stop now"));
    (1..=10).for_each(|saved| browser.press("a", saved));
    assert!(browser.text("#progress").contains("You can stop now.\n\nbeta misses less than alpha"));
    let stream = &sandbox.json("report")["stream"];
    assert_eq!([&stream["labelled"], &stream["unsure"]], [11, 1]);
}

#[test]
fn hostile_mail_stays_inert_in_the_page_the_report_the_spreadsheets_and_the_terminal() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let trap = TcpListener::bind("127.0.0.1:0").unwrap();
    trap.set_nonblocking(true).unwrap();
    let bait = format!("http://{}/", trap.local_addr().unwrap());
    let markup = format!(
        "<script>document.title='owned'</script><img src={bait}a onerror=\"document.title='owned'\">\
         <style>@import url({bait}b);body{{display:none}}</style><form action={bait}c><input name=password></form>\
         <a href={bait}d>your bank</a><meta http-equiv=refresh content='0;url={bait}e'>"
    );
    let hostile = format!("=1+1 \u{1b}]0;owned\u{7}\u{1b}[2J {markup}");
    sandbox.json("init .");
    sandbox.write(
        "mail/hostile.eml",
        format!(
            "Message-ID: <=hostile@example.org>\nFrom: a@example.org\nSubject: {hostile}\nX-Spam-Status: Yes, secret-verdict\n\
             Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n{markup}\n\
             --b\nContent-Type: text/plain\n\n{markup}\n\
             --b\nContent-Type: image/svg+xml; name=\"<img src={bait}f>.svg\"\n\n<svg onload=alert(1)/>\n--b--\n"
        ),
    );
    sandbox.json("add mail --label attack");
    let category = hostile.replace('"', "\"\"");
    sandbox.write("a.csv", format!("id,label,category,outcome\n=hostile@example.org,attack,\"{category}\",inbox\nfine,legit,,inbox\n"));
    sandbox.json("import a.csv");

    let assert_inert = |selector: &str, foreign: &str| {
        assert!(browser.text(selector).contains("<script>document.title='owned'</script>"));
        assert_eq!(browser.evaluate(&format!("document.querySelectorAll({foreign:?}).length")), 0);
        assert_ne!(browser.evaluate("document.title"), "owned");
        assert_ne!(browser.evaluate("getComputedStyle(document.body).display"), "none");
    };
    let served = serve(&sandbox, &browser);
    assert_inert("main", "main :is(a, img, svg, script, style, form, input, meta, iframe)");
    let shown = browser.text("main");
    assert!(
        shown.contains(&format!("{bait}d"))
            && shown.contains("SHA-256")
            && !shown.contains("secret-verdict")
    );
    drop(served);

    let printed = [
        "report --full --html report.html --csv out --markdown report.md",
        "list",
        "review --export out/sample.csv",
    ];
    let printed = printed.map(|command| sandbox.run(command).exits(0).stdout).concat();
    assert!(printed.contains("=1+1") && !printed.contains(['\u{1b}', '\u{7}']));
    browser.open(&format!("file://{}", sandbox.path("report.html").display()));
    browser.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)");
    assert_inert(
        "main",
        "body :is(a:not([href^='#']), img, script, style, form, input, meta, iframe)",
    );
    assert!(!sandbox.read("report.md").contains('<'));
    for file in ["out/rates.csv", "out/sample.csv"] {
        let sheet = sandbox.read(file);
        assert!(sheet.contains("\"'=1+1") && !sheet.contains('\u{1b}'), "{sheet}");
        assert!([",=", ",\"=", "\n="].iter().all(|formula| !sheet.contains(formula)), "{sheet}");
    }
    assert!(trap.accept().is_err(), "something was fetched");
}
