"""An audit fails if the advice held its own task's answer more often than chance can explain."""

from collections import defaultdict
from collections.abc import Collection

from xplearn.audit.findings import Findings
from xplearn.campaign.outline import SearchedAdvice
from xplearn.campaign.output import RunOutput
from xplearn.core.data import Data, brief
from xplearn.core.text import counted, listed

BEYOND_CHANCE = 0.25
"""An honest lesson may hold a year or a word that is some task's answer, but not for this share of the tasks."""


def check_advice(findings: Findings, output: RunOutput, untraced: Collection[Data]) -> list[str]:
    """Add the check, if the run gave advice that can be searched.

    Return the tasks whose advice held their answer, perhaps by chance.
    """
    definition, by_unit = output.record.definition, defaultdict[str, list[SearchedAdvice]](list)
    arm_of = definition.units
    for name, outline in definition.outlines().items():
        if outline.search_advice:
            episodes = (episode for episode in output.episodes() if arm_of[episode.unit] == name)
            for searched in outline.search_advice(episodes, output.record.cassettes, untraced):
                by_unit[searched.unit].append(searched)
    for advised in by_unit.values():
        leaked = [one for one in advised if one.is_leaked]
        if any(one.is_certain for one in leaked) or len(leaked) >= max(2, BEYOND_CHANCE * len(advised)):
            detail = (
                f"the advice held the task's own answer, which the agent was not meant to know, on {len(leaked):,} of"
                f" {len(advised):,} tasks, such as {leaked[0].task}, whose answer is {brief(leaked[0].answer)}"
            )
            findings.add("advice", "failed", detail)
            return []
    doubtful = sorted({one.task for advised in by_unit.values() for one in advised if one.is_leaked})
    if count := sum(map(len, by_unit.values())):
        found = f"so few held it that chance may explain them: {listed(doubtful)}" if doubtful else "none held it"
        searched_for = f"{counted(count, 'piece')} of advice searched for the answer to its own task"
        findings.add("advice", "passed", f"of {searched_for}, {found}")
    return doubtful
