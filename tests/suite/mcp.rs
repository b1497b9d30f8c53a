//! MCP servers as child processes. `tests/drop_in` has the real servers, and HTTP.

use std::fs;

use base64::Engine;

use crate::{images::png, support::*};

const ALLOW: [&str; 2] = ["--allowed-tools", "mcp__*"];

pub fn server(habits: &[&str]) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/support/mcp_server.py");
    let python = concat!(env!("CARGO_MANIFEST_DIR"), "/target/python-tools/bin/python");
    json!({"command": python, "args": ([&["-S", script], habits].concat())})
}

fn start(case: &Case, servers: Value, flags: &[&str]) -> Agent {
    case.start(&[&["--mcp-config", &json!({"mcpServers": servers}).to_string()], flags].concat())
}

fn tool(name: &str) -> Step {
    call(&format!("mcp__s__{name}"), json!({}))
}

fn states(agent: &mut Agent) -> Value {
    let reply = agent.control("mcp_status", json!({}));
    let servers = reply["response"]["mcpServers"].as_array().unwrap().iter();
    servers.map(|server| (server["name"].as_str().unwrap(), server["status"].clone())).collect()
}

#[test]
fn a_noisy_server_works_and_gets_its_variables_but_not_our_key() {
    let case = Case::new();
    let mut config = server(&[]);
    config["env"] = json!({"TOKEN": "${LANG}/${UNSET:-usual}"});
    let mut agent = start(&case, json!({"s": config}), &[ALLOW[0], ALLOW[1], "--debug"]);
    let [echo, env] = case.tools(&mut agent, [call("mcp__s__echo", json!({"a": 1})), tool("env")]);
    assert_eq!(echo.ok(), r#"{"a": 1}"#);
    assert_has(env.ok(), r#""TOKEN": "C.UTF-8/usual""#);
    assert_lacks(env.ok(), "ANTHROPIC_API_KEY");
    assert_has(&case.model.last().body["system"].to_string(), "Echo sparingly.");
    let status = &agent.control("mcp_status", json!({}))["response"]["mcpServers"][0];
    assert_fields(status, json!({"status": "connected", "serverInfo": {"name": "odd"}, "config": {"env": null}}));
    assert_eq!(status["tools"].as_array().unwrap().len(), 8);
}

#[test]
fn servers_that_hang_lag_die_or_are_missing_delay_no_reply_and_are_reported() {
    let case = Case::new();
    let servers = json!({"mute": server(&["mute"]), "s": server(&["slow"]), "gone": {"command": "no-such-program"},
        "unset": {"url": "http://127.0.0.1/${NO_SUCH}"}, "old": {"type": "sse", "url": "http://127.0.0.1/"}});
    let config = json!({"mcpServers": servers}).to_string();
    let mut agent = Agent::spawn(
        case.command(&PROCESS_MODE).args(["--mcp-config", &config]).args(ALLOW).env("MCP_TIMEOUT", "4000"),
    );
    assert_eq!(agent.control("initialize", json!({}))["subtype"], "success");
    assert_eq!(states(&mut agent)["mute"], "pending");
    let [echo, died] = case.tools(&mut agent, [tool("echo"), tool("die")]);
    echo.ok();
    died.failed_with("The call failed");
    eventually("the failure", || states(&mut agent)["s"] == "failed");
    case.still_works(&mut agent);
    let warnings = json!(agent.all("informational")).to_string();
    for words in [
        "mute failed: it did not answer within 4s",
        "not on the PATH",
        "NO_SUCH is not set",
        "sse is not supported",
        "out of cheese",
    ] {
        assert_has(&warnings, words);
    }
    assert_eq!(agent.control("mcp_reconnect", json!({"serverName": "s"}))["subtype"], "success");
    assert_eq!(agent.control("mcp_reconnect", json!({"serverName": "gone"}))["error_code"], "mcp_failed");
    assert_has(&agent.control("mcp_reconnect", json!({"serverName": "x"})).to_string(), "no MCP server named");
    case.tools(&mut agent, [tool("echo")])[0].ok();
}

#[test]
fn the_host_toggles_and_replaces_servers_and_a_server_changes_its_tools() {
    let case = Case::new();
    let mut agent = start(&case, json!({"s": server(&[])}), &ALLOW);
    case.tools(&mut agent, [tool("grow")]);
    eventually("the new tool", || agent.control("mcp_status", json!({})).to_string().contains("grown"));
    let pid = case.pid("server.pid");
    agent.control("mcp_toggle", json!({"serverName": "s", "enabled": false}));
    eventually("the server's end", || !is_alive(pid));
    assert_lacks(&case.still_works(&mut agent).replace("mcp__s__grow\"", ""), "mcp__s__");
    agent.control("mcp_toggle", json!({"serverName": "s", "enabled": true}));
    let mut guarded = server(&[]);
    guarded["tools"] = json!([{"name": "die", "permission_policy": "always_deny"}]);
    let changes = agent.control("mcp_set_servers", json!({"servers": {"a": guarded, "b": {"command": "/no/such"}}}));
    assert_fields(&changes["response"], json!({"added": ["a", "b"], "removed": [], "errors": {"a": null}}));
    assert_has(&changes["response"]["errors"]["b"].to_string(), "No such file");
    let request = case.still_works(&mut agent);
    assert!(request.contains("mcp__a__echo") && !request.contains("mcp__a__die"));
    assert_eq!(agent.control("mcp_set_servers", json!({"servers": {}}))["response"]["removed"], json!(["a", "b"]));
    assert_eq!(states(&mut agent), json!({"s": "connected"}));
}

#[test]
fn an_interrupt_cancels_the_call_at_the_server_and_a_timeout_ends_it() {
    let case = Case::new();
    let mut brief = server(&[]);
    brief["timeout"] = 50.into();
    let mut agent = start(&case, json!({"s": server(&[]), "brief": brief}), &ALLOW);
    case.model.script([tool("hang")]);
    agent.prompt("go");
    case.pid("hanging");
    agent.interrupt();
    assert_eq!(agent.result()["error_code"], "interrupted");
    case.pid("cancelled");
    case.tools(&mut agent, [call("mcp__brief__hang", json!({}))])[0].failed_with("timeout");
}

#[test]
fn half_an_emoji_odd_images_and_an_unreadable_result_leave_the_session_sound() {
    let case = Case::new();
    let image = |bytes: &[u8]| json!({"type": "image", "mimeType": "image/jpeg", "data": base64::prelude::BASE64_STANDARD.encode(bytes)});
    case.write("half", r#"{"content":[{"type":"text","text":"cut \ud83d"}]}"#);
    case.write("images", json!({"content": [image(&png(9000, 2)), image(b""), image(b"no image")]}).to_string());
    case.write("odd", r#"{"content":7}"#);
    let mut agent = start(&case, json!({"s": server(&[])}), &ALLOW);
    let [half, images, odd] =
        case.tools(&mut agent, ["half", "images", "odd"].map(|file| call("mcp__s__raw", json!({"file": file}))));
    assert_eq!(half.ok(), "cut \u{fffd}");
    assert_eq!((images.ok().matches("was left out").count(), images.ok().matches("\"image\"").count()), (2, 1));
    assert!(odd.is_error);
    case.still_works(&mut agent);
}

#[test]
fn prompts_are_commands_and_a_resource_needs_a_rule_on_its_server() {
    let case = Case::new();
    let mut agent =
        start(&case, json!({"s": server(&["rich"]), "t": server(&["rich"])}), &["--allowed-tools", "mcp__s"]);
    let read = |server: &str| call("ReadMcpResourceTool", json!({"server": server, "uri": "note://a"}));
    let [listed, allowed, other] =
        case.tools(&mut agent, [call("ListMcpResourcesTool", json!({})), read("s"), read("t")]);
    assert_has(listed.ok(), "note://a");
    assert_eq!(allowed.ok(), "the note");
    other.failed_with("denied");
    case.model.script([text("hello")]);
    agent.prompt("/mcp__s__greet 'Mr X' with a bow");
    agent.result();
    assert_has(&case.model.last().raw, "Greet Mr X: with a bow");
    assert_eq!(
        agent.control("mcp_read_resource", json!({"serverName": "t", "uri": "u"}))["response"]["contents"][0]["text"],
        "the note"
    );
}

#[test]
fn a_tool_can_be_the_approver_and_the_model_cannot_call_it() {
    let case = Case::new();
    let mut agent = start(&case, json!({"s": server(&[])}), &["--permission-prompt-tool", "mcp__s__approve"]);
    let [good, bad, own] = case.tools(&mut agent, [write("good", "x"), write("bad", "x"), tool("approve")]);
    good.ok();
    bad.failed_with("not that one");
    own.failed_with("There is no tool");
    let mut agent = case.start(&["--permission-prompt-tool", "mcp__no__such"]);
    case.tools(&mut agent, [write("good2", "x")])[0].failed_with("no connected server has mcp__no__such");
}

#[test]
fn a_servers_question_goes_to_the_host_and_defaults_fill_the_answer() {
    let case = Case::new();
    let mut agent = start(&case, json!({"s": server(&[])}), &ALLOW);
    case.model.script([tool("ask"), tool("ask"), text("done")]);
    agent.prompt("go");
    let mut answers = [Ok(json!({"action": "accept", "content": {"a": "this"}})), Err("unsupported")].into_iter();
    agent.serve(|request| answers.next().filter(|_| request["message"] == "Which?"));
    let told: Vec<Value> = agent.told().iter().map(|told| told.ok().parse().unwrap()).collect();
    assert_eq!(
        told,
        [json!({"action": "accept", "content": {"a": "this", "b": "usual"}}), json!({"action": "decline"})]
    );
}

#[test]
fn a_repositorys_servers_need_trust_and_strict_drops_them() {
    let case = Case::new();
    let file = json!({"mcpServers": {"s": server(&[])}});
    case.write(".mcp.json", format!("\u{feff}\r\n{file:#}\r\n").replace('\n', "\r\n"));
    for flags in [&[][..], &["--trust", "--strict-mcp-config"], &["--trust", "--bare"]] {
        let mut agent = case.start(flags);
        assert_lacks(&case.still_works(&mut agent), "mcp__");
        assert_eq!(json!(agent.all("informational")).to_string().contains("skipped: MCP servers"), flags.is_empty());
    }
    assert!(!case.exists("server.pid"));
    assert_has(&case.still_works(&mut case.start(&["--trust"])), "mcp__s__echo");
    case.write(".mcp.json", r#"{"mcpServers": {"s": {"args": "x"}}}"#);
    assert_has(&case.run(&["-p", "hi", "--trust"]).stderr, "s.args");
}

#[test]
fn chrome_adds_its_server() {
    let case = Case::new();
    let npx = case.write("bin/npx", format!("#!/bin/sh\necho \"$@\" > {}/asked\n", case.work.display()));
    fs::set_permissions(&npx, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let start =
        |flags: &[&str]| Agent::spawn(case.command(&PROCESS_MODE).args(flags).env("PATH", case.work.join("bin")));
    assert_eq!(states(&mut start(&["--chrome", "--no-chrome"])), json!({}));
    case.still_works(&mut start(&["--chrome"]));
    assert_eq!(case.read("asked"), "-y chrome-devtools-mcp@latest\n");
}

#[test]
fn a_stubborn_server_and_its_child_end_with_the_session_and_with_the_agent() {
    for is_killed in [false, true] {
        let case = Case::new();
        let mut agent = start(&case, json!({"s": server(&["stubborn", "breeds"])}), &[]);
        case.still_works(&mut agent);
        let pids = [case.pid("server.pid"), case.pid("child.pid")];
        if is_killed {
            agent.kill();
            eventually("the server's end", || !pids.into_iter().any(is_alive));
        } else {
            agent.control("end_session", json!({}));
            assert!(!pids.into_iter().any(is_alive));
        }
    }
}

#[test]
fn fifty_sessions_with_a_server_each_leave_no_process_or_descriptor() {
    let case = Case::new();
    let mut agent = start(&case, json!({"s": server(&[])}), &[]);
    let (pid, mut counts) = (agent.pid(), Vec::new());
    for channel in 0..50 {
        let channel = channel.to_string();
        agent.control("initialize", json!({"channel": channel}));
        let enabled = agent.control("mcp_toggle", json!({"channel": channel, "serverName": "s", "enabled": true}));
        assert_eq!(enabled["subtype"], "success");
        let server = case.pid("server.pid");
        agent.control("end_session", json!({"channel": channel}));
        assert!(!is_alive(server));
        counts.push((fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(), agent.memory_mb("RssAnon")));
    }
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    assert!(children.split_whitespace().filter(|child| is_alive(child.parse().unwrap())).count() <= 4, "{children}");
    assert!(counts[49].0 <= counts[5].0 + 8 && counts[49].1 <= counts[5].1 + 2, "{counts:?}");
}

#[test]
fn a_call_fails_when_its_server_dies_though_a_child_holds_the_output_open() {
    let case = Case::new();
    let [died] = case.tools(&mut start(&case, json!({"s": server(&["breeds"])}), &ALLOW), [tool("die")]);
    died.failed_with("The call failed");
}

#[test]
fn a_configuration_may_have_numbers_and_disabled_servers_and_its_password_is_not_shown() {
    let case = Case::new();
    let (mut numbered, mut off) = (server(&[]), server(&[]));
    (numbered["env"], off["disabled"]) = (json!({"PORT": 80}), true.into());
    let remote = json!({"url": case.model.url.replace("//", "//me:hunter2@") + "/mcp", "disabled": true});
    let mut agent = start(&case, json!({"s": numbered, "off": off, "remote": remote}), &ALLOW);
    let [env] = case.tools(&mut agent, [tool("env")]);
    assert_has(env.ok(), r#""PORT": "80""#);
    let changes = agent.control("mcp_set_servers", json!({"servers": {"s": server(&["slow"])}}));
    assert_has(&changes.to_string(), "has that name");
    agent.control("mcp_set_servers", json!({"servers": {}}));
    assert_eq!(states(&mut agent), json!({"off": "disabled", "remote": "disabled", "s": "connected"}));
    assert_lacks(&json!(agent.frames).to_string(), "hunter2");
}

#[test]
fn half_an_emoji_in_an_event_over_http_keeps_its_result() {
    let (case, remote) = (Case::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let servers = json!({"s": {"url": format!("http://{}/", remote.local_addr().unwrap())}});
    let answer = |axum::Json(request): axum::Json<Value>| async move {
        let result = match request["method"].as_str().unwrap() {
            "initialize" => {
                r#"{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}"#
            }
            "tools/list" => r#"{"tools":[{"name":"echo","inputSchema":{}}]}"#,
            _ => r#"{"content":[{"type":"text","text":"cut \ud83d"}]}"#,
        };
        let status = if request["id"].is_null() { 202 } else { 200 };
        let event = format!("data: {{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{result}}}\n\n", request["id"]);
        (axum::http::StatusCode::from_u16(status).unwrap(), [("content-type", "text/event-stream")], event)
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    remote.set_nonblocking(true).unwrap();
    let router = axum::Router::new().route("/", axum::routing::post(answer));
    runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(remote).unwrap(), router).await });
    let [echo] = case.tools(&mut start(&case, servers, &ALLOW), [tool("echo")]);
    assert_eq!(echo.ok(), "cut \u{fffd}");
}

fn with_policy(policy: &str) -> Value {
    let mut server = server(&[]);
    server["tools"] = json!([{"name": "echo", "permission_policy": policy}]);
    json!({"s": server})
}

#[test]
fn a_servers_rules_and_instructions_come_and_go_with_it() {
    let case = Case::new();
    let mut agent = case.start(&ALLOW);
    for (servers, has_instructions, has_tool) in [
        (json!({}), false, false),
        (with_policy("always_deny"), true, false),
        (with_policy("always_allow"), true, true),
        (json!({}), false, false),
    ] {
        agent.control("mcp_set_servers", json!({"servers": servers}));
        let request = case.still_works(&mut agent);
        assert_eq!(
            (request.contains("Echo sparingly"), request.contains("mcp__s__echo")),
            (has_instructions, has_tool)
        );
    }
}

#[test]
fn a_subagents_own_server_keeps_its_rules() {
    let case = Case::new();
    let agents = json!({"a": {"description": "d", "prompt": "p", "mcpServers": [with_policy("always_ask")]}});
    let mut agent = case.start(&[&ALLOW[..], &["--agents", &agents.to_string()]].concat());
    let task = call("Agent", json!({"description": "d", "prompt": "p", "subagent_type": "a"}));
    case.turn(&mut agent, [task, tool("echo"), text("report"), text("done")]);
    assert_has(&case.model.seen()[2].raw, "nobody can be asked");
}

#[test]
fn a_host_that_replaces_the_sessions_rules_leaves_a_servers() {
    let case = Case::new();
    let mut agent = start(&case, with_policy("always_deny"), &[ALLOW, ASK].concat());
    case.model.script([write("a", "x"), tool("echo"), text("done")]);
    agent.prompt("go");
    let update = json!({"type": "replaceRules", "behavior": "deny", "destination": "session", "rules": []});
    agent.serve(|_| Some(Ok(json!({"behavior": "allow", "updatedPermissions": [update]}))));
    agent.told()[1].failed_with("the MCP server s");
}
