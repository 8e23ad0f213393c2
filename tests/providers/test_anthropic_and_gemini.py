"""Every kind of run at Anthropic and at Gemini, whose stand-ins refuse what the real APIs do."""

import base64
import json
from pathlib import Path

import pytest

import xplearn
from tests.support import gaia
from tests.support.adventure import jitrl, player
from tests.support.gaia import reply
from tests.support.hosts import ANTHROPIC, GEMINI, KEYS, check_messages, check_schema
from tests.support.runs import QUICK, lines, only_run
from tests.support.server import SHORTEST_WIN, Response, error, script
from tests.support.study import pupil, rows, write_tasks
from xplearn.agents.jitrl.proposing import _schema
from xplearn.providers.exchange import demand_of
from xplearn.providers.formats import MESSAGES
from xplearn.providers.formats.as_messages import as_messages
from xplearn.providers.formats.claude_schemas import can_be_enforced, with_claude_schema
from xplearn.providers.structured import PLAIN_JSON, schema_format, strict_object
from xplearn.record.cassette import HttpRequest

BOTH = pytest.mark.parametrize(("provider", "host"), [("anthropic", ANTHROPIC), ("gemini", GEMINI)])
HELLO = [{"role": "user", "content": "Hello"}]


def study(cli, *flags, methods="none,summaries"):
    retrieval = ["--retrieval", "keyword"] if "summaries" in methods else []
    return cli("study", write_tasks(rows(8)), "--methods", methods, *retrieval, "--json", *flags)


def audited(cli):
    return cli("audit", only_run().name).code == 0


def function(body):
    Path("mine.py").write_text(
        f"import xplearn\n@xplearn.experiment()\ndef mine(run):\n{body}\n    run.add_row(1, score=1)\n"
    )
    return "mine.py"


@BOTH
def test_a_study_is_priced_recorded_as_sent_and_replays(cli, hosts, provider, host):
    sent = hosts(pupil(lambda request: True))
    done = study(cli, "--provider", provider)
    model = done.json["model"]
    assert (done.code, done.json["failed_tries"]) == (0, [])
    assert (model["provider"], model["hosts"], model["official_hosts"]) == (provider, [host], True)
    each = (100 * model["price"]["input"] + 10 * model["price"]["output"]) / 1e6
    assert done.json["usage"]["cost_usd"] == pytest.approx(each * len(sent.sent))
    assert any("output_config" in one or "response_format" in one for one in sent.requests)
    records = [record for path in only_run().glob("*.jsonl") for record in lines(path) if "request" in record]
    assert {record["request"]["uri"] for record in records} == {str(request.url) for request in sent.sent}
    assert not any(key in path.read_text() for key in KEYS.values() for path in only_run().iterdir())
    assert audited(cli)


@BOTH
def test_tools_and_images_go_back_with_their_signatures(cli, hosts, provider, host):
    png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    gaia.write_dataset([gaia.rows(1)[0] | {"file_name": "a.png"}], files={"a.png": base64.b64decode(png)})

    def model(request):
        if request.get("tool_choice"):
            return reply(request, f"FINAL ANSWER: {gaia.truth(0)}")
        return reply(request, "", ("read_file", "{}"), ("read_file", "{}"))

    sent = hosts(model)
    settings = ["--set", "arms.gaia.solver.max_steps=3", "--set", "arms.gaia.tools.python=false"]
    done = cli("gaia", "--dataset", "gaia", "--provider", provider, *settings, "--json")
    assert (done.code, done.json["failed_tries"], len(sent.sent)) == (0, [], 3)
    shown = '"source": {"type": "base64", "media_type": "image/' if host == ANTHROPIC else '"url": "data:image/'
    assert shown in json.dumps(sent.requests[-1])
    assert cli("replay", only_run().name).code == 0


def test_the_game_is_won_through_messages(cli, hosts):
    hosts(script(*SHORTEST_WIN))
    done = cli("run", "7-2-any", "--model", "anthropic:claude-haiku-4-5", *QUICK, "--json")
    assert (done.code, done.json["usage"]["calls"]) == (0, len(SHORTEST_WIN))


@pytest.mark.slow
def test_jitrl_plays_through_messages_which_have_no_logprobs(cli, hosts, env, cache_home):
    env(XDG_CACHE_HOME=str(cache_home))
    hosts(player)
    done = cli("adventure", "--provider", "anthropic", "--seed", 1, "-n", 1, "--priors", "logprobs", "--json")
    assert (done.code, done.json["failed_tries"], done.json["model"]["plain_json_calls"]) == (0, [], 0)
    assert jitrl(done)["figures"]["priors_without_logprobs"] > 0


def test_jitrls_schema_keeps_its_limits_as_words():
    asked = {"response_format": schema_format("candidates", _schema(["north", "south"], 2, 80))}
    schema = with_claude_schema(asked)["response_format"]["json_schema"]["schema"]
    check_schema(schema)
    assert '"maxItems": 2' in schema["properties"]["candidates"]["description"]


def test_a_property_that_is_named_like_a_keyword_stays():
    asked = {"response_format": schema_format("s", strict_object({"maximum": {"type": "integer", "maximum": 3}}))}
    properties = with_claude_schema(asked)["response_format"]["json_schema"]["schema"]["properties"]
    assert properties == {"maximum": {"type": "integer", "description": 'Keep to: {"maximum": 3}'}}


@pytest.mark.parametrize(
    ("schema", "can"),
    [
        (strict_object({}), True),
        (strict_object({"a": {"$ref": "#/$defs/A"}}) | {"$defs": {"A": {"type": "string"}}}, True),
        (strict_object({"a": {"type": "object"}}), False),
        (strict_object({"a": {"$ref": "#"}}), False),
        ({"$ref": "#/$defs/A", "$defs": {"A": {"type": "array", "items": {"$ref": "#/$defs/A"}}}}, False),
    ],
)
def test_free_keys_and_recursion_cannot_be_enforced(schema, can):
    assert can_be_enforced(schema) is can


@pytest.mark.parametrize("message", ["output_config.format: not supported by this model", "Bad request"])
def test_a_refused_schema_moves_into_the_prompt(cli, hosts, message):
    def model(request):
        is_refused = "output_config" in request
        return error(400, "invalid_request_error", message) if is_refused else reply(request, '{"answer": "x"}')

    hosts(model)
    done = study(cli, "--provider", "anthropic", "--small-model", "--jobs", 1, methods="none")
    assert (done.code, done.json["model"]["plain_json_calls"]) == (0, done.json["usage"]["calls"])
    assert audited(cli)


@pytest.mark.parametrize("url", ["http://localhost:11434", "http://localhost:11434/v1/messages"])
def test_messages_at_another_url_get_no_key_of_anthropics_and_no_schema(cli, hosts, url):
    sent = hosts(lambda request: reply(request, '{"answer": "x"}'))
    done = study(cli, "--provider", "anthropic", "--base-url", url, "--model", "m", "--small-model", methods="none")
    assert (done.code, done.json["model"]["official_hosts"], sent.keys_at("localhost:11434")) == (0, False, set())
    assert {str(request.url) for request in sent.sent} == {"http://localhost:11434/v1/messages"}
    assert all(PLAIN_JSON in request["system"] and "output_config" not in request for request in sent.requests)


def test_a_prompt_that_ollama_cuts_in_messages_stops_the_run(cli, serve):
    def ollama(request):
        if request is None:
            return {"models": [{"name": "m", "context_length": 512}]}
        whole = {"id": f"msg_{'a' * 24}", "type": "message", "model": "m", "stop_reason": "end_turn"}
        return whole | {"content": [{"type": "text", "text": "x"}], "usage": {"input_tokens": 510, "output_tokens": 2}}

    done = study(cli, "--model", f"anthropic:m@{serve(ollama).url}", methods="none")
    assert done.code == 3
    assert "cuts prompts" in done.err


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        ("claude-haiku-4-5", None, {"temperature": 0.7}),
        ("claude-haiku-4-5", "high", {"thinking": {"type": "enabled", "budget_tokens": 1500}}),
        ("claude-opus-4-6", "high", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("claude-fable-5", "none", {"output_config": {"effort": "low"}}),
    ],
)
def test_each_claude_is_asked_to_think_in_its_own_way(model, effort, expected):
    chat = {"model": model, "messages": HELLO, "max_tokens": 2000, "temperature": 0.7, "reasoning_effort": effort}
    request = as_messages(chat)
    check_messages(request)
    assert {key: request[key] for key in request.keys() - {"model", "messages", "max_tokens"}} == expected


def test_thinking_without_room_is_refused_before_the_run(cli):
    settings = ["--set", "model.max_tokens=500", "--set", "model.parameters.reasoning_effort=low"]
    assert "max_tokens" in study(cli, "--model", "claude-haiku-4-5", "--dry-run", *settings, methods="none").refusal()


def test_an_image_reserves_its_tokens_and_not_its_bytes():
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{'A' * 2_000_000}"}}
    request = as_messages({"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": [image]}]})
    body = json.dumps(request, separators=(",", ":"))
    assert demand_of(HttpRequest(method="POST", uri=f"/{MESSAGES.path}", headers={}, body=body)).prompt_bytes < 51_000


@pytest.mark.slow
def test_a_function_uses_tools_streams_and_schemas_at_anthropic(cli, hosts):
    def model(request):
        if "tools" in request and request["messages"][-1]["role"] == "user":
            return reply(request, "", ("add", '{"a": 1}'))
        return reply(request, '{"n": 2}')

    sent = hosts(model)
    body = """
    import pydantic
    class Sum(pydantic.BaseModel):
        n: int = pydantic.Field(ge=0)
    chat, messages = run.client.chat.completions, [{"role": "user", "content": "Add."}]
    assert chat.parse(model=run.model, messages=messages, response_format=Sum).choices[0].message.parsed.n == 2
    tools = [{"type": "function", "function": {"name": "add"}}]
    choice = chat.create(model=run.model, messages=messages, tools=tools, temperature=0).choices[0]
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.arguments) == ("tool_calls", '{"a":1}')
    messages.append({"role": "assistant", "tool_calls": [call.model_dump()]})
    messages.append({"role": "tool", "tool_call_id": call.id, "content": "2"})
    chunks = chat.create(model=run.model, messages=messages, tools=tools, stream=True)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == '{"n": 2}'"""
    done = cli("run", function(body), "--provider", "anthropic", "--json")
    assert (done.code, len(sent.to(ANTHROPIC)), done.json["failed_tries"]) == (0, 3, [])


def test_a_function_is_told_that_anthropic_has_no_embeddings(cli, hosts):
    sent = hosts(None)
    done = cli(
        "run", function("    run.client.embeddings.create(model=run.model, input='a')"), "--provider", "anthropic"
    )
    assert "/embeddings" in done.err
    assert (done.code != 0, sent.sent) == (True, [])


@pytest.mark.parametrize(("model", "host"), [("claude-opus-5", ANTHROPIC), ("gemini:gemini-3.5-flash", GEMINI)])
@pytest.mark.slow
def test_a_loaded_memory_learns_there(cli, hosts, model, host):
    sent = hosts(pupil())
    assert study(cli, "--provider", "openai", "--model", "gpt-4o", methods="none,ace").code == 0
    assert cli("export", only_run().name, "--memory", "ace", "-o", "memory.json").code == 0
    memory = xplearn.load_memory("memory.json", model=model)
    memory.learn("A case about owls", answer="no idea", expected="desk-owls")
    assert sent.to(host)
    assert "desk-owls" in memory.advice("Another case about owls")


def test_a_spent_month_stops_the_run_at_once(cli, hosts):
    details = {"error_code": "enforced_spend_limit_reached"}
    sent = hosts(lambda request: Response({"error": {"type": "rate_limit_error", "details": details}}, 429))
    assert (study(cli, "--provider", "anthropic", "--jobs", 1, methods="none").code, len(sent.sent)) == (3, 1)


@pytest.mark.parametrize(
    ("variables", "provider"),
    [
        (["ANTHROPIC_API_KEY"], "anthropic"),
        (["GEMINI_API_KEY"], "gemini"),
        (["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY"], "openai"),
    ],
)
def test_a_newer_providers_key_chooses_it_only_if_no_other_is_set(cli, env, variables, provider):
    env(**{name: KEYS[name] for name in variables})
    assert study(cli, "--dry-run", methods="none").json["definition"]["model"]["provider"] == provider


@pytest.mark.parametrize("other", ["GEMINI_API_KEY", "ANTHROPIC_BASE_URL"])
def test_a_doubt_about_anthropic_is_refused(cli, env, other):
    env(ANTHROPIC_API_KEY=KEYS["ANTHROPIC_API_KEY"], **{other: "http://localhost:4000"})
    assert "--provider anthropic" in study(cli, "--dry-run", methods="none").refusal()


def test_their_hosts_can_still_be_called_as_any_other_server(cli, hosted, env):
    """Release 0.2.0 recorded such runs, whose evidence must stay as it was."""
    env(LLM_API_KEY="key-of-mine-0123456789")
    sent = hosted(pupil())
    flags = ["--provider", "compatible", "--base-url", f"https://{ANTHROPIC}/v1", "--model", "claude-opus-5"]
    done = study(cli, *flags, methods="none")
    assert (done.code, done.json["model"]["official_hosts"]) == (0, False)
    assert {request.url.path for request in sent.sent} == {"/v1/chat/completions"}


@pytest.mark.slow
def test_the_sdks_types_take_a_translated_request():
    from anthropic import types
    from pydantic import ConfigDict, TypeAdapter

    call = {"id": "toolu_1", "function": {"name": "look", "arguments": "{}"}}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [{"role": "system", "content": "Be brief."}, *HELLO, {"role": "assistant", "tool_calls": [call]}]
    messages += [{"role": "tool", "tool_call_id": "toolu_1", "content": "Seen."}, {"role": "user", "content": [image]}]
    chat = {"model": "claude-opus-5", "messages": messages, "max_completion_tokens": 99, "temperature": 0, "stop": "."}
    chat |= {"tools": [{"function": {"name": "look"}}], "tool_choice": "required", "parallel_tool_calls": False}
    request = as_messages(chat | {"reasoning_effort": "low", "response_format": schema_format("s", strict_object({}))})
    assert request.keys() <= types.message_create_params.MessageCreateParamsBase.__annotations__.keys()
    kinds = {"text": "TextBlock", "image": "ImageBlock", "tool_use": "ToolUseBlock", "tool_result": "ToolResultBlock"}
    parts = [(kinds[block["type"]], block) for message in request["messages"] for block in message["content"]]
    parts += [("Tool", request["tools"][0]), ("ToolChoice", request["tool_choice"])]
    parts += [("ThinkingConfig", request["thinking"]), ("OutputConfig", request["output_config"])]
    for name, part in parts:
        adapter = TypeAdapter(list[getattr(types, f"{name}Param")], config=ConfigDict(arbitrary_types_allowed=True))
        assert adapter.validate_python([part])[0].keys() == part.keys()
