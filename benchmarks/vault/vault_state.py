"""Print the path of each secret in a Vault's `secret` engine: vault_state.py HOST:PORT TOKEN"""

import http.client
import json
import sys

vault = http.client.HTTPConnection(sys.argv[1])
vault.request("LIST", "/v1/secret/metadata", headers={"X-Vault-Token": sys.argv[2]})
reply = vault.getresponse()
# Vault answers 404 for an empty list.
print(json.dumps([] if reply.status == 404 else json.load(reply)["data"]["keys"]))
