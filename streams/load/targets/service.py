"""The user's own service."""

from dataclasses import replace

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.models.fitting import Resources
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.targets.over_http import Endpoint, Sender
from nextclick.streams.load.targets.runner import Runner, supervise
from nextclick.streams.load.traffic.workload import Workload


class UsersService(Runner):
    def __init__(self, endpoint: Endpoint) -> None:
        self.label = endpoint.template.label
        self._endpoint = endpoint

    def probe(self, workload: Workload) -> None:
        """One click in a session of its own, so that a wrong template is an error rather than a run of misses."""
        sender = Sender(self._endpoint, replace(workload, due=np.zeros(1), sessions=np.array([-1])))
        for cause in supervise(sender.run, 1, Resources()).error_causes:
            fault = self._endpoint.explain(cause, sender.last_bad_answer)
            raise InputError(f"a first request to {self.label} {fault}")

    def run(self, workload: Workload, resources: Resources) -> Responses:
        return supervise(Sender(self._endpoint, workload).run, workload.seconds, resources)
