"""The user's own service."""

from dataclasses import replace
from threading import Event

import numpy as np

from nextclick.errors import InputError
from nextclick.simulator.fitting import Resources
from nextclick.streams.load.results.outcomes import Outcomes
from nextclick.streams.load.targets.over_http import Endpoint, Sender
from nextclick.streams.load.targets.runner import Runner, supervise
from nextclick.streams.load.traffic.workload import Workload

_QUOTED_BYTES = 120


class UsersService(Runner):
    starts_afresh = False

    def __init__(self, endpoint: Endpoint) -> None:
        self.label = endpoint.template.label
        self._endpoint = endpoint
        self._has_answered = False

    def run(self, workload: Workload, resources: Resources) -> Outcomes:
        if not self._has_answered:
            supervise(lambda stop: self._probe(workload, stop), 1, Resources())
            self._has_answered = True
        return supervise(Sender(self._endpoint, workload).run, workload.seconds, resources)

    def _probe(self, workload: Workload, stop: Event) -> Outcomes:
        """One click in a session of its own, so that a wrong template is an error rather than a run of misses."""
        sender = Sender(self._endpoint, replace(workload, due=np.zeros(1), sessions=np.array([-1])))
        outcomes = sender.run(stop)
        for cause in outcomes.error_causes:
            where = f" at --list-path {self._endpoint.list_path.text}" if "list" in cause else ""
            answer = sender.last_bad_answer[:_QUOTED_BYTES].decode(errors="replace")
            raise InputError(f"a first request to {self.label} {cause}{where}{f': {answer!r}' if answer else ''}")
        return outcomes
