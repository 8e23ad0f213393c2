from pathlib import Path

import pytest

from tests.support.faults import fault
from xplearn.core.errors import BadInput
from xplearn.providers.model import ModelChoice
from xplearn.providers.resolve import Flags, resolve
from xplearn.providers.table import provider_at
from xplearn.providers.variables import Variables

AI, CN = "https://api.moonshot.ai/v1", "https://api.moonshot.cn/v1"
ALI = "https://dashscope.aliyuncs.com/compatible-mode/v1"
OPENAI, ROUTER, MINE = "https://api.openai.com/v1", "https://openrouter.ai/api/v1", "http://localhost:8000/v1"
KEYS = {
    "MOONSHOT_API_KEY": "moon",
    "DASHSCOPE_API_KEY": "dash",
    "OPENAI_API_KEY": "open",
    "OPENROUTER_API_KEY": "route",
}
LOCAL = {"provider": "compatible", "base_url": "http://localhost:11434/v1", "name": "small"}


def chosen(environment=None, dotenv=None, campaign=None, fallback=False, **flags):
    variables = Variables(environment or {}, dotenv or {})
    return resolve(ModelChoice(**campaign or {}), Flags(**flags), variables, fallback=fallback)


def endpoint(*arguments, **flags):
    model, access = chosen(*arguments, **flags)
    return model.base_url, model.name, access.key


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (AI, "kimi-k3", "moon")),
        ({"MOONSHOT_MODEL": "own", "LLM_MODEL_NAME": "general"}, (AI, "own", "moon")),
        ({"LLM_PROVIDER": "moonshot-cn"}, (CN, "kimi-k3", "moon")),
        ({"LLM_BASE_URL": CN + "/", "LLM_API_KEY": "general"}, (CN, "kimi-k3", "moon")),
        ({"LLM_PROVIDER": "dashscope"}, (ALI, "qwen3.7-plus", "dash")),
        ({"LLM_PROVIDER": "Qwen", "DASHSCOPE_MODEL": "own"}, (ALI, "own", "dash")),
        ({"LLM_PROVIDER": "bailian", "LLM_MODEL_NAME": "general"}, (ALI, "general", "dash")),
        ({"LLM_PROVIDER": "openai", "MOONSHOT_MODEL": "own"}, (OPENAI, "gpt-5.6-luna", "open")),
        (
            {"LLM_PROVIDER": "openai", "OPENAI_API_KEY": "", "LLM_API_KEY": "general"},
            (OPENAI, "gpt-5.6-luna", "general"),
        ),
        ({"LLM_PROVIDER": "openrouter", "OPENROUTER_MODEL": "a/b"}, (ROUTER, "a/b", "route")),
        ({"LLM_BASE_URL": MINE, "LLM_MODEL_NAME": "m"}, (MINE, "m", None)),
        ({"LLM_BASE_URL": MINE, "LLM_MODEL_NAME": "m", "LLM_API_KEY": "general"}, (MINE, "m", "general")),
        ({"LLM_BASE_URL": MINE, "LLM_PROVIDER": "openai"}, (MINE, "gpt-5.6-luna", None)),
        ({"MOONSHOT_API_KEY": "", "LLM_API_KEY": "general"}, (AI, "kimi-k3", None)),
    ],
)
def test_variables_mean_the_same_in_the_environment_and_in_dotenv(variables, expected):
    assert endpoint(KEYS | variables) == endpoint(dotenv=KEYS | variables) == expected


def test_flags_come_before_the_environment_which_comes_before_dotenv():
    environment, dotenv = {"MOONSHOT_MODEL": "exported"}, KEYS | {"MOONSHOT_MODEL": "filed"}
    assert endpoint(environment, dotenv)[1] == "exported"
    assert endpoint(environment, dotenv, model="flagged")[1] == "flagged"


def test_a_url_model_and_key_meant_for_one_provider_do_not_follow_to_another():
    gateway = {"LLM_BASE_URL": MINE, "LLM_MODEL_NAME": "m", "LLM_API_KEY": "general"}
    assert endpoint(gateway, provider="openai") == (OPENAI, "gpt-5.6-luna", None)


def test_a_well_known_model_name_brings_its_provider():
    assert endpoint(KEYS, model="qwen3.7-plus")[0] == ALI
    assert endpoint(KEYS, model="qwen/qwen3")[0] == ROUTER


def test_a_url_from_dotenv_gets_only_that_files_key():
    dotenv = {"LLM_BASE_URL": MINE, "LLM_MODEL_NAME": "m"}
    assert endpoint(KEYS | {"LLM_API_KEY": "exported"}, dotenv)[2] is None
    assert endpoint(KEYS | {"LLM_API_KEY": "exported"}, dotenv | {"LLM_API_KEY": "filed"})[2] == "filed"


def test_dotenv_cannot_copy_a_key_out_of_the_environment(env):
    env(OPENAI_API_KEY="precious")
    Path(".env").write_text(f"LLM_BASE_URL={MINE}\nLLM_API_KEY=${{OPENAI_API_KEY}}\n")
    assert resolve(ModelChoice(), Flags(model="m"), Variables.load())[1].key != "precious"


def test_a_url_from_a_campaign_gets_no_key():
    variables = KEYS | {"LLM_API_KEY": "general", "LLM_PROVIDER": "openai"}
    assert endpoint(variables, campaign={"provider": "openai", "base_url": MINE}) == (MINE, "gpt-5.6-luna", None)


def test_variables_never_move_a_local_campaign_to_a_paid_provider():
    paid = KEYS | {"LLM_BASE_URL": CN, "LLM_MODEL_NAME": "kimi-k3"}
    assert endpoint(paid, campaign=LOCAL) == (LOCAL["base_url"], "small", None)
    assert endpoint({"LLM_BASE_URL": MINE, "LLM_MODEL_NAME": "m"}, campaign=LOCAL) == (MINE, "m", None)


def test_a_provider_and_another_providers_host_are_refused():
    with pytest.raises(BadInput, match="is a host of openai, but the provider is moonshot"):
        chosen(KEYS, provider="moonshot", base_url=OPENAI)


@pytest.mark.parametrize(
    "url",
    [
        "http://api.moonshot.ai/v1",
        "https://api.moonshot.ai:8443/v1",
        "https://api.moonshot.ai.example/v1",
        "https://api.moonshot.ai@example/v1",
        "https://example/api.moonshot.ai/v1",
        "https://example#.cn-beijing.maas.aliyuncs.com/v1",
        "https://bucket.oss-cn-beijing.aliyuncs.com/v1",
    ],
)
def test_a_lookalike_is_no_providers_host(url):
    assert provider_at(url).name == "compatible"


def test_dashscopes_workspace_hosts_are_its_own():
    assert provider_at("https://ws-1.eu-central-1.maas.aliyuncs.com/compatible-mode/v1").name == "dashscope"


def test_openrouter_stands_in_only_when_allowed_and_needed():
    only = {"OPENROUTER_API_KEY": "route"}
    assert endpoint(only, fallback=True) == (ROUTER, "openai/gpt-5.6-luna", "route")
    assert endpoint(only, fallback=True, model="kimi-k3")[1] == "moonshotai/kimi-k3"
    assert endpoint(only)[0] == endpoint(only, fallback=True, provider="moonshot")[0] == AI
    assert endpoint(KEYS, fallback=True)[0] == AI


def test_a_price_is_known_only_at_the_host_that_charges_it():
    price = chosen()[0].price
    assert (price.input, price.cache_read, price.output) == (3, 0.3, 15)
    for elsewhere in ({"provider": "moonshot-cn"}, {"provider": "qwen"}, {"base_url": MINE, "model": "kimi-k3"}):
        assert chosen(**elsewhere)[0].price is None


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfMOONSHOT_API_KEY=k-1\r\n",
        b'# mine\n\nexport MOONSHOT_API_KEY = "k-1"  # note',
        b"MOONSHOT_API_KEY='k-1 '",
    ],
)
def test_dotenv_as_people_save_it(content):
    Path(".env").write_bytes(content)
    assert Variables.load().get("MOONSHOT_API_KEY").value == "k-1"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("A=1\n\nMOONSHOT_API_KEY: secret-1\n", ".env, line 3: not of the form NAME=value"),
        ("MOONSHOT_API_KEY=“secret-1”\n", "MOONSHOT_API_KEY in .env holds a space or a character"),
    ],
)
def test_a_bad_dotenv_is_named_without_its_secret(cli, content, complaint):
    Path(".env").write_text(content, encoding="utf-8")
    line = cli("run", "7-2").refusal()
    assert complaint in line
    assert "secret-1" not in line


def sampling_sent_to(model):
    campaign = {"parameters": {"top_p": 0.5, "top_k": 5}}
    return chosen(campaign=campaign, base_url=MINE, model=model)[0].parameters.keys() - {"max_tokens"}


@pytest.mark.parametrize(
    "model",
    [
        *("claude-fable-5", "claude-mythos-preview", "claude-haiku-5-5", "claude-opus-4-7", "claude-opus-4-10"),
        *("anthropic/claude-sonnet-4.7", "anthropic/claude-4.8-opus-20260528", "us.anthropic.claude-opus-5-v1:0"),
        *("claude-sonnet-5@20260630", "~anthropic/claude-opus-latest"),
    ],
)
def test_claude_gets_no_sampling_parameters_from_4_7_on(model):
    assert sampling_sent_to(model) == set()


@pytest.mark.parametrize(
    "model",
    [
        *("claude-opus-4-6", "claude-sonnet-4-20250514", "claude-haiku-4-5-20251001", "claude-3-7-sonnet-latest"),
        *("anthropic/claude-3.7-sonnet", "qwen-claude-7b"),
    ],
)
def test_earlier_ones_get_them(model):
    assert sampling_sent_to(model) == {"temperature", "top_p", "top_k"}


def test_the_model_that_is_documented_to_refuse_a_temperature_gets_none(reference):
    assert sampling_sent_to(fault(reference, "Claude refuses temperature")["request"]["model"]) == set()
