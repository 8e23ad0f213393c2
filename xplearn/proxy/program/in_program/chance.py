"""A recorded Python program runs this as it starts. It moves the clock, and makes chance follow the run's seed.

Each process, thread and task of a thread pool gets a seed from the one that starts it. Within those, each module draws
from a sequence of its own, so that what a library draws does not shift what the program gets.

A module is changed only if the program imports it. Nothing that makes keys is touched.
"""

import _thread
import os
import sys
from _blake2 import blake2b  # `hashlib` would load OpenSSL
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

_SEED = "XPLEARN_CHANCE"
_LAUNCHER = 2  # the id of the process that starts the program within a replay's namespaces
_TICKET = 16
_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
_GO_BETWEENS = ("random", "tempfile", "subprocess", "concurrent.futures.thread", "concurrent.futures._base")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def _hash(*words: object) -> str:
    return blake2b(ascii(words).encode(), digest_size=16).hexdigest()


class _Draws:
    def __init__(self, seed: str) -> None:
        self.seed = seed
        self._counts: dict[object, int] = {}

    def next(self, *purpose: str) -> str:
        """Return 128 bits in hexadecimal."""
        count = self._counts[purpose] = self._counts.get(purpose, 0) + 1
        return _hash(self.seed, purpose, count)


class _Process:
    def __init__(self, seed: str) -> None:
        self.seed, self.thread, self.starting = seed, _thread._local(), _thread.RLock()
        self.thread.draws = _Draws(seed)
        os.environ[_SEED] = seed

    def draws(self) -> _Draws:
        if not hasattr(self.thread, "draws"):
            thread = sys.modules["threading"].current_thread() if "threading" in sys.modules else None
            self.thread.draws = _Draws(getattr(thread, "_xplearn_seed", None) or os.urandom(16).hex())
        draws: _Draws = self.thread.draws
        return draws


def _draw(purpose: str) -> str:
    """Return the next bits for the module that has asked."""
    frame: Any = sys._getframe(1)
    while frame.f_back and (frame.f_globals is globals() or frame.f_globals.get("__name__") in _GO_BETWEENS):
        frame = frame.f_back
    return _process.draws().next(purpose, str(frame.f_globals.get("__name__")))


def _own_seed() -> str:
    """Return a seed that no other process has. Those that a shell starts alike are counted as they start."""
    starter = os.environ.pop("XPLEARN_STARTER", None)
    by_a_shell = starter and os.getppid() not in (int(starter), _LAUNCHER)
    # A shell may start several at once, which only their arguments tell apart.
    name = _hash(os.environ[_SEED], _lasting_arguments() if by_a_shell else [])
    try:
        with open(os.path.join(os.environ["XPLEARN_PROCESSES"], name), "ab", buffering=0) as tickets:
            tickets.write(bytes(_TICKET))
            return _hash(name, tickets.tell())
    except (KeyError, OSError):  # the program may outlive the run, or have changed its user
        return os.urandom(16).hex()


def _lasting_arguments() -> "list[str]":
    """Return the arguments without those that may differ in a replay: paths, URLs, times, ports and keys."""
    words = [os.path.basename(sys.argv[0])]
    for position, word in enumerate(sys.argv[1:]):
        is_plain = len(word) <= 24 and sum(map(str.isdigit, word)) <= 4 and not set(word) & set("/\\:")
        if is_plain and not any(name in (sys.argv[position] + word).lower() for name in ("key", "token", "port")):
            words.append(word)
    return words


def _wrap(owner: "Any", name: str, around: "Callable[..., Any]") -> None:
    """Put `around` in place of a function, which it gets as its first argument."""
    original = getattr(owner, name)

    def wrapped(*arguments: "Any", **named: "Any") -> "Any":
        try:
            return around(original, *arguments, **named)
        except BaseException as error:  # a traceback may enter a prompt, and must not name this file
            while error.__traceback__ and error.__traceback__.tb_frame.f_globals is globals():
                error.__traceback__ = error.__traceback__.tb_next
            raise

    is_a_method = isinstance(owner, type)
    wrapped.__name__, wrapped.__doc__ = name, original.__doc__
    wrapped.__qualname__ = f"{owner.__name__}.{name}" if is_a_method else name  # `pickle` finds it by these two
    wrapped.__module__ = owner.__module__ if is_a_method else owner.__name__
    vars(wrapped)["__wrapped__"] = original
    setattr(owner, name, wrapped)


def _in_random(random: "Any") -> None:
    def seed(original: "Any", self: "Any", a: "Any" = None, version: int = 2) -> None:
        original(self, int(_draw("Random"), 16) if a is None else a, version)

    def seed_the_global() -> None:
        random._inst.seed(int(_hash(_process.seed, "random"), 16))

    _wrap(random.Random, "seed", seed)  # `SystemRandom` has a method of its own
    random.seed = random._inst.seed
    seed_the_global()
    _after_a_fork(seed_the_global)  # Python has just seeded it anew, even if the program had seeded it


def _in_numpy_generators(bit_generator: "Any") -> None:
    def randbits(bits: int) -> int:
        return int("".join(_draw("numpy") for _ in range(bits // 128 + 1)), 16) % (1 << bits)

    bit_generator.randbits = randbits


def _in_numpy_random(random: "Any") -> None:
    seed, is_the_programs = random.seed, False

    def note(original: "Any", *arguments: "Any", **named: "Any") -> "Any":
        nonlocal is_the_programs
        is_the_programs = True
        return original(*arguments, **named)

    def seed_the_global() -> None:
        if not is_the_programs:
            seed(list(bytes.fromhex(_hash(_process.seed, "numpy"))))

    _wrap(random, "seed", note)
    _wrap(random, "set_state", note)
    seed_the_global()
    _after_a_fork(seed_the_global)


def _in_uuid(uuid: "Any") -> None:
    _wrap(uuid, "uuid4", lambda original: uuid.UUID(_draw("uuid"), version=4))


def _in_tempfile(tempfile: "Any") -> None:
    """A name may be taken, by what an earlier start left or by a user who has guessed it. The next try then adds what
    nobody can guess, so later names stay as they were. `proxy/own_paths.py` knows that ending."""

    def unguessable() -> str:
        return "_again" + os.urandom(6).hex()

    def names() -> "Iterator[str]":
        name = "".join(_LETTERS[byte % len(_LETTERS)] for byte in bytes.fromhex(_draw("tempfile"))[:8])
        yield name
        while True:
            yield name + unguessable()

    def mktemp(original: "Any", suffix: str = "", prefix: str = "tmp", dir: "Any" = None) -> "Any":
        """This does not make the file, so where others can write, they could get there first."""
        folder = tempfile.gettempdir() if dir is None else dir
        is_shared = os.name == "posix" and os.path.isdir(folder) and os.stat(folder).st_mode & 0o022
        return original(unguessable() + suffix if is_shared else suffix, prefix, dir)

    tempfile._get_candidate_names = names
    _wrap(tempfile, "mktemp", mktemp)


def _in_threading(threading: "Any") -> None:
    def start(original: "Any", thread: "Any") -> None:
        # A pool starts threads as it needs them, and those must not shift the seeds of the program's own.
        is_of_a_pool = sys._getframe(2).f_globals.get("__name__") == "concurrent.futures.thread"
        thread._xplearn_seed = _draw("thread of a pool" if is_of_a_pool else "thread")
        original(thread)

    _wrap(threading.Thread, "start", start)


def _in_thread_pools(pools: "Any") -> None:
    """A task gets its seed when it is submitted, since it may run in any of the threads."""

    def submit(original: "Any", task: "Any", *arguments: "Any", **named: "Any") -> None:
        original(task, *arguments, **named)
        task._xplearn_seed = _draw("task")

    def run(original: "Any", task: "Any", *arguments: "Any") -> "Any":
        _process.thread.draws = _Draws(task._xplearn_seed)
        return original(task, *arguments)

    _wrap(pools._WorkItem, "__init__", submit)
    _wrap(pools._WorkItem, "run", run)


def _start_a_child(original: "Any", *arguments: "Any", **named: "Any") -> "Any":
    """Start a child that inherits this process's variables, with a seed of its own among them."""
    process = _process
    with process.starting:
        os.putenv(_SEED, _draw("child"))
        try:
            return original(*arguments, **named)
        finally:
            os.putenv(_SEED, process.seed)


def _in_subprocess(subprocess: "Any") -> None:
    position = subprocess.Popen._execute_child.__code__.co_varnames.index("env")

    def execute(original: "Any", *arguments: "Any") -> "Any":
        variables = arguments[position]
        if variables is None:
            return _start_a_child(original, *arguments)
        if _SEED in list(variables):  # `os.environb` refuses to look up a text
            variables = {**_hidden, **variables, _SEED: _draw("child")}
        return original(*arguments[:position], variables, *arguments[position + 1 :])

    _wrap(subprocess.Popen, "_execute_child", execute)


def _in_multiprocessing(util: "Any") -> None:
    _wrap(util, "spawnv_passfds", _start_a_child)


def _after_a_fork(action: "Callable[[], None]") -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def _before_a_fork() -> None:
    _process.thread.of_the_child = _draw("fork")


def _become_the_child() -> None:
    global _process
    _process = _Process(_process.thread.of_the_child)


class _OnImport:
    """This finder changes each of these modules just after the program has imported it."""

    def __init__(self, changes: "dict[str, Callable[[Any], None]]") -> None:
        self._changes = changes

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in self._changes:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        # The program may have a module of its own by that name.
        if spec and (name.startswith("numpy.") or str(spec.origin).startswith(_STANDARD_LIBRARY)):
            spec.loader = _Loader(spec.loader, self._changes[name])
        return spec


class _Loader:
    def __init__(self, loader: "Any", change: "Callable[[Any], None]") -> None:
        self._loader, self._change = loader, change

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._change(module)


def _hide_the_hash_seed() -> "dict[str, str]":
    """Children inherit it, but the program does not see it: some set their own and start again if there is none."""
    ours = os.environ.get("XPLEARN_HASH_ORDER")
    if not ours or os.environ.get("PYTHONHASHSEED", ours) != ours:
        return {}
    os.environ.pop("PYTHONHASHSEED", None)
    os.putenv("PYTHONHASHSEED", ours)
    return {"PYTHONHASHSEED": ours}


def _move_the_clock(seconds: float) -> "Callable[[Any], None]":
    """Return what moves the clock of `datetime` too."""
    path = os.path.join(os.path.dirname(__file__), *[os.pardir] * 3, "core", "later_clock.py")
    clock: Any = type(sys)("later_clock")
    SourceFileLoader(clock.__name__, os.path.normpath(path)).exec_module(clock)
    clock.move_time(seconds)
    return lambda datetime: clock.make_datetime_follow()


def _in_platform(platform: "Any") -> None:
    release, version = os.environ["XPLEARN_SYSTEM"].split("\n")
    platform._uname_cache = platform.uname()._replace(release=release, version=version)


def _change_modules() -> None:
    changes: dict[str, Callable[[Any], None]] = {
        "random": _in_random,
        "uuid": _in_uuid,
        "tempfile": _in_tempfile,
        "threading": _in_threading,
        "concurrent.futures.thread": _in_thread_pools,
        "subprocess": _in_subprocess,
        "multiprocessing.util": _in_multiprocessing,
        "numpy.random.bit_generator": _in_numpy_generators,
        "numpy.random": _in_numpy_random,
    }
    if "XPLEARN_CLOCK" in os.environ:
        changes["datetime"] = _move_the_clock(float(os.environ["XPLEARN_CLOCK"]))
    if "XPLEARN_SYSTEM" in os.environ:
        changes["platform"] = _in_platform
    imported = [name for name in changes if name in sys.modules]
    sys.meta_path.insert(0, _OnImport(changes))
    for name in imported:
        changes[name](sys.modules[name])


if _SEED in os.environ:
    _process = _Process(_own_seed())
    _hidden = _hide_the_hash_seed()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_a_fork, after_in_child=_become_the_child)
    _change_modules()
