import time

import numpy as np

from nextclick.recommenders.kernels.compiler import hot_kernel
from nextclick.recommenders.kernels.crew import NO_PORTION, Crew, finish_portion, next_portion, post, posted


@hot_kernel
def sign_portions(board, signed, thread):
    work = (signed,)
    if not thread:
        post(board, work, len(signed))
    while True:
        portion = next_portion(board, thread > 0)
        if portion == NO_PORTION:
            return
        posted(board, work)[0][portion, thread] += 1
        finish_portion(board)


def test_each_portion_is_done_once_and_a_helper_works_on_what_is_posted():
    crew = Crew(1)
    unposted = np.zeros((1, 2), np.int64)
    helped = False
    deadline = time.monotonic() + 60
    while not helped and time.monotonic() < deadline:
        signed = np.zeros((200_000, 2), np.int64)
        crew.wake(1, lambda helper: sign_portions(crew.board, unposted, helper))
        sign_portions(crew.board, signed, 0)
        assert (signed.sum(axis=1) == 1).all()
        helped = signed[:, 1].any()
    assert helped
    assert not unposted.any()


def test_a_helper_with_no_work_leaves_the_kernel():
    untouched = np.zeros((1, 2), np.int64)
    sign_portions(Crew(1).board, untouched, 1)
    assert not untouched.any()
