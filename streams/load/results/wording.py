"""A result in words and cells, for the terminal and the report alike."""

from nextclick.simulator.events.times import SECOND, format_duration
from nextclick.streams.load.results.measures import PERCENTILES, Measures
from nextclick.streams.load.results.trial import Check, LoadTrial, StressResult

_VERDICTS = {"passed": "passed", "generator_behind": "behind"}
_WORTH_A_MENTION = 0.01


def headline(result: StressResult) -> str:
    if result.verdict == "generator_behind":
        if result.max_rate:
            return f"At least {result.max_rate:,.0f} requests/s: above that, the load generator fell behind."
        return "INCONCLUSIVE: the load generator fell behind its own schedule, so the target is not judged."
    if result.errors == 1:
        return "FAILED: no request got a list."
    if result.empty_lists == 1:
        return "FAILED: every list was empty."
    unmet = ", ".join(check.requirement for check in result.requirements if not check.met)
    if result.trials:
        return _search_headline(result, unmet)
    return f"FAILED: {unmet}" if unmet else "Every requirement is met."


def _search_headline(result: StressResult, unmet: str) -> str:
    rate = f"{result.offered_rate:,.0f} requests/s"
    passed = [trial.verdict == "passed" for trial in result.trials]
    if not any(passed):
        return f"FAILED: no rate down to {rate} meets the requirements."
    if unmet:
        return f"FAILED: {unmet} is not met at {rate}, the highest rate that met the other requirements."
    if all(passed):
        return f"At least {rate}: the search ended before any trial failed."
    return f"The highest rate that met the requirements is {rate}."


def setting(result: StressResult) -> str:
    return f"{result.target}, {result.load} for {result.seconds:,.4g} s"


def tested(result: StressResult) -> dict[str, str]:
    """A result of nextclick 0.1 names only its target."""
    facts = {
        "Target": result.target,
        "Log": ", ".join(filter(None, [result.log, result.cut and f"cut at {result.cut}"])),
        "Rules": _rules(result),
        "Requirements": ", ".join(check.requirement for check in result.requirements),
        "Waiting": f"a deadline of {result.deadline_ms:,.0f} ms, and a timeout of {result.timeout_ms:,.0f} ms",
        "Command": result.command,
        "Data hash (SHA-256)": result.log_digest,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _rules(result: StressResult) -> str:
    if result.rules is None:
        return ""
    if result.is_service:
        reloads = "graded" if result.rules.grades_reloads else "not graded"
        return f"the service's own; its first {result.k} items count, and reloads are {reloads}"
    learns = {} if result.learned is None else {result.target: result.learned}
    return f"{result.rules.describe(learns)}, k = {result.k}"


def figures(result: StressResult) -> dict[str, str]:
    def accuracy(in_time: float | None, of_answered: float | None) -> str:
        return f"{_share(in_time)} ({_share(of_answered)} over the lists that came, however late)"

    errors = _errors(result)
    if (ceiling := result.ceiling) and ceiling.errors:
        errors += f" at this rate, but {_errors(ceiling)} at {ceiling.load}"
    return {
        "Requests": f"{result.requests:,}, of which {result.graded:,} graded",
        "Throughput": f"{result.throughput:,.0f} lists/s, of {result.offered_rate:,.0f} offered",
        "Errors": errors,
        "In time": f"{result.in_time:.2%} within {result.deadline_ms:,.0f} ms",
        "Latency, ms": ", ".join(f"{name} {_milliseconds(value)}" for name, value in result.latency_ms.items()),
        f"HR@{result.k} in time": accuracy(result.hr, result.hr_of_answered),
        f"MRR@{result.k} in time": accuracy(result.mrr, result.mrr_of_answered),
        **({"Learning": _learning(result.ticks, result.tick_ms)} if result.tick_ms else {}),
        "Generator lag": f"p99 {_milliseconds(result.generator_lag_p99_ms)} ms, which the latencies include",
    }


def remarks(result: StressResult) -> list[str]:
    where = f"At {result.load}, " if result.trials else ""
    sentences = [f"{where}{_outcome_of(check)}." for check in result.requirements]
    if (ceiling := result.ceiling) and ceiling.verdict == "failed":
        sentences.append(_cause_of_ceiling(ceiling))
    if result.errors:
        sentences.append(f"A request that got no list counts as a miss that took {result.timeout_ms:,.0f} ms.")
    if result.empty_lists > _WORTH_A_MENTION:
        sentences.append(f"{result.empty_lists:.1%} of the lists were empty.")
    if result.retried:
        sentences.append(f"{result.retried:,} requests were sent again, as the target had closed their connection.")
    if result.tick_ms and result.ticks == 1 and result.seconds * SECOND < result.tick_ms:
        sentences.append("The run is shorter than a tick: after a whole one, the model may take longer to learn.")
    if result.held_for_session > _WORTH_A_MENTION * result.requests:
        sentences.append(f"{result.held_for_session:,} requests waited for the answer to their session's last click.")
    if result.held_for_connection > _WORTH_A_MENTION * result.requests:
        sentences.append(f"{result.held_for_connection:,} requests waited for a free connection: see --connections.")
    if result.verdict == "generator_behind":
        sentences.append("Give the generator a core of its own, or lower the rate.")
    return sentences


def breakdown(result: StressResult) -> tuple[list[str], list[list[str]]]:
    """Headings and rows: the trials of a search by rate, or else the run's windows."""
    headings = ["Offered/s", "Lists/s", "Errors", "p50 ms", "p99 ms", "HR", "MRR"]
    if result.trials:
        trials = sorted(result.trials, key=lambda trial: trial.offered_rate)
        return ["Trial", *headings], [[_verdict_of(trial), *_cells(trial)] for trial in trials]
    return ["From", *headings], [[f"{window.start:,.4g} s", *_cells(window)] for window in result.windows]


def _errors(trial: LoadTrial) -> str:
    causes = ", ".join(f"{count:,} {cause}" for cause, count in trial.error_causes.items())
    return f"{trial.errors:.2%} ({causes})" if causes else "none"


def _cause_of_ceiling(trial: LoadTrial) -> str:
    broken = "; ".join(_outcome_of(check) for check in trial.requirements if not check.met) or "no list held an item"
    return f"At {trial.load}, the next rate up, {broken}. Errors there: {_errors(trial)}."


def _learning(ticks: int, tick: int) -> str:
    return f"{ticks:,} tick{'s' * (ticks != 1)} of {format_duration(tick)}, which the latencies include"


def _verdict_of(trial: LoadTrial) -> str:
    unmet = ", ".join(check.requirement for check in trial.requirements if not check.met)
    return f"failed {unmet}".rstrip() if trial.verdict == "failed" else _VERDICTS[trial.verdict]


def _cells(measures: Measures) -> list[str]:
    rates = f"{measures.offered_rate:,.0f}", f"{measures.throughput:,.0f}"
    latencies = (_milliseconds(measures.latency_ms[name]) for name in ("p50", "p99"))
    return [*rates, f"{measures.errors:.1%}", *latencies, _share(measures.hr), _share(measures.mrr)]


def _outcome_of(check: Check) -> str:
    measured = f"{_milliseconds(check.measured)} ms" if check.metric in PERCENTILES else f"{check.measured:,.6g}"
    measured = f"{check.measured:.2%}" if check.metric in ("errors", "in_time") else measured
    return f"{check.requirement} is {'met' if check.met else 'not met'}: {measured}"


def _milliseconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"
