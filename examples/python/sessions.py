"""Explores once, then asks two questions side by side in forks of that conversation, all on one process."""

import asyncio

import helmline


async def ask_a_fork(session: helmline.Session, question: str) -> str:
    async with session.fork() as fork:
        return (await fork.prompt(question)).text


async def main() -> None:
    async with helmline.Client() as client, client.session(name="survey") as session:
        await session.prompt("Read the source, and summarize it.")
        questions = ["What would you test next?", "What would you simplify?"]
        for answer in await asyncio.gather(*(ask_a_fork(session, question) for question in questions)):
            print(answer)
        print(len(await client.list_sessions()), "sessions are stored")


asyncio.run(main())
