from collections import Counter, defaultdict

from nextclick import SimpleRecommender


class Followers(SimpleRecommender):
    """What people clicked right after this item."""

    def __init__(self):
        self.after = defaultdict(Counter)

    def add(self, session, item):
        if session:
            self.after[session[-1]][item] += 1

    def score(self, session):
        return self.after.get(session[-1], {})
