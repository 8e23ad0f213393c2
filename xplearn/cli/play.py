"""`xplearn play` lets a person play the treasure hunt."""

from xplearn.cli import options
from xplearn.cli.terminal import note, note_next, say


def play(world: options.World = "book", stochastic: options.Stochastic = False, seed: options.Seed = None) -> int:
    """Play the treasure hunt by hand."""
    from xplearn.envs.treasure_hunt.game import TreasureHuntGame

    if seed is not None and not stochastic:
        note("--seed has no effect, since nothing is left to chance without --stochastic.")
    game = TreasureHuntGame(world, stochastic=stochastic, seed=seed)
    say(f"Find the treasure within {game.world.max_moves} moves. Type an action, its number, help or quit.")
    while not game.done:
        actions = {str(number): action for number, action in enumerate(game.get_available_actions(), 1)}
        say("", *game.get_state_description().splitlines())
        say(*(f"{number:>4}  {action}" for number, action in actions.items()))
        command = _ask(f"Move {game.moves + 1}, score {game.score:.1f}> ", actions)
        if command is None:
            break
        feedback, reward, _ = game.execute_action(command)
        say(f"{feedback} ({reward:+.1f})")
    ending = "You left"
    if game.done:
        ending = "Victory" if game.victory else "Defeat"
    say("", f"{ending}. Moves: {game.moves}. Score: {game.score:.1f}.")
    note_next("To see the shortest win", "solve", world)
    return 0


def _ask(prompt: str, actions: dict[str, str]) -> str | None:
    """Return the player's next command, or None to quit. An empty line, `help` or an unlisted number costs no move."""
    from xplearn.serve.by_hand import HUNT_HELP, asks_for_help, hunt_action

    while True:
        try:
            typed = input(prompt).strip()
        except (EOFError, KeyboardInterrupt):
            return None
        if typed.lower() in ("quit", "exit", "q"):
            return None
        if typed in actions:
            return actions[typed]
        if asks_for_help(typed):
            say(*HUNT_HELP.splitlines())
        elif typed and not typed.isdigit():
            return hunt_action(typed, list(actions.values()))
        say(f"Type an action, a number from 1 to {len(actions)}, help or quit.")
