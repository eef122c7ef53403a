"""Admission and conversion for Widgets, served with the certificate that its pod would mount."""

import base64
import http.server
import json
import os
import ssl
import sys
from pathlib import Path

HOME = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace").read_text()
LABELS = {"home": HOME, "colour": os.environ["COLOUR"], "motto": Path("/motto/text").read_text()}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        """As an extension API server with no resources, it tells who is calling."""
        listing = {"kind": "APIResourceList", "groupVersion": "callers.test/v1", "resources": []}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(listing | {"caller": self.headers["X-Remote-User"]}).encode())

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = review.pop("request")
        if review["kind"] == "ConversionReview":
            converted = [o | {"apiVersion": asked["desiredAPIVersion"]} for o in asked["objects"]]
            answer = {"result": {"status": "Success"}, "convertedObjects": converted}
        else:
            patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": LABELS}])
            encoded = base64.b64encode(patch.encode()).decode()
            answer = {"allowed": True, "patchType": "JSONPatch", "patch": encoded}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": answer | {"uid": asked["uid"]}}).encode())


def certified():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/etc/webhook/certs/tls.crt", "/etc/webhook/certs/tls.key")
    return context


tls = certified()
if "reads-once" not in sys.argv:
    tls.sni_callback = lambda connection, *_: setattr(connection, "context", certified())
with http.server.ThreadingHTTPServer(("", 9443), Handler) as server:
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()
