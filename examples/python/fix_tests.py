"""Fixes the tests of the current folder. Edits are free, and each command needs your yes."""

from helmline import wire
from helmline.sync import query


def ask(request: wire.CanUseToolRequest) -> bool:
    return input(f"\nAllow {request['tool_name']} {request['input']}? [y/N] ") == "y"


turn = query("A test fails. Find the cause, fix it and run the tests.", permission_mode="acceptEdits", can_use_tool=ask)
for text in turn.text():
    print(text, end="", flush=True)
print(f"\n{turn.result().frame['num_turns']} replies, {len(turn.result().denials)} calls denied")
