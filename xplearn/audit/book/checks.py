"""These are the checks of a record in the book's format, in the order in which they run."""

from collections.abc import Sequence
from pathlib import Path

from xplearn.audit.book.attempts import check_replies, play
from xplearn.audit.book.calls import check_calls, exchanges_of
from xplearn.audit.book.learner import check_learner, stated_seed
from xplearn.audit.book.record import EVIDENCE, EXPERIENCES, RESULTS, BookExperiences, BookRecord
from xplearn.audit.book.summary import check_hashes, check_summary, protocol_gates
from xplearn.audit.findings import Findings
from xplearn.audit.run import INVENTED_RECORD
from xplearn.audit.vcr.gates import undeclared_model
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.core.errors import Mismatch
from xplearn.core.events import Listener
from xplearn.gates.calls import CallGate, NoApiError, OfficialProvider, RequestedModel, UniqueReplies, WholeReplies
from xplearn.providers.usage import TotalUsage

CANNOT_PROVE = [
    INVENTED_RECORD,
    "That this was the first attempt, and that the stated times, source hashes and platform are true.",
    "That the prompts held nothing more, such as a hint, and that the game's words were as recorded: only facts count.",
    "What the pickle holds: it is hashed and never loaded, since loading it would run its code.",
]


def is_book_record(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (RESULTS, EXPERIENCES))


def audit_book(folder: Path, seed: int | None, aliases: Sequence[str], emit: Listener) -> Findings:
    findings = Findings(f"the record in the book's format at {folder}", CANNOT_PROVE)
    try:
        record = BookRecord.read(folder)
    except Mismatch as error:
        findings.add("files", "failed", str(error))
        findings.skip(["hashes", "q-learning", "replies", "game", "calls", "summary"], "the files cannot be read")
        return findings
    findings.add("files", "passed", f"read {', '.join(record.stored)}")
    findings.check("hashes", lambda: check_hashes(record))
    learner_holds = True
    if learner := record.results.rl:
        chosen = stated_seed(record) if seed is None else seed
        learner_holds = findings.check("q-learning", lambda: check_learner(record, learner, chosen, emit))
    else:
        findings.add("q-learning", "not checked", "the record has no such arm")
    if record.experiences is None:
        findings.add("language model", "not checked", "the record has no such arm")
    else:
        _audit_model(findings, record, record.experiences, aliases, learner_holds)
    return findings


def _audit_model(
    findings: Findings, record: BookRecord, llm: BookExperiences, aliases: Sequence[str], learner_holds: bool
) -> None:
    episodes: dict[str, list[EpisodeTotals]] = {}

    def check_game() -> str:
        episodes.update(play(record, llm))
        found = "the states, legal actions, rewards and prompts of every episode are the game's"
        if episodes["training"]:
            won, reward, steps = episodes["training"][0]
            found += f"; the first: {steps} moves for {reward}, {'won' if won else 'lost'}"
        return found

    def check_accepted() -> str:
        if failed := [name for name, passed in protocol_gates(record, llm).items() if not passed]:
            raise Mismatch(f"the book's own gates reject the run: {', '.join(failed)}")
        return "the book's own gates pass, worked out again"

    assert record.results.llm is not None
    seconds, is_7_2 = record.results.llm.training_time, EVIDENCE in record.stored
    findings.check("replies", lambda: check_replies(record, llm))
    game_holds = findings.check("game", check_game)
    findings.check("calls", lambda: check_calls(record, llm, seconds))
    exchanges = exchanges_of(llm)
    gates: list[CallGate] = [RequestedModel(), WholeReplies(), UniqueReplies(), NoApiError()]
    if is_7_2:
        gates.insert(0, OfficialProvider(provider="moonshot", model="kimi-k3"))
    findings.add_gates(gate.judge(exchanges, undeclared_model(aliases)) for gate in gates)
    findings.figures = TotalUsage.of(exchanges, None)
    if not (game_holds and learner_holds):
        findings.skip(["summary"], "the figures that it sums up do not hold")
    elif findings.check("summary", lambda: check_summary(record, llm, episodes)) and is_7_2:
        findings.check("accepted", check_accepted)
