//! The Spark job on a real cluster of two executors, against one machine's report.

use std::{
    fs::{self, File},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{Child, Command},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::{
    folder,
    logs::{self, LOGS},
    sandbox::{Finished, Sandbox},
};

const CLUSTER: &str = "local-cluster[2,1,1024]";
const PATIENCE: Duration = Duration::from_secs(400);

/// Stands in for the binary, and logs each call with the executor that made it. The first call that
/// matches HELD waits for its executor to die.
const WRAPPER: &str = r#"#!/bin/bash
java=$PPID
while [ "$(cat /proc/$java/comm)" != java ]; do java=$(ps -o ppid= -p $java | tr -d ' '); done
echo "$java $*" >>SANDBOX/calls
if [[ "$*" == HELD ]] && mkdir SANDBOX/holding 2>/dev/null; then
  echo $java >SANDBOX/holding/pid && mv SANDBOX/holding/pid SANDBOX/held
  while kill -0 $java; do sleep 0.1; done
  exit 1
fi
exec BINARY "$@"
"#;

struct Job<'a> {
    sandbox: &'a Sandbox,
    submitted: Child,
    /// Each job is three Java machines, so they take turns.
    _turn: MutexGuard<'static, ()>,
}

impl<'a> Job<'a> {
    fn submit(sandbox: &'a Sandbox, master: &str, binary: &Path, arguments: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let python = folder("CACHE").join("spark/bin/python");
        let mut find = Command::new(&python);
        let found = Finished::of(find.args(["-c", "import pyspark; print(pyspark.__path__[0])"]));
        let installed = found.exits(0).stdout;
        // Executors work in Spark's home, and leave their files there.
        let home = sandbox.path("spark-home");
        fs::create_dir(&home).unwrap();
        for name in ["bin", "jars", "python"] {
            symlink(Path::new(installed.trim()).join(name), home.join(name)).unwrap();
        }
        let submitted = Command::new(home.join("bin/spark-submit"))
            .args(["--master", master, "--conf", "spark.ui.enabled=false"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../spark/mailtrial_job.py"))
            .args(shlex::split(arguments).unwrap())
            .arg("--binary")
            .arg(binary)
            .envs([("SPARK_HOME", &home), ("SPARK_LOCAL_DIRS", &home), ("PYSPARK_PYTHON", &python)])
            .envs([("SPARK_LOCAL_IP", "127.0.0.1"), ("SPARK_LOCAL_HOSTNAME", "localhost")])
            .current_dir(sandbox.path(""))
            .stdout(File::create(sandbox.path("stdout")).unwrap())
            .stderr(File::create(sandbox.path("stderr")).unwrap())
            .spawn()
            .unwrap();
        Job { sandbox, submitted, _turn }
    }

    fn wait_until(&mut self, is_reached: impl Fn(&Sandbox) -> bool) -> Option<i32> {
        let start = Instant::now();
        while !is_reached(self.sandbox) {
            if let Some(status) = self.submitted.try_wait().unwrap() {
                return status.code();
            }
            assert!(start.elapsed() < PATIENCE, "{}", self.sandbox.read("stderr"));
            thread::sleep(Duration::from_millis(100));
        }
        None
    }

    fn finish(mut self) -> Finished {
        let code = self.wait_until(|_| false).unwrap_or(-1);
        Finished { code, stdout: self.sandbox.read("stdout"), stderr: self.sandbox.read("stderr") }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let _ = self.submitted.kill();
        let _ = self.submitted.wait();
    }
}

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_mailtrial"))
}

/// Kills the executor that makes the call which has `step` in it and ends with `end`, and expects
/// another executor to make that call again.
fn with_executor_killed(sandbox: &Sandbox, arguments: &str, step: &str, end: &str) -> Finished {
    let script = (WRAPPER.replace("HELD", &format!("*'{step}'*'{end}'")))
        .replace("SANDBOX/", &sandbox.path("").to_string_lossy())
        .replace("BINARY", &binary().to_string_lossy());
    let wrapper = sandbox.write("wrapper", script);
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();

    let mut job = Job::submit(sandbox, CLUSTER, &wrapper, arguments);
    let ended = job.wait_until(|sandbox| sandbox.path("held").exists());
    assert_eq!(ended, None, "{}", sandbox.read("stderr"));
    let executor = sandbox.read("held").trim().to_owned();
    let command_line = fs::read_to_string(format!("/proc/{executor}/cmdline")).unwrap();
    assert!(command_line.contains("CoarseGrainedExecutorBackend"), "{command_line}");
    Finished::of(Command::new("kill").args(["-KILL", &executor])).exits(0);
    let finished = job.finish().exits(0).says("Lost executor").says("ExecutorLostFailure");

    let calls = sandbox.read("calls");
    let tries = calls.lines().filter(|call| call.contains(step) && call.ends_with(end));
    let callers: Vec<_> = tries.map(|call| call.split(' ').next().unwrap()).collect();
    assert!(callers.len() > 1 && callers[0] == executor && callers[1] != executor, "{calls}");
    finished
}

/// With a table in a binary format, and names that Hadoop would take for patterns.
fn with_logs() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    logs::write(&sandbox, 20_000);
    let packed = zstd::encode_all(&b"id,outcome\n5@x,junk\n6@x,inbox\n"[..], 1).unwrap();
    sandbox.write("logs/odd/[a], {b} 100%*.csv.zst", packed);
    (sandbox, format!("score logs/odd {LOGS} --json --window 30h"))
}

#[test]
fn tables_give_the_report_of_one_machine() {
    let (sandbox, score) = with_logs();
    let expected = sandbox.run(&format!("{score} --html one.html")).exits(0);
    let job =
        Job::submit(&sandbox, CLUSTER, binary(), &format!("{score} --shards 4 --html many.html"));
    assert_eq!(job.finish().exits(0).stdout, expected.stdout);
    assert_eq!(sandbox.read("many.html"), sandbox.read("one.html"));
}

#[test]
fn tables_give_that_report_though_an_executor_dies_with_its_shuffle_files() {
    let (sandbox, score) = with_logs();
    let finished = with_executor_killed(&sandbox, &format!("{score} --shards 5"), "join", " 3");
    assert_eq!(finished.stdout, sandbox.run(&score).exits(0).stdout);
}

#[test]
fn a_replay_gives_the_report_of_one_machine_though_an_executor_dies() {
    let sandbox = Sandbox::new();
    sandbox.json("init trial");
    for (group, label) in [("hard-ham-1", "legit"), ("spam-1", "attack")] {
        let group = folder("CORPUS").join(group);
        sandbox.json(&format!("-C trial add {} --label {label}", group.display()));
    }
    sandbox.json("-C trial product add keywords builtin:keywords");
    sandbox.json("-C trial product add grep --command 'grep -ci remove' --exit 0=junk,1=inbox");
    let arguments = "replay trial --shards 3 --json --export many.bundle";
    let merged = with_executor_killed(&sandbox, arguments, "replay", "--shard 2/3").json();
    assert_eq!(merged["products"][1]["final"]["fpr"]["n"], 250);

    sandbox.json("-C trial replay");
    sandbox.json("-C trial export one.bundle");
    let expected = sandbox.json("verify one.bundle");
    for report in [merged, sandbox.json("verify many.bundle")] {
        for part in ["summary", "mail", "products", "comparisons", "thresholds", "leaders"] {
            assert_eq!(report[part], expected[part], "{part}");
        }
    }
}

#[test]
fn a_table_that_an_executor_refuses_ends_the_job_in_the_words_of_score() {
    let (sandbox, score) = with_logs();
    sandbox.write("logs/gateway/day=4/part-0.csv", "id,outcome\n1@x,parked\n");
    let expected = sandbox.run(&score).exits(2).says("parked");
    let finished = Job::submit(&sandbox, "local[2]", binary(), &score).finish().exits(2);
    assert_eq!(finished.json(), expected.json());
}
