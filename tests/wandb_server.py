"""A stand-in for W&B's server on loopback: enough for runs, uploads and a sweep's agent."""

import gzip
import json
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENTITY = "team"


@dataclass
class Received:
    """What the server knows of one run."""

    fields: dict = field(default_factory=dict)  # the variables of `upsertBucket`
    history: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)  # when each row of the history came
    summary: dict = field(default_factory=dict)
    exit_code: int | None = None  # W&B calls a run that falls silent without one "crashed"

    @property
    def config(self):
        return {key: item["value"] for key, item in json.loads(self.fields["config"]).items()}

    def series(self, key):
        return [row[key] for row in self.history if key in row]


class Server(ThreadingHTTPServer):
    """Use it in a `with` block. It never answers a request whose text matches `hangs`."""

    def __init__(self, hangs=None, trials=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.hangs, self.closing = hangs, threading.Event()
        self.trials = list(trials)  # the settings that an agent is told to try
        self.sweep = None
        self.runs = defaultdict(Received)
        self.requests = []  # every byte received, headers too

    @property
    def environment(self):
        return {
            "WANDB_BASE_URL": self.url,
            "WANDB_API_KEY": "0" * 40,
            "WANDB_ERROR_REPORTING": "false",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that has given up is no fault."""

    def stream(self, run, body):
        files = body.get("files", {})
        for line in files.get("wandb-history.jsonl", {}).get("content", ()):
            run.history.append(json.loads(line))
            run.arrivals.append(time.monotonic())
        for line in files.get("wandb-summary.json", {}).get("content", ()):
            run.summary = json.loads(line)
        if body.get("complete"):
            run.exit_code = body.get("exitcode", 0)
        return {"exitcode": None, "limits": {}}

    def graphql(self, query, variables):
        def asks(name):
            return re.search(rf"\b{name}\s*[({{]", query)

        project = {"id": "project", "name": "premia", "entity": {"id": ENTITY, "name": ENTITY}}
        if asks("upsertBucket"):
            name = variables.get("name") or variables["id"]
            known = self.runs[name].fields
            known |= {key: value for key, value in variables.items() if value is not None}
            project["name"] = known.get("project", "premia")
            bucket = {"id": name, "name": name, "displayName": known.get("displayName")}
            bucket |= {"config": "{}", "project": project, "historyLineCount": 0}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if asks("createRunFiles"):
            files = [{"name": n, "uploadUrl": f"{self.url}/upload"} for n in variables["files"]]
            return {"createRunFiles": {"runID": "run", "uploadHeaders": [], "files": files}}
        if asks("upsertSweep"):
            self.sweep = variables["config"]
            sweep = {"name": "search", "project": project}
            return {"upsertSweep": {"sweep": sweep, "configValidationWarnings": []}}
        if asks("createAgent"):
            return {"createAgent": {"agent": {"id": "agent"}}}
        if asks("agentHeartbeat"):
            commands = [] if json.loads(variables["runState"]) else [self.next_command()]
            return {"agentHeartbeat": {"agent": {"id": "agent"}, "commands": json.dumps(commands)}}
        if asks("sweep"):
            sweep = {"id": "search", "name": "search", "state": "RUNNING", "config": self.sweep}
            return {"project": {"sweep": sweep | {"runs": {"edges": []}}}}
        if asks("viewer"):
            viewer = {"id": "user", "entity": ENTITY, "username": ENTITY, "flags": "{}"}
            return {"viewer": viewer | {"teams": {"edges": []}}, "serverInfo": {"features": []}}
        return {}

    def next_command(self):
        if not self.trials:
            return {"type": "exit"}
        settings = {key: {"value": value} for key, value in self.trials.pop(0).items()}
        run_id = f"trial{len(self.trials)}"
        return {"type": "run", "run_id": run_id, "args": settings, "program": "premia"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        request = f"{self.path}\n{self.headers}".encode() + body
        server.requests.append(request)
        if server.hangs is not None and re.search(server.hangs.encode(), request):
            server.closing.wait()
            self.close_connection = True
            return
        reply = {}
        if self.path == "/graphql":
            asked = json.loads(body)
            reply = {"data": server.graphql(asked["query"], asked.get("variables") or {})}
        elif self.path.endswith("/file_stream"):
            reply = server.stream(server.runs[self.path.split("/")[-2]], json.loads(body))
        text = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        """Nothing is printed."""
