"""Where a study's tasks would go. Every command here is a dry run."""

from pathlib import Path

import pytest

from tests.support.study import write_tasks

HOSTS = {
    "MOONSHOT": "https://api.moonshot.ai/v1",
    "DASHSCOPE": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "OPENAI": "https://api.openai.com/v1",
    "OPENROUTER": "https://openrouter.ai/api/v1",
}
MINE = "http://localhost:8000/v1"


@pytest.fixture(params=["environment", ".env"])
def study(request, cli, env):
    def run(*flags, **variables):
        if request.param == ".env":
            Path(".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        else:
            env(**variables)
        return cli("study", write_tasks(), "--methods", "none,history", "--dry-run", "--json", *flags)

    return run


def keys(*providers):
    return {f"{provider}_API_KEY": f"key-of-{provider}-0123456789" for provider in providers}


def url_of(done):
    return done.json["definition"]["model"]["base_url"]


@pytest.mark.parametrize("provider", HOSTS)
def test_the_only_key_chooses_the_provider(study, provider):
    model = study(**keys(provider)).json["definition"]["model"]
    assert (model["base_url"], model["keyed"], model["fallback_from"]) == (HOSTS[provider], True, None)


@pytest.mark.parametrize("providers", [("MOONSHOT", "OPENAI"), ("OPENAI", "OPENROUTER")])
def test_among_several_keys_the_user_must_choose(study, providers):
    assert "--provider openai" in study(**keys(*providers)).refusal()
    assert url_of(study("--provider", "openai", **keys(*providers))) == HOSTS["OPENAI"]
    assert url_of(study("--model", "gpt-4o", **keys(*providers))) == HOSTS["OPENAI"]
    assert url_of(study(LLM_PROVIDER="openai", **keys(*providers))) == HOSTS["OPENAI"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OPENAI_BASE_URL", MINE),
        ("OPENAI_API_BASE", HOSTS["OPENROUTER"]),
        ("OPENAI_BASE_URL", "https://user:secret@api.openai.com.example/v1"),
        ("OPENAI_BASE_URL", "secret"),
        ("MOONSHOT_BASE_URL", "https://api.moonshot.cn/v1"),
        ("DASHSCOPE_HTTP_BASE_URL", "https://dashscope-intl.aliyuncs.com/api/v1"),
        ("OPENROUTER_API_BASE", MINE),
    ],
)
def test_a_base_url_that_points_elsewhere_is_refused(study, variable, value):
    line = study(**keys(variable.partition("_")[0]), **{variable: value}).refusal()
    assert all(word in line for word in (variable, "--base-url", "--provider"))
    assert "secret" not in line


def test_only_a_flag_or_a_url_settles_that_doubt(study):
    gateway = keys("OPENAI") | {"OPENAI_BASE_URL": MINE}
    assert url_of(study("--provider", "openai", **gateway)) == HOSTS["OPENAI"]
    assert url_of(study("--base-url", MINE, "--model", "m", **gateway)) == MINE
    assert "OPENAI_BASE_URL" in study("--model", "gpt-4o", **gateway).refusal()
    assert "OPENAI_BASE_URL" in study(LLM_PROVIDER="openai", **gateway).refusal()
    assert url_of(study(LLM_PROVIDER="openai", LLM_BASE_URL=MINE, **gateway)) == MINE


def test_the_providers_own_url_is_no_doubt(study):
    assert url_of(study(**keys("OPENAI"), OPENAI_BASE_URL="https://api.openai.com/v1/")) == HOSTS["OPENAI"]


@pytest.mark.parametrize("model", ["llama3", "qwen3:8b", "qwen2.5", "Qwen/Qwen3-8B", "me/mine:7b", "gpt-oss:20b"])
def test_a_model_that_may_be_local_is_sent_to_no_hosted_provider(study, model):
    assert "--base-url" in study("--model", model, **keys(*HOSTS)).refusal()


@pytest.mark.parametrize("flags", [["--model", "gpt-4o"], ["--set", "model.provider=openai"]])
def test_openrouter_never_stands_in(study, flags):
    assert url_of(study(*flags, **keys("OPENROUTER"))) == HOSTS["OPENAI"]


def test_the_dummy_key_of_a_local_server_chooses_nothing(study):
    assert study(OPENAI_API_KEY="ollama").json["definition"]["model"]["keyed"] is False


def test_a_users_function_has_the_same_care(cli, env):
    Path("mine.py").write_text("import xplearn\n@xplearn.experiment()\ndef mine(run):\n    return {}\n")
    env(**keys("OPENAI"))
    assert url_of(cli("run", "mine.py", "--dry-run", "--json")) == HOSTS["OPENAI"]
    env(OPENAI_BASE_URL=MINE)
    assert "OPENAI_BASE_URL" in cli("run", "mine.py", "--dry-run").refusal()


@pytest.mark.parametrize(
    ("command", "providers", "host"),
    [
        (["experiment"], ["OPENAI"], "MOONSHOT"),
        (["experiment"], ["MOONSHOT", "OPENAI"], "MOONSHOT"),
        (["experiment"], ["OPENAI", "OPENROUTER"], "OPENROUTER"),
        (["run", "7-2-any"], ["OPENROUTER"], "MOONSHOT"),
    ],
)
def test_the_books_commands_keep_their_default_and_its_fallback(cli, env, command, providers, host):
    env(**keys(*providers))
    assert url_of(cli(*command, "--dry-run", "--json")) == HOSTS[host]
