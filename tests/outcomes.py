"""Shops with carts, purchases and visitors, and what a plain reading of their raw rows gives."""

import numpy as np
import polars as pl

from nextclick.simulator.events.times import HOUR, MINUTE


def with_outcomes(log, seed=0):
    """The log's clicks as an export: some are followed by a cart or a purchase, at once, soon or far too late."""
    random = np.random.default_rng(seed)
    number = pl.col("session").rank("dense").cast(pl.Int64)
    views = log.to_frame().with_columns(
        event=pl.lit("view"), user_id=number % (len(log.session_ids) * 2 // 3 + 1) + 1, device=number % 3
    )
    picked = views[random.integers(0, len(views), len(views) // 2)]
    delays = random.choice([0, 1000, 3 * MINUTE, 50 * MINUTE, HOUR, 3 * HOUR], len(picked))
    outcomes = picked.with_columns(
        time=picked["time"] + delays, event=pl.Series(random.choice(["cart", "purchase"], len(picked)))
    )
    events = pl.concat([views, outcomes])
    prices = pl.Series(random.integers(100, 9000, len(events)) / 100).scatter(np.arange(0, len(events), 7), None)
    return events.with_columns(price=prices)


def first_clicks_with_outcomes(events, gap=HOUR):
    """By kind: the price of each (session id, item, time of the session's first click on it) that had that outcome."""
    found = {"cart": {}, "purchase": {}}
    last_click = {}
    first_clicks = {}
    in_order = events.sort("time", pl.col("event") != "view", maintain_order=True)
    for session, item, time, event, price in in_order.select("session", "item", "time", "event", "price").rows():
        is_open = session in last_click and time - last_click[session] <= gap
        if event == "view":
            if not is_open:
                first_clicks[session] = {}
            first_clicks[session].setdefault(item, time)
            last_click[session] = time
        elif is_open and item in first_clicks[session]:
            found[event].setdefault((session, item, first_clicks[session][item]), price)
    return found


def expected_outcomes(events, predictions, gap=HOUR):
    """(lists, HR, MRR) by outcome, from the raw rows and one model's lists."""
    found = first_clicks_with_outcomes(events, gap)
    lists = predictions.filter(~pl.col("repeat")).select("session", "target", pl.col("time").dt.epoch("ms"), "items")
    weighted = {"cart": [], "purchase": [], "revenue": []}
    for *click, items in lists.rows():
        reciprocal_rank = 1 / (items.index(click[1]) + 1) if click[1] in items else 0
        for kind, prices in found.items():
            if tuple(click) in prices:
                weighted[kind].append((1, reciprocal_rank))
        if (price := found["purchase"].get(tuple(click))) is not None:
            weighted["revenue"].append((price, reciprocal_rank))
    figures = {}
    for name, pairs in weighted.items():
        if pairs:
            weights, gains = np.array(pairs).T
            figures[name] = (len(pairs), np.average(gains > 0, weights=weights), np.average(gains, weights=weights))
    return figures


def counted_outcomes(score):
    """The same figures, from a scoreboard's totals."""
    return {
        name: (its.predictions, its.mean("hr"), its.mean("mrr"))
        for name, its in score.outcomes.items()
        if its.predictions
    }
