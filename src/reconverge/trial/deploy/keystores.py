"""The keystores that a pod expects in its certificate's Secret, as Java programs do."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from reconverge.kube.resources import Object
from reconverge.targets.deployment import Deployment

_FILE = re.compile(r"[\w.-]+\.(?:p12|pfx|pkcs12|jks)\b")
_PASSWORD = re.compile(r"KEY_?STORE.*PASS", re.IGNORECASE)
# cert-manager's names for the key and for the CA.
_ALIAS, _CA_ALIAS = b"certificate", b"ca"


@dataclass(frozen=True)
class Keystores:
    names: tuple[str, ...] = ()
    password: bytes = b""

    def files(self, certificate: bytes, key: bytes, ca: bytes) -> Iterator[tuple[str, bytes]]:
        """All are PKCS #12, which Java also reads where it is told to expect JKS."""
        lock: serialization.KeySerializationEncryption = serialization.NoEncryption()
        if self.password:
            lock = serialization.BestAvailableEncryption(self.password)
        leaf, root = map(x509.load_pem_x509_certificate, (certificate, ca))
        private = serialization.load_pem_private_key(key, None)
        assert isinstance(private, ec.EllipticCurvePrivateKey)
        for name in self.names:
            if "trust" in name.lower():
                trusted = [pkcs12.PKCS12Certificate(root, _CA_ALIAS)]
                yield name, pkcs12.serialize_java_truststore(trusted, lock)
            else:
                yield (
                    name,
                    pkcs12.serialize_key_and_certificates(_ALIAS, private, leaf, [root], lock),
                )


def wanted_by(deployed: Deployment, secret: str, objects: Sequence[Object]) -> Keystores:
    """Those that its volume takes from the Secret, or else that its container names."""
    sources = (volume.get("secret") or {} for volume in deployed.pod.get("volumes") or ())
    ours = (source for source in sources if source.get("secretName") == secret)
    keys = [item["key"] for source in ours for item in source.get("items") or ()]
    variables = deployed.container.get("env") or ()
    words = keys or [*deployed.arguments, *(entry.get("value") for entry in variables)]
    names = tuple(dict.fromkeys(_FILE.findall(" ".join(map(str, words)))))
    entry: Object = next((entry for entry in variables if _PASSWORD.search(entry["name"])), {})
    return Keystores(names, _value_of(entry, objects))


def _value_of(variable: Object, objects: Sequence[Object]) -> bytes:
    reference = (variable.get("valueFrom") or {}).get("secretKeyRef") or {}
    for obj in objects:
        if obj["kind"] == "Secret" and reference and obj["metadata"]["name"] == reference["name"]:
            if text := (obj.get("stringData") or {}).get(reference["key"]):
                return str(text).encode()
            return base64.b64decode((obj.get("data") or {}).get(reference["key"], ""))
    return str(variable.get("value") or "").encode()
