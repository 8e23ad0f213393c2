from pathlib import Path

import pytest
from xplearn.methods.summaries.library import Library, RetrievalSettings

from tests.support.experiences import experience
from xplearn.core.errors import BadInput
from xplearn.methods.retrieval import embeddings as embedding_module

NOW = "2026-01-31T00:00:00Z"
STORE = [
    experience("cars", "How fast can the red automobile go on a motorway?"),
    experience("bread", "How much flour does the baker need for ten loaves?"),
    experience("河", "长江流经多少个省份？"),
    experience("菜", "做麻婆豆腐需要哪些调料？"),
    experience("мост", "Какова длина самого старого моста в Праге?"),
    experience("pont", "Quelle est la hauteur du viaduc de Millau ?"),
]


def found(question, store=STORE, level=1, cache=None, **settings):
    settings = RetrievalSettings(**settings)
    library = Library.open(settings, cache)
    library.catch_up(store[:1])
    library.catch_up(store)
    tasks = {entry.id: entry.task for entry in store}
    return [tasks[hit.id] for hit in library.related(question, lambda entry: settings.allows(entry, level, NOW))]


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
    ],  # noqa: RUF100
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
        ({"top_k": 1000}, "abcd"),
        ({"top_k": 1000, "per_prompt": 2}, "ab"),
        ({"threshold": 1}, "a"),
        ({"threshold": 0.8}, "ab"),
        ({"tools": ["Python"]}, "a"),
        ({"max_age_days": 7}, "ac"),
    ],
)
def test_each_setting_has_its_effect(settings, tasks):
    assert "".join(found("Tide table height?", SIMILAR, mode="keyword", **settings)) == tasks


@pytest.mark.parametrize(("rule", "tasks"), [("same", "b"), ("same_or_lower", "abd")])
def test_the_level_filter_comes_before_top_k(rule, tasks):
    settings, library = RetrievalSettings(level=rule), Library.open(RetrievalSettings(mode="keyword"))
    library.catch_up(SIMILAR)
    hits = library.related("tide table height", lambda entry: settings.allows(entry, 2, NOW))
    assert [hit.id for hit in hits] == [entry.id for entry in SIMILAR if entry.task in tasks]


def test_an_empty_store_and_a_deep_search_work(embeddings):
    assert found("Anything?", []) == []
    many = [experience(str(number), f"tide table {number}", level=1 + (number == 77)) for number in range(80)]
    assert len(found("tide table", many, mode="semantic", top_k=500, per_prompt=500)) == 80


def test_vectors_kept_for_one_model_never_serve_another(embeddings, monkeypatch):
    import numpy as np

    class Other:
        def embed(self, texts, batch_size):
            return [np.array([1.0, 0] if "flour" in text or "car" in text else [0, 1.0]) for text in texts]

    cache, question = Path("kb/vectors.sqlite"), "What is the top speed of that car?"
    assert found(question, cache=cache) == ["cars"]
    with monkeypatch.context() as patch:
        patch.setattr(embedding_module, "_load", lambda name: Other())
        assert found(question, cache=cache, embedding_model="other/model") == ["bread"]
    assert found(question, cache=cache) == ["cars"]
    cache.write_bytes(b"damaged" * 100)
    with pytest.raises(BadInput, match="may be deleted"):
        found(question, cache=cache)
