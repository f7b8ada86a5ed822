"""A job's end of the pipe to the relay."""

import json
import logging
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

# W&B's variables, for those that the user has not set.
DEFAULTS = {
    # Left alone, W&B records the host, the user, the git remote, paths, packages and console
    # output, and its system monitor may ask a cloud metadata address where it runs.
    "WANDB_CONSOLE": "off",
    "WANDB_DISABLE_CODE": "true",
    "WANDB_DISABLE_GIT": "true",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_HOST": "premia",
    "WANDB_PROGRAM": "premia",
    "WANDB__DISABLE_MACHINE_INFO": "true",
    "WANDB__DISABLE_META": "true",
    "WANDB__DISABLE_STATS": "true",
    "WANDB__SAVE_REQUIREMENTS": "false",
    "WANDB_SILENT": "true",
    "WANDB_SYMLINK": "false",
    # Seconds.
    "WANDB_INIT_TIMEOUT": "30",
    "WANDB_FINISH_TIMEOUT": "120",
    "WANDB__FILE_STREAM_TRANSMIT_INTERVAL": "2",
    "WANDB__TRANSACTION_LOG_FLUSH_INTERVAL": "2",
}


class Link:
    """A relay, which serves one job after another and ends after this process does."""

    def __init__(self, environment: dict[str, str], cwd: Path) -> None:
        relay = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.relay"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # or whoever reads the job's output would wait for it too
            cwd=cwd,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the job
        )
        assert relay.stdin is not None
        self._pipe, self._start = relay.stdin, (environment, cwd)
        self._endings: queue.SimpleQueue[bool] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(relay,), daemon=True).start()

    def send(self, **message: Any) -> None:
        """Write one message, without waiting for it to be dealt with."""
        with suppress(OSError):  # the relay has died, which `wait` finds out
            self._pipe.write(f"{json.dumps(message, default=str)}\n".encode())
            self._pipe.flush()

    def wait(self, seconds: float) -> None:
        """Until the relay has finished the run. If it has not, it serves no other job."""
        try:
            if self._endings.get(timeout=seconds):
                return
            log.warning("W&B did not get this run; the run folder stands.")
        except queue.Empty:
            log.warning("W&B has not got all of this run yet. It goes on in the background.")
        self.close()

    def close(self) -> None:
        """The relay ends once it has dealt with all that was sent."""
        with suppress(OSError):
            self._pipe.close()

    def serves(self, environment: dict[str, str], cwd: Path) -> bool:
        """W&B reads its variables and settings files only when it starts."""
        return not self._pipe.closed and self._start == (environment, cwd)

    def _listen(self, relay: "subprocess.Popen[bytes]") -> None:
        assert relay.stdout is not None
        with relay.stdout as lines:
            for answer in (json.loads(line) for line in lines if line.startswith(b'{"')):
                if "url" in answer:
                    print(f"W&B: {answer['url']}", file=sys.stderr)
                elif "warning" in answer:
                    log.warning(answer["warning"])
                else:
                    self._endings.put(True)
        self._endings.put(False)
        relay.wait()


_last: Link | None = None


def connect(own_run_id: bool) -> Link:
    """The last job's relay if it will do, which spares a sweep's later jobs W&B's start-up.

    With `own_run_id`, W&B makes up an id for each run, whatever `WANDB_RUN_ID` says.
    """
    environment = DEFAULTS | dict(os.environ)
    environment.pop("WANDB_SERVICE", None)  # an agent's service would keep a killed run alive
    if own_run_id:
        environment.pop("WANDB_RUN_ID", None)
    global _last
    if _last is None or not _last.serves(environment, Path.cwd()):
        if _last is not None:
            _last.close()
        _last = Link(environment, Path.cwd())
    return _last
