from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xplearn.cli import options
from xplearn.cli.terminal import note, quoted, say, say_json

MOST_SHOWN = 8


def solve(
    world: Annotated[str, Argument(metavar="WORLD", help=options.WORLD_NAMES)] = "book",
    tidy: Annotated[bool, Option("--tidy", help="For large worlds: what is dropped is picked up at once.")] = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Also write the world there, as TOML.")] = None,
    as_json: options.Json = False,
) -> int:
    """Find a world's shortest win, its best total reward, loops that pay, and dead ends."""
    import tomli_w

    from xplearn.core.files import write_new
    from xplearn.envs.treasure_hunt.naming import load_world
    from xplearn.envs.treasure_hunt.solving import solution

    rules = load_world(world)
    if save:
        write_new(save.parent, {save.name: tomli_w.dumps(rules.model_dump(exclude_defaults=True)).encode()})
    found = solution.solve(rules, tidy)
    lines = [f"The world {found.world}, with {found.max_moves} moves"]
    if win := found.shortest_win:
        beyond = ", which is more than the world allows" * (win.moves > found.max_moves)
        lines += ["", f"Shortest win: {win.moves} moves{beyond}, for {win.reward:g}", *_describe_actions(win.actions)]
    else:
        lines += ["", "It cannot be won."]
    if analysis := found.analysis:
        best, loops, ends = analysis.best_total, analysis.loops, analysis.dead_ends
        lines[0] += f" and {analysis.states:,} states" + ", if what is dropped is picked up at once" * tidy
        ending = f"winning on move {best.moves}" if best.wins else "without winning"
        lines += ["", f"Best total reward: {best.reward:g}, {ending}", *_describe_actions(best.actions)]
        lines += ["", f"Loops that pay: {len(loops)}"]
        lines += [f"  {loop.reward:+g} in {loop.room}: {', '.join(loop.actions)}" for loop in loops[:MOST_SHOWN]]
        lines += ["", f"Dead ends: {len(ends)}; states from which no win is left: {analysis.dead_states:,}"]
        for end in ends[:MOST_SHOWN]:
            lines += [f"  {end.action}, from {end.room}, as in", *_describe_actions(end.actions)]
        if max(len(loops), len(ends)) > MOST_SHOWN:
            lines += ["", "--json lists them all."]
    if as_json:
        say_json(found.plain())
    else:
        say(*lines)
    if found.refusal:
        note(f"xplearn: no best total, loops or dead ends: {found.refusal}")
    return 2 if found.refusal else 0


def _describe_actions(actions: list[str]) -> list[str]:
    """Return the actions as wrapped lines. A pair of moves that repeats is written once, with its count."""
    words, at = [], 0
    while at < len(actions):
        pairs = groupby(zip(actions[at::2], actions[at + 1 :: 2], strict=False))
        count = next((len(list(same)) for _, same in pairs), 0)
        words.append(f"{count} times ({actions[at]}, {actions[at + 1]})" if count > 1 else actions[at])
        at += 2 * count if count > 1 else 1
    return quoted(", ".join(words), "    ")
