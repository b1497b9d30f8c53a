"""Runs each prompt on stdin in a new session of the Python SDK, and prints how many pieces of text came."""

import asyncio
import json
import sys

import helmline


async def main() -> None:
    async with helmline.Client() as client:
        print('{"ready":true}', flush=True)
        for line in sys.stdin:
            session = await client.session()
            pieces = [piece async for piece in session.prompt(json.loads(line)["prompt"]).text()]
            print(json.dumps({"pieces": len(pieces)}), flush=True)


asyncio.run(main())
