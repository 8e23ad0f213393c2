"""The web app, in which visitors play by hand, watch the agent and step through a recorded run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from html import escape
from time import monotonic
from typing import Any

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.extras import needs
from xplearn.envs.adventure.protocol import GameFault, State
from xplearn.report.html import SCENE_STYLE, scene_html
from xplearn.report.scenes import Scene
from xplearn.serve.visits import MOST_EPISODES, Host, Player

with needs("app"):
    import gradio as gr

IDLE_SECONDS = 3600
ALONE, WITH_MODEL = "The memory alone", "A model, with the memory"


def launch(host: Host, address: str = "127.0.0.1", port: int | None = None) -> tuple[Any, str]:
    """Start the web app, and return it with its URL."""
    with gr.Blocks(title="xplearn", analytics_enabled=False, fill_width=True) as app:
        gr.Markdown("# xplearn\nAgents that learn from experience, on text adventures.")
        with gr.Tab("Play"):
            _play(host)
        with gr.Tab("Watch the agent"):
            _watch(host)
        with gr.Tab("Recorded runs"):
            _recorded(host)
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    try:
        _, url, _ = app.queue(max_size=64, default_concurrency_limit=8).launch(
            server_name=address,
            server_port=port,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            max_file_size=1,
            footer_links=[],
            theme=theme,
            css=SCENE_STYLE,
        )
    except OSError:
        raise BadInput(f"cannot listen on {address}, port {port or 7860}; choose another with --port") from None
    return app, url


@contextmanager
def _show_errors() -> Iterator[None]:
    try:
        yield
    except (BadInput, Mismatch, Stopped, GameFault) as error:
        raise gr.Error(escape(str(error)), print_exception=False) from None  # Gradio shows it as HTML


def _play(host: Host) -> None:
    player = gr.State(None, time_to_live=IDLE_SECONDS, delete_callback=lambda left: left and left.close())
    with gr.Row(equal_height=True):
        game = gr.Dropdown(list(host.games), label="Game", scale=3)
        start = gr.Button("New game", variant="primary")
    with gr.Row():
        with gr.Column(scale=3):
            story = gr.Textbox(label="Story", lines=12, max_lines=12, interactive=False)
            command = gr.Textbox(label="Command", placeholder="Start a game, then type a command and press Enter")
        with gr.Column(scale=2):
            status = gr.Textbox(label="Where you stand", lines=7, interactive=False)
            actions = gr.Radio([], label="Valid actions")

    def shown(playing: Player, state: State) -> tuple[Any, ...]:
        ending = " You won." if state.victory else " The game is over." if state.done else ""
        standing = f"Score {state.score:g} at move {state.moves}.{ending}\n\n{state.description}\n{state.inventory}"
        return playing, "\n".join(playing.lines).strip(), standing.strip(), gr.Radio(state.actions, value=None), ""

    def begin(before: Player | None, name: str) -> tuple[Any, ...]:
        if before:
            before.close()
        with _show_errors():
            playing = Player(host, name)
            try:
                return shown(playing, playing.act(None))
            except (GameFault, Stopped):
                playing.close()
                raise

    def act(playing: Player | None, typed: str | None) -> Any:
        if not (typed and typed.strip()):
            return gr.skip()
        with _show_errors():
            if playing is None:
                raise BadInput("start a new game first")
            return shown(playing, playing.act(typed.strip()))

    outputs = [player, story, status, actions, command]
    start.click(begin, [player, game], outputs)
    command.submit(act, [player, command], outputs)
    actions.input(act, [player, actions], outputs)


def _watch(host: Host) -> None:
    gr.Markdown(
        "The agent plays again and again. Each table shows its candidates, their advantages A from the memory, and"
        " their chances before and after. The memory is empty in the first episode."
    )
    with gr.Row():
        with gr.Column(scale=1, min_width=260):
            game = gr.Dropdown(list(host.games), label="Game to watch")
            agent = gr.Radio([ALONE, WITH_MODEL] if host.sponsor else [ALONE], value=ALONE, label="Agent")
            with gr.Row():
                whole: dict[str, Any] = {"precision": 0, "min_width": 70}
                episodes = gr.Number(3 if host.sponsor else MOST_EPISODES, label="Episodes", **whole)
                steps = gr.Number(20 if host.sponsor else 50, label="Steps each", **whole)
                seed = gr.Number(1, label="Seed", **whole)
            with gr.Row():
                start, stop = gr.Button("Let it play", variant="primary", min_width=80), gr.Button("Stop", min_width=80)
            scores = gr.Textbox(
                label="Episodes so far, the latest first", lines=8, max_lines=8, interactive=False, autoscroll=False
            )
        with gr.Column(scale=3):
            viewer = _Viewer("Step of the agent")

    def watch(name: str, kind: str, *numbers: int | None) -> Iterator[tuple[Any, ...]]:
        scenes: list[Scene] = []
        ended: list[str] = []
        drawn = monotonic()
        with _show_errors(), closing(host.watch(name, kind == WITH_MODEL, *(int(n or 0) for n in numbers))) as playing:  # type: ignore[type-var]
            for scene in playing:
                if scene.notes:
                    scenes.append(scene)
                else:
                    ended.insert(0, f"{scene.episode}: {scene.title}")
                if monotonic() - drawn > 0.3:
                    drawn = monotonic()
                    yield "\n".join(ended), *viewer.at(scenes, len(scenes))
        yield "\n".join(ended), *viewer.at(scenes, len(scenes))

    running = start.click(watch, [game, agent, episodes, steps, seed], [scores, *viewer.outputs], concurrency_limit=2)
    stop.click(None, cancels=[running])


def _recorded(host: Host) -> None:
    with gr.Row():
        with gr.Column(scale=1, min_width=260):
            run = gr.Dropdown(list(host.runs), label="Run")
            start = gr.Button("Replay it", variant="primary")
            verdict = gr.Textbox(label="Verdict", lines=4, interactive=False)
        with gr.Column(scale=3):
            viewer = _Viewer("Step of the run")

    def replay(name: str) -> tuple[Any, ...]:
        with _show_errors():
            scenes, summary = host.recorded(name)
        return summary, *viewer.at(scenes, 1)

    start.click(replay, [run], [verdict, *viewer.outputs])


class _Viewer:
    """A viewer shows one scene of many, with the controls to move among them."""

    def __init__(self, label: str) -> None:
        scenes = gr.State([], time_to_live=IDLE_SECONDS)
        with gr.Row(equal_height=True):
            back, on = gr.Button("Previous", min_width=80), gr.Button("Next", min_width=80)
            place = gr.Slider(1, 2, 1, step=1, label=label, scale=4)
        self.outputs: list[Any] = [scenes, place, gr.HTML()]
        for trigger, move in ((back.click, -1), (on.click, 1), (place.input, 0)):
            trigger(
                lambda shown, at, move=move: self.at(shown, int(at or 1) + move),
                [scenes, place],
                self.outputs,
                show_progress="hidden",
                trigger_mode="always_last",
            )

    @staticmethod
    def at(scenes: list[Scene], number: int) -> tuple[Any, ...]:
        number = max(min(number, len(scenes)), 1)
        slider = gr.Slider(maximum=max(len(scenes), 2), value=number)
        return scenes, slider, scene_html(scenes[number - 1]) if scenes else ""
