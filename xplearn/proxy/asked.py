"""A request reaches the proxy in one of three ways, and is read here into one form."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from aiohttp import web

from xplearn.core.files import MB
from xplearn.providers.formats import CHAT, COMPLETIONS, EMBEDDINGS, MESSAGES, RESPONSES, TRANSCRIPTIONS, format_at
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.sending import Call
from xplearn.providers.table import endpoint_at, url_named_by
from xplearn.proxy.addresses import Address
from xplearn.proxy.entrance import Tunnel
from xplearn.proxy.incidents import Refused
from xplearn.record.redaction import scrub_answer
from xplearn.record.web_secrets import Secrets

TAG_HEADER = "x-xplearn-tag"
REQUEST_LIMIT = 48 * MB
TAG_LIMIT = 200
HOP_BY_HOP = {
    *("connection", "content-encoding", "content-length", "expect", "keep-alive", "proxy-authenticate"),
    *("proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"),
}
_NOT_FORWARDED = {*HOP_BY_HOP, "accept-encoding", "host", TAG_HEADER}
_SERVED_BY_0_2_0 = (CHAT, RESPONSES, EMBEDDINGS, MESSAGES)
_PATH = re.compile(r"(\w[\w.:@%~-]*/)*\w[\w.:@%~-]*/?", re.ASCII)
_PARAMETER = re.compile(r"(beta|api-version|(\$|%24)?alt)=[\w.%;=-]+", re.ASCII)  # any other may hold a key
_FULL_URL = re.compile(r"(https?)://(?:[^/?@]*@)?([^/?]*)/?(.*)", re.IGNORECASE)


class Target(NamedTuple):
    endpoint: str
    """This is the name of a variable, or else a scheme and a host."""
    path: str
    """The path has its query, and no slash at its start."""
    address: Address | None = None
    """A variable's endpoint has none."""

    def route(self, method: str) -> str:
        """Return the name that messages and --allow-refused give to the request."""
        return route_of(method, f"{self.endpoint}/{self.path}")


def route_of(method: str, place: str) -> str:
    """Return such as `GET /models` under a variable's URL, and `GET //host/path` elsewhere."""
    place = place.partition("?")[0]
    return f"{method} //{place.partition(':')[2]}" if url_named_by(place) else f"{method} /{place.partition('/')[2]}"


def target_of(request: web.BaseRequest, tunnel: Tunnel | None) -> Target:
    """Return where a request is meant to go. It has no endpoint if it names no server."""
    line = request.raw_path
    if full := _FULL_URL.fullmatch(line):
        scheme, path = full[1].lower(), full[3]
        address = Address.parse(full[2], scheme)
    elif tunnel:
        (scheme, address), path = tunnel, line.removeprefix("/")
        named = Address.parse(request.headers.get("host", ""), scheme)
        if tunnel.address.ip and named and named.port == tunnel.address.port:  # the client has looked the name up
            address = named
    else:
        return Target("", line.removeprefix("/"))
    return Target(endpoint_at(address.origin(scheme)) if address else "", path, address)


@dataclass(frozen=True)
class Asked:
    method: str
    target: Target
    headers: dict[str, str]
    content: bytes
    tag: str


async def read(request: web.Request, target: Target) -> Asked:
    """Return the whole request, or raise Refused."""
    tag = request.headers.get(TAG_HEADER, "")
    if len(tag) > TAG_LIMIT or not tag.isprintable():
        raise Refused(f"{TAG_HEADER} should be printable text of at most {TAG_LIMIT} characters")
    if request.headers.get("upgrade", "").lower() == "websocket":
        raise Refused("a WebSocket cannot be recorded")
    try:
        content = await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise Refused(f"it is larger than the limit of {REQUEST_LIMIT // MB} MB") from None
    headers: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in request.headers.items()):
        if name not in _NOT_FORWARDED:
            separator = "; " if name == "cookie" else ", "
            headers[name] = headers[name] + separator + value if name in headers else value
    return Asked(request.method, target, headers, content, tag)


def call_in(asked: Asked, secrets: Secrets, *, as_release_0_2_0: bool) -> Call | None:
    """Return the call to a model that the request makes, still without its number, or None, or raise Refused."""
    endpoint, is_of_a_variable = asked.target.endpoint, asked.target.address is None
    path = re.sub("//+", "/", asked.target.path).removeprefix("/")
    form = format_at(f"/{path}")
    if asked.method != "POST" or form is None or form is TRANSCRIPTIONS:
        return None
    if as_release_0_2_0 and not (is_of_a_variable and form in _SERVED_BY_0_2_0):
        return None
    # Many other services have a /messages or a /completions.
    is_surely_a_call = form is CHAT or (is_of_a_variable and form is not COMPLETIONS)
    try:
        fields = parse_reply(text := asked.content.decode())
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        if is_surely_a_call:
            raise Refused("its body is not a JSON object")
        return None
    call = Call(0, form, fields, asked.headers, body=text, route=f"{endpoint}/{path}")
    if not (call.model or is_surely_a_call):
        return None
    secrets.learn_from_headers(call.headers)
    path, _, query = call.route.partition("/")[2].partition("?")
    if not _PATH.fullmatch(path):
        raise Refused("its URL has an unusual character")
    if query and not all(map(_PARAMETER.fullmatch, query.split("&"))):
        raise Refused("a model's URL is recorded, and may have no query but beta, alt or api-version")
    if scrub_answer(call.route, secrets.known) != call.route:
        raise Refused("a model's URL is recorded, and this one holds a key")
    if fields.get("background"):
        raise Refused("the reply to a call in the background comes by another route, which no budget sees")
    if not all(value.isascii() for value in call.headers.values()):
        raise Refused("a header is not ASCII text")
    return _with_its_keys_unrecorded(call, secrets)


def changed(call: Call, request: dict[str, Any], secrets: Secrets) -> Call:
    """Return the call with another request."""
    body = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
    return _with_its_keys_unrecorded(replace(call, request=request, body=body), secrets)


def _with_its_keys_unrecorded(call: Call, secrets: Secrets) -> Call:
    sent = call.body
    call.body = scrub_answer(sent, secrets.known)
    call.upload = None if call.body == sent else sent.encode
    return call
