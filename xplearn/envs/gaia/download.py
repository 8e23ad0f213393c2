"""GAIA is gated on Hugging Face, so downloading it needs a token."""

import re
from pathlib import Path

import httpx2

from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.core.private import ignore_folder
from xplearn.envs.gaia.dataset import EDITION, Split

REPOSITORY = "gaia-benchmark/GAIA"

_ACCEPT = f"accept the terms at https://huggingface.co/datasets/{REPOSITORY}"
_UNREACHABLE = "cannot reach Hugging Face; check the network and HF_HUB_OFFLINE, or name a copy of GAIA with --dataset"


def download(token: str | None, into: Path | None, split: Split) -> Path:
    """Download a split into `into`, or else into the Hub's own cache, and return its folder.

    With no token, the one from `hf auth login` is used.
    """
    with needs("gaia"):
        import huggingface_hub as hub
    token = (token or hub.get_token() or "").strip()
    if not token:
        raise BadInput(f"downloading GAIA needs a Hugging Face token: {_ACCEPT}, then set HF_TOKEN")
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput("the Hugging Face token has a space or another character that no token has; copy it again")
    try:
        # When refused or offline, snapshot_download returns any folder that is not empty as if it were the data.
        hub.auth_check(REPOSITORY, repo_type="dataset", token=token)
        if into is not None:
            into = into.expanduser()
            # The folder is ignored before the first byte arrives, so that an interrupted download is covered too.
            ignore_folder(into / EDITION / split if into.exists() else into)
        root = hub.snapshot_download(
            REPOSITORY, repo_type="dataset", token=token, local_dir=into, allow_patterns=f"{EDITION}/{split}/*"
        )
    except Exception as error:  # the Hub's errors share no base, and a traceback could show the token
        raise BadInput(_explain(error)) from None
    folder = Path(root) / EDITION / split
    if not any(folder.glob("metadata.*")):
        raise BadInput(f"{folder}: the download brought no metadata; try again, or name a copy of GAIA with --dataset")
    return folder


def _explain(error: BaseException) -> str:
    """Return a message for a failed download. It never quotes the error, which can hold the request's headers."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return (
            f"Hugging Face refused GAIA (HTTP {status}): {_ACCEPT}, "
            "and check that the token is valid and may read gated repositories"
        )
    if status:
        return f"Hugging Face answered HTTP {status}; try again later, and the download will go on where it stopped"
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        return f"cannot save GAIA: {error.filename or 'its folder'}: {error.strerror}"
    if isinstance(error, ConnectionError | httpx2.TransportError):
        return _UNREACHABLE
    if error.__cause__:
        return _explain(error.__cause__)
    return f"the download of GAIA failed ({type(error).__name__}); try again, or name a copy with --dataset"
