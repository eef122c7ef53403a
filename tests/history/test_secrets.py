import base64
import copy
import datetime
import re

import pytest

from reconverge.history import logs
from reconverge.history import records as r
from reconverge.history.recorder import Recorder
from reconverge.history.secrets import Secrets
from reconverge.kube.expectation import Expectation

from stories import obj
from support import Story


def test_a_changed_secret_shows_as_changed_and_no_more(tmp_path):
    recorder = Recorder(tmp_path / "h")
    kept = [
        recorder.add(
            r.Change(event="MODIFIED", resource="secrets", object=obj("s", data={"k": value}))
        )
        for value in ("aHVudGVyMmh1bnRlcjI=", "aHVudGVyMmh1bnRlcjI=", "b3RoZXI=")
    ]
    recorder.trouble("the password is hunter2hunter2")
    recorder.close()
    first, same, other = (change.object["data"]["k"] for change in kept)
    assert first == same != other
    assert not any(
        text in (tmp_path / "h").read_text() for text in ("aHVudGVy", "hunter2", "b3RoZXI")
    )


@pytest.mark.parametrize(
    ("key", "form", "stays"),
    [
        ("ran-at", "%Y-%m-%dT%H:%M:%SZ", True),
        ("day", "%Y-%m-%d", True),
        ("born", "1980-%m-%d", False),
        ("password", "%Y-%m-%d", False),
        ("key", "%Y-%m-%d-swordfish", False),
    ],
)
def test_the_present_time_in_a_secret_leaves_other_objects_times_alone(key, form, stays):
    secrets, value = Secrets(), datetime.datetime.now(datetime.UTC).strftime(form)
    assert value not in str(secrets.without_values({"stringData": {key: value}}))
    assert (secrets.scrub({"lastUpdateTime": value}) == {"lastUpdateTime": value}) == stays


@pytest.mark.parametrize("value", ['pa"ssword123', "pässword123", "two\nlines of it"])
def test_a_secret_is_hidden_however_json_spells_it(tmp_path, value):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn(value)
    kept = recorder.add(r.Request(id=1, verb="create", body={"data": {"copy": value}}))
    recorder.close()
    assert kept.body["data"]["copy"].startswith("redacted:")


def test_an_expectation_still_fits_a_label_that_is_also_a_secret(tmp_path):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn("postgres")
    pod = {"metadata": {"name": "p", "labels": {"app": "postgres"}}}
    kept = recorder.add(r.Change(event="ADDED", resource="pods", object=pod))
    recorder.close()
    wanted = Expectation("pods", "create", selector="app=postgres")
    assert recorder.secrets.as_recorded(wanted).concerns(kept.object)


def test_a_secret_that_is_a_common_word_switches_no_contract_off(tmp_path):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn("postgres")
    settings = {"of": "postgresclusters/one", "for": "jsonpath={.spec.postgresUser}=postgres"}
    promise = recorder.add(r.ContractAdded(contract="never", settings=settings))
    step = r.Step(number=1, action="apply", text="apply postgres.yaml")
    baseline = Story().add(copy.copy(step)).until(1, rest=1)
    recorder.add(step)
    recorder.add(r.Phase(name="rest"))
    recorder.close()
    assert promise.settings["of"] == "postgresclusters/one"
    assert promise.settings["for"].startswith("jsonpath={.spec.postgresUser}=redacted:")
    assert recorder.did_the_work_of(baseline)


@pytest.mark.parametrize(
    "seen",
    ["a%26b%20hunter2", r"a\u0026b hunter2", "YSZiIGh1bnRlcjIK", {"data": {"name": "a&b hunter2"}}],
)
def test_a_secret_is_hidden_in_its_other_forms(seen):
    secrets = Secrets()
    secrets.learn("a&b hunter2")
    assert "redacted:" in str(secrets.scrub(seen))


def stored(secrets, **values):
    return secrets.without_values(obj("db", stringData=values))["stringData"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("password", "FAKE-7"),
        ("url", "postgres://app:FAKE-7@db.invalid/app"),
        ("url", "amqp://:FAKE%2D7@db.invalid"),
        ("dsn", "app:FAKE-7@tcp(db:3306)/app"),
        ("jdbc", "jdbc:mysql://db/app?user=app&password=FAKE-7&ssl=on"),
        ("app.ini", "[db]\r\nuser = app\r\npassword = FAKE-7\r\n"),
        ("app.yaml", "db:\n  adminPassword: 'FAKE-7'\n"),
        ("app.json", '{"db":{"user":"app","api_key":"FAKE-7"}}'),
        ("app.xml", "<db><password>FAKE-7</password></db>"),
        ("redis.conf", "port 6379\nrequirepass FAKE-7\n"),
        ("password.txt", "FAKE-7\n"),
        ("netrc", "machine db.invalid password FAKE-7 login app\n"),
        ("app.yaml", "clientSecret: FAKE-7\n"),
        ("pgpass", "db:5432:app:app:FAKE-7\n"),
    ],
)
def test_a_short_password_is_known_wherever_it_stands_in_a_secret(key, value):
    secrets = Secrets()
    stored(secrets, **{key: value})
    said = secrets.scrub("app was refused with FAKE-7, and not xFAKE-77")
    assert re.fullmatch(r"app was refused with redacted:\w{12}, and not xFAKE-77", said)
    assert {source.key for _, source in secrets.sources_of_hidden()} == {key}


@pytest.mark.parametrize("password", ["$FAKE7pw", "FAKE/7+pw", "FAKE7&pw;9", "FAKE@7:pw"])
@pytest.mark.parametrize("place", ["postgres://u:{}@h/db", "u:{}@tcp(h)/db", "password={}\n"])
def test_a_password_may_hold_any_signs(place, password):
    secrets = Secrets()
    stored(secrets, conf=place.format(password))
    assert re.fullmatch(r"redacted:\w{12}", secrets.scrub(password))


def test_settings_in_a_secret_are_no_passwords():
    secrets = Secrets()
    stored(secrets, conf="auth: disabled\ntlsSecret: one-server-tls\nurl: http://h:80/a@b\n")
    said = "metrics are disabled in one-server-tls at 80/a"
    assert (secrets.scrub(said), secrets.sources_of_hidden()) == (said, [])


@pytest.mark.parametrize(
    ("values", "unknown"),
    [
        ({"password": "admin"}, True),
        ({"url": "redis://:1234@db"}, True),
        ({"user": "admin", "usePassword": "true", "conf": "password_file: /run/x"}, False),
        ({"conf": "password: ${FROM_ENV}", "password": ""}, False),
    ],
)
def test_a_password_that_cannot_be_recognised_is_noted_and_garbles_nothing(values, unknown):
    secrets = Secrets()
    stored(secrets, **values)
    assert secrets.scrub("admin true 1234") == "admin true 1234"
    assert [digest for digest, _ in secrets.sources_of_hidden()] == [""] * unknown


def test_a_value_has_one_digest_in_every_trial_however_it_is_sent():
    one, other = Secrets(), Secrets()
    one.given_out, other.given_out = {"trial-1": "{namespace}"}, {"trial-2": "{namespace}"}
    encoded = obj("db", data={"host": base64.b64encode(b"db.trial-2.svc").decode()})
    assert stored(one, host="db.trial-1.svc") == other.without_values(encoded)["data"]


def test_a_value_that_came_before_its_secret_is_hidden_when_it_is_compared(tmp_path):
    recorder = Recorder(tmp_path / "h")
    early = recorder.add(r.Change(event="ADDED", resource="pods", object=obj("p", at="db-one-rw")))
    assert not recorder.hide_secrets_in(early)
    digests = stored(recorder.secrets, host="db-one-rw")
    assert recorder.hide_secrets_in(early)
    assert early.object["at"] == digests["host"]
    recorder.hide_late_secrets()
    assert "db-one-rw" not in (tmp_path / "h").read_text()


def test_a_key_in_a_pods_log_is_hidden_though_each_line_has_a_time(tmp_path):
    clock, stamp = logs.LogFolder(tmp_path), "2026-01-01T00:00:00.5Z "
    clock.stop()
    lines = ["-----BEGIN PRIVATE KEY-----", "MIIEvQ", "-----END PRIVATE KEY-----", "after"]
    (tmp_path / "pod.log").write_text("==> c\n" + "".join(f"{stamp}{line}\n" for line in lines))
    (tmp_path / "saved").mkdir()
    clock.save(tmp_path / "saved", Secrets())
    saved = (tmp_path / "saved" / "pod.log").read_text()
    assert "MIIEvQ" not in saved
    assert saved.endswith(f"{stamp}after\n")


def test_a_value_that_is_a_part_of_a_resources_name_does_not_garble_it():
    secrets = Secrets()
    secrets.api_names = frozenset(["rabbitmqclusters", "rabbitmq.com"])
    secrets.learn("rabbitmq")
    said = secrets.scrub("patch rabbitmqclusters.rabbitmq.com/broker as user:rabbitmq")
    assert said.startswith("patch rabbitmqclusters.rabbitmq.com/broker as user:redacted:")


@pytest.mark.parametrize("others", [0, 300])
def test_a_secret_is_hidden_among_any_number_that_begin_alike(tmp_path, others):
    recorder = Recorder(tmp_path / "h")
    recorder.add(r.Trouble(message="early: password-late."))
    for value in ("password", *(f"password-{n}-of-many" for n in range(others)), "password-late"):
        recorder.secrets.learn(value)
    recorder.add(r.Trouble(message="password-late, and password"))
    recorder.hide_late_secrets()
    assert "password" not in (saved := (tmp_path / "h").read_text())
    assert "late" not in saved
