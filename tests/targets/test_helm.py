"""What Helm is asked before any cluster exists."""

import shutil

import charts
import pytest

from reconverge.base.errors import BadInputError
from reconverge.targets import helm, release
from reconverge.targets import target as targets

import support

pytestmark = pytest.mark.programs


def charted(folder, chart="chart"):
    target = targets.load(support.widgets(folder, run={"command": ["widgets"], "helm": chart}))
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


@pytest.mark.parametrize(("kubernetes", "seen"), [("1.33.4", "v1.33.4"), ("1.31.*", "v1.31")])
def test_the_early_rendering_is_for_the_versions_own_release(tmp_path, kubernetes, seen):
    facts = charts.settings("{{ .Capabilities.KubeVersion.Version }}")
    charts.write(tmp_path / "chart", {"templates/operator.yaml": facts})
    (*_, found) = charted(tmp_path).without_a_cluster({"namespace": "a"}, kubernetes)["widgets"]
    assert found["metadata"]["name"].startswith(seen)


def test_the_crds_are_those_of_the_subcharts_that_are_on_whatever_the_templates_demand(tmp_path):
    needs = []
    for name in ("up", "down"):
        files = {"crds/widgets.yaml": charts.crd("Nut", f"{name}.test")}
        charts.write(tmp_path / name, files | {"templates/a.yaml": "{{ fail `no` }}"}, name=name)
        shutil.make_archive(tmp_path / f"chart/charts/{name}", "gztar", tmp_path, name)
        packed = tmp_path / f"chart/charts/{name}.tar.gz"
        packed.rename(packed.with_name(f"{name}-1.0.0.tgz"))
        needs.append({"name": name, "version": "1.0.0", "condition": f"{name}.enabled"})
    chart = charts.write(tmp_path / "chart", {}, dependencies=needs, kubeVersion=">=9.0.0")
    found = helm.crds(chart, '{"down": {"enabled": false}}')
    assert [entry.manifest["spec"]["group"] for entry in found] == ["example.test", "up.test"]


def test_templates_choose_the_objects(tmp_path):
    files = {f"templates/{name}.yaml": charts.settings(name[-2:]) for name in ("a1", "a/a2", "b1")}
    charts.write(tmp_path / "chart", files)
    assert names(charted(tmp_path, {"chart": "chart", "templates": ["a*"]})) == ["a1"]


@pytest.mark.parametrize(
    ("chart", "said"),
    [
        ({"chart": "chart", "templates": ["operater.yaml"]}, "Did you mean 'operator.yaml'"),
        ("absent", "absent: helm: it cannot be read as a chart"),
        ("crd.yaml", "crd.yaml: helm: it cannot be read as a chart"),
        ("controller", "controller: helm refused it: .*Chart.yaml"),
    ],
)
def test_a_mistake_that_no_cluster_could_mend_is_refused_early(tmp_path, chart, said):
    charts.write(tmp_path / "chart", {}, kubeVersion=">=1.0.0")
    with pytest.raises(BadInputError, match=said):
        charted(tmp_path, chart).fetch_images(None, "1.33.4")
