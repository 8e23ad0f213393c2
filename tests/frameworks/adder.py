"""A scripted model adds two numbers, in whichever way a framework asks. It gets sums above 100 wrong."""

import json
import re
import uuid

from tests.support.provider import responses
from tests.support.server import completion


def adder(request, most=100):
    asked = {key: value for key, value in request.items() if key not in ("instructions", "systemInstruction")}
    first, second = map(int, re.findall(r"What is (\d+) \+ (\d+)\?", json.dumps(asked))[-1])
    answer = str(min(first + second, most))
    mark = uuid.uuid4().hex
    if "contents" in request:
        return _gemini(answer, mark)
    if "input" in request:
        return _responses(request, answer, mark, {"first": first, "second": second})
    if "prompt" in request:
        choice = {"index": 0, "text": answer, "finish_reason": "stop"}
        return completion("", id=f"cmpl-{mark}", model=request["model"], object="text_completion", choices=[choice])
    return _chat(request, answer, mark)


def search_engine(request):
    """No two replies are equal, so a search that is made again shows."""
    return {"snippet": f"Add the ones first. (page {uuid.uuid4().hex[:8]})"}


def _gemini(answer, mark):
    candidate = {"content": {"role": "model", "parts": [{"text": answer}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash", "responseId": mark}


def _responses(request, answer, mark, arguments):
    is_dspy = "<answer>" in json.dumps(request)
    reply, _, _ = responses(f"<answer>\n{answer}\n</answer>" if is_dspy else answer, request["model"], mark)
    if request.get("tools") and request["input"][-1].get("type") != "function_call_output":
        call = {"type": "function_call", "call_id": f"call_{mark}", "name": "add", "arguments": json.dumps(arguments)}
        reply["output"] = [call]
    return reply


def _chat(request, answer, mark):
    reply = completion(answer, id=f"chatcmpl-{mark}", model=request["model"])
    message = reply["choices"][0]["message"]
    instructions = json.dumps(request["messages"][0])
    is_first_turn = all(one["role"] != "assistant" for one in request["messages"])
    if request.get("tools"):  # mini-swe-agent
        command = f"echo {answer} > answer.txt; pwd" if is_first_turn else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        message["tool_calls"] = [{"id": f"call_{mark}", "type": "function", "function": function}]
        reply["choices"][0]["finish_reason"] = "tool_calls"
    elif "final_answer" in instructions:  # smolagents
        code = f"print(search('is it {answer}'))" if is_first_turn else f"final_answer({answer})"
        message["content"] = f"<code>\n{code}\n</code>"
    return reply
