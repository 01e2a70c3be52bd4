"""Times `mailtrial score` against DuckDB on two tables joined on Message-ID.

Usage: python3 bench/score.py [--rows N] [--formats csv,parquet,...] [--wide] [--folder DIR]

Needs `cargo build --release`, GNU time, and the Python packages duckdb and openpyxl. It stops if
the two sides disagree on any count.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import openpyxl

FORMATS = ["csv", "csv.gz", "csv.zst", "jsonl", "json", "parquet", "xlsx"]
XLSX_ROWS = 200_000

ID = "'<' || md5(i::VARCHAR)[:20] || '.' || i || '@mail' || i % 977 || '.example.com>'"
IS_ATTACK = "hash(i, 1) % 10 = 0"
LABELS = f"""SELECT {ID} AS id, if({IS_ATTACK}, 'attack', 'legit') AS label,
    if({IS_ATTACK}, ['bec', 'phishing', 'malware', 'spam'], ['personal', 'bulk', 'notice', 'bulk'])
        [1 + (hash(i, 2) % 4)::INT] AS category"""
VERDICTS = f"""SELECT {ID} AS id,
    if(hash(i, 3) % 1000 < if({IS_ATTACK}, 980, 4), 'junk', 'inbox') AS outcome"""
# What a vendor's log has besides. DuckDB is asked for no more than the counts.
WIDE = """, 'user' || hash(i, 4) % 2000 || '@own.example' AS recipient,
    (hash(i, 5) % 2000) / 100 AS score,
    strftime(TIMESTAMP '2026-03-01' + to_seconds(i // 5), '%Y-%m-%dT%H:%M:%SZ') AS time,
    'Re: order ' || i || ', "urgent"' AS subject"""

# It times itself, so that starting Python does not count against it.
PEER = """
import duckdb, sys, time
start = time.perf_counter()
print(*duckdb.sql(f'''SELECT
    count(*) FILTER (label = 'attack' AND outcome != 'inbox'),
    count(*) FILTER (label = 'attack' AND outcome = 'inbox'),
    count(*) FILTER (label = 'legit' AND outcome != 'inbox'),
    count(*) FILTER (label = 'legit' AND outcome = 'inbox')
    FROM '{sys.argv[1]}' JOIN '{sys.argv[2]}' USING (id)''').fetchall()[0])
print(time.perf_counter() - start)
"""


def write(query: str, path: Path) -> None:
    if path.exists():
        return
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        table = duckdb.sql(query)
        for row in [table.columns, *table.fetchall()]:
            sheet.append(row)
        workbook.save(path)
    else:
        options = {".json": "(FORMAT json, ARRAY)", ".jsonl": "(FORMAT json)"}
        duckdb.sql(f"COPY ({query}) TO '{path}' {options.get(path.suffix, '')}")


def measure(command: list[str], runs: int) -> tuple[float, float, list[str]]:
    """The median seconds, the peak megabytes and the output of each run."""
    seconds, outputs = [], []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *command],
            capture_output=True,
            text=True,
            check=True,
        )
        seconds.append(time.perf_counter() - start)
        outputs.append(done.stdout)
    return statistics.median(seconds), int(done.stderr.split()[-1]) / 1024, outputs


def compare(kind: str, folder: Path, options: argparse.Namespace) -> None:
    rows = min(options.rows, XLSX_ROWS) if kind == "xlsx" else options.rows
    labels = folder / f"labels-{rows}.{kind}"
    verdicts = folder / f"{'wide' if options.wide else 'verdicts'}-{rows}.{kind}"
    numbers = f"FROM range({rows}) AS numbers(i)"
    write(f"{LABELS} {numbers}", labels)
    columns = VERDICTS + (WIDE if options.wide else "")
    write(f"{columns} {numbers} ORDER BY hash(i)", verdicts)
    if options.runs == 0:
        return

    score = [options.binary, "--json", "score", str(verdicts), "--labels", str(labels)]
    seconds, memory, outputs = measure(score, options.runs)
    line = f"{kind:8} {rows:>9,} rows: mailtrial {seconds:.2f} s, {memory:.0f} MB"
    # DuckDB reads xlsx only through an extension that it downloads.
    if kind != "xlsx":
        peer = [sys.executable, "-c", PEER, str(labels), str(verdicts)]
        _, peer_memory, answers = measure(peer, options.runs)
        peer_seconds = statistics.median(float(one.split()[-1]) for one in answers)
        delivery = json.loads(outputs[0])["products"][0]["delivery"]
        counts = [str(delivery[name]) for name in ["tp", "fn", "fp", "tn"]]
        if counts != answers[0].split()[-5:-1]:
            sys.exit(f"{kind}: mailtrial counts {counts}, DuckDB {answers[0]}")
        line += f"; DuckDB {peer_seconds:.2f} s, {peer_memory:.0f} MB"
        line += f"; {peer_seconds / seconds:.1f}x as fast"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--formats", default=",".join(FORMATS))
    parser.add_argument("--wide", action="store_true", help="a vendor's columns too")
    parser.add_argument("--runs", type=int, default=3, help="0 only writes the tables")
    parser.add_argument("--folder", type=Path, help="keep the tables here")
    parser.add_argument("--binary", default="target/release/mailtrial")
    options = parser.parse_args()
    for kind in options.formats.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            compare(kind, options.folder or Path(scratch), options)


if __name__ == "__main__":
    main()
