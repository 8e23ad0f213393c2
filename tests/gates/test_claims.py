import pytest

from xplearn import Claim

ARMS = {
    "a": {
        "rate": {"mean": 0.75, "low": 0.6, "high": 0.9},
        "score": {"mean": 9.0, "low": None, "high": None, "detail": "too few seeds"},
        "succeeded": {"count": 20, "share": 1.0, "low": 0.83, "high": 1.0},
        "slow": {"never": 4, "median": 50, "low": 30, "high": None},
        "quick": {"never": 0, "median": 1, "low": 1, "high": 1},
        "lost": {"never": 9, "median": None, "low": None, "high": None},
        "gain": {"accuracy": 0.5, "difference": 0.1, "low": -0.05, "high": 0.25},
        "figures": {"mean": 0.75, "low": 0.6, "high": 0.9, "nested": {"share": 0.75, "low": 0, "high": 1}},
        "absent": None,
        "mastery": None,
    }
}


@pytest.mark.parametrize(
    ("figure", "expected", "held", "said"),
    [
        ("rate.mean", {"at_least": 0.6}, True, "is 0.75, and its 95% interval, 0.6 to 0.9, supports the claim"),
        ("rate.mean", {"at_least": 0.7}, False, "too wide"),
        ("rate.mean", {"at_least": 0.8}, False, "too wide"),
        ("rate.mean", {"at_least": 0.95}, False, "rules the claim out"),
        ("rate.mean", {"at_most": 0.8}, False, "too wide"),
        ("rate.mean", {"at_least": 0.5, "at_most": 0.9}, True, "supports"),
        ("rate.mean", {"at_least": 0.7, "at_most": 0.8}, False, "too wide"),
        ("rate.mean", {"equals": 0.75}, False, "too wide"),
        ("rate.low", {"at_least": 0.6}, True, "is 0.6; claimed"),
        ("score.mean", {"at_least": 1}, False, "no interval to support a claim (too few seeds)"),
        ("score.low", {"at_least": 1}, False, "was not measured"),
        ("succeeded.share", {"equals": 1}, False, "too wide"),
        ("succeeded.count", {"equals": 20}, True, "is 20; claimed"),
        ("slow.median", {"at_least": 30}, True, "30 to never, supports"),
        ("slow.median", {"at_most": 1000}, False, "too wide"),
        ("quick.median", {"equals": 1}, True, "supports"),
        ("lost.median", {"at_most": 1000}, False, "was not reached"),
        ("gain.difference", {"at_least": 0}, False, "too wide"),
        ("gain.accuracy", {"at_least": 0.5}, True, "is 0.5; claimed"),
        ("figures.mean", {"at_least": 0.7}, True, "is 0.75; claimed"),
        ("figures.nested.share", {"equals": 0.75}, True, "is 0.75; claimed"),
        ("mastery.episodes", {"at_most": 9}, False, "was never reached"),
        ("absent.mean", {"at_least": 0}, False, "was not measured"),
    ],
)
def test_a_claim_on_an_estimate_holds_only_if_its_interval_supports_it(figure, expected, held, said):
    verdict = Claim(name="c", figure=f"a.{figure}", **expected).judge(ARMS)
    assert verdict.passed == held
    assert said in verdict.detail
