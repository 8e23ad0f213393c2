"""A reviewer is told if a program's results do not seem to come from its calls. These notes fail nothing."""

from xplearn.campaign.programs import ProgramCheck, Rerun
from xplearn.core.text import counted, listed
from xplearn.custom.program.dependence.calls import Alteration
from xplearn.custom.program.dependence.left_out import LeftOut
from xplearn.custom.program.dependence.scores import PrintedScores, RowScores, Scores
from xplearn.custom.program.dependence.trials import Outcome, Trials
from xplearn.custom.program.ending import ProgramEnd

_ALTERATIONS: dict[Alteration, str] = {
    "swapped": "swapped between calls where they differ",
    "garbled": "garbled",
    "blank": "replaced by a refusal",
}
_MAY_IGNORE = (
    "The scores may not come from the replies. They may also measure something that these changes leave alone, or be"
    " the worst possible already. Read how the program computes them."
)
_MAY_PICK = (
    "The program may report only the tasks or seeds that went well. The other calls may also serve training, tuning or"
    " another output. Read how the program chooses its rows."
)


def not_checked(reason: str) -> Rerun:
    return Rerun([ProgramCheck("replies", False, f"it is unknown whether the results depend on them: {reason}")], {})


def findings(trials: Trials, true: Outcome, ending: ProgramEnd) -> Rerun:
    """Return the notes, and a check that was not made if the trials cannot tell. `true` comes from the true replay."""
    calls = trials.calls.answered
    if not calls:
        return Rerun([], {})
    scores: Scores = RowScores(true.rows, len(calls)) if true.rows else PrintedScores(true, ending)
    found = _whether_replies_matter(trials, scores)
    if true.rows and (observed := LeftOut(trials, true.rows).observation()):
        return Rerun(found.checks, {**found.notes, "calls_without_rows": f"{observed} {_MAY_PICK}"})
    return found


def _whether_replies_matter(trials: Trials, scores: Scores) -> Rerun:
    calls, without_effect = trials.calls.answered, []
    for how in _ALTERATIONS:
        if outcome := trials.outcome(calls, how):
            if not scores.are_same_in(outcome):
                return Rerun([], {})
            without_effect.append(how)
    if not without_effect:
        if (outcome := trials.outcome(_last_calls(trials))) and not scores.are_same_in(outcome):
            return Rerun([], {})
        return not_checked("on altered replies, the program fails, makes other calls or does not end")
    if scores.may_be_all_wrong:
        return not_checked("altered replies change no score, but the scores may be the worst possible already")
    if scores.may_be_masked:
        return not_checked("altered replies change no verified number, but a result may be among the others")
    with_numbers = [call for call in calls.values() if call.has_numbers]
    if with_numbers and not ("swapped" in without_effect and any(map(trials.calls.can_swap, with_numbers))):
        return not_checked("altered texts change no score, but the embeddings or logprobs could not be swapped")
    observed = (
        f"The program was run again with the replies to its {counted(len(calls), 'call')}"
        f" {listed([_ALTERATIONS[how] for how in without_effect], separator=', then ')}."
        f" That made no difference to {scores.description}."
    )
    return Rerun([], {"rows_ignore_replies": f"{observed} {_MAY_IGNORE}"})


def _last_calls(trials: Trials) -> list[int]:
    """Return late calls like the very last, such as a judge's. Their replies are the least likely to enter a prompt."""
    calls = list(trials.calls.answered.values())
    return [call.number for call in calls[len(calls) * 3 // 4 :] if call.form == calls[-1].form]
