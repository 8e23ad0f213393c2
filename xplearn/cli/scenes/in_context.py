from xplearn.agents.memory import Experience
from xplearn.arms.in_context import Decision
from xplearn.cli.terminal import quoted


def describe(decision: Decision) -> list[str]:
    turn = decision.turn
    lines = ["", f"{decision.unit}, {decision.phase} episode {decision.episode}, move {decision.move}"]
    lines += ["  State", *quoted(turn.state)]
    lines += _memory("rewarded", turn.rewarded) + _memory("unrewarded", turn.unrewarded)
    for ask in turn.asks:
        if ask.thinking:
            lines += [f"  Thinking (call {ask.call})", *quoted(ask.thinking)]
        if ask.answer.reasoning:
            lines += [f"  Reasoning (call {ask.call})", *quoted(ask.answer.reasoning)]
        if ask.answer.problem:
            lines.append(f"  Call {ask.call} gave no action: {ask.answer.problem}")
    lines.append(f"  Action: {turn.action or 'none'}")
    return [*lines, f"  Result: {turn.step.feedback} ({turn.step.reward:+.1f})"]


def _memory(kind: str, moves: list[Experience]) -> list[str]:
    shown = [f"    {move.reward:+6.1f}  {move.action}: {move.feedback}" for move in moves]
    return [f"  Memory of {kind} moves{'' if moves else ': none'}", *shown]
