import itertools
import random

from figflow.trials.checkpoints import place


def largest(sizes, cuts):
    return max(sum(sizes[a:b]) for a, b in itertools.pairwise([0, *cuts, len(sizes)]))


def test_no_other_placement_has_a_smaller_largest_segment():
    rng = random.Random(0)
    for _ in range(500):
        sizes = [rng.choice([0, 1, 5, rng.randrange(100)]) for _ in range(rng.randint(1, 9))]
        count = rng.randrange(11)
        every = list(itertools.combinations(range(1, len(sizes)), min(count, len(sizes) - 1)))
        cuts = place(sizes, count)
        assert tuple(cuts) in every
        assert largest(sizes, cuts) == min(largest(sizes, other) for other in every)


def test_an_empty_chain_has_no_place():
    assert place([], 3) == []
