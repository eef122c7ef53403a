"""What a target file says under `data`: how to use the store that its target looks after."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from reconverge.base.documents import Model, Text, mistake
from reconverge.base.durations import Duration
from reconverge.kube.conditions import Selector

VALUE, MEMBER = "{value}", "{member}"


class DataSpec(Model):
    write: tuple[Text, ...]
    """A command that stores {value}, a number. It exits with 0 only if that is acknowledged."""
    read: tuple[Text, ...] = Field(min_length=1)
    """A command that prints every value that is stored, in any form."""
    primary: tuple[Text, ...] = ()
    """A command that exits with 0 only if the pod at the address {member} takes a write."""
    members: Selector = ""
    """The labels of the pods that `primary` is asked about. By default, all of the workload's."""
    timeout: Annotated[Duration, Field(gt=0)] = 3.0
    """After so long, a command is killed and has failed."""

    @model_validator(mode="after")
    def _has_its_placeholders(self) -> Self:
        if not any(VALUE in word for word in self.write):
            raise mistake(f"it would store nothing new. Put {VALUE} in it", at=("write",))
        if self.primary and not any(MEMBER in word for word in self.primary):
            raise mistake(f"it is run for each pod. Put {MEMBER} in it", at=("primary",))
        return self
