"""The child process runs this program, which opens one game and answers its parent's requests."""

import hashlib
import os
import resource
import shutil
import signal
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from xplearn.core.data import canonical, parse
from xplearn.core.errors import BadInput, Unavailable
from xplearn.core.extras import needs
from xplearn.core.files import JSON_LIMIT, read_bytes
from xplearn.envs.adventure.engine import Engine
from xplearn.envs.adventure.identity import STORY_LIMIT, GameId
from xplearn.envs.adventure.processes import limit_processor_time
from xplearn.envs.adventure.protocol import GameFault


def _serve(pipe: Connection) -> NoReturn:
    """Answer each request with a value, or with the name and message of an error. The first request is `open`."""
    reply: tuple[str, object]
    while True:
        seconds, method, *arguments = parse(pipe.recv_bytes())
        limit_processor_time(seconds)
        try:
            if method == "open":
                engine = _open(*arguments)
                reply = "answer", engine.about()
            else:
                reply = "answer", getattr(engine, method)(*arguments)
        except BadInput as error:
            reply = "BadInput", str(error)
        except GameFault as error:
            reply = "GameFault", str(error)
        except Unavailable as error:
            reply = "Unavailable", str(error)
        except (MemoryError, OSError) as error:
            reply = "Unavailable", f"the machine cannot run the emulator now: {str(error) or 'it is out of memory'}"
        except Exception as error:
            reply = "GameFault", f"the emulator failed: {type(error).__name__}: {' '.join(str(error).split())[:200]}"
        pipe.send_bytes(canonical(reply))


def _open(fields: dict[str, Any], path: str | None, cache: str) -> Engine:
    game = GameId.model_validate(fields)
    if game.kind == "jericho":
        with needs("adventure"):
            from xplearn.envs.adventure.jericho_engine import JerichoEngine

        return JerichoEngine(_copy(game, path))
    with needs("adventure"):
        from xplearn.envs.adventure.quests import generated
        from xplearn.envs.adventure.textworld_engine import TextWorldEngine

    if game.quest:
        return TextWorldEngine(generated(game.quest, Path(cache)), skip_looking=True)
    story, rules = _copy(game, path), Path(str(path)).with_suffix(".json")
    story.with_suffix(".json").write_bytes(read_bytes(rules, JSON_LIMIT))
    try:
        return TextWorldEngine(story, skip_looking=False)
    except Exception:
        raise BadInput(f"{rules}: not the rules of a TextWorld game; make the game again with tw-make") from None


def _copy(game: GameId, path: str | None) -> Path:
    """Check the story file's hash, and return the path of a private copy.

    Jericho treats a file according to its name, and reads it again later. With a copy, neither matters.
    """
    if path is None:
        raise BadInput(f"{game.name} needs its story file; name its folder with --games")
    content = read_bytes(Path(path), STORY_LIMIT)
    if hashlib.sha256(content).hexdigest() != game.sha256:
        raise BadInput(f"{path}: this story file has changed since {game.name} was opened; restore the original")
    story = Path("story.z8")
    story.write_bytes(content)
    return story


def _exit_with_parent(parent_pipe: int, folder: str) -> None:
    """Clean up and exit when the parent ends. This needs a thread, since the emulator may be in an endless loop."""
    os.read(parent_pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(descriptor: str, folder: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGPROF):  # these must end the process, so that its parent sees the cause
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=(os.dup(0), folder)).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # an emulator that asks its terminal must not wait
    with Connection(int(descriptor)) as pipe:
        _serve(pipe)


if __name__ == "__main__":
    main(*sys.argv[1:])
