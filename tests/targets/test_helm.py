"""What Helm is asked before any cluster exists."""

import charts
import pytest

from reconverge.base.errors import BadInputError
from reconverge.targets import release
from reconverge.targets import target as targets

import support

pytestmark = pytest.mark.programs


def charted(folder, helm="chart"):
    target = targets.load(support.widgets(folder, run={"command": ["widgets"], "helm": helm}))
    return release.Release(target, target.default_version, (), (), folder)


def names(built):
    objects = built.without_a_cluster({"namespace": "trial-0", "registry": "trial.invalid"})
    return [obj["metadata"]["name"] for obj in objects["widgets"]]


@pytest.mark.parametrize(
    ("values", "is_needed"),
    [
        ({}, False),
        ({"tags": {"store": True}}, True),
        ({"tags": {"extra": True}}, True),
        ({"tags": {"store": True}, "db": {"enabled": False}}, False),
        ({"db": {"enabled": True}}, True),
        ({"db": {"enabled": "no boolean"}}, False),
    ],
)
def test_an_absent_subchart_is_needed_only_if_its_tags_or_condition_say_so(
    tmp_path, values, is_needed
):
    db = {"name": "db", "version": "1.0.0", "tags": ["store", "extra"], "condition": "db.enabled"}
    charts.write(tmp_path / "chart", {"values.yaml": "tags: {store: false}"}, dependencies=[db])
    built = charted(tmp_path, {"chart": "chart", "values": values})
    if is_needed:
        with pytest.raises(BadInputError, match="missing in charts/ directory: db"):
            names(built)
    else:
        assert "widgets" in names(built)


def test_the_users_helm_settings_and_home_are_left_alone(tmp_path, monkeypatch):
    charts.write(tmp_path / "chart", {})
    built = charted(tmp_path)
    plugin = tmp_path / "plugins/broken/plugin.yaml"
    plugin.parent.mkdir(parents=True)
    plugin.write_text("{")
    (tmp_path / "registry.json").write_text("{")
    monkeypatch.setenv("HELM_PLUGINS", str(tmp_path / "plugins"))
    monkeypatch.setenv("HELM_REGISTRY_CONFIG", str(tmp_path / "registry.json"))
    monkeypatch.setenv("HELM_DRIVER", "no-such-driver")
    assert "widgets" in names(built)


@pytest.mark.parametrize(
    "demand",
    [
        "{{ required `none` (lookup `v1` `Secret` `a` `b`).data }}",
        "{{ if not (.Capabilities.APIVersions.Has `setup.test/v1`) }}{{ fail `no` }}{{ end }}",
    ],
)
def test_what_only_a_cluster_can_tell_is_not_refused_early(tmp_path, demand):
    charts.write(tmp_path / "chart", {"templates/demand.yaml": demand})
    built = charted(tmp_path)
    with pytest.raises(BadInputError, match="helm refused it"):
        names(built)
    assert built.fetch_images(None, "1.33.4") == []


def test_a_chart_that_asks_no_cluster_is_refused_early(tmp_path):
    charts.write(tmp_path / "chart", {"templates/demand.yaml": "{{ fail `give a licence` }}"})
    with pytest.raises(BadInputError, match="give a licence"):
        charted(tmp_path).fetch_images(None, "1.33.4")
