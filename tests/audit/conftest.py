import pytest

from tests.studies.conftest import study
from tests.studies.gaia.conftest import campaign, gaia

__all__ = ["campaign", "gaia", "study"]


@pytest.fixture
def audit(cli):
    """Audits a run, given by its id or by the outcome of its command. The outcome has the notes by their kind."""

    def run(made, *flags):
        done = cli("audit", made.json["run"] if hasattr(made, "json") else made, "--json", *flags)
        done.notes = {note["kind"]: note["detail"] for note in done.json["notes"]}
        return done

    return run
