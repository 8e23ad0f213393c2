"""Signatures are made and checked with `ssh-keygen -Y`, so that nobody needs xplearn to check one."""

import subprocess
import tempfile
from pathlib import Path

from xplearn.core.errors import BadInput, Mismatch, NotChecked
from xplearn.core.files import MB, read_text

NAMESPACE = "xplearn"


class _NoKeygen(BadInput):
    pass


def sign(statement: bytes, key: Path) -> bytes:
    if not key.is_file():
        raise BadInput(f"{key}: no such key file")
    with tempfile.TemporaryDirectory() as folder:
        message = Path(folder, "statement")  # a file, so that standard input is free for a passphrase
        message.write_bytes(statement)
        done = _keygen("sign", "-n", NAMESPACE, "-f", key.absolute(), message)
        if done.returncode:
            raise BadInput(f"{key}: ssh-keygen cannot sign with it: {_last_line(done.stderr)}")
        return message.with_suffix(".sig").read_bytes()


def read_signers(path: Path) -> str:
    """Check an allowed-signers file, and return its text with Unix line ends."""
    lines = [line.strip() for line in read_text(path, MB).splitlines()]
    for number, line in enumerate(lines, 1):
        is_key = [word.startswith(("ssh-", "ecdsa-", "sk-")) for word in line.split()]
        if line and not line.startswith("#") and not any(is_key[1:]):
            raise BadInput(f"{path}, line {number}: should be a signer's name, a space, and their public key")
    return "\n".join(lines) + "\n"


def check_signature(statement: bytes, signature: Path, signers: str | None) -> str:
    if not signature.exists():
        if signers is None:
            raise NotChecked("the bundle is not signed")
        raise Mismatch("the bundle is not signed")
    try:
        done = _keygen("check-novalidate", "-n", NAMESPACE, "-s", signature, message=statement)
    except _NoKeygen as error:
        if signers is None:
            raise NotChecked(str(error)) from None
        raise
    if done.returncode:
        raise Mismatch(f"{signature}: not a signature of this statement, so one of the two was changed")
    key = _last_line(done.stdout).partition(" with ")[2]
    if signers is None:
        raise NotChecked(f"signed with the {key}; give --signers FILE to check whose key that is")
    with tempfile.TemporaryDirectory() as folder:
        allowed = Path(folder, "signers")
        allowed.write_bytes(signers.encode())
        found = _keygen("find-principals", "-f", allowed, "-s", signature)
        names = found.stdout.decode(errors="replace").splitlines() if found.returncode == 0 else []
        for name in names:
            arguments = ["-n", NAMESPACE, "-f", allowed, "-I", name, "-s", signature]
            if _keygen("verify", *arguments, message=statement).returncode == 0:
                return f"sealed by {name}, with the {key}"
    raise Mismatch(f"signed with the {key}, which is not that of an allowed signer")


def _keygen(*arguments: object, message: bytes | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *map(str, arguments)], input=message, capture_output=True)
    except FileNotFoundError:
        raise _NoKeygen("ssh-keygen is not installed; signatures need OpenSSH 8.2 or newer") from None


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]
