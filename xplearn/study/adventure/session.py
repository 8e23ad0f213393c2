"""A session gives a JitRL arm's live steps the game itself, and the memory on disk."""

from contextlib import closing

from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput, Stopped, Unavailable
from xplearn.core.line_store import LineStore
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, GameFault
from xplearn.study import workers
from xplearn.study.adventure.settings import AdventureInputs, memory_key

_STORIES: dict[str | None, str] = {}
"""A run keeps no path, so the process remembers where it found each story file, by the file's hash."""


def gather(name: str, resources: LocalResources, *, remembers: bool) -> AdventureInputs:
    if len(resources.mcp) > 1:
        raise BadInput("a game is played through one MCP server; give --mcp once")
    found = identify(name, resources.games)
    game, _STORIES[found.id.sha256] = found.id, str(found.path)
    saved = LineStore(resources.memory, RememberedEpisode) if resources.memory and remembers else None
    memory = [episode for episode in saved.lines.values() if episode.game == memory_key(game)] if saved else []
    fields = {"game": game, "through_mcp": bool(resources.mcp), "memory": memory, "saves_memory": saved is not None}
    try:
        return AdventureInputs.model_validate(fields)
    except ValueError:
        raise BadInput(f"{resources.memory}: an episode should have one score for each of its steps") from None


class AdventureSession:
    def __init__(self, inputs: AdventureInputs, resources: LocalResources, *, is_new: bool) -> None:
        self._name = inputs.game.name
        self._server = resources.mcp[0] if inputs.through_mcp and resources.mcp else None
        if inputs.through_mcp and not self._server:
            raise BadInput("this run plays through an MCP server; name it with --mcp again")
        self._found = Found(inputs.game)
        if inputs.game.sha256 and not self._server:
            story = _STORIES.get(inputs.game.sha256) or resources.game or inputs.game.name
            self._found = identify(story, resources.games)
            if self._found.id != inputs.game:
                raise BadInput(f"{self._found.path}: not the story file that this run began with")
        if inputs.saves_memory:
            if not resources.memory:
                raise BadInput("this run adds to a memory; name it with --memory again")
            self._memory = LineStore(resources.memory, RememberedEpisode)
        if is_new:
            self._check_game_starts()
        self.cluster: workers.Workers | None = None

    def _check_game_starts(self) -> None:
        try:
            with closing(self._open()) as game:
                game.reset(0)
        except GameFault as fault:
            raise BadInput(f"{self._name} does not start: {fault}") from None
        except Unavailable as problem:  # there is no run yet that could be resumed
            raise BadInput(str(problem)) from None

    def open_game(self) -> Adventure:
        """Open the game in the middle of a run. It opened before, so a failure now is not the game's."""
        try:
            return self._open()
        except (BadInput, GameFault) as error:
            raise (Unavailable if self._server else Stopped)(str(error)) from None

    def save(self, episode: RememberedEpisode) -> None:
        self._memory.add_or_stop(episode)

    def _open(self) -> Adventure:
        if self._server is None:
            return open_game(self._found)
        from xplearn.envs.adventure.remote import RemoteGame

        return RemoteGame(self._server, self._name)
