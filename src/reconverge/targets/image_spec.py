"""The images that a target file makes, and the names of others' images that they stand in for."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from reconverge.base.documents import Model, Text, Texts
from reconverge.images import oci

_NAME = re.compile(r"(?P<repository>[a-z0-9]+([._/-][a-z0-9]+)*)(?P<tag>:\w[\w.-]*)?")
_HUB = "docker.io"


class ImageSpec(Model):
    source: Text = Field("", alias="from")
    conda: Texts = ()
    """Packages from conda-forge. They come with bash, the usual tools and a C library."""
    programs: Texts = ()
    files: dict[str, str] = {}
    command: Texts = ()
    user: int = Field(oci.NOBODY, ge=0)
    """The number of the user that it runs as."""
    workdir: Text = Field("", pattern=r"^(/[^:\n]*)?$")
    """The folder that it starts in, which belongs to that user."""
    env: dict[str, Text] = {}

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        is_made = self.conda or self.programs or self.files
        if not (self.source or is_made) or (self.source and self.model_fields_set != {"source"}):
            raise ValueError("give an image either `from`, or `conda`, `programs` and `files`")
        return self


def check_name(name: str) -> None:
    found = _NAME.fullmatch(name)
    if not found or not (found["tag"] or stands_in(name)):
        raise ValueError(
            f"{name!r} is not an image name. Write one such as app:1, or to stand in for "
            f"another's image, its whole name, such as {_HUB}/library/redis"
        )


def stands_in(name: str) -> bool:
    """Whether it begins with a registry's host."""
    host, slash, _ = name.partition("/")
    return bool(slash) and "." in host


def stand_in_for(reference: str, images: Mapping[str, ImageSpec]) -> ImageSpec | None:
    """The one for its very tag, or else for any tag. Nothing can stand in for a digest."""
    declared = {_whole(name): spec for name, spec in images.items() if stands_in(name)}
    if not (found := _NAME.fullmatch(_whole(reference))):
        return None
    repository = found["repository"]
    return declared.get(repository + (found["tag"] or ":latest")) or declared.get(repository)


def _whole(name: str) -> str:
    """As a container runtime completes it."""
    host, _, path = name.partition("/") if stands_in(name) else (_HUB, "", name)
    return f"{host}/library/{path}" if host == _HUB and "/" not in path else f"{host}/{path}"
