import json

import claude_agent_sdk as sdk
import pytest

from support import EVERYTHING, call, connect, peer, run, turn

ECHO = call("mcp__outside__echo", message="plum")


@sdk.tool("divide", "Divides", {"a": int, "b": int})
async def divide(arguments):
    return {"content": [{"type": "text", "text": str(arguments["a"] // arguments["b"])}]}


def app():
    return sdk.create_sdk_mcp_server("app", tools=[divide])


async def statuses(client):
    return {server["name"]: server["status"] for server in (await client.get_mcp_status())["mcpServers"]}


async def test_an_in_process_tool_gives_results_and_errors(model):
    model.script(call("mcp__app__divide", a=6, b=3), call("mcp__app__divide", a=6, b=0), "Done")
    good, bad = (await run("Divide", mcp_servers={"app": app()}, allowed_tools=["mcp__app__divide"])).outputs
    assert good == "2"
    assert "by zero" in bad


async def test_an_in_process_tool_that_is_not_allowed_is_denied(model):
    model.script(call("mcp__app__divide", a=6, b=3), "Done")
    [denial] = (await run("Divide", mcp_servers={"app": app()})).result.permission_denials
    assert denial["tool_name"] == "mcp__app__divide"


async def test_a_stdio_server_from_a_file_and_its_question_that_this_sdk_cannot_answer(model, workspace):
    config = workspace / "servers.json"
    config.write_text(json.dumps({"mcpServers": {"outside": EVERYTHING}}))
    model.script(call("mcp__outside__trigger-elicitation-request"), ECHO, "Done")
    question, echo = (await run("Go", mcp_servers=config, allowed_tools=["mcp__outside"])).outputs
    assert "declined" in question or "cancelled" in question
    assert echo == "Echo: plum"


async def test_status_toggle_and_reconnect_of_an_http_server(model):
    model.script("Hello", "Hello", ECHO, "Done")
    with peer("everything-http.mjs") as url:
        servers = {"app": app(), "outside": {"type": "http", "url": url}}
        async with connect(mcp_servers=servers, allowed_tools=["mcp__outside"]) as client:
            await turn(client, "Hi")
            assert await statuses(client) == {"app": "connected", "outside": "connected"}
            await client.toggle_mcp_server("outside", False)
            await turn(client, "Hi")
            assert (await statuses(client))["outside"] == "disabled"
            assert "mcp__outside__echo" not in model.offered()
            await client.toggle_mcp_server("outside", True)
            await client.reconnect_mcp_server("outside")
            assert (await turn(client, "Echo")).outputs == ["Echo: plum"]
            with pytest.raises(Exception, match="nowhere"):
                await client.reconnect_mcp_server("nowhere")
