"""The evidence says where a program's requests went, and whether any could have gone round the proxy."""

from pydantic import Field

from xplearn.campaign.summary import Summary
from xplearn.core.data import Count, Data
from xplearn.core.text import counted, listed

MOST_LISTED = 50


class FailedRequest(Data):
    route: str
    problem: str
    times: Count = 1
    is_telemetry: bool = False

    def __str__(self) -> str:
        return f"{self.route} ({self.problem}{f', {self.times:,} times' if self.times > 1 else ''})"


class Traffic(Data):
    """The calls to models are not counted here."""

    requests: dict[str, Count] = Field(default={})
    """The recorded requests are counted by their hosts."""
    posts: list[str] = Field(default=[])
    """These routes answered a POST. One may be that of a paid tool, or of a model in an unknown format."""
    failed: list[FailedRequest] = Field(default=[])
    """The program got these failures, and went on. The first few are listed, and telemetry comes last."""
    own_servers: Count = 0
    """The program talked to so many servers that it had started."""
    turned_away: Count = 0
    not_watched: str | None = None
    """A connection could have gone round the proxy unseen, for this reason."""

    def summary(self) -> Summary:
        """Return the `details` and `notes` that a reader should have."""
        summary = Summary()
        if self.not_watched:
            summary.details.append(f"Not checked: that no connection went round the proxy; {self.not_watched}")
            summary.unchecked.append("that no connection went round the proxy")
        if hosts := [f"{count:,} to {host}" for host, count in self.requests.items()]:
            summary.details.append(f"Other recorded requests: {listed(hosts, 5)}")
            note = f"A replay takes the answers to other requests from the record: {listed(hosts, MOST_LISTED)}."
            if self.posts:
                note += f" No budget or gate saw these, whatever they cost: {listed(self.posts, MOST_LISTED)}."
            summary.notes["web_requests"] = note
        if self.own_servers:
            servers = counted(self.own_servers, "server")
            summary.details.append(f"The program talked to {servers} of its own, which a replay starts again")
        if harmless := [one.route for one in self.failed if one.is_telemetry]:
            summary.details.append(f"Telemetry and checks for updates that failed: {listed(harmless, 3)}")
        if failed := [str(one) for one in self.failed if not one.is_telemetry]:
            summary.details.append(f"Requests that failed, after which the program went on: {listed(failed, 3)}")
            summary.unchecked.append("that no result depends on the requests that failed")
            summary.notes["failed_requests"] = (
                f"These requests failed, and the program went on: {listed(failed, MOST_LISTED)}. If it scores such a"
                " failure as a wrong answer, its figures are wrong."
            )
        if self.turned_away:
            summary.notes["turned_away"] = (
                f"The proxy turned away {counted(self.turned_away, 'request')} without its password. A client of the"
                " program's that does not then send the password, as a browser does not, got an error."
            )
        return summary
