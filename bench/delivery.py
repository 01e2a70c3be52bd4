"""`replay` to smtp-sink beside smtplib and smtp-source, and one look at a large mailbox."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from mail import CORPUS_MESSAGES, added, write_files
from timing import Bench, Run, Trial, run, show

SINK = "127.0.0.1:17525"

# It times itself, so that neither starting Python nor reading the files counts against it.
SMTPLIB = """
import pathlib, re, smtplib, sys, threading, time
mail = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).iterdir()]
jobs = int(sys.argv[2])
def send(part):
    with smtplib.SMTP('127.0.0.1', 17525, 'example.test') as server:
        for message in part:
            lines = re.sub(rb'\\r?\\n', b'\\r\\n', message)
            server.sendmail('a@example.test', ['b@example.test'], lines)
start = time.perf_counter()
threads = [threading.Thread(target=send, args=(mail[job::jobs],)) for job in range(jobs)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(time.perf_counter() - start)
"""


def sent(trial: Trial, jobs: str) -> Run:
    return trial.copy()("replay", "--jobs", jobs)


def smtplib(files: Path, jobs: str) -> Run:
    return run(sys.executable, "-c", SMTPLIB, files, jobs).by_its_own_clock()


def sending(bench: Bench) -> None:
    size, trial = bench.scaled(2 * CORPUS_MESSAGES), bench.trial()
    files = write_files(bench.folder / "files", size)
    added(trial, files, size)
    trial("product", "add", "sink", f"smtp://{SINK}", "--to", "b@example.test")
    # smtp-source makes its own messages, of the same mean size.
    length = sum(path.stat().st_size for path in files.iterdir()) // size
    source = ["smtp-source", "-d", "-m", str(size), "-l", str(length), "-M", "example.test"]
    sink = subprocess.Popen(["smtp-sink", "-u", "nobody", SINK, "100"])
    time.sleep(0.5)
    try:
        for jobs in ["1", "8"]:
            bench.compare(
                f"`replay --jobs {jobs}`, {size:,} messages to `smtp-sink`",
                partial(sent, trial, jobs),
                {
                    "smtplib": partial(smtplib, files, jobs),
                    "`smtp-source`": partial(run, *source, "-s", jobs, SINK),
                },
            )
    finally:
        sink.terminate()


def looking(bench: Bench) -> None:
    size, trial = bench.scaled(100_000), bench.trial()
    path = Path(os.environ["SCRATCH"]) / "postfix"
    home = path / "mail/large"
    for name in ["cur", "new", "tmp"]:
        (home / "Maildir" / name).mkdir(parents=True)
    for number in range(size):
        text = f"From: a@example.test\nMessage-ID: <{number}@example.test>\nSubject: Old\n\nHello\n"
        (home / f"Maildir/cur/{number}.bench:2,").write_text(text)
    run("chown", "-R", "nobody", home)
    (bench.folder / "one.eml").write_text("From: a@example.test\nSubject: New\n\nHello\n")
    trial("add", bench.folder / "one.eml", "--label", "legit")
    flags = ["--to", "large@example.test", "--mailbox", "imap://127.0.0.1:17143"]
    flags += ["--timeout", "10m", "--mailbox-password", f"file:{path}/password"]
    trial("product", "add", "path", "smtp://127.0.0.1:17025", *flags)
    show(f"The first `replay` to a Dovecot mailbox of {size:,} messages", trial("replay"))
    bench.compare("`watch --once` there, with nothing new", lambda: trial("watch", "--once"))
