"""A service that holds databases: `databases.py PORT`. With a host and port, it prints them."""

import http.server
import json
import sys
import urllib.request
import uuid

HELD = {}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer([{"id": key, "name": name} for key, name in HELD.items()])

    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["name"]
        HELD[key := str(uuid.uuid4())] = name
        self.answer({"id": key})

    def do_DELETE(self):
        self.answer(HELD.pop(self.path.rpartition("/")[2], None))

    def answer(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


if ":" in sys.argv[1]:
    print(urllib.request.urlopen(f"http://{sys.argv[1]}/databases").read().decode())
else:
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
