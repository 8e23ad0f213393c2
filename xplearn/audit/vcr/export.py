"""A run's calls can be exported as cassettes that stock vcrpy replays."""

from typing import Literal

from vcr.request import Request
from vcr.serialize import serialize
from vcr.serializers import jsonserializer, yamlserializer

from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput
from xplearn.record.cassette import ResponseRecord

_SERIALIZERS = {"yaml": yamlserializer, "json": jsonserializer}


def cassettes(record: RunRecord, form: Literal["yaml", "json"]) -> dict[str, bytes]:
    """Return a file for each unit that called a model. Error replies are kept; vcrpy has no form for a lost call."""
    files = {}
    for unit, cassette in record.cassettes.items():
        pairs = [
            (t.intent.request, t.outcome.response) for t in cassette.tries() if isinstance(t.outcome, ResponseRecord)
        ]
        if pairs:
            requests = [Request(asked.method, asked.uri, asked.body, asked.headers) for asked, _ in pairs]
            content = {"requests": requests, "responses": [answered.plain() for _, answered in pairs]}
            files[f"{unit}.{form}"] = serialize(content, _SERIALIZERS[form]).encode()
    if not files:
        raise BadInput(f"{record.folder.id} holds no reply of a model, so there are no cassettes to export; try --csv")
    return files
