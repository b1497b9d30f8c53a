"""Hold request bodies and a server's streams up to Anthropic's and OpenAI's own SDKs.

Stdin: {"url": "http://127.0.0.1:PORT", "requests": [{"path": "/v1/messages", "body": {...}}]}
Each body must fit its maker's request type. Then Messages, Chat Completions and Responses each
stream one reply from the URL, and stdout gets a list of what the SDKs made of the three.
A fault goes to stderr, and the exit code is 1.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

import anthropic
import httpx2
import openai
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import get_type_hints, is_typeddict

MODEL = "claude-sonnet-4-6"
REQUEST_TYPES = {
    "/v1/messages": MessageCreateParamsStreaming,
    "/v1/chat/completions": CompletionCreateParamsStreaming,
    "/v1/responses": ResponseCreateParamsStreaming,
}


@cache
def fields(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def faults(value: Any, kind: Any, at: str) -> list[str]:
    """Where `value` departs from `kind`. Pydantic would check iterables lazily and let unknown keys through."""
    origin, args = get_origin(kind) or kind, get_args(kind)
    if origin in (Required, Annotated):
        return faults(value, args[0], at)
    if origin in (Union, UnionType):
        # Report the alternative that was meant: one of the right shape and tag, with the fewest faults.
        misses = (f"{at}:", f"{at}.type:", f"{at}.role:")
        tries = (faults(value, arg, at) for arg in args)
        return min(tries, key=lambda found: (sum(fault.startswith(misses) for fault in found), len(found)))
    if is_typeddict(kind) and isinstance(value, dict):
        hints = fields(kind)
        required = [key for key, hint in hints.items() if get_origin(hint) is Required]
        found = [f"{at}.{key}: missing" for key in required if key not in value]
        for key, item in value.items():
            found += faults(item, hints[key], f"{at}.{key}") if key in hints else [f"{at}.{key}: unknown key"]
        return found
    if origin is dict and isinstance(value, dict):
        return [fault for key, item in value.items() for fault in faults(item, args[1], f"{at}.{key}")]
    if origin in (list, Iterable, Sequence) and isinstance(value, list):
        return [fault for index, item in enumerate(value) for fault in faults(item, args[0], f"{at}[{index}]")]
    if origin is Literal:
        fits = any(type(value) is type(arg) and value == arg for arg in args)
    else:
        fits = kind is object or type(value) is kind or (kind is float and type(value) is int)
    return [] if fits else [f"{at}: {value!r:.100} is not {kind!r:.200}"]


def reply(text: str, calls: list[tuple[str, object]], output_tokens: int) -> dict:
    return {
        "text": text,
        "calls": [{"name": name, "input": arguments} for name, arguments in calls],
        "output_tokens": output_tokens,
    }


def messages(client: anthropic.Anthropic) -> dict:
    prompt = [{"role": "user", "content": [{"type": "text", "text": "go"}]}]
    with client.messages.stream(model=MODEL, max_tokens=1024, messages=prompt) as stream:
        final = stream.get_final_message()
    text = "".join(block.text for block in final.content if block.type == "text")
    calls = [(block.name, block.input) for block in final.content if block.type == "tool_use"]
    return reply(text, calls, final.usage.output_tokens)


def chat(client: openai.OpenAI) -> dict:
    prompt = [{"role": "user", "content": "go"}]
    with client.chat.completions.stream(model=MODEL, messages=prompt, stream_options={"include_usage": True}) as stream:
        final = stream.get_final_completion()
    message = final.choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or []]
    return reply(message.content or "", calls, final.usage.completion_tokens)


def responses(client: openai.OpenAI) -> dict:
    with client.responses.stream(model=MODEL, input=[{"role": "user", "content": "go"}], store=False) as stream:
        final = stream.get_final_response()
    calls = [(item.name, json.loads(item.arguments)) for item in final.output if item.type == "function_call"]
    return reply(final.output_text, calls, final.usage.output_tokens)


def main() -> None:
    job = json.load(sys.stdin)
    found = [
        f"request {index} to {request['path']}: {fault}"
        for index, request in enumerate(job["requests"])
        for fault in faults(request["body"], REQUEST_TYPES[request["path"]], "body")
    ]
    if found:
        sys.exit("\n".join(found))
    options = {"api_key": "placeholder", "max_retries": 0, "timeout": 30}
    # A proxy named in the environment must not get in the way of a loopback server.
    with (
        anthropic.Anthropic(base_url=job["url"], http_client=httpx2.Client(trust_env=False), **options) as claude,
        openai.OpenAI(base_url=f"{job['url']}/v1", http_client=httpx2.Client(trust_env=False), **options) as gpt,
    ):
        print(json.dumps([messages(claude), chat(gpt), responses(gpt)]))


if __name__ == "__main__":
    main()
