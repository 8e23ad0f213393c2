"""These functions read a cassette that anyone's vcrpy wrote, within limits, and decode its bodies to text."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import urllib3
import yaml

from xplearn.core.data import parse
from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, MB, read_text
from xplearn.record.cassette import Body, Headers, HttpRequest, HttpResponse, Status

DEPTH_LIMIT = 100


@dataclass(frozen=True)
class Interaction:
    number: int
    request: HttpRequest
    response: HttpResponse


@dataclass(frozen=True)
class OtherEntry:
    """Some test suites keep other traffic in the same form of file, such as the messages of a WebSocket."""

    number: int
    text: str


def read_document(path: Path) -> Any:
    """Return the content of a JSON or YAML file."""
    text = read_text(path, JSON_LIMIT)
    is_json = text.lstrip().startswith("{")
    try:
        if is_json:
            return parse(text)
        from vcr.serializers import yamlserializer  # vcrpy loads every HTTP library that it finds

        _check_yaml_limits(text, path)
        return yamlserializer.deserialize(text)
    except BadInput:
        raise
    except (ValueError, yaml.YAMLError, TypeError, LookupError, AttributeError) as error:
        if is_json:
            raise BadInput(f"{path}: not valid JSON: {error}") from None
        # Report only the line number: the parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise BadInput(f"{path}: not valid YAML, or not safe to load{where}") from None


def _check_yaml_limits(text: str, path: Path) -> None:
    """Check YAML before it is loaded: deep nesting overflows libyaml's stack, and aliases can multiply a small file."""
    size, anchors, opened = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 16
            size += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, JSON_LIMIT)  # an alias within its own anchor has no end
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 16
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        if size > JSON_LIMIT or len(opened) > DEPTH_LIMIT:
            raise BadInput(f"{path}: past the limit of {DEPTH_LIMIT} levels, or of {JSON_LIMIT // MB} MB with aliases")


def interactions(document: Any, path: Path) -> Iterator[Interaction | OtherEntry]:
    if document.get("version", 1) != 1 or not isinstance(document["interactions"], list):
        raise BadInput(f"{path}: not a vcrpy cassette of version 1")
    room = JSON_LIMIT
    for number, entry in enumerate(document["interactions"], 1):
        try:
            if not entry.keys() & {"request", "response"}:
                yield OtherEntry(number, _text(entry, {}, 0))
                continue
            interaction = _interaction(number, entry["request"], entry["response"], room)
        except urllib3.exceptions.HTTPError:
            raise BadInput(f"{path}, interaction {number}: the compressed body is damaged") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(f"{path}, interaction {number}: not a request and a response in vcrpy's form") from None
        room -= len(interaction.request.body) + len(interaction.response.body.string)
        if room < 0:
            raise BadInput(f"{path}: past the limit of {JSON_LIMIT // MB} MB once decompressed")
        yield interaction


def _interaction(number: int, request: Any, response: Any, room: int) -> Interaction:
    if "status_code" in response:  # how vcrpy stored httpx's responses before version 6
        response = response | {"status": {"code": response["status_code"]}, "body": {"string": response["content"]}}
    # Some projects' serializers store a JSON body as data, so that its changes can be read.
    sent = request["parsed_body" if "parsed_body" in request else "body"]
    received = response["parsed_body"] if "parsed_body" in response else response["body"]["string"]
    asked, answered = _headers(request["headers"]), _headers(response["headers"])
    return Interaction(
        number,
        HttpRequest(
            method=request["method"].upper(),
            uri=request["uri"],
            headers=asked,
            body=_text(sent, asked, room),
        ),
        HttpResponse(
            status=Status(code=response["status"]["code"], message=""),
            headers=answered,
            body=Body(string=_text(received, answered, room)),
        ),
    )


def _headers(headers: Any) -> Headers:
    return {
        name.lower(): [_text(value, {}, 0) for value in (values if isinstance(values, list) else [values])]
        for name, values in headers.items()
    }


def _text(body: Any, headers: Headers, room: int) -> str:
    """Return a body as text. One that is stored as text is not compressed, whatever its headers still say."""
    if isinstance(body, io.BytesIO):
        body = body.getvalue()
    if isinstance(body, bytes):
        if encodings := headers.get("content-encoding"):
            packed = urllib3.HTTPResponse(io.BytesIO(body), {"content-encoding": encodings[0]}, preload_content=False)
            body = packed.read(room + 1, decode_content=True)
        return str(body.decode(errors="replace"))
    if body is None:
        return ""
    return body if isinstance(body, str) else json.dumps(body, default=str)
