"""Times `mailtrial watch` on a million rows of advanced hunting, from a mock on loopback.

Usage: python3 bench/watch.py MAILTRIAL [ROWS]
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROWS = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
START = int(time.time()) - 15 * 86_400
STEP = 14 * 86_400 / ROWS
ROW = (
    '{"Timestamp":"%s","NetworkMessageId":"%08x-1f2e-4d3c-9b8a-08dc0a1b2c3d",'
    '"InternetMessageId":"<%d.5f0c2b7e9a@mail.sender.example>",'
    '"RecipientEmailAddress":"user%d@example.com","DeliveryLocation":"%s","ThreatTypes":"",'
    '"DetectionMethods":"","EmailDirection":"Inbound","DeliveryAction":"Delivered",'
    '"ConfidenceLevel":"{\\"Spam\\":\\"1\\"}","EmailActionPolicy":"","OrgLevelAction":"",'
    '"OrgLevelPolicy":"","UserLevelAction":"","UserLevelPolicy":"","EmailClusterId":"%d",'
    '"SenderFromAddress":"news@sender.example","Subject":"Your statement for this week is ready"}'
)


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def row(number: int) -> str:
    """Every row is a message of its own, which is the worst case for the ledger."""
    place = "Junk folder" if number % 9 == 0 else "Inbox/folder"
    return ROW % (iso(START + number * STEP), number, number, number % 2000, place, number // 3 + 1)


def hunt(query: str) -> str:
    times = [datetime.fromisoformat(text) for text in re.findall(r"datetime\((.*?)\)", query)]
    first, last = (min(max(math.ceil((at.timestamp() - START) / STEP), 0), ROWS) for at in times)
    numbers = range(first, last if query.startswith("EmailEvents") else first)
    if query.endswith("| count"):
        return json.dumps({"results": [{"Count": len(numbers)}]})
    return '{"results":[' + ",".join(map(row, numbers[:100_000])) + "]}"


class Graph(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_sign_in = self.path.endswith("/token")
        reply = '{"access_token":"t"}' if is_sign_in else hunt(json.loads(body)["Query"])
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def measure(command: list[str]) -> None:
    started = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert child.stdout
    output = " ".join(child.stdout.read().split())
    _, status, usage = os.wait4(child.pid, 0)
    print(
        f"{' '.join(command[3:5])}: {time.monotonic() - started:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB, "
        f"exit status {status}. {output[:70]}"
    )


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Graph)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ["BENCH_SECRET"] = "none"
    with tempfile.TemporaryDirectory() as folder:
        trial = [sys.argv[1], "-C", folder]
        add = f"product add m m365://bench --login-url {url} --api-url {url} --client-id app"
        subprocess.run([sys.argv[1], "init", folder], check=True, capture_output=True)
        secret = ["--client-secret", "env:BENCH_SECRET"]
        subprocess.run([*trial, *add.split(), *secret], check=True, capture_output=True)
        measure([*trial, "watch", "--since", iso(START), "--once"])
        measure([*trial, "watch", "--once"])
        measure([*trial, "status"])


if __name__ == "__main__":
    main()
