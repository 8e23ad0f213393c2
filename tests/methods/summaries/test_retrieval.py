from pathlib import Path

import pytest

from tests.support.experiences import experience
from xplearn.core.errors import BadInput
from xplearn.methods.retrieval import embeddings as embedding_module
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.store import Store
from xplearn.methods.summaries.method import Retrieval
from xplearn.studies.book_arms import PER_PROMPT

NOW = "2026-01-31T00:00:00Z"
STORE = [
    experience("cars", "How fast can the red automobile go on a motorway?"),
    experience("bread", "How much flour does the baker need for ten loaves?"),
    experience("河", "长江流经多少个省份？"),
    experience("菜", "做麻婆豆腐需要哪些调料？"),
    experience("мост", "Какова длина самого старого моста в Праге?"),
    experience("pont", "Quelle est la hauteur du viaduc de Millau ?"),
]


def found(question, stored=STORE, level=1, rule="any", cache=None, mode="both", model="all-MiniLM-L6-v2", **settings):
    retrieval = Retrieval(**{"per_prompt": PER_PROMPT, "level": rule} | settings)
    search = SearchSettings(mode=mode, embedding_model=model)
    store = Store(None, lambda: search.open(cache))
    for part in (stored[:1], stored[1:]):  # the index must take in what was added since the last search
        for entry in part:
            store.add(entry.question, entry)
        hits = retrieval.related(store, question, lambda entry: retrieval.allows(entry, level, NOW))
    return [hit.item.task for hit in hits]


def test_meaning_finds_what_words_do_not(embeddings):
    question = "What is the top speed of that car?"
    assert [found(question, mode=mode) for mode in ("keyword", "semantic", "both")] == [[], ["cars"], ["cars"]]


@pytest.mark.parametrize("mode", ["keyword", "semantic", "both"])
@pytest.mark.parametrize(
    ("question", "task"),
    [
        ("黄河流经多少个省份？", "河"),
        ("Какова длина моста в Лондоне?", "мост"),
        ("Quelle est la longueur du viaduc de Garabit ?", "pont"),
    ],
)
def test_other_languages_find_their_topic_and_not_just_their_language(embeddings, mode, question, task):
    assert found(question, mode=mode) == [task]
    assert found("明天上海的天气怎么样？", mode=mode) == []


SIMILAR = [
    experience("a", "tide table height", level=1, tools=["python"], learned_at="2026-01-30T00:00:00Z"),
    experience("b", "tide table height north", level=2),
    experience("c", "tide table height north quay", level=3, run=None, learned_at=None),
    experience("d", "tide table height north quay spring"),
]


@pytest.mark.parametrize(
    ("settings", "tasks"),
    [
        ({}, "abc"),
        ({"count": 1000}, "abcd"),
        ({"count": 1000, "per_prompt": 2}, "ab"),
        ({"threshold": 1}, "a"),
        ({"threshold": 0.8}, "ab"),
        ({"tools": ["Python"]}, "a"),
        ({"max_age_days": 7}, "ac"),
    ],
)
def test_each_setting_has_its_effect(settings, tasks):
    assert "".join(found("Tide table height?", SIMILAR, mode="keyword", **settings)) == tasks


@pytest.mark.parametrize(("rule", "tasks"), [("same", "b"), ("same_or_lower", "abd")])
def test_the_level_filter_comes_before_the_count(rule, tasks):
    assert "".join(found("tide table height", SIMILAR, mode="keyword", level=2, rule=rule)) == tasks


def test_an_empty_store_and_a_deep_search_work(embeddings):
    assert found("Anything?", []) == []
    many = [experience(str(number), f"tide table {number}", level=1 + (number == 77)) for number in range(80)]
    assert len(found("tide table", many, mode="semantic", count=500, per_prompt=500)) == 80


def test_vectors_kept_for_one_model_never_serve_another(embeddings, monkeypatch):
    import numpy as np

    class Other:
        def embed(self, texts, batch_size):
            return [np.array([1.0, 0] if "flour" in text or "car" in text else [0, 1.0]) for text in texts]

    cache, question = Path("kb/vectors.sqlite"), "What is the top speed of that car?"
    assert found(question, cache=cache) == ["cars"]
    with monkeypatch.context() as patch:
        patch.setattr(embedding_module, "_load", lambda name, threads: Other())
        assert found(question, cache=cache, model="other/model") == ["bread"]
    assert found(question, cache=cache) == ["cars"]
    cache.write_bytes(b"damaged" * 100)
    with pytest.raises(BadInput, match="may be deleted"):
        found(question, cache=cache)
