import os

import pytest

from tests.support.kills import kill_and_resume


@pytest.mark.skipif(os.name != "posix", reason="only there does a program end when xplearn is killed")
@pytest.mark.slow
def test_a_program_that_is_killed_at_random_pays_for_no_answered_call_again():
    assert kill_and_resume(int(os.environ.get("XPLEARN_KILLS", 2))).repeated == 0
