"""Runs other people's kNN implementations on a split. Nothing of theirs is part of this project."""

import json
import runpy
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.races import Pass
from nextclick.simulator.events.times import SECOND
from nextclick.simulator.protocol.split import Split


def tables_of(split: Split) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Training and test clicks in the layout that both peers read."""
    log = split.log
    clicks = pl.DataFrame({"SessionId": log.sessions, "ItemId": log.items, "Time": log.times / SECOND})
    return clicks[: split.first_seq].sort("SessionId", maintain_order=True), clicks[split.first_seq :]


@contextmanager
def serenade(timer: Path, split: Split, k: int, sample_size: int) -> Iterator[Callable[[], Pass]]:
    """`timer TRAIN.tsv TEST.tsv K M` is a program around Serenade's library. For each line on its standard input it
    calls `vmisknn::predict` on the whole prefix at every test click, and prints a Pass as JSON, in CPU seconds.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("train.tsv", "test.tsv")]
        for table, path in zip(tables_of(split), paths, strict=True):
            table.write_csv(path, separator="\t")
        command = [timer, *paths, str(k), str(sample_size)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def run() -> Pass:
                print(file=process.stdin, flush=True)
                return Pass(**json.loads(next(line for line in process.stdout or () if line.startswith("{"))))

            yield run


def session_rec_stan(checkout: Path, split: Split, parameters: dict[str, Any], every: int) -> Pass:
    """Times `predict_next` alone, on every `every`-th test session. Needs pandas and pympler."""
    import pandas as pd

    vars(np)["in1d"] = np.isin  # session-rec predates NumPy 2.4
    model = runpy.run_path(str(checkout / "algorithms" / "knn" / "stan.py"))["STAN"](**parameters)
    train, test = tables_of(split)
    items = train["ItemId"].unique().to_numpy()
    model.fit(pd.DataFrame(train.to_dict(as_series=False)))
    ranks, queries, seconds = [], 0, 0.0
    for session in test.partition_by("SessionId")[::every]:
        clicks = session.rows()
        for (session_id, item, clicked_at), following in zip(clicks, [*clicks[1:], None], strict=True):
            started = time.process_time()
            scores = model.predict_next(session_id, item, items, timestamp=clicked_at)
            seconds, queries = seconds + time.process_time() - started, queries + 1
            if following:
                best = scores.nlargest(20).index.tolist()
                ranks.append(best.index(following[1]) + 1 if following[1] in best else np.inf)
    return Pass(queries, seconds, float(np.isfinite(ranks).mean()), float((1 / np.array(ranks)).mean()))
