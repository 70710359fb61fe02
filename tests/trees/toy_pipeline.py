"""python toy_pipeline.py SUBJECT OUT CONDITION: writes f0 … f7, each in two halves.

Under condition b, f2 and f5 differ. Words in `quirks.json`, by subject or under '*', add to that.
Every start goes to `starts`, every step to `steps`, and every process to `pids`.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

subject, out, condition = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
settings = json.loads(Path("quirks.json").read_text())
quirks = f"{settings.get('*', '')} {settings.get(subject, '')}".split()


def log(name, *words):
    with Path(name).open("a") as file:
        print(json.dumps(words), file=file)


log("starts", subject, condition)
log("pids", os.getpid())
if "daemon" in quirks and not os.fork():
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not os.fork():
        log("pids", os.getpid())
        time.sleep(120)
    os._exit(0)
if "trap" in quirks:
    signal.signal(signal.SIGTERM, lambda *_: (out / "f0").write_text(condition) and sys.exit(0))
if "link" in quirks:
    (out / "raw").symlink_to(Path("raw").absolute())

held = []
for step in range(8):
    path = out / f"f{step}"
    if f"fail{step}" in quirks and condition == "b":
        sys.exit(3)
    if f"skip{step}" in quirks or ("resume" in quirks and path.exists()):
        continue
    log("steps", subject, condition, step)
    # Half-written and closed, which differs between the conditions until it is finished.
    path.write_text(f"half {condition}")
    if f"hang{step}{condition}" in quirks:
        Path("hanging").touch()
        time.sleep(30)
    time.sleep(0.02)
    draft = f"draft{step}" in quirks
    path.write_text(condition if draft or step in (2, 5) else "same")
    if f"hold{step}" in quirks:
        held.append(path.open("a"))
    if f"extra{step}" in quirks:
        time.sleep(0.05)
        (out / f"{subject}_extra").write_text("same")
    if step == 6:
        for early in range(6):
            if f"draft{early}" in quirks:
                (out / f"f{early}").write_text("same")
    time.sleep(0.05)
if "background" in quirks and not os.fork():
    (out / "late").write_text(f"half {condition}")
    while time.process_time() < 0.6:
        pass
    (out / "late").write_text("same")
