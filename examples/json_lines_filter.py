"""A filter that stays running, for models that are slow to load.

mailtrial product add model --command 'python3 /path/to/json_lines_filter.py' --json-lines
"""

import base64
import email
import email.policy
import json
import sys

# Load your model here, once.
WEIGHTS = {"urgent": 0.4, "password": 0.4, "winner": 0.6, "free": 0.5}

for line in sys.stdin:
    request = json.loads(line)
    message = email.message_from_bytes(
        base64.b64decode(request["base64"]), policy=email.policy.compat32
    )
    subject = str(message.get("Subject", "")).lower()
    rules = [word for word in WEIGHTS if word in subject]
    score = sum(WEIGHTS[word] for word in rules)
    verdict = "spam" if score >= 0.5 else "ham"
    print(
        json.dumps({"id": request["id"], "verdict": verdict, "score": score, "rules": rules}),
        flush=True,
    )
