from xplearn.methods.in_context.memory import Transition
from xplearn.report.scenes.scene import Part, Scene, filled
from xplearn.study.in_context import Decision


def decision(event: Decision) -> Scene:
    turn = event.turn
    parts = [Part("State", turn.state), _memory("rewarded", turn.rewarded), _memory("unrewarded", turn.unrewarded)]
    for ask in turn.asks:
        parts += filled(
            Part(f"Thinking (call {ask.call})", ask.thinking),
            Part(f"Reasoning (call {ask.call})", ask.answer.reasoning),
            Part(f"Call {ask.call} gave no action", ask.answer.problem),
        )
    parts.append(Part(f"Result: {turn.step.feedback} ({turn.step.reward:+.1f})"))
    return Scene(
        event.unit, f"{event.phase} episode {event.episode}", f"move {event.move}: {turn.action or 'lost'}", parts
    )


def _memory(kind: str, moves: list[Transition]) -> Part:
    shown = "\n".join(f"{move.reward:+.1f}  {move.action}: {move.feedback}" for move in moves)
    return Part(f"Memory of {kind} moves{'' if moves else ': none'}", shown)
