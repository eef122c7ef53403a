"""Passwords and tokens that are in no Secret."""

import json

import pytest

from reconverge.history import records as r
from reconverge.history.recorder import Recorder
from reconverge.history.secrets import Secrets
from reconverge.kube import conditions
from reconverge.kube.expectation import Expectation


def saved(tmp_path, spec):
    history = Recorder(tmp_path / "history.jsonl")
    obj = {"metadata": {"name": "one", "uid": "u"}, "spec": spec}
    history.add(r.Change(event="ADDED", resource="widgets", object=obj))
    history.close()
    return (tmp_path / "history.jsonl").read_text()


@pytest.mark.parametrize(
    "spec",
    [
        {"password": "FAKE"},
        {"db": {"adminPassword": "[FAKE-1"}},
        {"apiKey": "FAKE0001", "note": "it is FAKE0001"},
        {"data": {"client_secret": "FAKE"}},
        {"args": ["--db-password=FAKE"]},
        {"args": ["--token", "FAKE"]},
        {"args": ["--password=a&FAKE, FAKE"]},
        {"args": ["tool --password=a&FAKE --password 'a FAKE' --db-password FAKE; next"]},
        {"password": {"value": "FAKE"}},
        {"adminPass": "FAKE"},
        {"env": [{"name": "DB_PASS", "value": "FAKE"}]},
        {"file": "db:\n  password: FAKE\n  user: a\n"},
        {"file": "[db]\r\nroot_password = 'a FAKE'\r\n"},
        {"env": [{"name": "DB_PASSWORD", "value": "FAKE"}]},
        {"url": "postgres://app:FAKE@db.invalid/app"},
        {"applied": json.dumps({"spec": {"password": "FAKE"}})},
        {"note": "401 for ghp_" + "FAKE" * 9},
        {"note": "key AKIA" + "FAKE" * 4 + " is unknown"},
        {"note": "xoxb-1234-5678-FAKEFAKEFAKE"},
    ],
    ids=str,
)
def test_it_is_hidden_where_it_stands(tmp_path, spec):
    text = saved(tmp_path, spec)
    assert "FAKE" not in text
    assert "redacted:" in text


@pytest.mark.parametrize(
    "spec",
    [
        {"secretKey": "password", "passwordSecret": "database-login", "secret": "database-tls"},
        {"password": {"secretKeyRef": {"name": "database-login", "key": "password"}}},
        {"password": "{{ .password }}", "token": "", "automountServiceAccountToken": True},
        {"args": ["--password=$(PASSWORD)", "--token", "--verbose", "--token-file=/etc/token"]},
        {"message": "wrong password: authentication failed", "fencingToken": 7, "bypass": "all"},
        {"proxy_pass": "backend", "file": "password:\n  from: elsewhere"},
        {"image": "registry.test:5000/app@sha256:" + "ab" * 32},
    ],
    ids=str,
)
def test_a_reference_to_one_stays(tmp_path, spec):
    assert "redacted:" not in saved(tmp_path, spec)


def test_two_passwords_can_still_be_told_apart():
    secrets = Secrets()
    one, same, other = (secrets.scrub({"password": value}) for value in ("abc", "abc", "abd"))
    assert one == same != other


def test_a_wait_for_a_short_one_still_holds():
    secrets = Secrets()
    wanted = secrets.as_recorded(Expectation("widgets", "jsonpath={.status.token}=abc"))
    holds = conditions.parse(wanted.condition)
    seen = [holds(secrets.scrub({"status": {"token": value}})) for value in ("abc", "abd")]
    assert seen == [True, False]


def test_one_that_is_a_number_is_hidden(tmp_path):
    assert "12345678" not in saved(tmp_path, {"password": 12345678})


@pytest.mark.parametrize(
    "wanted",
    [
        Expectation("widgets", "jsonpath={.status.name}=postgres"),
        Expectation("widgets", "jsonpath={.status.user}=postgres"),
        Expectation("widgets", "create", selector="postgres.test/of=postgres,postgres.test/of"),
        Expectation("widgets", "create", selector="postgres.test/of in (a, postgres)"),
        Expectation("widgets", "create", fields="metadata.name=postgres"),
    ],
    ids=repr,
)
def test_a_wait_still_holds_if_a_password_is_a_common_word(wanted):
    secrets = Secrets()
    secrets.learn("postgres")
    meta = {"name": "postgres", "labels": {"postgres.test/of": "postgres"}}
    seen = secrets.scrub({"metadata": meta, "status": {"name": "postgres", "user": "postgres"}})
    recorded = secrets.as_recorded(wanted)
    assert recorded.concerns(seen)
    assert recorded.holds([seen])


def test_of_an_expression_only_its_texts_are_scrubbed():
    secrets = Secrets()
    secrets.scrub([{"password": "password"}, {"password": "FAKE-0001"}])
    plain = "w.token==w.spec.token && w.url.contains('password=') && 'password' in s.data"
    said = secrets.in_settings({"always": f"{plain} && w.a == 'FAKE-0001'"})["always"]
    assert said.startswith(f"{plain} && w.a == 'redacted:")
