"""A session gives the live steps of a study the game itself."""

from contextlib import closing

from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput, Stopped, Unavailable
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure, GameFault
from xplearn.studies.adventure.inputs import AdventureInputs

_STORIES: dict[str | None, str] = {}
"""A run keeps no path, so the process remembers where it found each story file, by the file's hash."""


def find_game(name: str, resources: LocalResources) -> AdventureInputs:
    if len(resources.mcp) > 1:
        raise BadInput("a game is played through one MCP server; give --mcp once")
    found = identify(name, resources.games)
    _STORIES[found.id.sha256] = str(found.path)
    return AdventureInputs(game=found.id, through_mcp=bool(resources.mcp))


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
        if is_new:
            self._check_game_starts()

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

    def _open(self) -> Adventure:
        if self._server is None:
            return open_game(self._found)
        from xplearn.envs.adventure.remote import RemoteGame

        return RemoteGame(self._server, self._name)
