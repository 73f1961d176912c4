"""A model in `nextclick serve`, started for each run."""

import re
from pathlib import Path

from nextclick.errors import InputError
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources
from nextclick.streams.children import Child, scratch_folder, start_nextclick
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.targets.list_path import ListPath
from nextclick.streams.load.targets.over_http import Endpoint, Sender
from nextclick.streams.load.targets.runner import Runner, supervise
from nextclick.streams.load.targets.template import RequestTemplate
from nextclick.streams.load.traffic.workload import Workload

_CLICK = '{"session":"{session}","item":"{item}","time":{time}}'
_FOREVER = "36500d"


class OwnServer(Runner):
    def __init__(self, bundle: Bundle, timeout: float, connections: int) -> None:
        self.label = f"{bundle.name} in nextclick serve"
        self._bundle = bundle
        self._timeout = timeout
        self._connections = connections

    def run(self, workload: Workload, resources: Resources) -> Responses:
        resources.progress("Starting the server", 0)
        with scratch_folder("stress") as folder:
            server = self._start(folder, resources)
            try:
                template = RequestTemplate(f"{_wait_for_address(server)}/v1/click", _CLICK)
                resources.progress("Starting the server", 1)
                k = self._bundle.history.rules.k
                sender = Sender(Endpoint(template, ListPath("items"), k, self._timeout, self._connections), workload)
                return supervise(sender.run, workload.seconds, resources, lambda: _require_running(server))
            finally:
                server.kill()

    def _start(self, folder: Path, resources: Resources) -> Child:
        self._bundle.save(folder / "bundle")
        arguments = [
            *(str(folder / "bundle"), "--port=0", "--json", "--clock=event", f"--max-jump={_FOREVER}"),
            f"--state={folder / 'state'}",  # it pays for its journal, as a user's server does
            *(f"--threads={resources.threads}", f"--device={resources.device}"),
            *([f"--gap={_FOREVER}"] if self._bundle.history.rules.gap is None else []),
        ]
        return start_nextclick(["serve", *arguments], folder / "log")


def _wait_for_address(server: Child) -> str:
    while not (address := re.search(r'"url": "(.+?)"', "\n".join(server.last_lines()))):
        _require_running(server, 0.05)
    return address[1]


def _require_running(server: Child, patience: float = 0) -> None:
    if (code := server.wait(patience)) is not None:
        raise InputError(f"the server exited with {code}: {server.last_error()}")
