from xplearn.stats.seeds import Across, SeedResult, paired_difference


def result(scores_by_seed):
    runs = [SeedResult.of(seed, 1, [seed % 2 == 0], [score], [1]) for seed, score in scores_by_seed.items()]
    return Across.of(runs, 0, None)


def test_arms_are_paired_by_seed_and_not_by_position():
    ours, theirs = result({1: 11.0, 2: 102.0, 3: 1003.0}), result({3: 1000.0, 0: 5.0, 2: 100.0})
    difference = paired_difference(ours, theirs, "theirs")
    assert difference.seeds == 2
    assert difference.mean_score.mean == 2.5


def test_the_interval_of_a_difference_rests_on_each_seeds_own_pair():
    scores = {seed: float(seed) for seed in range(30)}
    ahead = {seed: score + 1 for seed, score in scores.items()}
    crossed = dict(zip(ahead, reversed(ahead.values()), strict=True))
    paired, unpaired = (paired_difference(result(ours), result(scores), "b").mean_score for ours in (ahead, crossed))
    assert paired.mean == unpaired.mean == 1
    assert paired.high - paired.low < (unpaired.high - unpaired.low) / 2
