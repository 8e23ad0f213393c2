"""`xplearn audit` makes every check that it can, and shows the findings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note_next, quoted, say, say_json
from xplearn.core.errors import BadInput

if TYPE_CHECKING:
    from xplearn.audit.findings import Findings
    from xplearn.campaign.run_record import RunRecord


def audit(
    context: Context,
    path: Annotated[
        str,
        Argument(
            metavar="PATH",
            help="A run's id or folder, its evidence or report, a bundle from `xplearn pack`, a vcrpy cassette or a"
            " folder of them, or the output folder of the book's own program.",
        ),
    ],
    signers: Annotated[
        Path | None, takes("FILE", "Require that someone in this SSH allowed-signers file signed the bundle.")
    ] = None,
    online: Annotated[
        bool, switch("--online", "Also ask the provider to confirm each call. This needs a key.")
    ] = False,
    dataset: Annotated[
        Path | None,
        takes(
            "PATH", "Compare the run with your own copy of GAIA, the tasks or the story file.", "--dataset", "--games"
        ),
    ] = None,
    reask: Annotated[
        int | None, takes("N", "Send N of the recorded requests to your own server, and compare the replies.", min=1)
    ] = None,
    base_url: Annotated[str | None, takes("URL", "The server to ask, for --reask or --online.")] = None,
    model: Annotated[str | None, takes("NAME", "With --reask: your server's name for the model.")] = None,
    seed: Annotated[
        int | None,
        takes("N", "For the book's program: the seed that it used. By default the stated one, or 42.", min=0),
    ] = None,
    provider: Annotated[
        str | None, takes("NAME", "For vcrpy cassettes: require that every call went to this provider.")
    ] = None,
    alias: Annotated[
        list[str] | None, takes("NAME", "For vcrpy or the book's program: accept replies under this model name too.")
    ] = None,
    agent: Annotated[
        str | None, takes("FILE.py:FUNCTION|COMMAND", "Execute the study's own agent again, against the record.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Check a result as a reviewer would, trusting nothing that it says of itself.

    Besides replaying a run, it checks the hashes, the gates and the report, and says what no check can prove. For a
    run that `xplearn record` made, end with -- and the program's command.
    """
    from xplearn.audit import subjects
    from xplearn.audit.options import AuditOptions
    from xplearn.audit.signature import read_signers
    from xplearn.cli.screen import progress_only
    from xplearn.providers.resolve import url_from_flag
    from xplearn.providers.table import provider_named

    if base_url and not (online or reask):
        raise BadInput("--base-url works only with --online or --reask; give one of them too")
    if reask and not base_url:
        raise BadInput("--reask needs your own server, such as --base-url http://localhost:11434/v1")
    if reask:
        options.refuse(context, ["online"], "--base-url names the server for --reask; audit once with each")
    else:
        options.refuse(context, ["model"], "only --reask asks a model")
    request = AuditOptions(
        dataset=dataset,
        reask=reask,
        model=model,
        root=root,
        signers=read_signers(signers) if signers else None,
        online=online,
        base_url=url_from_flag(base_url),
        seed=seed,
        provider=provider_named(provider, "--provider") if provider else None,
        aliases=alias or [],
        command=context.obj.program,
        agent=agent,
        emit=progress_only(),
    )
    findings = subjects.audit(path, request)
    if as_json:
        say_json(findings.plain())
    else:
        _show(findings)
    if findings.passed and findings.record:
        _suggest_next(context, findings.record)
    return 0 if findings.passed else 1


def _show(findings: "Findings") -> None:
    from xplearn.campaign.evidence import Evidence
    from xplearn.cli.summary import describe_claims, describe_figures
    from xplearn.report import run_details

    figures = findings.figures
    say(f"Audit of {findings.subject}", "")
    say(*(f"{check.status.replace('failed', 'FAILED'):11}  {check.name}: {check.detail}" for check in findings.checks))
    if isinstance(figures, Evidence):
        heading = "The figures, worked out again from the record:"
        if any(check.name == "replay" and check.status != "passed" for check in findings.checks):
            heading = "The figures as the author recorded them. This audit has NOT verified them:"
        say("", heading, *describe_figures(figures), *describe_claims(figures))
        say("", *run_details.lines(figures))
    elif figures:
        say("", run_details.usage(figures))
    say("", "What this cannot prove:", *(f"  {line}" for line in findings.cannot_prove), "", _verdict(findings))
    if findings.notes:
        say("", "What a reviewer should know:")
    for one in findings.notes:
        say(f"  {one.kind}", *quoted(one.detail, "    "))


def _verdict(findings: "Findings") -> str:
    def names(status: str) -> str:
        return ", ".join(dict.fromkeys(check.name for check in findings.checks if check.status == status))

    skipped = f" Not checked: {names('not checked')}." if names("not checked") else ""
    if findings.passed:
        return f"PASSED: no check failed.{skipped}"
    if names("failed"):
        return f"FAILED: {names('failed')}. The lines marked FAILED above say why.{skipped}"
    return f"NOT VERIFIED: no check failed, but one that is needed could not be made; see why above.{skipped}"


def _suggest_next(context: Context, record: "RunRecord") -> None:
    from xplearn.core import shipped

    folder = record.folder
    words = [folder.id, *replace(options.resources(context), root=folder.root).flags(["root", "code"])]
    if folder.root == shipped.ROOT:
        note_next("To get the whole run as a web page", "report", folder.id)
    elif record.definition.private:
        note_next("To send it to a reviewer who may have its private text", "pack", *words, "--private")
    else:
        note_next("To send it to a reviewer", "pack", *words)
