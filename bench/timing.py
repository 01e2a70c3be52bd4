"""Runs commands in turn, and prints their time and peak memory as rows of a Markdown table."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

MAILTRIAL = os.environ["MAILTRIAL"]
CORPUS = Path(os.environ["CORPUS"])

Word = str | Path


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.0f} ms"
        return f"{time}, {self.megabytes:,.0f} MB"

    def by_its_own_clock(self) -> "Run":
        """For a Python peer that prints its time last, so that starting does not count."""
        *rest, seconds = self.output.split()
        return Run(float(seconds), self.megabytes, " ".join(rest))


def run(*command: Word, stdin: Path | None = None, exits: Sequence[int] = (0,)) -> Run:
    # A child of this process would start with this process's peak memory, so GNU time measures it.
    with (
        tempfile.NamedTemporaryFile("r") as memory,
        tempfile.TemporaryFile("w+", errors="replace") as output,
        open(stdin or os.devnull) as source,
    ):
        timed = ["/usr/bin/time", "-q", "-o", memory.name, "-f", "%M", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, stdin=source, stdout=output, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read(1 << 24)
        if done.returncode not in exits:
            raise SystemExit(f"{command[:9]}: exit {done.returncode}\n{text}{done.stderr.decode()}")
        return Run(seconds, int(memory.read()) / 1024, text)


def median(runs: Sequence[Run]) -> Run:
    seconds = statistics.median(one.seconds for one in runs)
    return Run(seconds, max(one.megabytes for one in runs), runs[0].output)


@dataclass
class Trial:
    folder: Path

    def __call__(self, *arguments: Word, stdin: Path | None = None) -> Run:
        return run(MAILTRIAL, "-C", self.folder, *arguments, stdin=stdin)

    def copy(self) -> "Trial":
        """A copy that takes the place of the last one, and is on disk before it is timed."""
        folder = self.folder.with_suffix(".copy")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.folder, folder)
        os.sync()
        return Trial(folder)


@dataclass
class Bench:
    folder: Path
    runs: int
    scale: float

    def scaled(self, size: int) -> int:
        return round(size * self.scale)

    def trial(self, name: str = "trial") -> Trial:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        run(MAILTRIAL, "init", self.folder / name)
        os.sync()
        return Trial(self.folder / name)

    def compare(
        self, work: str, ours: Callable[[], Run], peers: dict[str, Callable[[], Run]] | None = None
    ) -> list[Run]:
        """Prints a row, and returns our median run and then each peer's."""
        peers = peers or {}
        turns = [[side() for side in [ours, *peers.values()]] for _ in range(self.runs)]
        own, *others = map(median, zip(*turns, strict=True))
        show(work, own, dict(zip(peers, others, strict=True)))
        return [own, *others]


def show(work: str, own: Run, peers: dict[str, Run] | None = None) -> Run:
    peers = peers or {}
    names = "; ".join(f"{name}: {peer}" for name, peer in peers.items())
    ratios = "; ".join(f"{peer.seconds / own.seconds:.1f}x" for peer in peers.values())
    print(f"| {work} | {own} | {names} | {ratios} |", flush=True)
    return own
