"""Jobs under ansible-runner, each in a private directory of its own, as AWX runs them."""

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from .playbooks import Dumper
from .programs import VENV_BIN
from .projects import write_files

RUNNER = str(VENV_BIN / "ansible-runner")


@dataclass
class Job:
    status: str
    events: list
    stdout: str

    @property
    def artifacts(self):
        return next(event for event in self.events if event["event"] == "playbook_on_stats")["event_data"][
            "artifact_data"
        ]

    @property
    def results(self):
        ends = ("runner_on_ok", "runner_on_failed")
        return {e["event_data"]["task"]: e["event_data"]["res"] for e in self.events if e["event"] in ends}

    @property
    def everything(self):
        return json.dumps(self.events) + self.stdout

    def succeeded(self):
        assert self.status == "successful", self.stdout[-5000:]
        return self

    def failed(self, *words):
        assert self.status == "failed", self.stdout[-5000:]
        last = [event for event in self.events if event["event"] == "runner_on_failed"][-1]["event_data"]["res"]
        for word in words:
            assert word in last["msg"], last["msg"]
        return self


class Jobs:
    """`repository` holds the files that each job gets a fresh copy of."""

    def __init__(self, directory, environment):
        self.directory = directory
        self.environment = environment
        self.repository = {}

    def keep_state_in(self, moto):
        """As AWX's "Terraform backend configuration" credential does. Returns a way to see what the bucket holds."""
        settings, path = moto.new_backend(), self.directory / "credential"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        self.environment["TF_BACKEND_CONFIG_FILE"] = str(path)
        return lambda: moto.objects(settings["bucket"])

    def prepare(self, playbook, variables):
        """`playbook` is a name, or a list of tasks. Returns the private directory and the name."""
        private = Path(tempfile.mkdtemp(prefix="job-", dir=self.directory))
        write_files(private / "project", self.repository)
        write_files(private, {"env/extravars": yaml.dump(variables, Dumper=Dumper).encode()})
        if isinstance(playbook, str):
            return private, playbook
        plays = [{"hosts": "localhost", "gather_facts": False, "tasks": playbook}]
        write_files(private, {"project/own.yml": yaml.dump(plays, Dumper=Dumper, sort_keys=False).encode()})
        return private, "own.yml"

    def start(self, playbook, **variables):
        private, name = self.prepare(playbook, variables)
        return private, self._start("run", private, "-p", name, "--ident", "1", stdout=subprocess.DEVNULL)

    def run(self, playbook, **variables):
        private, process = self.start(playbook, **variables)
        process.wait()
        return self.collect(private)

    def run_on_another_node(self, playbook, **variables):
        """Through `transmit | worker | process`, where the worker sees only what was sent to it."""
        private, name = self.prepare(playbook, variables)
        node = tempfile.mkdtemp(prefix="node-", dir=self.directory)
        transmit = self._start("transmit", private, "-p", name, "--ident", "1", stdout=subprocess.PIPE)
        worker = self._start(
            "worker", "--private-data-dir", node, "--delete", stdin=transmit.stdout, stdout=subprocess.PIPE
        )
        process = self._start("process", private, "--ident", "1", stdin=worker.stdout, stdout=subprocess.DEVNULL)
        for part in (process, worker, transmit):
            part.communicate()
        return self.collect(private)

    def collect(self, private):
        """Read what the job left, and then let its files vanish."""
        artifacts = private / "artifacts" / "1"
        events = sorted(
            (json.loads(p.read_text()) for p in artifacts.glob("job_events/*.json")), key=lambda e: e.get("counter", 0)
        )
        stdout = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(event.get("stdout", "") for event in events))
        job = Job((artifacts / "status").read_text(), events, stdout)
        shutil.rmtree(private)
        return job

    def _start(self, *arguments, stdin=subprocess.DEVNULL, stdout):
        return subprocess.Popen([RUNNER, *map(str, arguments)], env=self.environment, stdin=stdin, stdout=stdout)
