"""`watch` on two weeks of advanced hunting, from a mock on loopback."""

import json
import math
import os
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from timing import Bench, show

START = int(time.time()) - 15 * 86_400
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


def row(number: int, step: float) -> str:
    """Every row is a message of its own, which is the worst case for the ledger."""
    place = "Junk folder" if number % 9 == 0 else "Inbox/folder"
    return ROW % (iso(START + number * step), number, number, number % 2000, place, number // 3 + 1)


def hunt(query: str, rows: int) -> str:
    step = 14 * 86_400 / rows
    times = [datetime.fromisoformat(text) for text in re.findall(r"datetime\((.*?)\)", query)]
    first, last = (min(max(math.ceil((at.timestamp() - START) / step), 0), rows) for at in times)
    numbers = range(first, last if query.startswith("EmailEvents") else first)
    if query.endswith("| count"):
        return json.dumps({"results": [{"Count": len(numbers)}]})
    return '{"results":[' + ",".join(row(one, step) for one in numbers[:100_000]) + "]}"


class Graph(BaseHTTPRequestHandler):
    rows: int

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_sign_in = self.path.endswith("/token")
        reply = '{"access_token":"t"}' if is_sign_in else hunt(json.loads(body)["Query"], self.rows)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def watch(bench: Bench) -> None:
    Graph.rows = bench.scaled(1_000_000)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Graph)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, trial = f"http://127.0.0.1:{server.server_port}", bench.trial()
    os.environ["BENCH_SECRET"] = "none"
    sign_in = ["--client-id", "app", "--client-secret", "env:BENCH_SECRET"]
    trial("product", "add", "m", "m365://bench", "--login-url", url, "--api-url", url, *sign_in)
    first = trial("watch", "--once", "--since", iso(START))
    assert json.loads(trial("--json", "status").output)["messages"] == Graph.rows
    show(f"`watch`, {Graph.rows:,} rows from a mock of Microsoft 365", first)
    bench.compare("`watch --once` there, with nothing new", lambda: trial("watch", "--once"))
    server.shutdown()
