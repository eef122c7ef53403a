"""Real programs name their lines to the API server's address, and to no other."""

import contextlib
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from reconverge.base import progress, settings
from reconverge.programs import conda, go, instrumentation
from reconverge.programs.instrumentation import cargo, go_script, overlay
from reconverge.proxies import api_wire
from reconverge.proxies.http import CALL_SITES, passable
from reconverge.targets import build, own_code
from reconverge.targets import target as targets

import counted
import support

GO = """package main

import ("net/http"; "os")

func ask(host string) {
\thttp.Get("http://" + host)
}

func main() {
\tfor _, host := range os.Args[1:] {
\t\task(host)
\t}
}
"""
SYNC = """import sys, {library}
def ask(host):
    {call}("http://" + host)
for host in sys.argv[1:]:
    ask(host)
"""
ASYNC = """import asyncio, sys, {library}
async def ask(session, host):
    await session.get("http://" + host)
async def main():
    async with {call}() as session:
        for host in sys.argv[1:]:
            await ask(session, host)
asyncio.run(main())
"""


@contextlib.contextmanager
def server():
    """Yield its host, and the list that gets each request's header."""
    headers = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            headers.append(self.headers[CALL_SITES])
            self.send_response_only(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{running.server_port}", headers
        running.shutdown()


def sites_named_by(argv, folder, **variables):
    """None if the program sends no header."""
    target = targets.load(folder)
    with server() as (api, at_the_api), server() as (other, elsewhere):
        variables[instrumentation.API_HOST] = api
        variables[instrumentation.OWN_CODE] = own_code.of(target, "default", ()).pattern
        variables |= instrumentation.for_python(variables)
        subprocess.run([*argv, api, other], cwd=folder, env=variables, check=True)
    assert elsewhere == [None]
    [header] = at_the_api
    return None if header is None else api_wire.sites_in(header)


def project(folder, **keys):
    return support.widgets(folder, versions={"default": keys.pop("version", {})}, **keys)


@pytest.mark.parametrize(
    ("script", "library", "call", "lines"),
    [
        (SYNC, "urllib.request", "urllib.request.urlopen", (3, 5)),
        (SYNC, "urllib3, functools", "functools.partial(urllib3.request, 'GET')", (3, 5)),
        (ASYNC, "aiohttp", "aiohttp.ClientSession", (3, 7, 8)),
        (SYNC, "httpx", "httpx.get", (3, 5)),
        (ASYNC, "httpx", "httpx.AsyncClient", (3, 7, 8)),
    ],
    ids=["urllib", "urllib3", "aiohttp", "httpx", "httpx async"],
)
def test_a_python_program_names_its_lines(tmp_path, script, library, call, lines):
    folder = project(tmp_path / "my (café)")
    (folder / "my op.py").write_text(script.format(library=library, call=call))
    found = sites_named_by([sys.executable, "my op.py"], folder)
    assert found == tuple(f"my op.py:{line}" for line in lines)


def test_an_installed_copy_of_the_users_package_is_its_own_code(tmp_path):
    folder = project(tmp_path / "project", version={"pypi": ["."]})
    for place in (folder / "src/shop", tmp_path / "site-packages/shop"):
        place.mkdir(parents=True)
        script = SYNC.format(library="urllib.request", call="urllib.request.urlopen")
        (place / "__init__.py").write_text(script)
    argv, path = [sys.executable, "-c", "import shop"], str(tmp_path / "site-packages")
    found = sites_named_by(argv, folder, PYTHONPATH=path)
    assert found == ("shop/__init__.py:3", "shop/__init__.py:5")


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')")
    variables = instrumentation.for_python({"PYTHONPATH": str(tmp_path)})
    done = subprocess.run(
        [sys.executable, "-c", ""], env=variables, capture_output=True, check=True
    )
    assert (done.stdout, done.stderr) == (b"theirs\n", b"")


def built(tmp_path, *command, within=".", **variables):
    folder = project(tmp_path / "my (café)", build=list(command))
    (folder / within).mkdir(exist_ok=True)
    (folder / within / "go.mod").write_text("module example.test/shop\n\ngo 1.19\n")
    (folder / within / "main.go").write_text(GO)
    path = os.pathsep.join([str(go.for_users().parent), os.environ["PATH"]])
    argv = [shutil.which(command[0], path=path), *command[1:]]
    build.once("shop", argv, folder=folder, path=path, output=tmp_path / "output")
    assert (folder / within / "main.go").read_text() == GO
    return sites_named_by([folder / within / "shop"], folder, **variables)


@pytest.mark.programs
@pytest.mark.parametrize(
    ("command", "within"),
    [
        (("go", "build", "."), "."),
        (("go", "build", "-C", "operator", "-trimpath", "."), "operator"),
        (("sh", "-c", "go build -o shop main.go"), "."),
    ],
    ids=["plain", "trimmed, in a folder", "through a script"],
)
def test_a_go_build_of_the_users_names_its_lines(tmp_path, command, within):
    assert built(tmp_path, *command, within=within) == ("main.go:6", "main.go:11")


@pytest.mark.programs
def test_a_module_that_only_starts_the_one_above_it_names_and_counts_that_ones_lines(tmp_path):
    command = [str(go.for_users()), "build", "-C", "cmd", "-o", "shop", "."]
    sources = {
        "go.mod": "module example.test/shop\n\ngo 1.19\n",
        "shop.go": GO.replace("package main", "package shop").replace("main()", "Run()"),
        "cmd/go.mod": "module example.test/start\n\ngo 1.19\n"
        "require example.test/shop v0.0.0\nreplace example.test/shop => ../\n",
        "cmd/main.go": 'package main\nimport "example.test/shop"\nfunc main() { shop.Run() }\n',
    }
    folder = counted.project(tmp_path / "shop", sources, build=command)
    build.once("shop", command, folder=folder, path=os.environ["PATH"], output=tmp_path / "output")
    (counters := tmp_path / "counters").mkdir()
    sites = sites_named_by([folder / "cmd/shop"], folder, GOCOVERDIR=str(counters))
    assert sites == ("shop.go:6", "shop.go:11", "cmd/main.go:3")
    assert b"example.test/shop/shop.go" in next(counters.glob("covmeta.*")).read_bytes()


@pytest.mark.programs
def test_only_go_build_counts_what_runs_and_the_program_says_nothing_of_that(tmp_path):
    script = "go build -o shop main.go && go list -compiled -f '{{.CompiledGoFiles}}' > files"
    (counters := tmp_path / "counters").mkdir()
    built(tmp_path, "sh", "-c", script, GOCOVERDIR=str(counters))
    assert any(counters.glob("covcounters.*"))
    assert (tmp_path / "my (café)/files").read_text() == "[main.go]\n"
    done = subprocess.run([tmp_path / "my (café)/shop"], capture_output=True, check=True, env={})
    assert done.stderr == b""


@pytest.mark.programs
def test_a_makefile_keeps_its_own_goflags(tmp_path, monkeypatch):
    monkeypatch.delenv("GOFLAGS", raising=False)
    (tmp_path / "Makefile").write_text("GOFLAGS ?= -o shop\nall:\n\tgo build $(GOFLAGS) main.go\n")
    assert built(tmp_path, "make", "-f", "../Makefile") == ("main.go:6", "main.go:11")


def test_a_version_managers_go_does_not_find_ours_again(tmp_path):
    ours, shims, real = (tmp_path / name for name in ("our $own", "shims", "real"))
    for folder, line in (
        (ours, ""),
        (shims, 'PATH=$(echo "$PATH" | /bin/sed "s|[^:]*shims:||") exec go'),
        (real, "echo real"),
    ):
        folder.mkdir()
        (folder / "go").write_text(f"#!/bin/sh\n{line}\n")
        (folder / "go").chmod(0o755)
    script = go_script.write(ours, shims / "go", overlay.Overlay(shims / "go", {}, "-x"), [])
    path = {"PATH": f"{ours}:{shims}:{real}"}
    assert subprocess.check_output([script, "build"], env=path, timeout=60) == b"real\n"


@pytest.mark.programs
def test_a_toolchain_in_the_module_cache_takes_the_overlay_too(tmp_path, monkeypatch):
    root = subprocess.check_output([go.for_users(), "env", "GOROOT"], text=True).strip()
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/toolchain").symlink_to(root)
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    monkeypatch.setenv("GOROOT", str(tmp_path / "modules/toolchain"))
    assert built(tmp_path, "go", "build", ".") == ("main.go:6", "main.go:11")


@pytest.mark.programs
def test_the_switch_leaves_the_build_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")
    assert built(tmp_path, "go", "build", ".") is None


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"GOVERSION": "go2.0"}, "does not know the net/http of go2.0"),
        ({"GOVERSION": ""}, "older than 1.16"),
        ({"GOFLAGS": "-overlay=mine.json"}, "an overlay of your own"),
    ],
)
def test_a_build_that_can_take_no_overlay_goes_on_and_says_so(tmp_path, monkeypatch, answer, said):
    monkeypatch.setattr(progress, "say", (notices := []).append)
    (tmp_path / "src/net/http").mkdir(parents=True)
    (tmp_path / "src/net/http/client.go").write_text("package http\n")
    usual = {"GOROOT": str(tmp_path), "GOMODCACHE": "/none", "GOFLAGS": "", "GOVERSION": "go1.26"}
    with overlay.made_for(Path("go"), json.dumps(usual | answer)) as added:
        assert added == overlay.Overlay(Path("go"), {})
    assert said in notices[0]


def test_the_header_is_not_passed_on():
    assert passable([("Reconverge-Call-Sites", "a.go:1"), ("Accept", "*")]) == [("Accept", "*")]


@pytest.mark.slow
@pytest.mark.programs
@pytest.mark.parametrize("minor", range(19, 26))
def test_older_releases_of_go_take_the_overlay(tmp_path, monkeypatch, minor):
    older = conda.install("an older Go", [f"go-nocgo =1.{minor}"])
    monkeypatch.setenv("PATH", f"{older}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(progress, "say", (notices := []).append)
    (counters := tmp_path / "counters").mkdir()
    assert built(tmp_path, "go", "build", ".", GOCOVERDIR=str(counters)) == (
        "main.go:6",
        "main.go:11",
    )
    assert any(counters.glob("covcounters.*")) == (minor >= 20)
    assert any("cannot move the clock" in notice for notice in notices) == (minor < 21)


def test_a_wrapper_in_cargos_settings_is_left_in_place(tmp_path):
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo/config.toml").write_text('[build]\nrustc-workspace-wrapper = "mine"\n')
    (tmp_path / "crate").mkdir()
    assert cargo._config_with_a_wrapper(tmp_path / "crate") == tmp_path / ".cargo/config.toml"
    assert cargo.variables(tmp_path, ["cargo", "build"], tmp_path / "crate", "") == {}
