use crate::sandbox::Sandbox;

#[test]
fn the_demo_is_a_real_trial_of_made_up_mail() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("demo here");
    assert_eq!(report["caveats"][0]["kind"], "made-up-mail");
    assert!(sandbox.read("here/report.html").contains("made up"));
    let errors = |product: usize| {
        ["fn", "fp"].map(|count| report["products"][product]["final"][count].as_u64().unwrap())
    };
    let [usual, strict, nothing] = [0, 1, 2].map(errors);
    assert!(strict[0] < usual[0] && strict[1] > usual[1]);
    assert_eq!(nothing, [800, 0]);
    assert_eq!(report["products"][0]["categories"].as_array().unwrap().len(), 8);
    assert_eq!(
        sandbox.json("-C here list --missed --product keywords --limit 1")["total"],
        usual[0]
    );
    assert_eq!(sandbox.json("demo here")["products"], report["products"]);
    sandbox.json("init mine");
    sandbox.run("demo mine").exits(2).says("a trial of your own");
}
