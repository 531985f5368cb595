"""Runs beside the API server. Sums up its audit log, and empties it."""

import json
from pathlib import Path

log = Path("/var/log/audit.log")
requests = most_watches = 0
watches: set[str] = set()
for entry in map(json.loads, log.read_text().splitlines()):
    watches.discard(entry["auditID"])
    if entry["stage"] == "RequestReceived":
        requests += 1
        if entry["verb"] == "watch":
            watches.add(entry["auditID"])
    most_watches = max(most_watches, len(watches))
log.write_text("")
print(requests, most_watches)
