"""This module holds the command `xplearn audit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.cli.terminal import note, quoted, say, say_json
from xplearn.core.errors import BadInput


def audit(
    context: Context,
    path: Annotated[
        str,
        Argument(
            metavar="PATH", help="A run, its evidence or report, a bundle, vcrpy cassettes, or the book's record."
        ),
    ],
    signers: Annotated[
        Path | None, Option(metavar="FILE", help="For a bundle: an SSH allowed-signers file. One must have signed.")
    ] = None,
    online: Annotated[bool, Option("--online", help="Also ask the provider to vouch for each call.")] = False,
    dataset: Annotated[
        Path | None,
        Option("--dataset", "--games", metavar="PATH", help="Compare with your own GAIA, file of tasks or story file."),
    ] = None,
    reask: Annotated[
        int | None, Option(min=1, metavar="N", help="Send N of the recorded requests to your own server, and compare.")
    ] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="Where --reask asks, or --online instead.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="For --reask: your server's name for the model.")] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="For the book's record: its seed, if not stated and not 42.")
    ] = None,
    provider: Annotated[
        str | None, Option(metavar="NAME", help="For a vcrpy cassette: every call must have gone to this provider.")
    ] = None,
    alias: Annotated[
        list[str] | None, Option(metavar="NAME", help="For others' records: a name under which the model may answer.")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
    as_json: options.Json = False,
) -> int:
    """Make every check that can be made, trusting no stored verdict.

    For a run that `record` made, end with -- and the program's command.
    """
    from xplearn.audit import subjects
    from xplearn.audit.options import AuditOptions
    from xplearn.audit.signature import read_signers
    from xplearn.campaign.evidence import Evidence
    from xplearn.cli.screen import Screen
    from xplearn.cli.summary import describe_claims, describe_figures
    from xplearn.providers.resolve import url_from_flag
    from xplearn.providers.table import provider_named
    from xplearn.report import circumstances

    if base_url and not (online or reask):
        raise BadInput("--base-url says where --online or --reask asks; give one of them too")
    if reask and not base_url:
        raise BadInput("--reask needs your own server, such as --base-url http://localhost:11434/v1")
    options.refuse(context, [] if reask else ["model"], "only --reask asks a model")
    options.refuse(context, ["online"] if reask else [], "--base-url names the server for --reask; audit twice")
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
        command=context.obj or (),
        emit=Screen(note, curve=False),
    )
    findings = subjects.audit(path, request)
    figures = findings.figures
    if as_json:
        say_json(asdict(findings) | {"passed": findings.passed, "figures": figures and figures.plain()})
        return 0 if findings.passed else 1
    say(f"Audit of {findings.subject}", "")
    say(*(f"{check.status.replace('failed', 'FAILED'):11}  {check.name}: {check.detail}" for check in findings.checks))
    if isinstance(figures, Evidence):
        say("", "Worked out again from the record:", *describe_figures(figures), *describe_claims(figures))
        say("", *circumstances.lines(figures))
    elif figures:
        say("", circumstances.usage(figures))
    say("", "What this cannot prove:", *(f"  {line}" for line in findings.cannot_prove), "")
    failed = dict.fromkeys(check.name for check in findings.checks if check.status == "failed")
    missing = dict.fromkeys(check.name for check in findings.checks if check.status == "not checked")
    verdict = "PASSED" if findings.passed else f"FAILED: {', '.join(failed)}" if failed else "NOT VERIFIED"
    say(verdict + (f" (not checked: {', '.join(missing)})" if missing else ""))
    say(*["", "What a reviewer should know:"] * bool(findings.notes))
    for one in findings.notes:
        say(f"  {one.kind}", *quoted(one.detail, "    "))
    return 0 if findings.passed else 1
