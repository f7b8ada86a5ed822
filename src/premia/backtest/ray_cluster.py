"""An executor that spreads one run's refits over a Ray cluster."""

import os
import site
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from premia.backtest.executor import Briefing, Executor, Pool, Worker, WorkerLost, dumps
from premia.backtest.refit import RefitTask, Refitter
from premia.backtest.threads import environment
from premia.core.arrays import Arrays
from premia.core.component import register
from premia.core.errors import ConfigError, PremiaError
from premia.core.events import Event, emit, listening
from premia.core.panel import Panel

# Even with its statistics off, Ray asks cloud metadata addresses where it runs, unless it finds
# a cluster config in the home folder, and listens on every interface, unless told it is alone.
PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_joined: dict[str, Callable[[bytes], dict[str, Arrays]]] = {}  # in a worker: the run it serves


@register("ray")
class Ray(Executor):
    """A Ray cluster. Every node needs the same premia, and any plugins at the same paths."""

    address: str | None = None
    """Such as auto or HOST:6379. Unset: RAY_ADDRESS, or else a private Ray on this machine."""

    @contextmanager
    def pool(
        self, panel: Panel, refitters: Sequence[Refitter], workers: int | None, threads: int
    ) -> Iterator[Pool]:
        if find_spec("ray") is None:
            raise ConfigError('executor=ray needs Ray: pip install "premia[ray]"')
        try:
            briefing = Briefing.of(refitters, threads)
        except WorkerLost as error:
            raise ConfigError(f"executor=ray cannot give a worker this run: {error}") from error
        with connected(self.address, log_to_driver=False, logging_level="ERROR") as ray:
            cluster = _Cluster(ray, panel, briefing, workers)
            try:
                yield cluster
            finally:
                cluster.cancel()


@contextmanager
def connected(address: str | None, **options: Any) -> Iterator[Any]:
    """Ray, connected to the cluster at `address`, or to a private one that ends with the block."""
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if address == "local":
            options = {"include_dashboard": False, **options}
            home = stack.enter_context(tempfile.TemporaryDirectory())
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            private = {**PRIVATE_RAY, "HOME": home, "PYTHONUSERBASE": site.getuserbase()}
            stack.enter_context(environment(private))
        import ray  # reads the environment on import

        if not ray.is_initialized():  # as it is in a job of a Ray sweep
            try:
                ray.init(address, **options)
            except (ConnectionError, ValueError) as error:
                raise ConfigError(f"There is no Ray cluster at {address}: {error}") from error
            stack.callback(ray.shutdown)
        yield ray


class _Cluster:
    local = False

    def __init__(self, ray: Any, panel: Panel, briefing: Briefing, workers: int | None) -> None:
        self._ray, self._workers, self._threads = ray, workers, briefing.threads
        self._shared = (uuid4().hex, ray.put(briefing), ray.put(panel))
        # Ray runs a task again on another node if its own is lost.
        self._remote = ray.remote(num_cpus=briefing.threads)(_run)
        self._in_flight: set[Any] = set()

    def size(self) -> int:
        cores = (node["Resources"].get("CPU", 0) for node in self._ray.nodes() if node["Alive"])
        return self._workers or max(sum(int(count) // self._threads for count in cores), 1)

    def start(self) -> Worker:
        return self._submit

    def cancel(self) -> None:
        for reference in list(self._in_flight):
            self._ray.cancel(reference, force=True)

    def _submit(self, task: RefitTask) -> dict[str, Arrays]:
        self._in_flight.add(reference := self._remote.remote(*self._shared, dumps(task)))
        try:
            made, events = self._ray.get(reference)
        except (PremiaError, WorkerLost) as error:
            raise getattr(error, "cause", error) from None
        except self._ray.exceptions.RayError as error:
            raise WorkerLost(str(error).strip().splitlines()[-1]) from error
        finally:
            self._in_flight.discard(reference)
        for event in events:
            emit(event.kind, **event.values)
        # Copied out of Ray's memory, which goes when Ray does.
        return {part: {k: a.copy("K") for k, a in arrays.items()} for part, arrays in made.items()}


def _run(
    run: str, briefing: Briefing, panel: Panel, task: bytes
) -> tuple[dict[str, Arrays], list[Event]]:
    if run not in _joined:
        _joined.clear()
        _joined[run] = briefing.join(panel)
    events: list[Event] = []
    with listening(events.append):
        return _joined[run](task), events
