import pytest

from tests.support.gaia import solver, write_dataset

NO_PYTHON = ["--set", "arms.gaia.tools.python=false"]


@pytest.fixture
def gaia(cli, serve):
    """`xplearn gaia` on the invented data set, with keyword retrieval. The server of the last run is `.server`."""
    write_dataset()

    def run(*flags, model=None, python=False, as_json=True):
        run.server = serve(model or solver())
        endpoint = ["--base-url", run.server.url, "--model", "m", "--dataset", "gaia", "--retrieval", "keyword"]
        return cli("gaia", *endpoint, *([] if python else NO_PYTHON), *["--json"] * as_json, *flags)

    return run


@pytest.fixture
def campaign(cli, serve):
    """`gaia-slice` under another name: it learns on 4 tasks, and compares on 8."""
    write_dataset()

    def run(*settings, model=None, flags=()):
        run.server = serve(model or solver())
        arm = ["learn={end=4}", "evaluate={start=4}", "retrieval.mode=keyword", "tools.python=false"]
        changes = ["name=mine", *(f"arms.gaia.{setting}" for setting in arm), *settings]
        endpoint = ["--base-url", run.server.url, "--model", "m", "--dataset", "gaia"]
        return cli("run", "gaia-slice", *endpoint, *(f"--set={change}" for change in changes), "--json", *flags)

    return run
