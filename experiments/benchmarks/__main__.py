"""Runs every benchmark, or those that are named, and prints their ratios.

python experiments/benchmarks [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

scripts = {path.stem: path for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
failed = []
for name in sys.argv[1:] or scripts:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, scripts[name]], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
