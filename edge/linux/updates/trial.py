"""Try a model in a process of its own, where a crash, a hang or greed for memory does no harm."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from streetnose.edge.core.predictor import check_row
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.room import resident_bytes
from streetnose.protocol.errors import StreetnoseError

SECONDS = 300


def try_model(path: Path) -> tuple[float, int]:
    """Run its check vectors. Return the seconds for a prediction, and the bytes that it takes."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise StreetnoseError(f"its check vectors did not finish in {SECONDS} s") from None
    if -done.returncode in (signal.SIGINT, signal.SIGTERM):
        raise InterruptedError
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][-300:]
        raise StreetnoseError(cause or f"it crashed or ran out of memory (exit {done.returncode})")
    seconds, size = json.loads(done.stdout)
    return seconds, size


def _main(path: Path) -> None:
    with suppress(OSError):  # so that the kernel ends this process, and not the node
        Path("/proc/self/oom_score_adj").write_text("1000")
    before = resident_bytes("VmRSS")
    try:
        predictor = load_predictor(path, None)
    except StreetnoseError as error:
        sys.exit(str(error).removeprefix(f"{path}: "))
    model, start = predictor.model, time.process_time()
    predictor.run_row(check_row(model.header["checks"][0], model.instants or 1), 0.0)
    print(json.dumps([time.process_time() - start, resident_bytes("VmHWM") - before]))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
