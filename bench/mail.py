"""`add`, on copies of the public corpus in each container."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import count, islice
from pathlib import Path

from timing import CORPUS, Bench, Run, Trial, run

CORPUS_MESSAGES = 6_046
PACKERS = {"gz": "gzip -1", "bz2": "bzip2", "xz": "xz -1", "zst": "zstd -q"}


@cache
def corpus(groups: str) -> list[bytes]:
    paths = sorted(CORPUS.glob(f"{groups}/*.txt"))
    return [re.sub(rb"\AFrom .*\n", b"", path.read_bytes()) for path in paths]


def copies(messages: list[bytes], size: int) -> Iterator[bytes]:
    """Each copy gets a header of its own, so that every message is new to the trial."""
    endless = (b"X-Copy: %d\n%s" % (copy, one) for copy in count() for one in messages)
    return islice(endless, size)


def write_mbox(path: Path, size: int, groups: str = "*") -> Path:
    quoted = [re.sub(rb"(?m)^(>*From )", rb">\1", one) for one in corpus(groups)]
    with path.open("wb") as mbox:
        for message in copies(quoted, size):
            mbox.write(b"From bench@example.org Mon Jan  1 00:00:00 2024\n%s\n" % message)
    return path


def write_files(folder: Path, size: int, ending: str = ".eml") -> Path:
    folder.mkdir(parents=True)
    for number, message in enumerate(copies(corpus("*"), size)):
        (folder / f"{number}{ending}").write_bytes(message)
    return folder


def added(trial: Trial, path: Path, size: int, label: str = "attack") -> Run:
    done = trial("--json", "add", path, "--label", label)
    assert json.loads(done.output)["added"] == size, done.output
    return done


def added_anew(bench: Bench, path: Path, size: int) -> Run:
    return added(bench.trial(), path, size)


def add(bench: Bench) -> None:
    size = bench.scaled(9 * CORPUS_MESSAGES)
    mbox = write_mbox(bench.folder / "mbox", size)
    bench.compare(
        f"`add`, an mbox of {mbox.stat().st_size / 1e6:,.0f} MB",
        partial(added_anew, bench, mbox, size),
        {"`formail -s`": lambda: run("sh", "-c", "formail -s >/dev/null", stdin=mbox)},
    )


def formats(bench: Bench) -> None:
    for size in [100, bench.scaled(2 * CORPUS_MESSAGES)]:
        folder = bench.folder / str(size)
        files = write_files(folder / "files", size)
        mbox = write_mbox(folder / "mbox", size)
        write_files(folder / "maildir/cur", size, ".bench:2,S")
        (folder / "maildir/new").mkdir()
        run("zip", "-qrj", folder / "files.zip", files)
        run("tar", "-cf", folder / "files.tar", "-C", folder, "files")
        for packer in PACKERS.values():
            run(*packer.split(), "-k", mbox)
        packed = [f"mbox.{ending}" for ending in PACKERS]
        for name in ["mbox", "files", "maildir", "files.zip", "files.tar", *packed]:
            bench.compare(
                f"`add`, {size:,} messages as {name}",
                partial(added_anew, bench, folder / name, size),
            )
