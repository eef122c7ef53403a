"""A certificate authority that lives as long as one cluster."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import trustme


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    def __init__(self) -> None:
        self._ca = trustme.CA(organization_name="reconverge")
        self.pem: bytes = self._ca.cert_pem.bytes()

    def issue(self, stem: Path, *names: str) -> KeyPair:
        """Write a certificate for servers and clients, and its key, as `stem`.crt and .key."""
        leaf = self._ca.issue_cert(*names, common_name=stem.name)
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        pair.certificate.write_bytes(leaf.cert_chain_pems[0].bytes())
        pair.key.touch(mode=0o600)
        pair.key.write_bytes(leaf.private_key_pem.bytes())
        return pair

    def server_context(self, *names: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(*names).configure_cert(context)
        return context
