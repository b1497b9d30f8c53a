"""What is on disk: a repository set up for Claude Code, and a plugin."""

import json
import shutil

import pytest

from support import EVERYTHING, HERE, call, run


@pytest.mark.parametrize("sources", [["project"], ["user"], []])
async def test_setting_sources_choose_whether_a_repository_loads(model, workspace, sources):
    shutil.copytree(HERE / "fixtures/repository", workspace, dirs_exist_ok=True)
    model.script("Hello")
    init = (await run("Hi", setting_sources=sources)).init
    listed = ["taster" in init["agents"], "jam" in init["skills"], "farm:pick" in init["slash_commands"]]
    assert [*listed, "grams" in model.sent(), (workspace / "hook-ran").exists()] == ["project" in sources] * 5


async def test_a_users_skill_is_loaded_when_it_is_used(model, tmp_path):
    shutil.copytree(HERE / "fixtures/repository/.claude/skills", tmp_path / "home/.claude/skills")
    model.script(call("Skill", skill="jam"), "Done")
    await run("Make jam", skills=["jam"])
    assert ["Boil for ten minutes" in model.sent(index) for index in (0, 1)] == [False, True]
    assert "cider" not in model.sent()


async def test_a_plugins_command_hook_and_server_work(model):
    model.script(call("mcp__plugin_orchard_shed__echo", message="plum"), "Done")
    messages = await run(
        "/orchard:prune pears",
        plugins=[{"type": "local", "path": str(HERE / "fixtures/plugin")}],
        allowed_tools=["mcp__plugin_orchard_shed"],
        env={"EVERYTHING": EVERYTHING["args"][0]},
    )
    assert "Prune the pears" in model.sent()
    assert "Frost is expected" in model.sent()
    assert messages.outputs == ["Echo: plum"]


async def test_the_output_style_of_the_settings_is_reported(model):
    model.script("Hello")
    assert (await run("Hi", settings=json.dumps({"outputStyle": "terse"}))).init["output_style"] == "terse"
