"""During an attempt, each call to a model passes through here. Those of the agent get the advice."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from time import monotonic

from aiohttp import web

from xplearn.agents.own.conversations import Conversations, Prompt
from xplearn.agents.own.outcome import Assignment, MadeCall, Report
from xplearn.agents.own.steps import opening_of
from xplearn.core.text import paragraphs
from xplearn.providers.formats.base import Turn
from xplearn.providers.sending import Call
from xplearn.proxy.answering import Answerer
from xplearn.proxy.asked import changed
from xplearn.proxy.incidents import for_ever
from xplearn.record.web_secrets import Secrets


class Interceptor:
    def __init__(
        self,
        assignment: Assignment,
        agent_prompts: Sequence[str],
        answerer: Answerer,
        made: Mapping[int, MadeCall],
        secrets: Secrets,
        pause: Callable[[Report], None],
    ) -> None:
        """`made` has each call once it is answered. After `pause`, the call waits until `advise` is called."""
        self.conversations = Conversations(agent_prompts)
        self.advice = ""
        self.needs_an_opening = False
        self.is_past_its_limit = False
        self.numbers: list[int] = []
        self.others: list[int] = []
        self.first_turns: list[Turn] = []
        """The agent's first call had these turns."""
        self._assignment, self._answerer, self._made = assignment, answerer, made
        self._secrets, self._pause = secrets, pause
        self._calls = self.in_flight = 0
        self._waited = self._waiting_since = 0.0
        self._pausing = asyncio.Lock()
        self._is_advised = asyncio.Event()

    def seconds_waited(self) -> float:
        """Return for how long some call has been in flight, which is not the agent's time."""
        return self._waited + (monotonic() - self._waiting_since if self.in_flight else 0.0)

    async def advise(self, advice: str) -> None:
        self.advice = advice
        self._is_advised.set()

    def note_a_lost_request(self) -> None:
        self._answerer.note_a_lost_request()

    async def finish(self) -> None:
        await self._answerer.finish()

    async def answer(self, request: web.Request, call: Call, tag: str) -> web.StreamResponse:
        is_the_agents = call.form.is_completion and self._is_the_agents(call)
        self._calls += is_the_agents
        if self._calls > self._assignment.most_calls:
            self.is_past_its_limit = True
            await for_ever()
        if not self.in_flight:
            self._waiting_since = monotonic()
        self.in_flight += 1
        try:
            if is_the_agents:
                return await self._answer_with_advice(request, call)
            return await self._send(request, call, is_another=call.form.is_completion)
        finally:
            self._waited = self.seconds_waited() if self.in_flight == 1 else self._waited
            self.in_flight -= 1

    def _is_the_agents(self, call: Call) -> bool:
        turns, extras = call.form.turns(call.request), call.form.extras(call.request)
        prompt = Prompt.of(turns, call.model)
        if not prompt.is_a_system_prompt:  # the server may hold the conversation's beginning
            for number in self.numbers if extras.previous_response or extras.conversation else ():
                if _continues(call, self._made.get(number)):
                    return number not in self.others
        is_the_agents = self.conversations.is_the_agents(prompt)
        if is_the_agents and not self.first_turns:
            self.first_turns = turns
        return is_the_agents

    async def _answer_with_advice(self, request: web.Request, call: Call) -> web.StreamResponse:
        async with self._pausing:
            if self.needs_an_opening:
                await self._wait_for_advice(Report(opening=opening_of(self.first_turns)))
                self.needs_an_opening = False
        while True:
            advice = self.advice
            sent = self._as_sent(call, paragraphs(self._assignment.instructions, advice))
            response = await self._send(request, sent, is_another=False)
            if not advice or response.prepared or self._made[sent.number].exchange.cause != "context_length":
                return response
            async with self._pausing:
                if self.advice == advice:
                    await self._wait_for_advice(Report())
            if self.advice == advice:
                return response

    def _as_sent(self, call: Call, text: str) -> Call:
        """Return the call with this text in its system prompt, and for the condition's model if it has one."""
        request = call.form.with_system_text(call.request, text) if text else call.request
        model = self._assignment.model
        if model and "model" in request:
            request = request | {"model": model}
        elif model and call.model:  # Gemini names it in the URL
            call = replace(call, route=call.route.replace(f"/{call.model}:", f"/{model}:"))
        return changed(call, request, self._secrets) if text or model else call

    async def _wait_for_advice(self, report: Report) -> None:
        self._is_advised.clear()
        self._pause(report)
        await self._is_advised.wait()

    async def _send(self, request: web.Request, call: Call, *, is_another: bool) -> web.StreamResponse:
        def note_its_number() -> None:
            if call.number not in self.numbers:
                self.numbers.append(call.number)
                if is_another:
                    self.others.append(call.number)

        return await self._answerer.answer(request, call, self._assignment.tag, note_its_number)


def _continues(call: Call, earlier: MadeCall | None) -> bool:
    if earlier is None or earlier.exchange.reply is None:
        return False
    extras = call.form.extras(call.request)
    is_in_one_conversation = (
        bool(extras.conversation) and extras.conversation == earlier.exchange.demand.extras.conversation
    )
    return is_in_one_conversation or extras.previous_response == earlier.exchange.reply.id
