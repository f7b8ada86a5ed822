"""The process that talks to W&B. It reads a JSON message a line, and answers on stdout.

Each job sends `open`, any number of `log`s, and `finish`. It imports nothing else of premia's.
"""

import contextlib
import json
import os
import queue
import shlex
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wandb import Run

LAST_ROWS_SECONDS = 5  # for a killed job's rows to leave, which they do every two seconds


def main() -> None:
    """Serve jobs until the pipe closes."""
    messages = _incoming()
    for opening in messages:
        run = _open(**opening["open"])
        for message in messages:
            if "finish" in message:
                _finish(run, **message["finish"])
                break
            with _warning("W&B refused a row"):
                run.log(message["log"])
        else:
            # The job was killed. W&B calls a run crashed if it falls silent without an exit code.
            time.sleep(LAST_ROWS_SECONDS)
            os._exit(1)


def _incoming() -> Iterator[dict[str, Any]]:
    """A thread keeps the pipe empty, so that the job's writes never wait for the server."""
    lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
            for line in pipe:
                if line.endswith(b"\n"):  # a kill may cut the last one short
                    lines.put(line)
        lines.put(None)

    threading.Thread(target=read, daemon=True).start()
    return map(json.loads, iter(lines.get, None))


def _open(arguments: dict[str, Any], axes: dict[str, str]) -> "Run":
    import wandb

    own = wandb.setup().settings  # from W&B's variables and settings files
    if own.mode in ("offline", "dryrun", "disabled"):  # as after `wandb offline`
        arguments["mode"] = own.mode
    arguments["project"] = arguments["project"] or own.project or "premia"
    Path(arguments["dir"]).mkdir(parents=True, exist_ok=True)
    # W&B's stop button would interrupt this process, and lose the rest of the job's rows.
    settings = wandb.Settings(stop_fn=lambda: None)
    try:
        run = wandb.init(**arguments, settings=settings, reinit="create_new")
    except Exception as error:
        arguments["mode"] = "offline"
        run = wandb.init(**arguments, settings=settings, reinit="create_new")
        later = f"python -m wandb sync {shlex.quote(str(Path(run.dir).parent))}"
        _answer(warning=f"W&B is not reached, so the run is offline. {error}\nUpload it: {later}")
    if not (run.offline or run.disabled):
        _answer(url=run.url)
    for keys, axis in axes.items():
        run.define_metric(keys, step_metric=axis, summary="none")
    wandb.Table(data=[[0.0]], columns=["x"])  # its imports are slow: pay while the job runs
    return run


def _finish(
    run: "Run",
    failed: bool,
    tags: list[str],
    metrics: dict[str, float],
    tables: dict[str, dict[str, Any]],
    pages: dict[str, str],
    files: list[str],
) -> None:
    import wandb

    with _warning("W&B refused the metrics"):
        run.log(metrics)  # a sweep reads its goal from the history
        run.summary.update(metrics)
        if tags:
            run.tags = (*(run.tags or ()), *tags)
    # All go as the run's files. An artifact's manifest would hold this machine's paths.
    with _warning("W&B refused the report"):
        media: dict[str, Any] = {
            key: wandb.Html(page, inject=False, data_is_not_path=True)
            for key, page in pages.items()
        }
        for key, table in tables.items():
            wandb.Table.MAX_ROWS = max(wandb.Table.MAX_ROWS, len(table["data"]))  # or it cuts them
            media[key] = wandb.Table(**table, allow_mixed_types=True)
            media[key].bind_to_run(run, key, 0)  # which spares it an artifact
        run.log(media)
        for file in files:
            run.save(shutil.copy(file, run.dir), base_path=run.dir, policy="now")
    run.finish(exit_code=int(failed))
    _answer(finished=True)


@contextlib.contextmanager
def _warning(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _answer(warning=f"{text}: {error}")


def _answer(**answer: Any) -> None:
    with contextlib.suppress(OSError):  # the job has stopped waiting
        os.write(sys.stdout.fileno(), f"{json.dumps(answer)}\n".encode())


if __name__ == "__main__":
    with _warning("W&B failed; the run folder stands"):
        main()
