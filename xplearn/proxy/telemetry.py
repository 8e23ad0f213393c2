"""Libraries send traces and look for updates at these places. No result depends on them, so they stop no run."""

import re

_DOMAINS = (
    *("posthog.com", "sentry.io", "segment.io", "segment.com", "mixpanel.com", "amplitude.com", "scarf.sh"),
    *("google-analytics.com", "datadoghq.com", "statsig.com", "api.gradio.app", "api.agentops.ai"),
)
_PLACES = (
    rf"([\w-]+\.)*({'|'.join(map(re.escape, _DOMAINS))})([:/]|$)",
    r"(telemetry|otel|otlp)\.",
    r"[^/]*/(v1/traces|traces/ingest|api/telemetry|api/public/ingestion)(/|$)",
    r"api\.smith\.langchain\.com/(runs|info)(/|$)",
    r"api\.promptfoo\.(dev|app)/api/latestVersion",
    r"[ar]\.promptfoo\.app([:/]|$)",
    r"registry\.npmjs\.org/.*/(latest|dist-tags)$",
)
_TELEMETRY = re.compile(rf"[A-Z]+ (//({'|'.join(_PLACES)})|/traces/ingest$)")


def is_telemetry(route: str) -> bool:
    """A route is such as `POST //host/path`."""
    return _TELEMETRY.match(route) is not None
