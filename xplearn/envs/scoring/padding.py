"""Words around an answer are forgiven only if they are on a closed list, or come from the sentence that asks."""

import re
from functools import lru_cache

from xplearn.core.words import UNSPACED
from xplearn.envs.scoring.asking import asking_sentence
from xplearn.envs.scoring.signs import says_down, takes_a_side

_WORD = re.compile(rf"[{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_HARMLESS = (
    "a an the this that it he she they we i you his her their its there s of in on at by for per"
    " is are was were be will would has have had do does did can so thus therefore hence answer result final total"
    " all altogether exactly equals left make made earn need get got take cost pay spend spent hope helps"
    " 一 共 是 为 有 了 答 个 只 人 名 位 本 张 件 条 棵 支 块 辆 台 次 页 岁 元 美"
)
_COUNTED = re.compile(r"\d (?=([a-z]+)(?: ([a-z]+))?)")


def stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:e?[sd]|e)$", "", word)


@lru_cache(256)
def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, _WORD.findall(text.lower())))


def is_padding(words: str, question: str = "", known: frozenset[str] = frozenset()) -> bool:
    """Return whether each word is harmless, is among the `known` stems, or is in the sentence that asks."""
    asked = asking_sentence(question)
    return stems(words) <= stems(_HARMLESS) | stems(asked) | known and not takes_a_side(words, asked)


def counted_things(question: str) -> frozenset[str]:
    """Return the stems of the plurals that the question counts, as it does in "16 eggs" and "3 red pens"."""
    words = (word for pair in _COUNTED.findall(question) for word in pair)
    return frozenset(stem(word) for word in words if re.search("[^siu]s$", word) and not says_down(word))
