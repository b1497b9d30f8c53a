"""What the model says, and its server-sent events in each API."""

import itertools
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

WORD = "word "
_numbers = itertools.count()


@dataclass
class Say:
    """Text that comes as `piece`, `deltas` times. If it is paced, it waits for `gate` after the first."""

    deltas: int = 1
    piece: str = WORD
    pause_seconds: float = 0
    gate: threading.Event | None = None


@dataclass
class Call:
    """A tool call. The next request must hold `proof`, which shows that the tool did its work."""

    tool: str
    input: dict[str, Any]
    proof: str = ""


Reply = Say | Call
# The events up to the first delta, the deltas, and the rest.
Stream = tuple[list[bytes], list[bytes], list[bytes]]


def _chunk(text: str) -> bytes:
    return b"%x\r\n%s\r\n" % (len(text.encode()), text.encode())


def _event(kind: str, **fields: object) -> bytes:
    return _chunk(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n")


def _messages(reply: Reply) -> Stream:
    number = next(_numbers)
    block: dict[str, object]
    if isinstance(reply, Say):
        block, stop, count = {"type": "text", "text": ""}, "end_turn", reply.deltas
        delta = {"type": "text_delta", "text": reply.piece}
    else:
        block, stop, count = (
            {"type": "tool_use", "id": f"toolu_{number}", "name": reply.tool, "input": {}},
            "tool_use",
            1,
        )
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    usage = {"input_tokens": 50, "output_tokens": 5}
    return (
        [
            _event("message_start", message={**message, "content": [], "usage": usage}),
            _event("content_block_start", index=0, content_block=block),
        ],
        [_event("content_block_delta", index=0, delta=delta)] * count,
        [
            _event("content_block_stop", index=0),
            _event("message_delta", delta={"stop_reason": stop}, usage=usage),
            _event("message_stop"),
        ],
    )


def _responses(reply: Reply) -> Stream:
    number = next(_numbers)
    place = {"output_index": 0, "item_id": f"item_{number}"}
    empty: dict[str, object]
    if isinstance(reply, Say):
        empty = {"id": place["item_id"], "type": "message", "role": "assistant", "content": []}
        item = empty | {"content": [{"type": "output_text", "text": reply.piece * reply.deltas, "annotations": []}]}
        deltas = [_event("response.output_text.delta", **place, content_index=0, delta=reply.piece)] * reply.deltas
    else:
        call = {"call_id": f"call_{number}", "name": reply.tool, "arguments": ""}
        empty = {"id": place["item_id"], "type": "function_call", **call}
        item = empty | {"arguments": json.dumps(reply.input)}
        deltas = [_event("response.function_call_arguments.delta", **place, delta=item["arguments"])]
    response = {"id": f"resp_{number}", "object": "response"}
    usage = {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55}
    return (
        [
            _event("response.created", response={**response, "status": "in_progress"}),
            _event("response.output_item.added", output_index=0, item=empty),
        ],
        deltas,
        [
            _event("response.output_item.done", output_index=0, item=item),
            _event(
                "response.completed", response={**response, "status": "completed", "output": [item], "usage": usage}
            ),
        ],
    )


def _chat(reply: Reply) -> Stream:
    number = next(_numbers)

    def data(**fields: object) -> bytes:
        return _chunk(f"data: {json.dumps({'id': f'chat_{number}', 'object': 'chat.completion.chunk', **fields})}\n\n")

    def choice(finish: str | None = None, **delta: object) -> bytes:
        return data(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    if isinstance(reply, Say):
        deltas, finish = [choice(content=reply.piece)] * reply.deltas, "stop"
    else:
        function = {"name": reply.tool, "arguments": json.dumps(reply.input)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        deltas, finish = [choice(tool_calls=[call])], "tool_calls"
    usage = data(choices=[], usage={"prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 55})
    return [choice(role="assistant")], deltas, [choice(finish), usage, _chunk("data: [DONE]\n\n")]


APIS: dict[str, Callable[[Reply], Stream]] = {"messages": _messages, "responses": _responses, "chat": _chat}
