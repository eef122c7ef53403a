import tempfile

import trustme

from reconverge.kube.client import Client
from reconverge.kube.kubeconfig import write_kubeconfig


def test_a_closed_client_leaves_no_copy_of_its_certificates(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    kubeconfig = write_kubeconfig(
        tmp_path / "kubeconfig",
        server="https://127.0.0.1:1",
        ca=trustme.CA().cert_pem.bytes(),
        user={"token": "fake"},
        namespace="default",
    )
    client = Client(kubeconfig)
    assert any(temporary.iterdir())
    client.close()
    assert not any(temporary.iterdir())
