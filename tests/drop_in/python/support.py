import contextlib
import http.client
import json
import os
import subprocess
from pathlib import Path

import claude_agent_sdk as sdk

BINARY = os.environ["HELMLINE_BINARY"]
HERE = Path(__file__).parent.parent
EVERYTHING = {"command": "node", "args": [str(HERE / "node_modules/.bin/mcp-server-everything")]}


def call(name, /, **arguments):
    return {"tools": [{"name": name, "input": arguments}]}


WRITE = call("Write", file_path="note.txt", content="written")


@contextlib.contextmanager
def peer(name):
    """Gives the URL of a server in peers/, which ends when its stdin closes."""
    command, env = ["node", HERE / "peers" / name], {"PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.communicate()


class Model:
    def __init__(self, url):
        self.address = url.removeprefix("http://")

    def script(self, *replies):
        self._ask("POST", "/script", json.dumps(replies))

    @property
    def requests(self):
        return json.loads(self._ask("GET", "/requests"))

    def sent(self, index=-1):
        """All that a request showed the model, as text to search."""
        return json.dumps(self.requests[index])

    def offered(self, index=-1):
        return {tool["name"] for tool in self.requests[index].get("tools", [])}

    def _ask(self, *request):
        with contextlib.closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request(*request)
            return connection.getresponse().read()


class Messages(list):
    def all(self, kind):
        return [message for message in self if isinstance(message, kind)]

    @property
    def init(self):
        return next(message.data for message in self.all(sdk.SystemMessage) if message.subtype == "init")

    @property
    def result(self):
        return self.all(sdk.ResultMessage)[-1]

    @property
    def outputs(self):
        blocks = [block for message in self.all(sdk.UserMessage) for block in message.content]
        return [text_of(block.content) for block in blocks if isinstance(block, sdk.ToolResultBlock)]


def text_of(content):
    return content if isinstance(content, str) else "\n".join(b.get("text", f"[{b['type']}]") for b in content)


def options(**fields):
    """The binary's path is the only option that is about helmline."""
    return sdk.ClaudeAgentOptions(cli_path=BINARY, **fields)


def connect(**fields):
    return sdk.ClaudeSDKClient(options(**fields))


async def run(prompt, **fields):
    stderr = []
    messages = Messages([m async for m in sdk.query(prompt=prompt, options=options(stderr=stderr.append, **fields))])
    assert stderr == []
    return messages


async def until(client, kind):
    messages = Messages()
    async for message in client.receive_messages():
        messages.append(message)
        if isinstance(message, kind):
            return messages
    raise AssertionError(f"the stream ended before a {kind.__name__}")


async def turn(client, prompt):
    await client.query(prompt)
    return Messages([message async for message in client.receive_response()])
