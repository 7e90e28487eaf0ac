"""The errors that esqac raises on purpose."""


class EsqacError(Exception):
    """Something that the user can put right. The message names the place, cause and next step."""


class LockedError(EsqacError):
    """Another run is writing to the store, or publishing the index."""


class EngineError(EsqacError):
    """The engine could not be reached, or refused a request."""

    def __init__(self, message: str, *, status: int | None = None, kind: str = "") -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or None where no reply came."""
        self.kind = kind
        """The engine's own name for the error, such as `index_not_found_exception`."""
