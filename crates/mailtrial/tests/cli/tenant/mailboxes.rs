//! Mailboxes in Microsoft 365 and Gmail: watched, handed to scanners, and as a source for `add`.

use serde_json::json;

use super::{graph::Graph, server::Server, workspace::Workspace, world::*, *};

const FLAGS: &str = "--log none --read-mailbox ann@example.com";

type Change<'a> = &'a dyn Fn(&dyn Fn(&mut Mailbox));

/// Runs the test on each platform. The mocks fail it at any write.
fn on_both(test: impl Fn(&Sandbox, Change)) {
    let (server, sandbox) = (Server::start(Graph::default()), trial());
    add_microsoft(&sandbox, &server.url, FLAGS);
    test(&sandbox, &|change| change(&mut server.state().mailbox));
    drop(server.state());
    let (server, sandbox) = (Server::start(Workspace::default()), trial());
    add_google(&sandbox, &server.url, FLAGS);
    test(&sandbox, &|change| change(&mut server.state().mailbox));
    drop(server.state());
}

fn verdict(sandbox: &Sandbox, id: &str, product: usize) -> Value {
    let shown = sandbox.json(&format!("-C t show \"{id}+'@sender.example\""));
    shown["products"].as_object().unwrap().values().nth(product).unwrap()["final"].clone()
}

#[test]
fn only_a_fresh_first_sight_is_a_verdict_and_later_moves_are_hints() {
    on_both(|sandbox, change| {
        change(&|mailbox| {
            mailbox.deliver("junkemail", now() - HOUR, message("old", "Seen late"));
            mailbox.deliver("inbox", now(), message("moved", "Hello"));
            mailbox.deliver("junkemail", now(), message("junk", "Buy"));
            mailbox.deliver("Projects", now(), message("filed", "By a rule"));
            mailbox.deliver("sentitems", now(), message("sent", "Mine"));
            let internal =
                "X-MS-Exchange-Organization-AuthAs: Internal\r\nFrom: Cy <cy@example.com>\r\n";
            mailbox.deliver("inbox", now(), internal.to_owned() + &message("internal", "Lunch"));
            (0..25).for_each(|number| {
                mailbox.deliver("inbox", now(), message(&number.to_string(), "Hi"))
            });
        });
        sandbox.run(&watch_since(now() - DAY)).exits(0);
        change(&|mailbox| mailbox.file(1, "junkemail"));
        assert_eq!(sandbox.json("-C t watch --once")["products"][0]["observations"], 1);
        change(&|mailbox| {
            mailbox.deliver("inbox", now(), message("after", "The cursor expired"));
            mailbox.expire_cursors();
        });
        sandbox.run("-C t watch --once").exits(0).says("record of changes had expired");
        assert_eq!(sandbox.json("-C t status")["messages"], 30);
        let verdicts = ["old", "moved", "junk", "filed", "after"].map(|id| verdict(sandbox, id, 0));
        assert_eq!(verdicts, ["missing", "inbox", "junk", "missing", "inbox"]);
        // A mailbox lacks the quarantine.
        let report = report(sandbox, "id,label\nmoved+'@sender.example,legit\n");
        assert!(report["products"][0]["final"]["fpr"].is_null());
    });
}

#[test]
fn live_mail_goes_once_to_the_scanners_that_asked_for_it() {
    on_both(|sandbox, change| {
        let filter = crate::mock::Mock::start(crate::mock::spamd);
        sandbox
            .run(&format!("-C t product add candidate spamd://{} --live", filter.address))
            .exits(0);
        sandbox.run("-C t product add other builtin:keywords").exits(0);
        sandbox.run("-C t watch --once").exits(0);
        change(&|mailbox| {
            mailbox.deliver("inbox", now() + 1000, message("first", "The first body"));
            mailbox.deliver("junkemail", now() + 1000, message("second", "The second body"));
        });
        sandbox.run("-C t watch --once").exits(0);
        let sent = filter.received().len();
        assert!(
            ["first body", "second body"]
                .iter()
                .all(|body| filter.received().concat().contains(body))
        );
        change(&|mailbox| mailbox.file(0, "junkemail"));
        sandbox.run("-C t watch --once").exits(0);
        assert_eq!(filter.received().len(), sent);
        let status = sandbox.json("-C t status");
        let judged = [0, 1, 2].map(|product| status["products"][product]["judged"].clone());
        assert_eq!((&status["messages"], judged), (&json!(2), [2, 2, 0].map(Value::from)));
    });
}

#[test]
fn a_mailbox_that_is_refused_is_named_and_the_others_are_read() {
    let (server, sandbox) = (Server::start(Graph::default()), trial());
    server.state().mailbox.deliver("inbox", now(), message("one", "Hello"));
    server.state().denied = vec!["bob@"];
    add_microsoft(
        &sandbox,
        &server.url,
        "--log none --read-mailbox bob@example.com,ann@example.com",
    );
    sandbox.run(&watch_since(now() - HOUR)).exits(2).says("bob@example.com").says("Mail.Read");
    assert_eq!(sandbox.json("-C t status")["messages"], 1);
}

#[test]
fn add_draws_kept_mail_and_finds_attacks_in_any_folder() {
    on_both(|sandbox, change| {
        change(&|mailbox| {
            for (number, folder) in ["inbox", "Projects", "junkemail", "sentitems", "deleteditems"]
                .repeat(4)
                .into_iter()
                .enumerate()
            {
                mailbox.deliver(
                    folder,
                    now() - DAY,
                    message(&format!("{folder}{number}"), &format!("Body {number}")),
                );
            }
        });
        assert_eq!(sandbox.json("-C t add --from tenant --label legit --sample 3")["added"], 3);
        let all = sandbox.json("-C t add --from tenant --label legit --sample 100");
        assert_eq!((&all["added"], &all["duplicates"]), (&json!(5), &json!(3)));
        sandbox.write("ids.csv", "id\n<junkemail2+'@sender.example>\ndeleteditems4+'@sender.example\nnowhere@sender.example\n");
        let found = sandbox
            .run("--json -C t add --from tenant --label attack --ids ids.csv")
            .exits(3)
            .json();
        assert_eq!((&found["added"], &found["failed"]), (&json!(2), &json!(1)));
        sandbox.run("-C t report").says("are the verdicts of tenant");
    });
}
