"""Talk to an API server directly. The only module that uses the `kubernetes` client."""

import contextlib
import json
import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

import kubernetes
import urllib3
from kubernetes.watch.watch import iter_resp_lines

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled
from reconverge.kube import connections
from reconverge.kube.resources import CRDS, Object, Resource, Resources

_log = logging.getLogger(__name__)

MANAGER = "reconverge"
_APPLY = "application/apply-patch+yaml"
_JSON = "application/json"
# Aggregated discovery is v2 from 1.30 and v2beta1 from 1.27. Older servers list only the groups.
_AGGREGATED = f"{_JSON};g=apidiscovery.k8s.io;v={{}};as=APIGroupDiscoveryList"
_DISCOVERY = ",".join([_AGGREGATED.format("v2"), _AGGREGATED.format("v2beta1"), _JSON])
_TIMEOUT = 45.0
_FORGETTING = 5.0
# One connection for each watch, and a cluster has about 70 resources before any CRD.
_CONNECTIONS = 512
_BROKEN = (urllib3.exceptions.HTTPError, kubernetes.client.ApiException, OSError)


def is_webhook_failure(message: str) -> bool:
    return "failed calling webhook" in message or "conversion webhook for" in message


class RefusedError(HarnessError):
    """The API server answered with an error."""

    def __init__(self, action: str, status: int, message: str) -> None:
        super().__init__(f"the API server refused {action} ({status}): {message}")
        self.status = status
        self.message = message

    @property
    def by_absent_webhook(self) -> bool:
        return is_webhook_failure(self.message)


class UnreachableError(HarnessError):
    """The API server did not answer."""


@contextlib.contextmanager
def absent_is_fine() -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise


def _retry_while_webhooks_linger(write: Callable[[], Object]) -> Object:
    """Retry a write that a deleted webhook refuses: the API server calls it for a moment more."""
    deadline = time.monotonic() + _FORGETTING
    while True:
        try:
            return write()
        except RefusedError as error:
            if not error.by_absent_webhook or time.monotonic() > deadline:
                raise


class Watch:
    """One watch request. `stop` may be called from another thread."""

    def __init__(self, response: Any) -> None:
        self._response = response

    def __iter__(self) -> Iterator[Object]:
        with contextlib.suppress(*_BROKEN), contextlib.closing(self._response):
            yield from (json.loads(line) for line in iter_resp_lines(self._response) if line)

    def stop(self) -> None:
        with contextlib.suppress(ValueError, RuntimeError, OSError):
            self._response.shutdown()


class Client:
    def __init__(
        self,
        kubeconfig: Path,
        *,
        timeout: float = _TIMEOUT,
        new_socket: connections.NewSocket | None = None,
    ) -> None:
        self._timeout = scaled(timeout)
        settings = kubernetes.client.Configuration()
        # The library writes certificates and keys to files, which a worker's exit would leave.
        self._credentials = tempfile.TemporaryDirectory(prefix="credentials-")
        kubernetes.config.load_kube_config(
            str(kubeconfig),
            client_configuration=settings,
            persist_config=False,
            temp_file_path=self._credentials.name,
        )
        settings.connection_pool_maxsize = _CONNECTIONS
        settings.retries = False
        settings.no_proxy = f"{settings.no_proxy or ''},127.0.0.1"
        self._api = kubernetes.client.ApiClient(settings)
        self._api.user_agent = MANAGER
        connections.configure(self._api.rest_client.pool_manager, new_socket)

    def close(self) -> None:
        self._api.close()
        self._credentials.cleanup()

    def discover(self) -> Resources:
        core, others = (self.call("GET", path, accept=_DISCOVERY) for path in ("/api", "/apis"))
        if "items" in core:
            return Resources.from_aggregated([*core["items"], *(others.get("items") or ())])
        # Each group lists its preferred version first.
        paths = [f"/apis/{v['groupVersion']}" for g in others["groups"] for v in g["versions"]]
        lists = []
        for path in ("/api/v1", *paths):
            # An aggregated server that is down is left out, as aggregated discovery does.
            with contextlib.suppress(RefusedError):
                lists.append(self.call("GET", path))
        return Resources.from_lists(lists)

    def lists_group(self, group: str) -> bool:
        """Whether both forms of discovery name an API group, be it served or not."""
        forms = (self.call("GET", "/apis", accept=accept) for accept in (_DISCOVERY, _JSON))
        return all(f'"{group}"' in json.dumps(form) for form in forms)

    def try_create(self, path: str, manifest: Object) -> Object:
        """What a create would store."""
        answer: Object = json.loads(self._send("POST", path, manifest, {"dryRun": "All"}).read())
        return answer

    def healthy(self) -> bool:
        try:
            self._send("GET", "/readyz").read()
        except HarnessError:
            return False
        return True

    def apply(self, resource: Resource, manifest: Object) -> tuple[Object, bool]:
        """Apply on the server's side. Return the object, and whether it was created."""
        meta = manifest["metadata"]
        query = {"fieldManager": MANAGER, "fieldValidation": "Strict"}
        if "name" in meta:
            path = resource.path(meta.get("namespace", ""), meta["name"])
            response = self._send("PATCH", path, manifest, query | {"force": "true"}, _APPLY)
        else:
            response = self._send("POST", resource.path(meta.get("namespace", "")), manifest, query)
        return json.loads(response.read()), response.status == HTTPStatus.CREATED

    def apply_as(self, manager: str, path: str, manifest: Object) -> Object:
        response = self._send("PATCH", path, manifest, {"fieldManager": manager}, _APPLY)
        answer: Object = json.loads(response.read())
        return answer

    def patch(self, path: str, patch: Object | list[Object]) -> Object:
        """Send a merge patch, or for a list a JSON patch."""
        kind = "json-patch" if isinstance(patch, list) else "merge-patch"
        return self.call("PATCH", path, patch, kind=f"application/{kind}+json")

    def delete(self, path: str, **options: object) -> Object:
        return self.call("DELETE", path, {"propagationPolicy": "Background"} | options)

    def remove(self, resource: Resource, namespace: str, name: str) -> None:
        """Delete at once, and take off the finalizers that a stopped controller never would."""
        path = resource.path(namespace, name)
        with absent_is_fine():
            left = _retry_while_webhooks_linger(lambda: self.delete(path, gracePeriodSeconds=0))
            if left.get("metadata", {}).get("finalizers") and resource.key != CRDS.key:
                _retry_while_webhooks_linger(
                    lambda: self.patch(path, {"metadata": {"finalizers": None}})
                )

    def get(self, path: str) -> Object | None:
        with absent_is_fine():
            return self.call("GET", path)
        return None

    def objects(self, resource: Resource, *, label: str = "") -> list[Object]:
        return json.loads(self.text(resource.path(), {"labelSelector": label})).get("items") or []

    def text(self, path: str, query: Mapping[str, str]) -> str:
        return str(self._send("GET", path, query=query).read().decode(errors="replace"))

    def watch(self, resource: Resource, since: str) -> Watch:
        query = {"watch": "true", "resourceVersion": since, "allowWatchBookmarks": "true"}
        return Watch(self._send("GET", resource.path(), query=query, endless=True))

    def call(
        self, method: str, path: str, body: object = None, *, kind: str = _JSON, accept: str = _JSON
    ) -> Object:
        answer: Object = json.loads(self._send(method, path, body, kind=kind, accept=accept).read())
        return answer

    def _send(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        kind: str = _JSON,
        *,
        accept: str = _JSON,
        endless: bool = False,
    ) -> Any:
        timeout = None if endless else self._timeout
        request = self._api.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": accept, "Content-Type": kind},
            auth_settings=["BearerToken"],
        )
        try:
            response = self._api.call_api(*request[:3], body, _request_timeout=timeout).response
            if method != "GET":
                _log.debug("%s %s: %s", method, path, response.status)
            if response.status < HTTPStatus.BAD_REQUEST:
                return response
            text = response.read().decode(errors="replace")
        except _BROKEN as error:
            raise UnreachableError(
                f"the API server did not answer {method} {path}: {error}"
            ) from None
        with contextlib.suppress(ValueError, KeyError, TypeError):
            text = json.loads(text)["message"]
        raise RefusedError(f"{method} {path}", response.status, text.strip())
