"""Prints the licence notices of every crate in the binary, and fails if one may not be shipped."""

import json
import re
import subprocess
import sys
from pathlib import Path

TARGETS = ["x86_64-unknown-linux-gnu", "x86_64-pc-windows-gnu", "aarch64-apple-darwin"]
# None of these asks for more than its notice.
ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "bzip2-1.0.6",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}


def is_allowed(expression: str) -> bool:
    """Reads an SPDX expression, in which AND binds more tightly than OR.

    >>> is_allowed("(MIT OR GPL-2.0) AND ISC"), is_allowed("(MIT OR ISC) AND GPL-2.0")
    (True, False)
    """
    if group := re.search(r"\(([^()]*)\)", expression):
        return is_allowed(expression.replace(group[0], "MIT" if is_allowed(group[1]) else "none"))
    choices = re.split(r" OR |/", expression)
    return any({name.strip() for name in one.split(" AND ")} <= ALLOWED for one in choices)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def main() -> None:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "--package=mailtrial", "--edges=normal", "--prefix=none", *targets)
    shipped = set(re.findall(r"(?m)^(\S+) v(\S+)", tree))
    notices: dict[str, list[str]] = {}
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        if crate["source"] is None or (crate["name"], crate["version"]) not in shipped:
            continue
        title = f"{crate['name']} {crate['version']} ({crate['license']})"
        if not is_allowed(crate["license"] or "none"):
            sys.exit(f"{title} has a licence that is not allowed")
        files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
        named = re.compile("LICEN[CS]E|COPYING|COPYRIGHT|NOTICE", re.IGNORECASE)
        texts = [path.read_text() for path in files if path.is_file() and named.match(path.name)]
        for text in texts or [f"Authors: {', '.join(crate['authors'])}"]:
            notices.setdefault(text.strip(), []).append(title)
    for text, titles in notices.items():
        print("=" * 80, *titles, "", text, "", sep="\n")


if __name__ == "__main__":
    main()
