"""The proxy reads HTTPS with an authority that is made for one start of a program, and that only it trusts."""

import ipaddress
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from xplearn.core.errors import BadInput

_PEM = serialization.Encoding.PEM
_USES = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    **dict.fromkeys((*_USES, "encipher_only", "decipher_only"), False),
)


class Authority:
    """The authority's key never leaves this process's memory."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _named(f"xplearn {secrets.token_hex(4)}")
        self._contexts: dict[str, ssl.SSLContext] = {}
        own = self._certificate_of(self._name, self._key)
        own = own.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        own = own.add_extension(_SIGNS_CERTIFICATES, critical=True)
        self.certificate = own.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def context_for(self, host: str) -> ssl.SSLContext:
        """Return what serves as this host, or as the one that a client names when it begins."""
        if host not in self._contexts:
            self._contexts[host] = self._new_context(host)
        return self._contexts[host]

    def _new_context(self, host: str) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = self._certificate_of(_named("a host behind xplearn"), key)
        leaf = leaf.add_extension(x509.SubjectAlternativeName([_name_or_address(host)]), critical=False)
        leaf = leaf.add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        # Python loads a host's key only from a file, so it is encrypted with a password that is never written.
        password = secrets.token_hex().encode()
        encryption = serialization.BestAvailableEncryption(password)
        encrypted = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, encryption)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "host.pem")
            file.write_bytes(encrypted + leaf.sign(self._key, hashes.SHA256()).public_bytes(_PEM))
            context.load_cert_chain(file, password=password)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0  # SDKs resume no session, and tickets are much of a handshake's cost
        context.sni_callback = self._serve_as
        return context

    def _serve_as(self, connection: ssl.SSLSocket | ssl.SSLObject, host: str | None, _: object) -> None:
        if host:
            connection.context = self.context_for(host)

    def _certificate_of(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now, issuer = datetime.now(UTC), self._key.public_key()
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer), critical=False)
        )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _name_or_address(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def trusting(files: Iterable[Path]) -> ssl.SSLContext:
    """Return what verifies the real servers, by the system's authorities and those in the user's files."""
    try:
        context = httpx2.create_ssl_context()
        for file in filter(Path.is_file, files):
            context.load_verify_locations(file)
    except OSError as error:
        raise BadInput(f"cannot use the certificate variables: {error}") from None
    return context
