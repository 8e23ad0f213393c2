"""This module applies the provider gates to records that did not come with a campaign of their own."""

from collections.abc import Sequence

from xplearn.audit.findings import Findings
from xplearn.gates.calls import NoApiError, OfficialProvider, RequestedModel, UniqueReplies, WholeReplies
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.table import COMPATIBLE


def judge_calls(
    findings: Findings, exchanges: Sequence[Exchange], official: OfficialProvider | None, aliases: Sequence[str]
) -> None:
    # Nothing was declared, so the gates go by each call's own host and model.
    undeclared = Model.model_construct(provider=COMPATIBLE.name, aliases=list(aliases))
    gates = [official] if official else []
    findings.add_gates(
        gate.judge(exchanges, undeclared)
        for gate in [*gates, RequestedModel(), WholeReplies(), UniqueReplies(), NoApiError()]
    )
