"""Stands in for a hosted provider inside the process, so that no socket opens."""

import json

import httpx2

from tests.support.server import DROP, Response


class Hosted(httpx2.BaseTransport):
    def __init__(self, answer):
        self.answer = answer
        self.sent = []

    @property
    def requests(self):
        return [json.loads(request.content) for request in self.sent]

    def handle_request(self, request):
        self.sent.append(request)
        response = self.answer(json.loads(request.read() or "null"))
        if response is DROP:
            raise httpx2.RemoteProtocolError("closed")
        response = response if isinstance(response, Response) else Response(response)
        headers = {name.replace("_", "-"): str(value) for name, value in response.headers.items()}
        return httpx2.Response(response.status, headers=headers, content=response.content())
