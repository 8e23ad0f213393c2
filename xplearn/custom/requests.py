"""A request that the user's function wrote is checked and completed before it is sent."""

from typing import Any

from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput
from xplearn.providers.client import Client
from xplearn.providers.formats.base import LIMIT_PARAMETERS, WireFormat


class CustomInputs(Data):
    """A run fixes these inputs to the function's requests when it is planned."""

    temperature: float | None
    """If the campaign states a temperature, it is kept here, and goes into requests that have none."""


def client_for(asked: dict[str, Any], client: Client) -> Client:
    """Return the client of the model that the request names, or raise BadInput."""
    model, name = client.model, asked.get("model")
    if name not in (model.name, *model.others):  # a budget can be kept only for models that the run has priced
        raise BadInput(f"the function asked for the model {brief(name)}; use run.model, or list it in other_models")
    return client.using(name)


def complete(asked: dict[str, Any], form: WireFormat, client: Client, inputs: CustomInputs | None) -> dict[str, Any]:
    """Return the request with a limit on its reply and with the campaign's parameters. Raise BadInput to refuse it."""
    model = client.model
    asked = asked | {"model": model.name}
    if asked.get("n") not in (None, 1) or asked.get("background"):
        raise BadInput("a recorded call has one reply, which is waited for: leave out n and background")
    if not form.is_completion:
        return asked
    limits = [limit for key in LIMIT_PARAMETERS if (limit := asked.pop(key, None)) is not None]
    usual = client.usual(form)
    if inputs is None:  # release 0.1.0 recorded its requests so
        limit = min([model.max_tokens, *filter(None, limits)])
    else:
        limit = _the_limit(limits) if limits else model.max_tokens
        usual.pop("temperature", None)
        if inputs.temperature is not None:
            usual["temperature"] = inputs.temperature
    return usual | asked | {key: limit for key in LIMIT_PARAMETERS if key in usual}


def _the_limit(limits: list[Any]) -> int:
    limit = limits[0]
    if any(other != limit for other in limits):
        raise BadInput(f"the request has different limits on its reply, {brief(limits)}; give one")
    if type(limit) is not int or limit < 1:
        raise BadInput(f"the limit on a reply is {brief(limit)}; a budget needs it to be a whole number above 0")
    return limit
