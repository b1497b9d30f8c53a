//! Skills, hooks and MCP servers.

use super::*;

fn using_skill(case: &Case, contents: String) -> String {
    case.write(".claude/skills/s/SKILL.md", contents);
    let mut agent = start(case, &SHELL);
    agent.prompt("/s");
    agent.result().to_string()
}

fn from_server(case: &Case, size: usize) -> String {
    case.write("reply", json!({"content": [{"type": "text", "text": filler(size)}]}).to_string());
    let servers = json!({"mcpServers": {"s": crate::mcp::server(&[])}}).to_string();
    told(
        case,
        &["--mcp-config", &servers, "--allowed-tools", "mcp__s"],
        [call("mcp__s__raw", json!({"file": "reply"}))],
    )
}

#[test]
#[rustfmt::skip]
fn skills_and_servers() {
    try_both_sides(&[
        ("a skill's text", 256 * KIB, ["success", "limit of 256 KiB"], |case, size| using_skill(case, filler(size))),
        ("a skill's commands", 32, ["success", "over 32 commands"], |case, count| using_skill(case, "!`true`\n".repeat(count))),
        ("a skill's description", 1024, ["xx", "x…"], |case, size| {
            case.write(".claude/skills/s/SKILL.md", format!("---\ndescription: {}\n---\ntext", filler(size)));
            start(case, &[]).control("initialize", json!({})).to_string()
        }),
        ("an MCP result", 48 * KIB, ["xx", "All of it is in"], from_server),
        ("MCP servers", 256, ["success", "256 is the limit"], |case, count| {
            let servers: Value = (0..count).map(|name| (name.to_string(), json!({"command": "/no/such"}))).collect();
            frames(case, &["--mcp-config", &json!({"mcpServers": servers}).to_string()], [])
        }),
    ]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn large_output() {
    try_both_sides(&[
        ("an MCP message", 64 * MIB, ["All of it is in", "The call failed"], |case, size| {
            from_server(case, size - r#"{"jsonrpc": "2.0", "id": 4, "result": {"content": [{"type": "text", "text": ""}]}}"#.len())
        }),
        ("a hook's output", 16 * MIB, ["1\tseen", "over 16 MiB"], |case, size| {
            case.write("a", "seen");
            let hook = json!({"type": "command", "command": format!("printf %{size}s")});
            told(case, &["--settings", &json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string()], [read("a")])
        }),
    ]);
}
