"""The `stress` job."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from nextclick.errors import InputError
from nextclick.simulator.events.times import format_time
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.options import Options, load_split, rules_of
from nextclick.simulator.scoring.requirements import Requirement
from nextclick.simulator.stored import FolderDraft
from nextclick.streams.kafka.deployment import Deployment
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.results.report import write_results
from nextclick.streams.load.results.requirements import requirements_of
from nextclick.streams.load.results.trial import LoadTrial, StressResult, judge
from nextclick.streams.load.search import MAX_TRIALS, RateSearch, find_max, first_rate, held_to_floors
from nextclick.streams.load.targets.list_path import ListPath
from nextclick.streams.load.targets.over_http import Endpoint
from nextclick.streams.load.targets.own_server import OwnServer
from nextclick.streams.load.targets.runner import Runner
from nextclick.streams.load.targets.service import UsersService
from nextclick.streams.load.targets.template import RequestTemplate
from nextclick.streams.load.traffic.pool import SessionPool
from nextclick.streams.load.traffic.shapes import MAX_REQUESTS, Rate, Shape, require_feasible
from nextclick.streams.load.traffic.workload import plan_workload


def stress_test(
    source: Source,
    target: Target,
    load: Load,
    require: Sequence[str] = (),
    options: Options | None = None,
    resources: Resources | None = None,
    out: Path | None = None,
    announce: Callable[[str], None] = lambda message: None,
    command: str = "",
) -> StressResult:
    """Puts the target under load made of the log's test period. With `out`, writes the result and a report there."""
    draft = FolderDraft(out) if out else None  # first, so that a folder that cannot be had wastes no run
    try:
        result = _measure(source, target, load, require, options or {}, resources or Resources(), announce)
        result = msgspec.structs.replace(result, command=command)
        if draft:
            write_results(draft, result)
    finally:
        if draft:
            draft.discard()
    return result


def _measure(
    source: Source,
    target: Target,
    load: Load,
    require: Sequence[str],
    options: Options,
    resources: Resources,
    announce: Callable[[str], None],
) -> StressResult:
    shape = load.shape()
    deadline = load.deadline_seconds
    timeout = load.timeout_seconds
    _refuse_idle_options(target, load, options)
    requirements = requirements_of(require, timeout, load.find_max)
    floors = [each for each in requirements if load.find_max and each.metric == "throughput"]
    requirements = [each for each in requirements if each not in floors]
    deployment = target.deployment()
    service = _users_service(target, load, options) if target.url is not None else None
    models = [] if target.model is None else name_models([target.model])
    resources.progress("Reading the log", 0)
    split = load_split(source, options, models)
    split.require_test_clicks()
    pool = SessionPool.of(split)
    resources.progress("Reading the log", 1)
    notes = split.log.notes
    if split.log.item_table:
        notes += (f"Item table: {split.log.item_table.card.describe()}.",)
    for note in notes:
        announce(note)
    if service:
        service.probe(plan_workload(split, pool, shape, deadline))
    else:
        plan_workload(split, pool, shape, deadline)  # a load that cannot be made is refused before the model is fitted
    runner = service or _model_runner(split, models[0], deployment, load, resources, announce)

    def run(shape: Shape, trial: int = 0) -> LoadTrial:
        # A service that learns must not be graded on sessions that an earlier trial has shown it.
        sessions = pool.portion(trial, MAX_TRIALS if load.find_max else 1) if service else pool
        workload = plan_workload(split, sessions, shape, deadline)
        return judge(shape.describe(), workload, runner.run(workload, resources), requirements, deadline, timeout)

    if load.find_max and isinstance(shape, Rate):
        search = _search(run, shape, floors, announce)
    else:
        trial = run(shape)
        search = RateSearch([], trial, None, trial.verdict)
    learned = None if service else models[0].spec.learns and not split.rules.frozen
    return StressResult(
        **msgspec.structs.asdict(msgspec.structs.replace(search.best, verdict=search.verdict)),
        target=runner.label,
        k=split.rules.k,
        deadline_ms=deadline * 1000,
        timeout_ms=timeout * 1000,
        max_rate=search.max_rate,
        trials=search.trials,
        notes=notes,
        tick_ms=None if service or split.rules.frozen else split.rules.tick,
        learned=learned,
        log=Path(source).name if isinstance(source, str | Path) else "",
        log_digest=split.log.digest,
        cut=format_time(split.cut),
        rules=split.rules,
        is_service=service is not None,
    )


def _search(
    run: Callable[[Shape, int], LoadTrial], first: Rate, floors: Sequence[Requirement], announce: Callable[[str], None]
) -> RateSearch:
    def attempt(number: int, rate: int) -> LoadTrial:
        trial = run(replace(first, per_second=rate), number)
        announce(f"{trial.load}: {trial.verdict.replace('_', ' ')}, p99 {trial.latency_ms['p99']:,.1f} ms")
        return trial

    rate = first_rate(first.per_second, floors)
    require_feasible(rate * first.seconds)
    return held_to_floors(find_max(attempt, rate, most=int(MAX_REQUESTS / first.seconds)), floors)


def _refuse_idle_options(target: Target, load: Load, options: Options) -> None:
    """Those that this kind of target would ignore."""
    if options.get("score") is not None:
        raise InputError("a load test takes no --score: it grades every click")
    if target.deployment() and load.connections is not None:
        raise InputError("--connections does not go with --kafka, which opens no HTTP connection")
    if target.url is None:
        return
    for name in ("tick", "frozen", "keep", "fill", "items"):
        if options.get(name) is not None:
            raise InputError(f"--{name} needs -m: a service at --url follows its own rules")
    if options.get("exclude") == "seen":
        raise InputError("--exclude seen needs -m: with --url, last and none only say whether reloads are graded")


def _users_service(target: Target, load: Load, options: Options) -> UsersService:
    template = RequestTemplate(target.url or "", target.body, target.header)
    list_path = ListPath("$" if target.list_path is None else target.list_path)
    return UsersService(Endpoint(template, list_path, rules_of(options).k, load.timeout_seconds, load.most_connections))


def _model_runner(
    split: Split,
    model: NamedModel,
    deployment: Deployment | None,
    load: Load,
    resources: Resources,
    announce: Callable[[str], None],
) -> Runner:
    if deployment is None:
        return OwnServer(fit_bundle(split.history, model, resources), load.timeout_seconds, load.most_connections)
    from nextclick.streams.load.targets.pipeline import Pipeline  # kafka-python is slow to import

    return Pipeline(split.history, model, deployment, load.timeout_seconds, announce)
