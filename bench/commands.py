"""Every other command, on a small trial and on a large one."""

import json
import re
import subprocess
import time
import urllib.request
from functools import partial
from pathlib import Path

from tables import ID, IS_ATTACK, LABELS, write
from timing import MAILTRIAL, Bench, Run, Trial, median, run, show

WITHOUT_A_TRIAL = [
    "--help",
    "bound 6 400",
    "bound 123,456,789 1,000,000,000,000",
    "size --rate 1/250,000 --true-rate 1/500,000",
    "odds --rate 1/2500 --messages 2500",
    "claim --fpr 1/250,000 --legit 2,500",
    "queries --from 2026-03-01 --to 2026-03-15",
]
THAT_READ = ["status", "report", "trend", "check --max-fnr 50%", "list --missed"]


def small(bench: Bench) -> None:
    for line in WITHOUT_A_TRIAL:
        bench.compare(f"`{line}`", partial(run, MAILTRIAL, *line.split()))
    show("`init`", run(MAILTRIAL, "init", bench.folder / "new"))
    show("`demo`", run(MAILTRIAL, "demo", bench.folder / "demo"))
    on_a_trial(bench, 4_000)


def large(bench: Bench) -> None:
    on_a_trial(bench, bench.scaled(1_000_000))


def on_a_trial(bench: Bench, size: int) -> None:
    numbers = f"FROM range({size}) AS numbers(i)"
    labels, trial = bench.folder / "labels.csv", bench.trial()
    write(f"{LABELS} {numbers}", labels)
    tables = [bench.folder / f"{name}.csv" for name in "abc"]
    for seed, table in enumerate(tables):
        noise = " + ".join(f"hash(i, {seed}, {part}) % 1000" for part in range(4))
        score = f"({noise}) / 500 + if({IS_ATTACK}, 5, 0)"
        outcome = f"if({score} > 6.{seed + 5}, 'junk', 'inbox')"
        write(f"SELECT {ID} AS id, {outcome} AS outcome, {score} AS score {numbers}", table)
    show(
        f"`import`, {size:,} messages with scores from 3 products",
        trial("import", *tables, "--labels", labels),
    )
    for line in THAT_READ:
        bench.compare(f"`{line}`", partial(trial, *line.split()))
    bench.compare("`report --html`", lambda: trial("report", "--html", bench.folder / "page.html"))
    message = json.loads(trial("--json", "list", "--limit", "1").output)["messages"][0]["id"]
    bench.compare("`show`", lambda: trial("show", message))
    show("`relabel`", trial("relabel", message, "--label", "attack", "--reason", "a test"))
    show("`status`, first after that", trial("status"))
    show("`lock`", trial("lock"))
    plan, bundle = trial.folder / "trial.toml", bench.folder / "bundle"
    plan.write_text(plan.read_text().replace('window = "48h"', 'window = "24h"'))
    show("`amend`", trial("amend", "--reason", "a test"))
    bench.compare("`export`", lambda: trial("export", bundle))
    bench.compare("`verify`", lambda: run(MAILTRIAL, "verify", bundle))
    bench.compare("`merge`, 2 bundles", lambda: run(MAILTRIAL, "merge", bundle, bundle))
    show("`forget`", trial("forget", "--before", "2100-01-01", "--yes"))
    review(bench, tables)


def review(bench: Bench, tables: list[Path]) -> None:
    trial = bench.trial()
    trial("import", *tables)
    show("`review --export`", trial.copy()("review", "--export", bench.folder / "sample.csv"))
    for goal in ["compare", "rates"]:
        answers = labelled(trial.copy(), goal)
        show(f"`review --goal {goal}`, from a key to the next message", median(answers))


def labelled(trial: Trial, goal: str) -> list[Run]:
    """Answers as the page's form does, and times each answer until the next page is there."""
    command = [MAILTRIAL, "-C", str(trial.folder), "review", "--no-open", "--goal", goal]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        assert server.stdout
        url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        origin = {"Origin": "/".join(url.split("/")[:3])}
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page, runs = browser.open(url).read().decode(), []
        for number in range(30):
            actions = re.findall(r'formaction="(answer/[^"]*)"', page)
            request = urllib.request.Request(url + actions[number % 2], b"", origin)
            start = time.perf_counter()
            page = browser.open(request).read().decode()
            seconds = time.perf_counter() - start
            assert f">{number + 1} answer" in page
            peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            runs.append(Run(seconds, int(peak) / 1024, ""))
        return runs
    finally:
        server.terminate()
        server.wait()
