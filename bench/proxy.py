"""The recording proxy, against a scripted provider on loopback. One program is timed alone, and then recorded."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

from bench.measuring import Figure, whole_process
from tests.support.kills import kill_and_resume
from tests.support.programs import environment_for
from tests.support.provider import Provider
from tests.support.server import completion
from tests.support.web import secured
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.custom.program.ending import ENDED, ProgramEnd
from xplearn.proxy.certificates import Authority
from xplearn.record.cassette import Body, ResponseRecord, ValueRecord
from xplearn.record.chain import now
from xplearn.record.folder import find_run
from xplearn.record.journal import End, NewBudget

# Over HTTPS the base URL is in the code, and over HTTP it comes from its variable.
HEAD = """
import http.client, json, os, ssl, sys, time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

url = urlsplit(sys.argv[1] if sys.argv[1].startswith("https:") else os.environ["OPENAI_BASE_URL"])
context = ssl.create_default_context() if url.scheme == "https" else None

def caller():
    host = url.netloc
    connection = http.client.HTTPSConnection(host, context=context) if context else http.client.HTTPConnection(host)
    def call(number, stream=False, size=2000):
        messages = [{"role": "system", "content": "word " * (size // 5)}, {"role": "user", "content": str(number)}]
        body = json.dumps({"model": "m", "messages": messages, "stream": stream}).encode()
        headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
        started = time.perf_counter()
        connection.request("POST", url.path + "/chat/completions", body, headers)
        response = connection.getresponse()
        response.readline()
        first = time.perf_counter() - started
        response.read()
        assert response.status == 200
        return first
    return call

times = []
"""
ONE_BY_ONE = """
call = caller()
for number in range(2000):
    times.append(call(number, stream=number % 2 == 1))
"""
SIDE_BY_SIDE = """
def five_calls(first):
    call = caller()
    for number in range(first, first + 5):
        call(number)

for repeat in range(3):
    started = time.perf_counter()
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(five_calls, range(1000 * repeat, 1000 * repeat + 320, 5)))
    times.append(time.perf_counter() - started)
"""
MANY = """
def share(first):
    call = caller()
    for number in range(first, int(sys.argv[2]), 32):
        call(number, size=500)

list(ThreadPoolExecutor(32).map(share, range(32)))
with open("rows.jsonl", "w") as rows:
    for number in range(int(sys.argv[2])):
        print(json.dumps({"task": number // 2, "arm": number % 2, "score": number % 3 == 0}), file=rows)
"""


@contextmanager
def _provider(body: str, latency: float = 0.0, scheme: str = "HTTP") -> Iterator[list[str]]:
    """Write the program, and yield its command, with the variables set that lead to a new provider."""
    Path("exp.py").write_text(f"{HEAD}{body}\njson.dump(times, open('times.json', 'w'))\n")
    with closing(Provider(latency=latency)) as server, mock.patch.dict(os.environ, environment_for(server), clear=True):
        if scheme == "HTTPS":
            authority = Authority()
            Path("trusted.pem").write_bytes(authority.certificate)
            os.environ["SSL_CERT_FILE"] = str(Path("trusted.pem").resolve())
            secured(server, authority)
        yield ["--", sys.executable, "exp.py", server.url]


def _direct_and_proxied(command: list[str]) -> Iterator[list[float]]:
    for start in (command[1:], [sys.executable, "-m", "xplearn", "record", *command]):
        subprocess.run(start, check=True, capture_output=True)
        yield json.loads(Path("times.json").read_text())


def _load() -> str:
    return f"load {os.getloadavg()[0]:.1f}"


def added_time() -> Iterator[Figure]:
    for scheme in ("HTTP", "HTTPS"):
        with _provider(ONE_BY_ONE, scheme=scheme) as command:
            both = list(_direct_and_proxied(command))
        for first, what in enumerate(("a call of 2 KB", "the first streamed token")):
            direct, proxied = (statistics.median(times[first::2]) * 1000 for times in both)
            what = f"the proxy's time added to {what} over {scheme}, {direct:.2f} ms direct ({_load()})"
            yield Figure(what, proxied - direct, "ms", at_most=3)


def in_flight() -> Iterator[Figure]:
    for scheme in ("HTTP", "HTTPS"):
        with _provider(SIDE_BY_SIDE, latency=1.0, scheme=scheme) as command:
            direct, proxied = (320 / statistics.median(times) for times in _direct_and_proxied(command))
        rates = f"{direct:.1f} a second direct, {proxied:.1f} proxied"
        what = f"64 calls in flight over {scheme} at 1 s latency: {rates} ({_load()})"
        yield Figure(what, 100 * proxied / direct, "% of the direct rate", at_least=95)


def _written_run(command: list[str], calls: int) -> None:
    """Write the run that MANY would give. Only its first call is really recorded, which is three times as quick."""
    limit = ["--set", "budget.calls=1", "--results", "rows.jsonl"]
    subprocess.run([sys.executable, "-m", "xplearn", "record", *limit, *command, "100"], capture_output=True)
    record = RunRecord.open(find_run("program", Path()))
    cassette = record.cassettes["program"]
    (first,) = cassette.tries()
    request, body = first.intent.request, json.loads(first.intent.request.body)
    assert isinstance(first.outcome, ResponseRecord)
    response, made = first.outcome.response, int(body["messages"][1]["content"])
    for number in (number for number in range(calls) if number != made):
        call, body["messages"][1]["content"] = cassette.new_call(), str(number)
        asked = request.model_copy(update={"body": json.dumps(body)})
        reply = response.model_copy(update={"body": Body(string=json.dumps(completion("An answer.", id=f"id-{call}")))})
        cassette.add(first.intent.model_copy(update={"call": call, "request": asked}), sync=False)
        cassette.add(first.outcome.model_copy(update={"call": call, "response": reply}), sync=False)
    rows = [{"task": str(number // 2), "arm": str(number % 2), "score": number % 3 == 0} for number in range(calls)]
    ending = ProgramEnd(rows=rows, refused_routes=[], not_replayed=None)
    cassette.add(ValueRecord(name=ENDED, inputs=digest(None), value=ending.plain()))
    record.journal.append(NewBudget(at=now(), limits={}))
    record.journal.append(End(at=now(), accepted=True, cassettes=record.heads()))
    subprocess.run([sys.executable, "-m", "xplearn", "finalize", "program"], capture_output=True, check=True)


def scaling() -> Iterator[Figure]:
    """The whole `xplearn audit RUN -- COMMAND`, with a row for each call.

    Processor time is compared, since that holds on a busy machine too. The time of 100 calls, which would flatter the
    ratio, is taken off.
    """
    seconds, peak = {}, 0.0
    with _provider(MANY) as command:
        for calls in (100, 10_000, 100_000):
            _written_run(command, calls)
            before = os.times()
            peak = whole_process("audit", "program", *command, calls, repeats=1)[1]
            seconds[calls] = sum(os.times()[2:4]) - sum(before[2:4])
            for side in ("cassettes", "evidence"):
                shutil.rmtree(side)
    ratio = (seconds[100_000] - seconds[100]) / (seconds[10_000] - seconds[100])
    what = f"audit of a program's 100,000 calls in {seconds[100_000]:.0f} s of processor time ({_load()})"
    yield Figure(what, ratio, "times that of 10,000", at_most=12)
    yield Figure("its peak memory", peak, "MB", at_most=400)


def kills() -> Iterator[Figure]:
    found = kill_and_resume(100)
    what = f"100 kills of a recorded program, {found.lost} calls lost in flight; answered calls that were sent again"
    yield Figure(what, found.repeated, "calls", at_most=0)
