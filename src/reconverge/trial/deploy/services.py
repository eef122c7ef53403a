"""Point a Service somewhere other than at the pods that it selects."""

from collections.abc import Iterator, Mapping

from reconverge.kube.resources import Object


def without_selector(service: Object) -> Object:
    """Remove a Service's selector, so that Kubernetes leaves its endpoints to us."""
    return service | {"spec": {k: v for k, v in service["spec"].items() if k != "selector"}}


def endpoints(service: Object, host: str, places: Mapping[int, int]) -> Iterator[Object]:
    """The objects that lead each of a Service's ports to a port on `host`.

    Newer API servers read EndpointSlices to call a webhook, and older ones Endpoints.
    """
    meta = {key: service["metadata"][key] for key in ("name", "namespace")}
    subsets = []
    for port in (port for port in service["spec"].get("ports") or () if port["port"] in places):
        ports = [{"name": port.get("name", ""), "port": places[port["port"]]}]
        subsets.append({"addresses": [{"ip": host}], "ports": ports})
        labels = {"kubernetes.io/service-name": meta["name"]}
        yield {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": meta | {"name": f"{meta['name']}-{port['port']}", "labels": labels},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [host], "conditions": {"ready": True}}],
            "ports": ports,
        }
    labels = {"endpointslice.kubernetes.io/skip-mirror": "true"}
    yield {
        "apiVersion": "v1",
        "kind": "Endpoints",
        "metadata": meta | {"labels": labels},
        "subsets": subsets,
    }
