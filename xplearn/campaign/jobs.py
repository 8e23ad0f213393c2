"""A run has a default number of jobs, and a command that goes on with it."""

from xplearn.campaign.definition import Definition
from xplearn.campaign.runner import Live
from xplearn.campaign.unused import resources_taken
from xplearn.providers.access import Access
from xplearn.providers.table import COMPATIBLE, provider_at


def default_jobs(definition: Definition, access: Access | None) -> int:
    """Return several for a hosted provider, and one for a server of one's own."""
    if access is None or not access.is_hosted:
        return 1
    return min(needs.hosted_jobs for needs in definition.requirements.values() if needs.calls_a_model)


def flags_to_resume(definition: Definition, live: Live, jobs: int | None) -> list[str]:
    """Return what `resume` must be told again, besides the root. `jobs` is the number that the user chose, if any."""
    flags = ["--jobs", str(jobs)] if jobs else []
    if live.access and live.access.key and provider_at(live.access.base_url) is COMPATIBLE:
        flags += ["--base-url", live.access.base_url]  # a key goes only where the user says
    flags += live.access.flags_for_others if live.access else []
    return flags + live.resources.flags(resources_taken(definition) - {"root"})
