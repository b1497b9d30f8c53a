"""first_query.py MODULE PROMPT: prints the milliseconds from importing an SDK to the result of its `query`."""

import sys
import time


def main(module: str, prompt: str) -> None:
    started = time.perf_counter()
    # Imported late, as every SDK needs them and they are a good part of the time.
    import asyncio
    import importlib

    sdk = importlib.import_module(module)

    def report(text: str) -> None:
        print((time.perf_counter() - started) * 1e3, text)

    async def ask() -> None:
        if module == "helmline":
            return report((await sdk.query(prompt)).text)
        async for message in sdk.query(prompt=prompt):
            if isinstance(message, sdk.ResultMessage):
                report(message.result)

    if module == "helmline.sync":
        report(sdk.query(prompt).result().text)
    else:
        asyncio.run(ask())


main(*sys.argv[1:])
