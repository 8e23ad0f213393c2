"""A server that cuts prompts as Ollama does stops the run, and one that reads them whole does not."""

import random
import re

import pytest

from tests.support.runs import QUICK, only_run
from tests.support.server import wanderer
from xplearn.providers.cut_prompts import CutDetector
from xplearn.providers.formats import CHAT
from xplearn.providers.reply import Reply, Usage

CONTEXT = 4096
WORDS = ["the", "old", "harbour", "keeps", "a", "table", "of", "tides,", "and", "measurements", "for", "ships."]


def prose(words, seed=0):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def tokens(messages):
    return sum(4 + len(re.findall(r"\w{1,8}|[^\w\s]", message["content"])) for message in messages)


def read_by_ollama(messages, halves=False, context=CONTEXT):
    kept = list(messages)
    while tokens(kept) > context and len(kept) > 2:
        del kept[1]
    return tokens(kept) if tokens(kept) <= context else context // 2 + 2 if halves else context


def chat(*contents):
    roles = ["system", *["user", "assistant"] * len(contents)]
    return [{"role": role, "content": content} for role, content in zip(roles, ["Be brief.", *contents], strict=False)]


def check(detector, messages, read, from_ollama=True):
    reply = Reply("", "m", "Hi", "", (), "", Usage(read, 5, 0, 0, None), "", from_ollama=from_ollama)
    return detector.check(CHAT, {"model": "m", "messages": messages}, reply)


@pytest.mark.parametrize("halves", [False, True])
@pytest.mark.parametrize(("words", "says_it_is_ollama"), [(3300, True), (15_000, True), (15_000, False)])
def test_one_long_message_that_was_cut_is_noticed(words, halves, says_it_is_ollama):
    messages, detector = chat(prose(words)), CutDetector(lambda _: CONTEXT if says_it_is_ollama else None)
    assert check(detector, messages, read_by_ollama(messages, halves), says_it_is_ollama)


@pytest.mark.parametrize("step", [60, 400, 1500])
@pytest.mark.parametrize("says_it_is_ollama", [True, False])
def test_a_growing_conversation_is_stopped_by_the_time_that_a_message_is_dropped(step, says_it_is_ollama):
    detector, contents = CutDetector(lambda _: CONTEXT if says_it_is_ollama else None), [prose(step)]
    while not check(detector, chat(*contents), read_by_ollama(chat(*contents)), says_it_is_ollama):
        # With no word from the server, a short message may go before the count shows it.
        assert tokens(chat(*contents)) <= CONTEXT + (0 if says_it_is_ollama else 2 * step)
        contents += ["Go on.", prose(step, len(contents))]
    assert tokens(chat(*contents)) > 0.6 * CONTEXT


def test_a_dropped_message_is_noticed_though_the_count_is_far_below_the_context():
    messages = chat(prose(15_000), "Noted.", "What did I say?")
    assert read_by_ollama(messages) < 50
    assert check(CutDetector(lambda _: CONTEXT), messages, read_by_ollama(messages))
    unnamed = CutDetector(lambda _: None)
    assert check(unnamed, chat("Hello"), 14, from_ollama=False) is None
    assert check(unnamed, messages, read_by_ollama(messages), from_ollama=False)


@pytest.mark.parametrize("text", [prose(2500), " " * 50_000, "=" * 50_000, "a" * 16_000, "海港潮汐表，" * 400])
def test_a_prompt_that_fits_is_let_through(text):
    messages = chat(text)
    read = min(tokens(messages), 3500)
    assert check(CutDetector(lambda _: CONTEXT), messages, read) is None


def test_a_round_count_below_the_context_is_no_cut():
    assert check(CutDetector(lambda _: 8192), chat(prose(1500)), 2048) is None


@pytest.mark.parametrize("count", [100, 1000])
def test_a_server_that_reports_one_made_up_count_is_let_through(count):
    detector, contents = CutDetector(lambda _: None), ["Hello"]
    for _ in range(8):
        assert check(detector, chat(*contents), count, from_ollama=False) is None
        contents += ["Go on.", prose(50)]


def test_the_run_stops_names_the_setting_and_goes_on_once_it_is_raised(cli, serve):
    context = 512

    def ollama(request):
        if request is None:
            return {"models": [{"name": "m:latest", "context_length": context}]}
        usage = {"prompt_tokens": read_by_ollama(request["messages"], context=context), "completion_tokens": 5}
        return wanderer(request) | {"usage": usage, "system_fingerprint": "fp_ollama"}

    done = cli("run", "7-2-any", "--base-url", serve(ollama).url, "--model", "m", *QUICK, "--json")
    assert (done.code, "OLLAMA_CONTEXT_LENGTH" in done.err) == (3, True)
    assert [failed["outcome"] for failed in done.json["failed_tries"]] == ["set_aside"]
    context = 32_768
    assert (cli("resume", only_run()).code, cli("replay").code) == (0, 0)


RUSSIAN, TABLE = "Сегодня хорошая погода. ", "1041,2202,3303\n"


@pytest.mark.parametrize(
    ("messages", "read", "context"),
    [
        (chat(RUSSIAN * 450), CONTEXT // 2 + 2, CONTEXT),
        (chat(RUSSIAN * 220, "Да.", RUSSIAN * 220), 3012, CONTEXT),
        (chat(TABLE * 100, "Yes.", TABLE * 190), 2912, CONTEXT),
        (chat(TABLE * 350), CONTEXT, None),
        (chat(prose(3300)), CONTEXT, None),
    ],
)
def test_a_cut_is_noticed_also_where_the_text_takes_more_tokens_than_its_words_show(messages, read, context):
    assert check(CutDetector(lambda _: context), messages, read)


def test_english_that_happens_to_take_half_of_the_context_is_let_through():
    assert check(CutDetector(lambda _: CONTEXT), chat(prose(1600)), CONTEXT // 2 + 2) is None


def test_a_smaller_schema_that_the_server_counts_is_no_cut():
    detector = CutDetector(lambda model: None)
    asked = [(prose(400), "json_schema", 583), (prose(400) + " Reply with one word.", "json_object", 563)]
    for prompt, form, read in asked:
        request = {"model": "m", "messages": chat(prompt), "response_format": {"type": form}}
        assert detector.check(CHAT, request, Reply("", "m", "Hi", "", (), "", Usage(read, 5, 0, 0, None), "")) is None
