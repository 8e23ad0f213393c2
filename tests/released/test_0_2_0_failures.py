"""Release 0.2.0 blamed the agent after answered probes, and kept empty replies. It wrote this against a script."""

import shutil
from pathlib import Path

from tests.support.runs import failures, only_run


def test_a_run_with_probes_and_the_old_causes_replays_and_passes_its_audit(cli):
    shutil.copytree(Path(__file__).parent / "0.2.0" / "blamed-calls", ".", dirs_exist_ok=True)
    assert cli("replay").code == 0
    assert failures(cli("audit", only_run(), "--json")) == {}
    causes = [tried["cause"] for tried in cli("finalize", only_run(), "--json").json["failed_tries"] if tried["cause"]]
    assert causes == ["schema_refused", "context_length", "refused", "kept_failing"]
