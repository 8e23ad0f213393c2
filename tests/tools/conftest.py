import json

import pytest

from tests.support.server import DROP, Response
from xplearn.envs.gaia.task import Assigned
from xplearn.record.cassette import Cassette
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal
from xplearn.tools import web
from xplearn.tools.results import RecordedResult
from xplearn.tools.specs import Attachment, ToolSet, ToolSettings, built_in
from xplearn.tools.toolbox import Toolbox, ToolPermissions


@pytest.fixture
def control_page(serve, monkeypatch):
    """A stand-in for the pages that show whether the network works. Set `is_up` to False for an outage."""
    server = serve(lambda request: Response(b"") if server.is_up else DROP)
    server.is_up = True
    monkeypatch.setattr(web, "CONTROL_PAGES", (server.url,))
    return server


@pytest.fixture
def trial(clock, tmp_path):
    """Starts a trial's tools behind a recorder. It gives a function that uses one, and that lists what was recorded."""
    toolboxes = []

    def start(*, searxng=None, sandbox=None, mcp=(), offered=(), file=None):
        attachment = file and Attachment(name=file.name, kind="document", bytes=1, sha256="0" * 64)
        task = Assigned(
            id="t", question="Why so?", level=1, answer="x", file_name=None, position=0, attachment=attachment
        )
        kit = ToolSet(tools=[*built_in().values(), *offered], withheld=[], sandbox=None, images=False, transcriber=None)
        toolbox, cassette = (
            Toolbox(task, file, kit, ToolSettings(), ToolPermissions(sandbox, searxng, True, mcp)),
            Cassette(tmp_path / f"{len(toolboxes)}.jsonl", "0" * 64),
        )
        toolboxes.append(toolbox)
        recorder, tools = Recorder(cassette, StopSignal()), {tool.name: tool for tool in kit.tools}

        def use(name, **arguments):
            written = json.dumps(arguments)
            result = recorder.model(RecordedResult, "tool", written, lambda: toolbox.run(tools[name], written, None))
            return "\n\n".join(passage.text for passage in result.passages)

        use.recorded = lambda: list(cassette.entries())
        return use

    yield start
    for toolbox in toolboxes:
        toolbox.close()
