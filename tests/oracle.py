"""The live protocol and the counting and kNN models in plain Python, written for clarity and with no index."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

DAY = 86_400_000
RECENT = 200


class Click(NamedTuple):
    seq: int
    time: int
    item: int


def sessions_of(log, gap):
    sessions, current = [], {}
    for seq, (visitor, item, time) in enumerate(zip(log.sessions, log.items.tolist(), log.times.tolist(), strict=True)):
        if visitor not in current or time - current[visitor][-1].time > gap:
            current[visitor] = []
            sessions.append(current[visitor])
        current[visitor].append(Click(seq, time, item))
    return sessions


def live_lists(split, score):
    """The list for each replayed click, by seq. `score(prefix, known sessions)` gives items' scores."""
    rules, lists = split.rules, {}
    sessions = sessions_of(split.log, rules.gap)
    for session in sessions:
        for length, click in enumerate(session, 1):
            if click.seq < split.first_seq:
                continue
            boundary = split.cut + (0 if rules.frozen else (click.time - split.cut) // rules.tick * rules.tick)
            known = [[earlier for earlier in other if earlier.time < boundary] for other in sessions]
            known = [other for other in known if other and other[-1].time >= boundary - (rules.keep or math.inf)]
            prefix = session[:length]
            served = ranked(score(prefix, known))
            if rules.fill == "popular":
                served += [item for item in ranked(pop(prefix, known)) if item not in served]
            excluded = {c.item for c in {"none": [], "last": prefix[-1:], "seen": prefix[-RECENT:]}[rules.exclude]}
            lists[click.seq] = [item for item in served if item not in excluded][: rules.k]
    return lists


def rounded(value, bits):
    """Values that agree in their leading bits tie."""
    mantissa, exponent = math.frexp(value)
    return math.ldexp(math.floor(mantissa * 2**bits + 0.5), exponent - bits)


def ranked(scores):
    return sorted((item for item in scores if scores[item] > 0), key=lambda item: (-rounded(scores[item], 29), item))


def pop(prefix, known):
    return Counter(click.item for session in known for click in session)


def spop(prefix, known):
    own, overall = Counter(click.item for click in prefix[-RECENT:]), pop(prefix, known)
    return {item: own[item] * 10_000 + overall[item] for item in own | overall}


def sr(steps):
    def score(prefix, known):
        scores = defaultdict(float)
        for session in known:
            for at, click in enumerate(session):
                if click.item == prefix[-1].item:
                    for distance, later in enumerate(session[at + 1 : at + 1 + steps], 1):
                        scores[later.item] += 1 / distance
        return scores

    return score


def itemknn(prefix, known):
    a, clicks, together = prefix[-1].item, pop(prefix, known), Counter()
    for session in known:
        items = [click.item for click in session[-RECENT:]]
        for b in set(items) - {a}:
            together[b] += items.count(a)
    return {b: together[b] / math.sqrt((clicks[a] + 20) * (clicks[b] + 20)) for b in together}


def positions(session):
    return {click.item: position for position, click in enumerate(session[-RECENT:], 1)}


def knn(name, config):
    def similarity(p, q, length, age):
        shared = p.keys() & q.keys()
        if name == "sknn":
            return len(shared) / (len(p | q) if config.similarity == "jaccard" else math.sqrt(len(q)))
        if name == "vsknn":
            return sum(position_weight(config.weighting, p[item], length) for item in shared)
        norm = 1 if name == "vstan" and config.similarity == "vec" else math.sqrt(len(q))
        overlap = sum(math.exp((p[item] - length) / config.lambda_spw) for item in shared)
        return overlap / norm * math.exp(-age / DAY / config.lambda_snh)

    def term(steps_back, distance, idf):
        if name == "sknn":
            return 1
        if name == "vsknn":
            return step_weight(config.weighting_score, steps_back) * (1 + config.idf_weighting * idf)
        near = math.exp(-distance / config.lambda_inh)
        if name == "stan":
            return near
        return near * math.exp((1 - steps_back) / config.lambda_ipw) * (1 + config.lambda_idf * idf)

    def score(prefix, known):
        p, length, clicks = positions(prefix), min(len(prefix), RECENT), pop(prefix, known)
        others = [other for other in known if other[0] != prefix[0] and p.keys() & positions(other).keys()]
        candidates = sorted(others, key=lambda other: -other[-1].seq)[: config.sample_size]
        weighed = [(similarity(p, positions(c), length, prefix[-1].time - c[-1].time), c) for c in candidates]
        scores = defaultdict(float)
        for weight, neighbour in sorted(weighed, key=lambda pair: -rounded(pair[0], 29))[: config.k]:
            q = positions(neighbour)
            shared = p.keys() & q.keys()
            steps_back, anchor = length - max(p[item] for item in shared) + 1, max(q[item] for item in shared)
            for item in q:
                scores[item] += weight * term(steps_back, abs(q[item] - anchor), math.log(len(known) / clicks[item]))
        return scores

    return score


def position_weight(kind, p, length):
    linear = max(0, 1 - (length - p) / 10)
    weights = {"div": p / length, "quadratic": (p / length) ** 2, "log": 1 / math.log10(length - p + 1.7)}
    return {"same": 1, "linear": linear, **weights}[kind]


def step_weight(kind, s):
    weights = {"div": 1 / s, "quadratic": 1 / s**2, "log": 1 / math.log10(s + 1.7)}
    return {"same": 1, "linear": max(0, 1 - s / 10), **weights}[kind]
