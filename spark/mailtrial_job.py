"""Runs `mailtrial score` or `mailtrial replay` on Apache Spark. See docs/cluster.md.

    spark-submit mailtrial_job.py score hdfs:///logs/vendor --labels hdfs:///labels --html out.html
    spark-submit mailtrial_job.py replay TRIAL --shards 8 --html out.html

This file only moves bytes. The binary reads, joins and counts, and refuses a result in which any
piece is missing or doubled.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark import RDD, SparkConf, SparkContext, SparkFiles, StorageLevel

COULD_NOT_RUN = 2
INCOMPLETE = 3
MOST_SHARDS = 512
# The options of `replay` that go to `mailtrial merge`, and not to each shard.
MERGE_OPTIONS = ("--html", "--markdown", "--csv", "--export")


class StepError(Exception):
    """Why a step could not run."""

    def __str__(self) -> str:
        """As JSON it is one line, which the driver can find in the trace of a failed task."""
        return json.dumps(self.args[0])


def run(
    binary: str, arguments: Sequence[object], also_accept: int = 0
) -> subprocess.CompletedProcess[bytes]:
    command = [binary, "--json", *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, also_accept):
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise StepError(said.removeprefix("error: ") or f"{binary} ended with {done.returncode}")
    return done


def ask(binary: str, arguments: Sequence[object]) -> Any:
    return json.loads(run(binary, arguments).stdout)


def save_each(folder: Path, contents: Iterable[bytes]) -> list[Path]:
    """Numbers the files as they come, so that one that came twice is there twice."""
    folder.mkdir(parents=True)
    files = []
    for number, content in enumerate(contents):
        files.append(folder / str(number))
        files[-1].write_bytes(content)
    return files


def fetch(results: RDD[bytes], folder: Path) -> list[Path]:
    """Computes the results side by side, and brings them to the driver one at a time."""
    results.persist(StorageLevel.DISK_ONLY).count()
    return save_each(folder, results.toLocalIterator())


class Storage:
    """Whatever file systems Spark is set up for: HDFS, S3, or a shared disk."""

    def __init__(self, spark: SparkContext) -> None:
        self.spark = spark

    def locate(self, name: str) -> tuple[Any, Any]:
        """Hadoop's file system for this name, and its full path there."""
        java: Any = self.spark._jvm
        path = java.org.apache.hadoop.fs.Path(name)
        system = path.getFileSystem(self.spark._jsc.hadoopConfiguration())
        return system, system.makeQualified(path)

    def files(self, name: str) -> list[str] | None:
        """If it is a folder: the path within it of every file below it."""
        system, path = self.locate(name)
        if not system.exists(path):
            raise StepError(f"there is no file or folder {path.toString()}")
        if not system.getFileStatus(path).isDirectory():
            return None
        start = len(path.toUri().getPath().rstrip("/")) + 1
        found, files = system.listFiles(path, True), []
        while found.hasNext():
            files.append(found.next().getPath().toUri().getPath()[start:])
        return files

    def read(self, names: Sequence[str]) -> RDD[tuple[int, bytes]]:
        """Each file's number, from 1, and its bytes."""
        numbers = defaultdict(list)
        for number, name in enumerate(names, 1):
            numbers[self.locate(name)[1].toString()].append(number)
        # Hadoop takes patterns, with commas between them except within braces.
        patterns = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path) for path in numbers]
        files = self.spark.binaryFiles(",".join(path.replace(",", r"{\,}") for path in patterns))
        return files.flatMap(lambda file: [(number, file[1]) for number in numbers[file[0]]])


def score(
    spark: SparkContext, binary: str, shards: int | None, arguments: list[str], folder: Path
) -> list[object]:
    """Splits each table and joins each shard. Gives the arguments of the merge."""
    storage, job, shipped = Storage(spark), folder / "job", Path(binary).name
    paths = ask(binary, ["cluster", "paths", "--", *arguments])["paths"]
    listing = {path: files for path in paths if (files := storage.files(path)) is not None}
    (folder / "listing").write_text(json.dumps(listing))
    shards = shards or min(max(1, len(paths), sum(map(len, listing.values()))), MOST_SHARDS)
    options = ["--shards", shards, "--listing", folder / "listing"]
    tables = ask(binary, ["cluster", "prepare", job, *options, "--", *arguments])["tables"]
    spark.addFile(str(job / "job.json"))

    def step(name: str, own: Path, arguments: Sequence[object]) -> list[bytes]:
        shutil.copy(SparkFiles.get("job.json"), own)
        files = ask(SparkFiles.get(shipped), ["cluster", name, own, *arguments])["files"]
        return [Path(file).read_bytes() for file in files]

    def split(table: tuple[int, bytes]) -> Iterable[tuple[int, bytes]]:
        with TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as own:
            copy = Path(own, "table")
            copy.write_bytes(table[1])
            return enumerate(step("split", Path(own), [table[0], "--copy", copy]))

    def join(index: int, parcels: Iterable[tuple[int, bytes]]) -> list[bytes]:
        with TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as own:
            save_each(Path(own, "parcels", str(index + 1)), (parcel for _, parcel in parcels))
            return step("join", Path(own), [index + 1])

    parcels = storage.read(tables).flatMap(split).partitionBy(shards, lambda index: index)
    fetch(parcels.mapPartitionsWithIndex(join), job / "partials")
    return ["cluster", "merge", job]


def replay(
    spark: SparkContext, binary: str, shards: int, trial: str, arguments: list[str], folder: Path
) -> list[object]:
    """Replays each shard on a copy of the trial. Gives the arguments of the merge."""
    run(binary, ["-C", trial, "status"])
    with tarfile.open(folder / "trial.tar", "w", dereference=True) as archive:
        archive.add(trial, arcname="trial")
    spark.addFile(str(folder / "trial.tar"))
    shipped = Path(binary).name

    def one(shard: int) -> Iterator[bytes]:
        with TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as own:
            shutil.unpack_archive(SparkFiles.get("trial.tar"), own)
            binary, copy = SparkFiles.get(shipped), ["-C", Path(own, "trial")]
            # Mail that a filter failed on is in the bundle, and the report counts it.
            run(binary, [*copy, "replay", "--shard", f"{shard}/{shards}", *arguments], INCOMPLETE)
            run(binary, [*copy, "export", Path(own, "bundle")])
            yield Path(own, "bundle").read_bytes()

    bundles = spark.parallelize(range(1, shards + 1), shards).flatMap(one)
    return ["merge", *fetch(bundles, folder / "bundles")]


def parse() -> tuple[argparse.Namespace, list[str]]:
    """This job's own options, and those that it hands to the binary."""
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--binary", default="mailtrial", help="sent to the executors")
    shared.add_argument("--json", action="store_true", help="print the report as JSON")
    parser = argparse.ArgumentParser(description="Runs mailtrial on Apache Spark.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("score", "replay"):
        others = f"Other arguments are those of `mailtrial {name}`."
        commands.add_parser(name, parents=[shared], allow_abbrev=False, epilog=others)
    scoring, replaying = commands.choices.values()
    scoring.add_argument("--shards", type=int, help=f"default: one a file, up to {MOST_SHARDS}")
    replaying.add_argument("--shards", type=int, required=True, help="each is one task")
    replaying.add_argument("trial", help="the trial's folder, on the driver")
    for option in MERGE_OPTIONS:
        replaying.add_argument(option, dest=option, metavar="PATH", help="as for `mailtrial merge`")
    options, arguments = parser.parse_known_args()
    binary = shutil.which(options.binary)
    if binary is None:
        parser.error(f"{options.binary} was not found. Give its path with --binary")
    options.binary = str(Path(binary).absolute())
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be 1 or more")
    return options, arguments


def submit(options: argparse.Namespace, arguments: list[str], folder: Path) -> list[object]:
    """Does the cluster's share of the work. Gives the arguments of the merge."""
    settings = SparkConf().setAppName(f"mailtrial {options.command}")
    if options.command == "replay":
        # A second try beside a slow task would send its mail twice.
        settings.set("spark.speculation", "false")
    with SparkContext(conf=settings) as spark:
        spark.addFile(options.binary)
        if options.command == "score":
            return score(spark, options.binary, options.shards, arguments, folder)
        merge = replay(spark, options.binary, options.shards, options.trial, arguments, folder)
    given = vars(options)
    return merge + [f"{option}={given[option]}" for option in MERGE_OPTIONS if given[option]]


def main() -> int:
    options, arguments = parse()
    try:
        with TemporaryDirectory() as folder:
            merge = [options.binary, *map(str, submit(options, arguments, Path(folder)))]
            if options.json:
                # spark-submit sends standard error to standard output, where it would spoil JSON.
                return subprocess.call([*merge, "--json"], stderr=subprocess.DEVNULL)
            return subprocess.call(merge)
    # Left to Python, any failure would exit 1, which says that a limit is broken.
    except Exception as error:
        refusal = re.search(r'StepError: (".*")', f"{type(error).__name__}: {error}")
        problem = json.loads(refusal[1]) if refusal else str(error)
        if options.json:
            print(json.dumps({"error": problem}))
        else:
            print(f"error: {problem}", file=sys.stderr)
        return COULD_NOT_RUN


if __name__ == "__main__":
    sys.exit(main())
