"""A target for the operator in verdicts/ledgers.py, whose store runs in real pods."""

import shutil
import sys

import yaml

from planted import CRD, HERE, NOT_LATE

FILE = """
name: ledgers
versions: {default: {go: ./ledger}}
cluster: {node: true}
images: {ledger.invalid/ledger: {programs: ledger}}
data:
  write: [ledger, "http://shop:8000/write?value={value}"]
  read: [ledger, "http://shop:8000/read"]
  primary: [ledger, "http://{member}:8000/write"]
workloads:
  three:
    - &store
      apply: {apiVersion: example.test/v1, kind: Store, metadata: {name: shop}, spec: {size: 3}}
    - &ready {wait: stores/shop, for: "jsonpath={.status.ready}=3"}
  shrink:
    - *store
    - *ready
    - {patch: stores/shop, with: {spec: {size: 1}}}
    - {wait: stores/shop, for: "jsonpath={.status.ready}=1"}
"""


def write(folder, *bugs, more_contracts=(), **keys):
    shutil.copytree(HERE / "ledger", folder / "ledger", dirs_exist_ok=True)
    spec = yaml.safe_load(FILE) | {
        "setup": [{"apply": CRD}],
        "run": {"command": [sys.executable, str(HERE / "ledgers.py"), *bugs]},
        "contracts": [NOT_LATE, *more_contracts],
    }
    (folder / "target.yaml").write_text(yaml.safe_dump(spec | keys, sort_keys=False))
    return folder
