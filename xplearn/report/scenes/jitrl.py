from xplearn.methods.jitrl.agent import Choice
from xplearn.report.blocks import Table, share
from xplearn.report.scenes.scene import Part, Scene, filled
from xplearn.study.adventure.seed_run import Chose, EpisodeEnded


def chose(event: Chose) -> Scene:
    choice, before, after = event.choice, event.before, event.after
    candidates = choice.proposal.candidates if choice.proposal else []
    parts = filled(
        Part("Goal", before.goal if after.moves == 1 else ""),
        Part("State", f"{before.description}\n{before.inventory}".strip()),
        Part("Notes", str(choice.notes)),
        Part("Reasoning", "\n".join(f"{candidate.action}: {candidate.reasoning}" for candidate in candidates)),
        Part(_memory(choice), _options(choice) if choice.weighed else ""),
    )
    parts.append(Part(f"Result (reward {after.reward:+g}, score {after.score:g})", after.observation))
    title = f"step {after.moves}: {choice.action or f'lost ({choice.cause})'}"
    return Scene(
        event.unit,
        f"episode {event.episode}",
        title + " (turned by the memory)" * choice.is_turned,
        parts,
        choice.is_turned,
    )


def outcome(event: EpisodeEnded) -> str:
    episode = event.episode
    ending = f"; the emulator failed: {event.fault}" if event.fault else "; won" if episode.victory else ""
    return f"score {episode.reward:g} in {episode.steps} steps{ending}"


def _options(choice: Choice) -> Table:
    rows = [["Action", "Confidence", "z", "Tries", "Q", "A", "Chance before", "After"]]
    before, confidences = choice.unaided(), choice.confidences()
    for option in choice.weighed.options if choice.weighed else []:
        rows.append(
            [
                option.action + " (chosen)" * (option.action == choice.action),
                f"{confidences[option.action]:g}" if option.action in confidences else "-",
                f"{option.prior:+.2f}",
                str(option.tries),
                "-" if option.q is None else f"{option.q:+.2f}",
                f"{option.advantage:+.2f}",
                share(before.get(option.action)),
                share(option.probability),
            ]
        )
    return rows


def _memory(choice: Choice) -> str:
    weighed = choice.weighed
    if weighed is None or weighed.value is None:
        return "Candidates, with no similar step in memory"
    return f"Candidates and advantages; neighbours: {weighed.neighbours:,}, V = {weighed.value:+.2f}"
