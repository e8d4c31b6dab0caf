"""Runs a command, and prints its wall time, processor time and peak resident memory as JSON."""

import json
import resource
import subprocess
import sys
import time

started = time.perf_counter()
result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
seconds = time.perf_counter() - started
if result.returncode != 0:
    sys.exit(result.stderr.decode(errors="replace")[-2000:] or f"Exit code {result.returncode}")
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "megabytes": peak_bytes / 1e6}))
