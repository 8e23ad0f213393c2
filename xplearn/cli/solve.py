"""`xplearn solve` searches a world of the treasure hunt, and describes what it finds."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Argument

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note, note_next, quoted, say, say_json

MOST_SHOWN = 8


def solve(
    world: Annotated[str, Argument(metavar="WORLD", help=options.WORLD_NAMES)] = "book",
    tidy: Annotated[
        bool, switch("--tidy", "Search a large world faster, by never leaving a dropped item behind.")
    ] = False,
    save: Annotated[Path | None, takes("FILE", "Also write the world to this TOML file.")] = None,
    as_json: options.Json = False,
) -> int:
    """Find a world's shortest win, its highest reward, its reward loops and its dead ends."""
    import tomli_w

    from xplearn.core.files import write_new
    from xplearn.envs.treasure_hunt.naming import load_world
    from xplearn.envs.treasure_hunt.solving import solution

    rules = load_world(world)
    if save:
        write_new(save.parent, {save.name: tomli_w.dumps(rules.model_dump(exclude_defaults=True)).encode()})
    found = solution.solve(rules, tidy)
    lines = [f"The world {found.world} allows {found.max_moves} moves"]
    if win := found.shortest_win:
        beyond = ", which is more than the world allows" if win.moves > found.max_moves else ""
        lines += [
            "",
            f"Shortest win: {win.moves} moves{beyond}, for a reward of {win.reward:g}",
            *_describe_actions(win.actions),
        ]
    else:
        lines += ["", "It cannot be won."]
    if analysis := found.analysis:
        best, loops, ends = analysis.best_total, analysis.loops, analysis.dead_ends
        lines[0] += f", and has {analysis.states:,} states"
        if tidy:
            lines[0] += ", if what is dropped is picked up at once"
        ending = f"winning on move {best.moves}" if best.wins else "without winning"
        lines += ["", f"Best total reward: {best.reward:g}, {ending}", *_describe_actions(best.actions)]
        lines += ["", f"Loops that pay a reward each time round: {len(loops)}"]
        lines += [f"  {loop.reward:+g} in {loop.room}: {', '.join(loop.actions)}" for loop in loops[:MOST_SHOWN]]
        lines += ["", f"Dead ends (moves after which no win is possible): {len(ends)}"]
        for end in ends[:MOST_SHOWN]:
            lines += [f"  {end.action}, from {end.room}, as in", *_describe_actions(end.actions)]
        lines += [f"States from which no win is possible: {analysis.dead_states:,}"]
        if max(len(loops), len(ends)) > MOST_SHOWN:
            lines += ["", "--json lists them all."]
    if as_json:
        say_json(found.plain())
    else:
        say(*lines)
    if found.refusal:
        note(f"xplearn: the best total, the loops and the dead ends could not be found: {found.refusal}")
        return 2
    note_next("To play this world yourself", "play", "--world", world)
    return 0


def _describe_actions(actions: list[str]) -> list[str]:
    """Return the actions as wrapped lines. A pair of moves that repeats is written once, with its count."""
    words, at = [], 0
    while at < len(actions):
        pairs = groupby(zip(actions[at::2], actions[at + 1 :: 2], strict=False))
        count = next((len(list(same)) for _, same in pairs), 0)
        words.append(f"{count} times ({actions[at]}, {actions[at + 1]})" if count > 1 else actions[at])
        at += 2 * count if count > 1 else 1
    return quoted(", ".join(words), "    ")
