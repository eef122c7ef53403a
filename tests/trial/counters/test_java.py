"""A Java target's coverage, from a process that is killed."""

import json
import shutil
import subprocess

import pytest

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.programs import maven
from reconverge.reports.results import summary
from reconverge.trial import counters

import counted
import support

needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="It needs a JDK.")

MAIN = """package shop;
public class Main {
    public static void main(String[] words) throws Exception {
        if (words[0].equals("exit")) {
            System.out.println(new Late().name() + System.getProperty("theirs"));
            return;
        }
        System.out.println(shop.library.Library.name());
        Thread.sleep(60_000);
    }
    static class Late {
        String name() { return "late "; }
    }
}
"""
LIBRARY = """package shop.library;
public class Library { public static String name() { return "library"; } }
"""
OPERATOR = r"""import java.io.*;
import java.net.URI;
import java.net.http.*;
import java.nio.file.*;
import java.security.*;
import java.util.*;
import javax.net.ssl.*;
public class Operator {
    static String config;
    static HttpClient client;
    static String setting(String key) {
        return config.split('"' + key + "\": \"")[1].split("\"")[0];
    }
    static InputStream send(String method, String path, String body) throws Exception {
        var url = setting("server") + "/apis/example.test/v1/namespaces/" + setting("namespace");
        var request = HttpRequest.newBuilder(URI.create(url + "/widgets" + path))
            .header("Authorization", "Bearer " + setting("token"))
            .header("Content-Type", "application/merge-patch+json")
            .method(method, HttpRequest.BodyPublishers.ofString(body));
        return client.send(request.build(), HttpResponse.BodyHandlers.ofInputStream()).body();
    }
    public static void main(String[] words) throws Exception {
        config = Files.readString(Path.of(System.getenv("KUBECONFIG")));
        var ca = Base64.getDecoder().decode(setting("certificate-authority-data"));
        var store = KeyStore.getInstance("JKS");
        store.load(null);
        store.setCertificateEntry("ca", java.security.cert.CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(ca)));
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        var tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        client = HttpClient.newBuilder().sslContext(tls).version(HttpClient.Version.HTTP_1_1)
            .build();
        var ready = "{'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}";
        for (var events = new Scanner(send("GET", "?watch=1", "")); events.hasNextLine();) {
            if (!events.nextLine().contains("Ready")) {
                send("PATCH", "/one/status", ready.replace('\'', '"')).readAllBytes();
            }
        }
        System.exit(1);
    }
}
"""


@needs_java
@pytest.mark.slow
@pytest.mark.programs
def test_its_own_lines_outlive_a_kill_and_an_exit(tmp_path):
    sources = {"src/Main.java": MAIN}
    folder = counted.project(tmp_path / "my (shop)", sources, run={"command": ["java"]})
    (library := tmp_path / "Library.java").write_text(LIBRARY)
    subprocess.run(["javac", "-d", tmp_path / "out", folder / "src/Main.java", library], check=True)
    release = counters.with_their_readers(counted.release_of(folder, tmp_path))
    argv = [shutil.which("java"), "-cp", tmp_path / "out", "shop.Main"]

    assert counted.trial(release, [*argv, "stay"], tmp_path / "a b") == "library\n"
    killed = {2: False, 4: True, 5: False, 6: False, 8: True, 9: False, 10: False}
    assert counted.lines_of(tmp_path) == {"src/Main.java": killed}

    said = counted.trial(release, [*argv, "exit"], tmp_path / "b", JAVA_TOOL_OPTIONS="-Dtheirs=1")
    assert said == "late 1\n"
    more = dict.fromkeys((5, 6, 11, 12), True)
    assert counted.lines_of(tmp_path) == {"src/Main.java": killed | more}


@needs_java
@pytest.mark.slow
@pytest.mark.cluster
def test_a_run_with_a_crash_says_what_is_known(tmp_path):
    keys = {
        "build": ["javac", "-d", "{build}", "Operator.java"],
        # Replicas have networks of their own, and their agents must still reach us.
        "run": {"command": ["java", "-cp", "{build}", "Operator"], "replicas": 2},
    }
    crash = {"inject": "crash", "match": {"verb": "patch"}, "end": {"count": 1}}
    sources = {"Operator.java": OPERATOR, "plans/killed.yaml": json.dumps({"faults": [crash]})}
    folder = counted.project(tmp_path, sources, **keys)
    done = support.command("check", ".", "--fault=killed", "--out=run", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "instrumented for coverage, with no source lines: widgets default" in done.stdout
    assert "ran. Error branches are not measured in Java" in done.stdout
    [totals] = summary.read(folder / "run").coverage
    assert totals.share is None
    profile = (folder / "run/coverage/widgets-default.lcov").read_text()
    assert {"DA:38,1", "DA:41,0"} <= set(profile.split())
    assert "System.exit(1)" in (folder / "run/coverage/widgets-default.html").read_text()


@needs_java
@pytest.mark.slow
@pytest.mark.programs
def test_a_jar_with_another_digest_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("RECONVERGE_CACHE", str(tmp_path))
    with pytest.raises(HarnessError, match="has another digest"):
        maven.fetch("a jar", {"org.jacoco:org.jacoco.agent:0.8.15:jar:runtime": "0" * 64})


def test_without_jacoco_the_run_goes_on_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (notices := []).append)
    monkeypatch.setattr("reconverge.programs.pinned.jacoco", lambda: maven.fetch("JaCoCo", {}))
    folder = counted.project(tmp_path / "shop", {"Main.java": MAIN}, run={"command": ["java"]})
    assert counters.with_their_readers(counted.release_of(folder, tmp_path)).own.language is None
    assert notices[-1].startswith("there is no coverage of widgets default: could not get JaCoCo")
