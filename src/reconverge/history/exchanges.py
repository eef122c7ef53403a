"""A request of the target's together with what became of it."""

from dataclasses import dataclass

from reconverge.history.records import Identity, Reply, Request


@dataclass(slots=True)
class Exchange:
    request: Request
    reply: Reply | None = None
    """None while the request is on its way."""
    was_hit: bool = False
    """Whether a fault touched it."""

    @property
    def status(self) -> int:
        """What the target got. 0 if it got nothing."""
        return self.reply.status if self.reply else 0

    @property
    def succeeded(self) -> bool:
        """Whether the target was told that it had."""
        return 0 < self.status < 400

    @property
    def failed(self) -> bool:
        """Whether it ended with an error or with no reply. A 404 only answers a question."""
        return self.reply is not None and not self.succeeded and self.status != 404

    @property
    def was_stored(self) -> bool:
        """Whether the server accepted it, whatever the target was told."""
        return self.reply is not None and 200 <= self.reply.stored < 300

    @property
    def ended(self) -> float:
        return self.reply.t if self.reply else float("inf")

    @property
    def identity(self) -> Identity:
        """Its object. A name that the server generated is taken from the reply."""
        name = self.request.name or (self.reply.name if self.reply else "")
        return self.request.key, self.request.namespace, name

    @property
    def may_have_created(self) -> bool:
        """Whether the server made a new object for it, or may have without saying so."""
        request, reply = self.request, self.reply
        if not request.writes or request.subresource:
            return False
        if reply and reply.stored == 201:
            return True
        # A fault may have sent the same create ahead, to which the server then answers 409.
        is_unsure = not reply or reply.stored >= 500 or (reply.stored == 409 and self.was_hit)
        return request.verb == "create" and is_unsure

    def describe(self) -> str:
        """The request and its answer, as a known bug's `last_reply` has them."""
        reply = self.reply
        if not reply or not reply.status:
            return f"{self.request.describe()} no reply"
        status = reply.stored if reply.stored >= 400 else reply.status
        return f"{self.request.describe()} {status} {reply.message}".strip()
