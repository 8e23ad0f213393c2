"""In the web app, visitors play, watch the agent, and browse results and recorded runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.extras import needs
from xplearn.core.text import paragraphs
from xplearn.envs.adventure.catalog import TREASURE_HUNT
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import GameFault
from xplearn.report.html import STEP_STYLE, step_html
from xplearn.report.step_views import HOW_THE_MEMORY_CHOOSES
from xplearn.serve import runs
from xplearn.serve.runs import ShownEpisode
from xplearn.serve.visits import Host, Player, Visit
from xplearn.serve.watching import MOST_EPISODES, MOST_STEPS, WatchSettings

with needs("app"):
    import gradio as gr
    import pandas as pd

ALONE, WITH_MODEL = "Random moves, guided by the memory", "A language model, guided by the memory"

# Gradio clears a text box only when the server answers, which would wipe what was typed meanwhile. This form clears
# itself at once, and sends one command at a time, so that they are played in the order in which they were typed.
_COMMAND_FORM = """
<form class="command"><input aria-label="Command" placeholder="Type a command, or help" autocomplete="off"
autocapitalize="none"><button>Send</button></form>"""
_SEND_COMMANDS = """
const waiting = [];
const send = () => trigger("submit", {command: waiting[0]});
window.commandHasEnded = () => { waiting.shift(); if (waiting.length) send(); };
element.addEventListener("submit", (event) => {
    event.preventDefault();
    const input = element.querySelector("input");
    if (input.value.trim() && waiting.push(input.value) == 1) send();
    input.value = "";
});"""
_SCROLL_STORY = """() => requestAnimationFrame(() => {
    const story = document.querySelector("#story textarea");
    story.scrollTop = story.scrollHeight;
})"""
_WITH_TIME_OF_PRESS = "(_, ...others) => [Date.now(), ...others]"
_NAME_OF_THE_TAB = '() => sessionStorage.xplearnTab ??= crypto.getRandomValues(new Uint32Array(4)).join("-")'
# The first click of a double click changes the list, so the second would play whichever move has taken that place.
_IGNORE_SECOND_CLICKS = """() => document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("#suggestions")) event.preventDefault();
}, true)"""
# The browser does this by itself, since an answer from the server could come after that of the next replay.
_CLEAR_THE_REPLAY = '() => ["", "", {__type__: "update", visible: false}]'
MOST_CHOICES = 1000
"""The list of episodes holds this many. A search finds the others."""

Restore = tuple[Callable[[Visit], dict[Any, Any]], list[Any]]
"""A function shows a visit on a page that has just loaded, by changes to these components."""


def launch(host: Host, address: str = "127.0.0.1", port: int | None = None) -> tuple[Any, str]:
    """Start the web app, and return it with its URL."""

    def leave(request: gr.Request) -> None:
        host.leave(str(request.session_hash))

    with gr.Blocks(title="xplearn", analytics_enabled=False, fill_width=True) as app:
        gr.Markdown(
            "# xplearn\nCan an agent get better by remembering what it tried? Play a game yourself, watch an agent"
            " learn it, or see what recorded experiments found."
        )
        polling = gr.Timer(0.4, active=False)  # a timer inside a tab would stop while another tab is shown
        with gr.Tab("Play"):
            restores = [_play(host)]
        with gr.Tab("Watch"):
            restores.append(_watch(host, polling))
        with gr.Tab("Results") as tab:
            _results(host, tab)
        with gr.Tab("Replay"):
            _replay(host)
        _restore_on_load(app, host, restores)
        app.load(None, js=_IGNORE_SECOND_CLICKS)
        app.unload(leave)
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
            css=STEP_STYLE + Path(__file__).with_name("app.css").read_text(encoding="utf-8"),
        )
    except OSError:
        raise BadInput(f"cannot listen on {address}, port {port or 7860}; choose another with --port") from None
    return app, url


def _restore_on_load(app: gr.Blocks, host: Host, restores: list[Restore]) -> None:
    def arrive(tab: str, request: gr.Request) -> Any:
        host.arrive(str(request.session_hash), str(tab))
        with _visit(host, request) as visit:
            changes = {part: change for restore, _ in restores for part, change in restore(visit).items()}
        return changes or gr.skip()

    outputs = [part for _, parts in restores for part in parts]
    app.load(arrive, [gr.Textbox(visible=False)], outputs, js=_NAME_OF_THE_TAB, show_progress="hidden")


@contextmanager
def _visit(host: Host, request: gr.Request) -> Iterator[Visit]:
    """Give the visit of the page that sent the request, and show any expected error on that page."""
    try:
        yield host.visit(str(request.session_hash))
    except (BadInput, Mismatch, Stopped, GameFault) as error:
        raise gr.Error(escape(str(error)), print_exception=False) from None  # Gradio shows it as HTML


def _game_choices(host: Host) -> list[tuple[str, str]]:
    def label(name: str, game: Found) -> str:
        if game.id.kind == "treasure_hunt":
            return "The treasure hunt" if name == TREASURE_HUNT else f"Another treasure hunt: {name}"
        return f"A generated quest: {name}" if game.id.kind == "textworld" else f"Interactive fiction: {name}"

    return [(label(name, game), name) for name, game in host.games.items()]


def _play(host: Host) -> Restore:
    with gr.Row(equal_height=True):
        game = gr.Dropdown(_game_choices(host), label="Game", filterable=False, scale=3)
        start = gr.Button("New game", variant="primary")
    with gr.Row():
        with gr.Column(scale=3):
            story = gr.Textbox(
                label="Story",
                placeholder="Choose a game, and press New game.",
                lines=12,
                max_lines=12,
                interactive=False,
                elem_id="story",
            )
            command = gr.HTML(_COMMAND_FORM, js_on_load=_SEND_COMMANDS)
        with gr.Column(scale=2):
            actions = gr.Radio([], label="Suggested commands", elem_id="suggestions")
            status = gr.Textbox(label="Where you stand", lines=7, interactive=False)

    def suggestions(player: Player) -> gr.Radio:
        searching = "Looking for them. You can type a command meanwhile." if player.awaits_suggestions else ""
        return gr.Radio(player.state.actions, value=None, info=searching)

    def suggest(request: gr.Request) -> Any:
        with _visit(host, request) as visit:
            is_news = (player := visit.player) and player.find_suggestions() and player is visit.player
            return suggestions(player) if player and is_news else gr.skip()

    def shown(player: Player) -> tuple[Any, ...]:
        state = player.state
        ending = " You won." if state.victory else " The game is over." if state.done else ""
        score = f"Score {state.score:g} at move {state.moves}.{ending}"
        standing = paragraphs(score, state.description.strip(), state.inventory.strip())
        return paragraphs(*player.story), standing, suggestions(player)

    def begin(name: str, request: gr.Request) -> tuple[Any, ...]:
        with _visit(host, request) as visit:
            return shown(visit.new_game(name))

    def play(name: str, chosen: str | None, request: gr.Request) -> tuple[Any, ...]:
        with _visit(host, request) as visit:
            player = visit.player or visit.new_game(name)
            if chosen:
                player.play(chosen)
            return shown(player)

    def play_typed(name: str, typed: gr.EventData, request: gr.Request) -> tuple[Any, ...]:
        return play(name, str(typed.command), request)

    shows: dict[str, Any] = {
        "outputs": [story, status, actions],
        "show_progress": "minimal",
        "show_progress_on": status,
    }
    start.click(begin, [game], **shows)
    actions.input(play, [game, actions], **shows)
    sent = command.submit(play_typed, [game], trigger_mode="multiple", **shows)
    for ending in (sent.success, sent.failure):
        ending(None, js="() => window.commandHasEnded()")
    story.change(None, js=_SCROLL_STORY)
    story.change(suggest, None, [actions], trigger_mode="always_last", show_progress="hidden")

    def restore(visit: Visit) -> dict[Any, Any]:
        if visit.player is None:
            return {}
        return dict(zip(shows["outputs"], shown(visit.player), strict=True)) | {game: visit.player.game.found.id.name}

    return restore, [*shows["outputs"], game]


def _watch(host: Host, polling: gr.Timer) -> Restore:
    gr.Markdown(
        "The agent plays the same game again and again. Each play is an *episode*. It remembers how well each move"
        " turned out, and favours the good ones when it meets the same situation again. If it learns, its score rises."
    )
    with gr.Accordion("How to read a step", open=False):
        gr.Markdown(HOW_THE_MEMORY_CHOOSES)
    allowance = host.allowance
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            game = gr.Dropdown(_game_choices(host), label="Game to watch", filterable=False)
            agent = gr.Radio([ALONE, WITH_MODEL], value=ALONE, label="Who chooses the moves", visible=bool(allowance))
            with gr.Row():
                whole: dict[str, Any] = {"precision": 0, "min_width": 70}
                episodes = gr.Number(MOST_EPISODES, label="Episodes", info=f"1 to {MOST_EPISODES}", **whole)
                steps = gr.Number(50, label="Steps each", info=f"1 to {MOST_STEPS}", **whole)
                seed = gr.Number(1, label="Seed", info="Fixes chance", **whole)
            with gr.Row():
                start, stop = gr.Button("Let it play", variant="primary", min_width=80), gr.Button("Stop", min_width=80)
            status = gr.Textbox(label="Status", value="Press Let it play.", interactive=False, max_lines=8)
        with gr.Column(scale=2):
            chart = _chart([], MOST_EPISODES)
            viewer = _StepViewer(host, "watched", lambda visit: visit.watched.episodes if visit.watched else [])
    pressed_at, charted = gr.Number(0, visible=False), gr.State(None)

    def choose_agent(kind: str) -> tuple[Any, ...]:
        """A model is slow and costs money, so it gets a shorter run."""
        return (3, 20, str(allowance)) if kind == WITH_MODEL else (MOST_EPISODES, 50, gr.skip())

    def begin(at: float, name: str, kind: str, count: int, length: int, chance: int, request: gr.Request) -> Any:
        with _visit(host, request) as visit:
            visit.watch(WatchSettings(host.game(name), count or 0, length or 0, chance or 0), kind == WITH_MODEL, at)
        return {polling: gr.Timer(active=True), status: "Starting.", charted: None, **viewer.live("")}

    def end(at: float, request: gr.Request) -> None:
        with _visit(host, request) as visit:
            visit.stop(at)

    def news(scores_charted: int | None, request: gr.Request) -> dict[Any, Any]:
        with _visit(host, request) as visit:
            if (run := visit.watched) is None:
                return {polling: gr.Timer(active=False), status: "The run is gone, since the page was idle for long."}
            has_ended, scores = run.has_ended, list(run.scores)
            changes: dict[Any, Any] = {status: run.status(), charted: len(scores)}
            if len(scores) != scores_charted:
                changes[chart] = _chart(scores, run.settings.episodes)
            if has_ended:
                return changes | {polling: gr.Timer(active=False)} | viewer.at(run.episodes, len(run.episodes) - 1, 1)
            return changes | viewer.live(step_html(run.latest) if run.latest else "")

    def restore(visit: Visit) -> dict[Any, Any]:
        if (run := visit.watched) is None:
            return {}
        return {
            polling: gr.Timer(active=True),
            game: next(name for name, found in host.games.items() if found is run.settings.game),
            agent: WITH_MODEL if run.has_a_model else ALONE,
            episodes: run.settings.episodes,
            steps: run.settings.steps,
            seed: run.settings.seed,
        }

    # These share one queue, so that late news of one run cannot switch off the polling for the next.
    in_order: dict[str, Any] = {"concurrency_id": "watch", "concurrency_limit": 1, "show_progress": "hidden"}
    outputs = [polling, status, chart, charted, *viewer.outputs]
    start.click(begin, [pressed_at, game, agent, episodes, steps, seed], outputs, js=_WITH_TIME_OF_PRESS, **in_order)
    polling.tick(news, [charted], outputs, **in_order)
    stop.click(end, [pressed_at], js=_WITH_TIME_OF_PRESS, queue=False, trigger_mode="multiple")
    agent.input(choose_agent, [agent], [episodes, steps, status], show_progress="hidden")
    return restore, [polling, game, agent, episodes, steps, seed]


def _chart(scores: list[float], episodes: int) -> gr.BarPlot:
    """Return a chart of the scores. A few episodes are given as text, since an axis of numbers would show halves."""
    numbers = range(1, len(scores) + 1)
    is_short = episodes < 10
    return gr.BarPlot(
        pd.DataFrame({"Episode": [*map(str, numbers)] if is_short else numbers, "Score": scores}) if scores else None,
        x="Episode",
        y="Score",
        x_lim=None if is_short else [0, episodes + 1],
        label="Score in each episode",
        show_label=True,
        height=240,
        elem_id="scores",
    )


def _results(host: Host, tab: gr.Tab) -> None:
    gr.Markdown(
        "What each recorded experiment found. A *study* compares ways of learning, called *methods*, on the same tasks."
    )
    listed = runs.studies_first(host.runs.values())
    run = gr.Dropdown([(runs.label_of(one), one.id) for one in listed], label="Experiment", filterable=False)
    page = gr.HTML(min_height=120)

    def show(name: str, request: gr.Request) -> str:
        with _visit(host, request):
            return runs.results_html(host.run(name))

    gr.on([tab.select, run.change], show, [run], [page], trigger_mode="always_last", concurrency_limit=1)


def _replay(host: Host) -> None:
    gr.Markdown(
        "Every reply of the model was recorded. Replay a run to check its results, and to see each of its steps."
    )
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            choices = [(runs.label_of(one), name) for name, one in host.runs.items()]
            run = gr.Dropdown(choices, label="Recorded run", filterable=False)
            start = gr.Button("Replay it", variant="primary")
            verdict = gr.Textbox(label="What the replay showed", lines=3, interactive=False)
        with gr.Column(scale=2):
            viewer = _StepViewer(host, "recorded", lambda visit: visit.recorded)

    def replay(name: str, search: str, request: gr.Request) -> dict[Any, Any]:
        with _visit(host, request) as visit:
            visit.recorded, summary = runs.replayed(host.run(name))
            return {verdict: f"{name}: {summary}"} | viewer.at(visit.recorded, 0, 1, search or "")

    start.click(replay, [run, viewer.search], [verdict, *viewer.outputs], show_progress_on=verdict)
    run.input(None, None, [verdict, viewer.views, viewer.controls], js=_CLEAR_THE_REPLAY)


class _StepViewer:
    """A viewer shows one step of one episode. The number on its slider is the number of that step."""

    def __init__(self, host: Host, name: str, episodes_of: Callable[[Visit], list[ShownEpisode]]) -> None:
        with gr.Column(visible=False, elem_id=f"{name}-controls") as self.controls:
            search = gr.Textbox(label="Search", placeholder="a task, a method, an answer or an outcome", max_lines=1)
            self._episode = gr.Dropdown([], label="Episode or task", filterable=False, interactive=True)
            self._step = gr.Slider(1, 2, 1, step=1, label="Step", buttons=[])
            with gr.Row():
                back, on = gr.Button("Previous", min_width=80), gr.Button("Next", min_width=80)
        self.search = search
        self.views = gr.HTML(elem_id=f"{name}-step")
        self.outputs: list[Any] = [self.controls, self._episode, self._step, self.views]

        def go_to(place: Callable[[list[ShownEpisode], int, int], tuple[int, int]]) -> Callable[..., dict[Any, Any]]:
            def move(episode: int | None, step: int | None, text: str | None, request: gr.Request) -> dict[Any, Any]:
                with _visit(host, request) as visit:
                    episodes = episodes_of(visit)
                    return self.at(episodes, *place(episodes, int(episode or 0), int(step or 1)), str(text or ""))

            return move

        def show(episode: int | None, step: int | None, text: str | None, request: gr.Request) -> Any:
            return go_to(lambda _, *place: place)(episode, step, text, request).get(self.views, gr.skip())

        def find(episode: int | None, step: int | None, text: str | None, request: gr.Request) -> dict[Any, Any]:
            with _visit(host, request) as visit:
                found = runs.matching(episodes_of(visit), str(text or ""))
                return self.at(episodes_of(visit), found[0] if found else int(episode or 0), 1, str(text or ""))

        # A number that is half typed may be out of range, so it is clamped here and not refused by Gradio.
        quietly: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last", "preprocess": False}
        place = [self._episode, self._step, search]
        back.click(go_to(runs.previous_step), place, self.outputs, **quietly)
        on.click(go_to(runs.next_step), place, self.outputs, **quietly)
        search.change(find, place, self.outputs, **quietly)
        self._episode.select(go_to(lambda _, episode, __: (episode, 1)), place, self.outputs, **quietly)
        # The slider is no output of its own event, since a late answer would pull it back from where it was dragged.
        self._step.change(show, place, self.views, **quietly)

    def live(self, html: str) -> dict[Any, Any]:
        """Return the changes that show the latest step of a run under way, without the controls."""
        return {self.controls: gr.Column(visible=False), self.views: html}

    def at(self, episodes: list[ShownEpisode], episode: int, step: int, search: str = "") -> dict[Any, Any]:
        if not episodes:
            return self.live("")
        episode = max(min(episode, len(episodes) - 1), 0)
        steps = episodes[episode].steps
        step = max(min(step, len(steps)), 1)
        found = runs.matching(episodes, search)
        choices = [(episodes[index].label, index) for index in sorted({*found[:MOST_CHOICES], episode})]
        listed = f" The list has the first {MOST_CHOICES:,}." if len(found) > MOST_CHOICES else ""
        count = f"{len(found):,} of {len(episodes):,} match.{listed}"
        return {
            self.controls: gr.Column(visible=True),
            self._episode: gr.Dropdown(choices, value=episode, info=count),
            self._step: gr.Slider(maximum=max(len(steps), 2), value=step, interactive=len(steps) > 1),
            self.views: "".join(map(step_html, steps[step - 1])),
        }
