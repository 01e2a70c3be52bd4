"""`replay` into scanning filters, beside their own clients."""

import json
from functools import partial
from pathlib import Path

from mail import CORPUS_MESSAGES, added, write_files, write_mbox
from timing import Bench, Run, Trial, run, show

DO_NOTHING = "127.0.0.1:17353"


def replayed(trial: Trial, size: int) -> Run:
    done = trial("--json", "replay")
    assert json.loads(done.output)["products"][0]["judged"] == size, done.output
    return done


def rspamc(address: str, files: Path) -> Run:
    return run("rspamc", "-h", address, "-n", "8", "-t", "600", files)


def spamc(files: Path) -> Run:
    # xargs exits with 123 when spamc has called a message spam.
    line = 'find "$0" -type f | xargs -P 8 -n 1 sh -c \'spamc -x -c -d 127.0.0.1 -p 17830 <"$0"\''
    return run("sh", "-c", line, files, exits=[0, 123])


def prepare(bench: Bench, size: int, url: str) -> tuple[Trial, Path]:
    files = write_files(bench.folder / f"{size}-{url.split(':')[0]}", size)
    trial = bench.trial()
    added(trial, files, size)
    # The clients send the bytes as they are, and the filter must have the same work from both.
    trial("product", "add", "filter", url, "--verbatim", "--timeout", "10m")
    return trial, files


def copy_replayed(trial: Trial, size: int) -> Run:
    return replayed(trial.copy(), size)


def do_nothing(bench: Bench) -> None:
    for size in [100, bench.scaled(5 * CORPUS_MESSAGES)]:
        trial, files = prepare(bench, size, f"rspamd://{DO_NOTHING}")
        bench.compare(
            f"`replay`, {size:,} messages into a do-nothing rspamd",
            partial(copy_replayed, trial, size),
            {"`rspamc -n 8`": partial(rspamc, DO_NOTHING, files)},
        )


def real_filters(bench: Bench) -> None:
    size = bench.scaled(2_000)
    trial, files = prepare(bench, size, "rspamd://127.0.0.1:17333")
    bench.compare(
        f"`replay`, {size:,} messages into rspamd",
        partial(copy_replayed, trial, size),
        {"`rspamc -n 8`": partial(rspamc, "127.0.0.1:17333", files)},
    )
    size = bench.scaled(400)
    trial, files = prepare(bench, size, "spamd://127.0.0.1:17830")
    bench.compare(
        f"`replay`, {size:,} messages into spamd",
        partial(copy_replayed, trial, size),
        {"8 of `spamc`": partial(spamc, files)},
    )


def whole_trial(bench: Bench) -> None:
    size, trial = bench.scaled(750_000), bench.trial()
    mbox = write_mbox(bench.folder / "mbox", size)
    work = f"`add`, {size:,} messages, {mbox.stat().st_size / 1e9:.1f} GB"
    steps = [show(work, added(trial, mbox, size, "legit"))]
    mbox.unlink()
    trial("product", "add", "filter", f"rspamd://{DO_NOTHING}")
    steps.append(show("`replay` into a do-nothing rspamd", replayed(trial, size)))
    steps.append(show("`report`", trial("report")))
    seconds, megabytes = sum(one.seconds for one in steps), max(one.megabytes for one in steps)
    show("In all", Run(seconds, megabytes, ""))
