import numpy as np

from skpure._inference.betting.pacing import RoundSizes


def test_a_round_is_whole_batches_or_the_rest_of_the_budget():
    sizes = [RoundSizes(96, 500, 0, 0).size(wanted) for wanted in (1, 200, 480, np.inf)]
    assert sizes == [96, 192, 480, 480]
    assert RoundSizes(96, 50, 0, 0).size(1) == 50


def test_the_rounds_of_a_long_proof_grow_however_near_its_end_seems():
    spent = 100.0
    for n_rounds in range(100):
        spent += RoundSizes(1, 10**15, int(spent), n_rounds).least(pulls_to_go=0)
    assert spent > 1e8


def test_only_small_rounds_make_a_proof_long():
    doubling, crawling = 100 * 2 ** np.arange(30), np.full(60, 100)
    shares = [
        RoundSizes.after(rounds, 1, 10**15, rounds.sum()).least(0) / rounds.sum()
        for rounds in (doubling, crawling)
    ]
    assert shares[0] <= 0.01 < 0.1 < shares[1]
