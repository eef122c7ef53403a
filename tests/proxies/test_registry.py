"""What a controller may ask of a registry besides an image."""

import sys

import support

CLIENT = """
import json, sys, urllib.error, urllib.request
host, _, owner = sys.argv[1].partition("/")
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
token = json.load(direct.open(f"http://{host}/token"))["token"]

def get(path):
    login = {"Authorization": f"Bearer {token}"}
    asked = urllib.request.Request(f"http://{host}{path}", headers=login)
    try:
        return direct.open(asked)
    except urllib.error.HTTPError as refusal:
        return refusal

first = get(f"/v2/{owner}/app/tags/list?n=1")
second = get(first.headers["Link"].partition("<")[2].partition(">")[0])
assert [json.load(page)["tags"] for page in (first, second)] == [["1"], ["2"]]
assert get(f"/v2/{owner}/app/referrers/sha256:{'0' * 64}").status in (200, 404)
"""


def test_tags_come_in_pages_and_referrers_are_not_forbidden(runner, tmp_path):
    images = {f"app:{tag}": {"files": {"/widget": "widget.yaml"}} for tag in "12"}
    steps = [{"apply": "widget.yaml"}, {"run": [sys.executable, "client.py", "{registry}"]}]
    support.widgets(tmp_path, images=images, workloads={"ask": steps})
    (tmp_path / "client.py").write_text(CLIENT)
    result = runner.run(support.case(tmp_path))
    assert result.verdict == "passed", result.message
