"""What models must be given to go on from an engine's saved state."""

import numpy as np

from nextclick.recommenders.interface import Sessions, Update
from nextclick.simulator.stored import State


def learned_from(state: State) -> Update:
    """All that the models had learned and not forgotten, as the one update that `Recommender.restore` takes."""
    store = state["sessions"]
    clicks = np.concatenate([store["archive"]["clicks"], store["clicks"]])
    lengths = np.concatenate([store["archive"]["lengths"], store["lengths"]]).astype(np.int64)
    starts = lengths.cumsum() - lengths
    n_learned = np.add.reduceat(clicks["seq"] < store["first_unlearned"], starts, dtype=np.int64)
    sessions = Sessions(clicks, starts, starts + n_learned).take(n_learned > 0)
    in_order = sessions.take(np.argsort(clicks["seq"][sessions.ends - 1], kind="stable"))
    return Update(in_order.packed(), 0, state["boundary"], store["n_learned_items"])
