from concurrent.futures import ThreadPoolExecutor

from xplearn.envs.scoring.mathematics import same_mathematics

EQUAL = [("x+1", "1+x"), ("2√2", r"\sqrt{8}"), ("2*pi", r"2\pi"), ("x**2-1", "(x-1)(x+1)"), ("25", "025")]
UNEQUAL = [
    *[("x+1", "x-1"), ("3 or 4", "4"), ("0.333", r"\frac13"), ("0.0000001", "0.0000002"), ("(1,2)", "[1,2]")],
    *[("5 km", "5 m"), (r"5\text{ million}", "5"), ("tea", "eat"), ("2", r"2\pi"), ("}{", "1")],
]


def test_expressions_are_compared_by_their_value_from_any_thread():
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(lambda pair: same_mathematics(*pair), EQUAL + UNEQUAL))
    assert [pair for pair, is_equal in zip(EQUAL + UNEQUAL, verdicts, strict=True) if is_equal] == EQUAL
