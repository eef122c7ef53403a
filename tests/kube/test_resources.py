import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.proxies.api_wire import parse_request


@pytest.mark.parametrize(
    ("method", "path", "query", "named"),
    [
        ("GET", "/api/v1/pods", {}, ("list", "pods", "", "", "")),
        ("GET", "/api/v1/namespaces/a", {}, ("get", "namespaces", "", "a", "")),
        ("PUT", "/api/v1/namespaces/a/finalize", {}, ("update", "namespaces", "", "a", "finalize")),
        (
            "PATCH",
            "/apis/apps/v1/namespaces/a/deployments/b/scale",
            {},
            ("patch", "deployments.apps", "a", "b", "scale"),
        ),
        (
            "GET",
            "/api/v1/pods",
            {"watch": "1", "fieldSelector": "metadata.name=b"},
            ("watch", "pods", "", "b", ""),
        ),
        ("DELETE", "/api/v1/namespaces/a/pods", {}, ("deletecollection", "pods", "a", "", "")),
        ("GET", "/version", {}, ("get", "", "", "", "")),
    ],
)
def test_requests_are_named_as_the_authorizer_names_them(method, path, query, named):
    found = parse_request(1, method, path, query)
    assert (found.verb, found.key, found.namespace, found.name, found.subresource) == named


@given(st.lists(st.sampled_from(["api", "apis", "v1", "namespaces", "watch", "status", "x", ""])))
def test_any_path_can_be_named(parts):
    assert parse_request(1, "GET", "/" + "/".join(parts), {}).describe()
