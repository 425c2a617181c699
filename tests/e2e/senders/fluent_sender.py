"""Usage: fluent_sender.py PORT COUNT. Sends COUNT records with fluent-logger, in Message mode."""

import sys

from fluent import sender

port, count = map(int, sys.argv[1:])
with sender.FluentSender("shop", host="127.0.0.1", port=port, nanosecond_precision=True) as logger:
    for index in range(count):
        if not logger.emit_with_time("web", sender.EventTime(1_700_000_000.5), {"index": index, "text": "é"}):
            sys.exit(f"emit failed: {logger.last_error}")
