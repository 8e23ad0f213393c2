"""A call gate judges the calls to a provider. It reads tries in order, so a run can stop at the first breach."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from xplearn.core.data import Data, brief
from xplearn.gates.copies import CopyDetector
from xplearn.gates.model_names import is_gemini_version, is_providers_alias, same_model
from xplearn.gates.verdict import Verdict
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import GEMINI
from xplearn.providers.model import Model, ModelName, ProviderName
from xplearn.providers.sending import advice
from xplearn.providers.table import COMPATIBLE, GEMINI_CHAT, GOOGLE, PROVIDERS, Provider, host_of, provider_at

Check = Callable[[Exchange], str | None]
"""A check returns what is wrong with a try, if no later try can mend it, or else None."""


class CallGate(Data):
    name: str

    def foresee(self, model: Model) -> str | None:
        """Return why this gate is bound to fail, if that shows before the first call, or else None."""
        return None

    def checker(self, model: Model) -> Check:
        raise NotImplementedError

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        """Return whether the gate passes, and the detail, given that no single try broke it."""
        raise NotImplementedError

    def judge(self, exchanges: Sequence[Exchange], model: Model) -> Verdict:
        check = self.checker(model)
        for exchange in exchanges:
            if breach := check(exchange):
                return Verdict(name=self.name, passed=False, detail=f"{exchange.label}: {breach}")
        passed, detail = self.conclude(exchanges, model)
        return Verdict(name=self.name, passed=passed, detail=detail)


def _replies(exchanges: Sequence[Exchange]) -> str:
    count = sum(exchange.completion is not None for exchange in exchanges)
    return "1 reply" if count == 1 else f"{count} replies"


class OfficialProvider(CallGate):
    """Every request went to the provider's own host and, if `model` is given, asked for that model."""

    name: Literal["official_provider"] = "official_provider"
    provider: ProviderName
    model: ModelName | None = None

    def _substitute(self, url: str, asked: str) -> str | None:
        if provider_at(url).name != self.provider or self.provider == "compatible":
            return f"{url.partition(':')[0][:10]}://{host_of(url)} is not an official host of {self.provider}"
        if self.model and not same_model(self.model, asked):
            return f"the model is {brief(asked)}, not {self.model}"
        return None

    def foresee(self, model: Model) -> str | None:
        called = [model, *(model.named(name) for name, other in model.others.items() if other.server)]
        return next(filter(None, (self._substitute(one.base_url, one.name) for one in called)), None)

    def checker(self, model: Model) -> Check:
        return lambda exchange: self._substitute(exchange.url, exchange.asked)

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        hosts = sorted({host_of(exchange.url) for exchange in exchanges})
        return (True, f"every request went to {', '.join(hosts)}") if hosts else (False, "no call was made")


class RequestedModel(CallGate):
    """The model that answered is the one asked for, a dated snapshot of it, or an alias."""

    name: Literal["requested_model"] = "requested_model"

    def checker(self, model: Model) -> Check:
        def check(exchange: Exchange) -> str | None:
            reply = exchange.completion
            if reply is None or any(same_model(name, reply.model) for name in (exchange.asked, *model.aliases)):
                return None
            if exchange.version > 1 and is_providers_alias(exchange.asked, reply.model):
                return None
            is_geminis = exchange.form is GEMINI or _provider_of(exchange, model) is GEMINI_CHAT
            if is_geminis and is_gemini_version(exchange.asked, reply.model):
                return None
            hint = "; if that is the same model, list it in model.aliases" if reply.model else ""
            return f"asked for {brief(exchange.asked)}, but {brief(reply.model)} answered{hint}"

        return check

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        names = sorted({exchange.completion.model for exchange in exchanges if exchange.completion})
        return True, _replies(exchanges) + (f" from {', '.join(names)}" if names else "")


class WholeReplies(CallGate):
    """Every reply has an ID, has content or tool calls, and finished normally."""

    name: Literal["whole_replies"] = "whole_replies"

    def checker(self, model: Model) -> Check:
        def check(exchange: Exchange) -> str | None:
            reply = exchange.completion
            if reply and (reply.flaw or not reply.id.strip()):
                return f"the reply is not whole: {reply.flaw or 'it has no ID'}"
            return None

        return check

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        return True, f"{_replies(exchanges)}, none cut, empty or without an ID"


class UniqueReplies(CallGate):
    """No ID comes twice where the provider promises unique ones, and elsewhere no whole reply is a copy."""

    name: Literal["unique_replies"] = "unique_replies"

    def checker(self, model: Model) -> Check:
        ids: dict[str, str] = {}
        copies = CopyDetector()

        def check(exchange: Exchange) -> str | None:
            if (reply := exchange.completion) is None:
                return None
            if not (reply.id and _promises_unique_ids(exchange, model)):
                original = copies.original_of(exchange, reply)
                return original and f"repeats the whole reply of {original}"
            if reply.id in ids:
                return f"repeats the ID of {ids[reply.id]}"
            ids[reply.id] = exchange.label
            return None

        return check

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        by_id = all(_promises_unique_ids(exchange, model) for exchange in exchanges)
        replies = [(reply.id, reply.digest) for exchange in exchanges if (reply := exchange.completion)]
        repeats = len(replies) - len(set(replies))
        by_chance = f" but for {repeats}, whose short IDs can repeat by chance" if repeats else ""
        return True, f"{_replies(exchanges)}, no {'ID' if by_id else 'whole reply'} twice{by_chance}"


def _promises_unique_ids(exchange: Exchange, model: Model) -> bool:
    further = [GOOGLE] if exchange.form is GEMINI else []  # Google's chat endpoint promises nothing
    return _provider_of(exchange, model).unique_ids or provider_at(exchange.url, *further).unique_ids


def _provider_of(exchange: Exchange, model: Model) -> Provider:
    """Return the provider whose API the run has declared for a try. It declares none for an agent's or a program's."""
    if exchange.route:
        return COMPATIBLE
    return PROVIDERS[(model.server_for(exchange.url, exchange.asked) or model).provider]


class NoApiError(CallGate):
    """No try got an error reply, except a rate limit or an overload that was waited out. A lost call is not one."""

    name: Literal["no_api_error"] = "no_api_error"
    retry: bool = False
    """An error does not count if a later try of the same call was answered."""
    tolerate: int = Field(default=0, ge=0, le=100)
    """With `retry`, this many calls in a row may fail for good."""

    def checker(self, model: Model) -> Check:
        failed_in_a_row: Counter[str] = Counter()

        def check(exchange: Exchange) -> str | None:
            if not self.retry:
                counts = exchange.error and exchange.error.kind not in ("rate_limit", "daily_limit")
                return exchange.problem + advice(exchange) if counts else None
            # After the first, the next call asks for plain JSON. The second is the user's choice, and is reported.
            if exchange.cause in ("schema_refused", "counted_as_failed"):
                return None
            if exchange.reply:
                failed_in_a_row[exchange.unit] = 0
            elif exchange.gave_up:
                failed_in_a_row[exchange.unit] += 1
            if (row := failed_in_a_row[exchange.unit]) > self.tolerate:
                return exchange.problem + (f" ({row} calls in a row failed)" if row > 1 else "")
            return None

        return check

    def conclude(self, exchanges: Sequence[Exchange], model: Model) -> tuple[bool, str]:
        errors = [exchange for exchange in exchanges if exchange.error]
        if not errors:
            return True, "no error reply"
        settled = {exchange.label for exchange in exchanges if exchange.reply or exchange.gave_up}
        answered = any(exchange.reply for exchange in exchanges)
        for error in errors:
            if error.label not in settled or not answered:
                return False, f"{error.label}: {error.problem} (and no answer followed)"
        if not self.retry:
            return True, f"no error reply but rate limits and overloads, which were waited out: {len(errors)}"
        failed = sum(exchange.cause not in (None, "schema_refused") for exchange in exchanges)
        return True, f"error replies: {len(errors)}; calls that failed for good: {failed}"


CALL_GATES = (OfficialProvider, RequestedModel, WholeReplies, UniqueReplies, NoApiError)
