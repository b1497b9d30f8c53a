"""What the SDK raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._result import Result


class HelmlineError(Exception):
    """The base of the SDK's errors. `code` is stable, and the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        # A process pool pickles errors, and the default would call __init__ with the message alone.
        return Exception.__new__, (type(self), *self.args), self.__dict__


class TurnError(HelmlineError):
    """A turn failed. `result` is None only with the code `cancelled`: the prompt was withdrawn before it ran."""

    def __init__(self, code: str, message: str, result: Result[None] | None = None) -> None:
        super().__init__(code, message)
        self.result = result


class RequestError(HelmlineError):
    """A request, an option or a prompt was refused."""


class ProcessError(HelmlineError):
    """The process died. A negative `exit_code` is a signal, and `stderr` is the end of what it wrote there."""

    def __init__(self, exit_code: int, stderr: str) -> None:
        super().__init__("process_died", f"helmline exited with code {exit_code}\n{stderr}".strip())
        self.exit_code = exit_code
        self.stderr = stderr


class BufferOverflowError(HelmlineError):
    """Too many of a turn's frames were left unread."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            "buffer_overflow",
            f"over {limit} bytes of this turn's frames were unread; read them sooner, or only wait for the result",
        )


class BinaryNotFoundError(HelmlineError):
    """There is no helmline binary that can be run."""

    def __init__(self, reason: str) -> None:
        super().__init__("binary_not_found", f"{reason}; name a binary in HELMLINE_BINARY or the `binary` option")
