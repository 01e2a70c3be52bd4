"""Times mailtrial beside its peers. Start it with bench/run."""

import argparse
import os
import tempfile
from pathlib import Path

import commands
import delivery
import mail
import replay
import tables
import tenant
from timing import Bench

PARTS = {
    "score": tables.score,
    "table-formats": tables.formats,
    "add": mail.add,
    "mail-formats": mail.formats,
    "replay": replay.do_nothing,
    "filters": replay.real_filters,
    "smtp": delivery.sending,
    "mailbox": delivery.looking,
    "tenant": tenant.watch,
    "whole": replay.whole_trial,
    "small": commands.small,
    "large": commands.large,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--scale", type=float, default=1, help="times the usual large input")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or PARTS:
        print(f"\n| `{name}` | mailtrial | Peer | Times as fast |\n|---|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory(dir=os.environ["SCRATCH"]) as folder:
            PARTS[name](Bench(Path(folder), options.runs, options.scale))


if __name__ == "__main__":
    main()
