"""Each call goes on to where the program would have sent it."""

from pathlib import Path

import pytest

from xplearn.core.errors import BadInput
from xplearn.providers.variables import Variables
from xplearn.proxy.program.environment import (
    DUMMY_KEY,
    behind_the_proxy,
    find_redirects,
    secrets_in,
    with_dummy_keys,
)

A, B = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def targets(environment, dotenv=None, flags=()):
    found = find_redirects(flags, Variables(environment, dotenv or {}))
    return {variable: found.endpoints[endpoint] for variable, endpoint in found.variables.items()}


def test_unset_variables_lead_to_the_providers_own_hosts():
    assert targets({}) == {
        **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], "https://api.openai.com/v1"),
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"], "https://api.anthropic.com"),
        "OPENROUTER_API_BASE": "https://openrouter.ai/api/v1",
    }


@pytest.mark.parametrize(
    ("environment", "dotenv", "flags", "expected"),
    [
        ({"OPENAI_BASE_URL": A + "/"}, {}, [], (A, A)),
        ({"OPENAI_BASE_URL": A, "OPENAI_API_BASE": B}, {}, [], (A, B)),
        ({"OPENAI_API_BASE": B}, {}, [], (None, B)),
        ({}, {"OPENAI_BASE_URL": A, "OPENAI_API_KEY": "its-own"}, [], (A, A)),
        ({"OPENAI_BASE_URL": A}, {"OPENAI_BASE_URL": B}, [], (A, A)),
        ({"OPENAI_BASE_URL": A}, {}, [f"OPENAI_BASE_URL={B}"], (B, B)),
    ],
)
def test_each_variable_keeps_its_meaning(environment, dotenv, flags, expected):
    found = targets(environment, dotenv, flags)
    assert (found.get("OPENAI_BASE_URL"), found["OPENAI_API_BASE"]) == expected


@pytest.mark.parametrize(
    ("key", "variable"),
    [
        ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ],
)
def test_a_url_in_a_file_does_not_get_the_key_of_the_environment(key, variable):
    with pytest.raises(BadInput, match=f"would get the {key}"):
        targets({key: "mine"}, {variable: A})


def test_a_url_with_credentials_is_refused_and_not_repeated():
    with pytest.raises(BadInput, match=r"^OPENAI_BASE_URL: a base URL must not hold credentials or a query$"):
        targets({"OPENAI_BASE_URL": "http://me:secret@127.0.0.1:1"})


def test_only_secrets_are_struck_out_and_replaced():
    plain = {"SORT_KEY": "relevance_score", "PAD_TOKEN": "<|endoftext|>", "SSH_KEY": "/home/me/id_ed25519"}
    environment = plain | {"HF_TOKEN": "hf_aBcDeFgHiJkLmNoP", "REVIEWERS_API_KEY": "own"}
    variables = Variables(environment, {})
    assert secrets_in(variables) == ["hf_aBcDeFgHiJkLmNoP", "own"]
    dummies = dict.fromkeys(["HF_TOKEN", "AUTHORS_API_KEY"], DUMMY_KEY)
    assert with_dummy_keys(environment, ["AUTHORS_API_KEY"], variables) == plain | dummies


def test_the_users_own_proxy_and_its_exceptions_do_not_reach_the_program(env):
    env(NO_PROXY="intranet", https_proxy="http://me:secret@127.0.0.1:2")
    environment = behind_the_proxy({}, 1, "word", b"", Path())
    assert environment["NO_PROXY"] == environment["no_proxy"] == ""
    assert environment["https_proxy"] == "http://xplearn:word@127.0.0.1:1"


def test_geminis_variable_is_redirected_if_it_is_set():
    assert targets({"GOOGLE_GEMINI_BASE_URL": A})["GOOGLE_GEMINI_BASE_URL"] == A
