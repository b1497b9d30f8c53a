"""ACP's own Python library, as an editor in which notes.txt has unsaved text."""

import asyncio
import contextlib
import os
import tempfile
import unittest
from pathlib import Path

import acp
from acp import schema

REPLIES = Path(__file__).with_name("replies.jsonl").resolve()


def words(text):
    return [schema.TextContentBlock(type="text", text=text)]


class Editor:
    def __init__(self, buffers):
        self.buffers = buffers
        self.updates = []
        self.questions = []

    def on_connect(self, agent):
        self.agent = agent

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append(tool_call)
        if tool_call.kind == "execute":
            await self.agent.cancel(session_id)
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        once = next(option for option in options if option.kind == "allow_once")
        outcome = schema.AllowedOutcome(outcome="selected", option_id=once.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def read_text_file(self, session_id, path, **_):
        return schema.ReadTextFileResponse(content=self.buffers[path])

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers[path] = content
        Path(path).write_text(content)

    def said(self, kind):
        return "".join(update.content.text for update in self.updates if update.session_update == kind)

    def ends(self):
        statuses = (update.status for update in self.updates if update.session_update == "tool_call_update")
        return [status for status in statuses if status != "in_progress"]


class PythonClient(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name).resolve()
        self.work = self.home / "work"
        self.work.mkdir()

    @contextlib.asynccontextmanager
    async def connected(self, editor):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(os.environ["HELMLINE_BINARY"], "acp", "--replay", REPLIES, "--model", "sonnet"),
            env={"HOME": str(self.home), "PATH": os.environ["PATH"]},
            cwd=self.home,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        agent = acp.connect_to_agent(editor, process.stdin, process.stdout)
        try:
            files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
            hello = await agent.initialize(acp.PROTOCOL_VERSION, schema.ClientCapabilities(fs=files))
            self.assertTrue(hello.agent_capabilities.load_session)
            yield agent
        finally:
            process.stdin.close()
            await process.wait()
            await agent.close()
        self.assertEqual((process.returncode, await process.stderr.read()), (0, b""))

    async def test_an_approval_a_cancel_and_a_reload(self):
        notes = self.work / "notes.txt"
        notes.write_text("teh plan\n")
        editor = Editor({str(notes): "teh plan\nnot saved yet\n"})
        # The library only logs a message that it cannot read.
        with self.assertNoLogs(level="ERROR"):
            async with self.connected(editor) as agent:
                session = await agent.new_session(cwd=str(self.work))
                self.assertEqual([option.id for option in session.config_options], ["mode", "model"])

                answer = await agent.prompt(session.session_id, words("Fix the typo."))
                self.assertEqual(answer.stop_reason, "end_turn")
                diff = editor.questions[0].content[0]
                self.assertEqual((diff.path, diff.old_text, diff.new_text), (str(notes), "teh", "the"))
                self.assertEqual(notes.read_text(), "the plan\nnot saved yet\n")
                self.assertEqual(editor.said("agent_thought_chunk"), "I should look first.")
                self.assertEqual(editor.said("agent_message_chunk"), "Reading it.Fixed the typo.")

                answer = await agent.prompt(session.session_id, words("Now run it."))
                self.assertEqual(answer.stop_reason, "cancelled")
                self.assertFalse((self.work / "never").exists())

            later = Editor({})
            async with self.connected(later) as agent:
                [listed] = (await agent.list_sessions(cwd=str(self.work))).sessions
                self.assertEqual((listed.session_id, listed.title), (session.session_id, "Fix the typo."))
                await agent.load_session(cwd=str(self.work), session_id=session.session_id)
                self.assertEqual(later.said("user_message_chunk"), "Fix the typo.Now run it.")
                self.assertEqual(later.said("agent_message_chunk"), editor.said("agent_message_chunk"))
                self.assertEqual([later.ends(), editor.ends()], [["completed", "completed", "failed"]] * 2)
                chosen = await agent.set_config_option("mode", session.session_id, "plan")
                self.assertEqual(chosen.config_options[0].current_value, "plan")
                await agent.close_session(session.session_id)
