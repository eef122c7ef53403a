"""What a target may have of the user's: the variables that its file names, and no credentials."""

import contextlib
import os
import pwd
from pathlib import Path

from reconverge.history import passwords
from reconverge.history.secrets import Secrets
from reconverge.targets.target import Target

_IN_A_HOME = (
    *(".kube", ".minikube", ".config/helm", ".config/argocd", ".docker", ".config/containers"),
    *(".aws", ".azure", ".config/gcloud", ".oci", ".aliyun", ".bluemix", ".config/doctl"),
    *(".config/hcloud", ".config/openstack", ".boto", ".s3cfg", ".config/rclone"),
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/gh", ".config/glab-cli"),
    *(".vault-token", ".config/sops", ".terraformrc", ".terraform.d", ".pulumi/credentials.json"),
    *(".npmrc", ".pypirc", ".cargo/credentials.toml", ".m2/settings.xml", ".pgpass", ".my.cnf"),
)
_NAMED_BY = (
    *("KUBECONFIG", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "NETRC", "SSH_AUTH_SOCK"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG"),
    *("AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE"),
)
# A CI job may itself run in a pod.
_OF_A_POD = Path("/var/run/secrets")


def passed(target: Target) -> dict[str, str]:
    """Those of `pass_env` that are set."""
    return {name: os.environ[name] for name in target.spec.pass_env if name in os.environ}


def credential_files(target: Target, needed: list[Path]) -> list[Path]:
    """The files and folders to hide. One stays if it holds what is `needed`, or was passed."""
    homes = {Path.home()}
    with contextlib.suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    found = [_OF_A_POD, *(home / name for home in homes for name in _IN_A_HOME)]
    found += [path for name in _NAMED_BY for path in _paths(os.environ.get(name, ""))]
    wanted = [*needed, *(path for value in passed(target).values() for path in _paths(value))]
    kept = [Path(os.path.realpath(path)) for path in wanted]
    # Unlike pathlib's, these do not raise for a folder that is not ours to look into.
    real = {Path(os.path.realpath(path)) for path in found if os.path.exists(path)}  # noqa: PTH110
    return sorted(
        path
        for path in real
        if not path.is_char_device() and not any(folder.is_relative_to(path) for folder in kept)
    )


def secrets_of(target: Target) -> Secrets:
    """Knows the values that are passed by name, and the passwords in the target's file."""
    secrets = Secrets()
    for name, value in passed(target).items():
        if name not in ("HOME", "PATH"):
            secrets.learn(value, is_a_password=True)
            secrets.learn_those_in(value)
    secrets.learn_those_in(target.spec.model_dump(warnings=False, serialize_as_any=True))
    return secrets


def secrets_of_a_build(target: Target) -> Secrets:
    """Also knows the passwords in the user's other variables, which only a build can see."""
    secrets = secrets_of(target)
    for name, value in os.environ.items():
        if passwords.is_named_by(name) and passwords.may_be_one(value) and not _paths(value):
            secrets.learn(value)
        elif "://" in value:
            secrets.learn_those_in(value)
    return secrets


def _paths(value: str) -> list[Path]:
    return [Path(place) for place in value.split(os.pathsep) if place.startswith("/")]
