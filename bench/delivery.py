"""Times `mailtrial replay` to smtp-sink against smtplib and smtp-source, and one look at a large mailbox.

Usage: SERVERS=postfix .ci/real --run python3 bench/delivery.py [--runs N] [--mailbox N]

Needs `cargo build --release`. mailtrial and smtplib send the public corpus; smtp-source sends as
many made-up messages of the same mean size.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAILTRIAL = str(Path(__file__).resolve().parent.parent / "target/release/mailtrial")
SINK = "127.0.0.1:17525"

# It times itself, so that neither starting Python nor reading the files counts against it.
SMTPLIB = """
import pathlib, re, smtplib, sys, threading, time
mail = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).glob('*/*.txt')]
jobs = int(sys.argv[2])
def send(part):
    with smtplib.SMTP('127.0.0.1', 17525, 'example.test') as server:
        for message in part:
            server.sendmail('a@example.test', ['b@example.test'], re.sub(rb'\\r?\\n', b'\\r\\n', message))
start = time.perf_counter()
threads = [threading.Thread(target=send, args=(mail[job::jobs],)) for job in range(jobs)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(time.perf_counter() - start)
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def timed(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def sending(folder: Path, runs: int) -> None:
    corpus, trial, copy = Path(os.environ["CORPUS"]), folder / "trial", folder / "copy"
    sizes = [path.stat().st_size for path in corpus.glob("*/*.txt")]
    run(MAILTRIAL, "init", trial)
    for group in sorted(path for path in corpus.iterdir() if path.is_dir()):
        run(MAILTRIAL, "-C", trial, "add", group, "--label", "legit" if "ham" in group.name else "attack")
    run(MAILTRIAL, "-C", trial, "product", "add", "sink", f"smtp://{SINK}", "--to", "b@example.test")
    sink = subprocess.Popen(["smtp-sink", "-u", "nobody", SINK, "100"])
    time.sleep(0.5)
    try:
        for jobs in ["1", "8"]:
            seconds: dict[str, list[float]] = {"mailtrial": [], "smtplib": [], "smtp-source": []}
            for _ in range(runs):
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(trial, copy)
                seconds["mailtrial"].append(timed(MAILTRIAL, "-C", copy, "replay", "--jobs", jobs))
                seconds["smtplib"].append(float(run(sys.executable, "-c", SMTPLIB, corpus, jobs)))
                shape = ["-m", str(len(sizes)), "-l", str(sum(sizes) // len(sizes)), "-M", "example.test"]
                seconds["smtp-source"].append(timed("smtp-source", "-d", "-s", jobs, *shape, SINK))
            rates = [f"{name} {len(sizes) / statistics.median(all):,.0f}" for name, all in seconds.items()]
            print(f"messages a second on {jobs} kept connections: {', '.join(rates)}")
    finally:
        sink.terminate()


def looking(folder: Path, runs: int, messages: int) -> None:
    path, trial = Path(os.environ["SCRATCH"]) / "postfix", folder / "watched"
    home = path / "mail/large"
    for name in ["cur", "new", "tmp"]:
        (home / "Maildir" / name).mkdir(parents=True)
    for number in range(messages):
        text = f"From: a@example.test\nMessage-ID: <{number}@example.test>\nSubject: Old\n\nHello\n"
        (home / f"Maildir/cur/{number}.bench:2,").write_text(text)
    run("chown", "-R", "nobody", home)
    (folder / "one.eml").write_text("From: a@example.test\nSubject: New\n\nHello\n")
    run(MAILTRIAL, "init", trial)
    run(MAILTRIAL, "-C", trial, "add", folder / "one.eml", "--label", "legit")
    flags = ["--to", "large@example.test", "--mailbox", "imap://127.0.0.1:17143", "--timeout", "10m"]
    flags += ["--mailbox-password", f"file:{path}/password"]
    run(MAILTRIAL, "-C", trial, "product", "add", "path", "smtp://127.0.0.1:17025", *flags)
    first = timed(MAILTRIAL, "-C", trial, "replay")
    looks = [timed(MAILTRIAL, "-C", trial, "watch", "--once") for _ in range(runs)]
    print(f"{messages:,} messages: first replay {first:.1f} s, then one look {statistics.median(looks):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mailbox", type=int, default=100_000, help="its size; 0 leaves it out")
    parser.add_argument("--no-sending", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.no_sending:
            sending(Path(folder), arguments.runs)
        if arguments.mailbox:
            looking(Path(folder), arguments.runs, arguments.mailbox)


if __name__ == "__main__":
    main()
