"""How a turn ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic

from ._errors import TurnError

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from . import wire
    from ._hints import Shape

    Output = TypeVar("Output", default=Any)
else:
    from typing import TypeVar

    Output = TypeVar("Output")


@dataclass(frozen=True)
class Result(Generic[Output]):
    text: str
    """The final reply."""
    output: Output
    """The value that the `output` option asked for, or None."""
    cost_usd: float | None
    """Of this turn. None if the model has no known price."""
    usage: wire.Usage
    session_id: str
    denials: list[wire.PermissionDenial]
    pipeline: wire.PipelineReport | None
    """How the pipeline stands, if the prompt was for one."""
    frame: wire.ResultFrame = field(repr=False)


def outcome_of(frame: wire.ResultFrame, shape: Shape | None) -> Result[Any] | TurnError:
    if frame["is_error"]:
        code = frame.get("error_code") or frame["subtype"]
        return TurnError(code, "; ".join(frame.get("errors", ())) or code, _result(frame, None))
    try:
        # A prompt such as `/compact` succeeds with no value.
        output = shape.load(frame["structured_output"]) if shape and "structured_output" in frame else None
        return _result(frame, output)
    except Exception as error:  # The user's validators may raise anything.
        failure = TurnError("invalid_output", f"the output does not fit its type: {error}", _result(frame, None))
        failure.__cause__ = error
        return failure


def _result(frame: wire.ResultFrame, output: Output) -> Result[Output]:
    return Result(
        text=frame.get("result") or "",
        output=output,
        cost_usd=frame.get("turn_cost_usd"),
        usage=frame["usage"],
        session_id=frame["session_id"],
        denials=frame["permission_denials"],
        pipeline=frame.get("pipeline"),
        frame=frame,
    )
