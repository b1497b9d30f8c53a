//! Tools of an MCP server inside the host.

use crate::support::*;

fn tool(name: &str) -> Value {
    json!({"name": name, "description": "A tool.", "inputSchema": {"type": "object"}})
}

/// Plays the server `app`, whose calls go to `run`.
fn serve(
    agent: &mut Agent,
    tools: &[Value],
    mut run: impl FnMut(&Value) -> Option<Result<Value, &'static str>>,
) -> Value {
    agent.serve(|request| {
        let message = &request["message"];
        let result = match message["method"].as_str().unwrap() {
            "initialize" => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "app", "version": "1"}}),
            "tools/list" if message["params"]["cursor"].is_null() => json!({"tools": tools[..1], "nextCursor": "more"}),
            "tools/list" => json!({"tools": tools[1..]}),
            "tools/call" => match run(&message["params"])? {
                Ok(result) => result,
                error => return Some(error),
            },
            _ => json!({}),
        };
        Some(Ok(json!({"mcp_response": {"jsonrpc": "2.0", "id": message["id"], "result": result}})))
    })
}

fn start(case: &Case, flags: &[&str]) -> Agent {
    let mut agent = case.start(flags);
    agent.request("initialize", json!({"sdkMcpServers": ["app"]}));
    agent
}

fn said(text: &str) -> Option<Result<Value, &'static str>> {
    Some(Ok(json!({"content": [{"type": "text", "text": text}]})))
}

#[test]
fn calls_reach_the_host_as_far_as_the_rules_allow() {
    let case = Case::new();
    let mut agent = start(&case, &["--allowed-tools", "mcp__app__add,mcp__app__cloud(action=Create),mcp__app__broken"]);
    let steps = [
        ("add", json!({"a": 2})),
        ("cloud", json!({"action": "Create"})),
        ("cloud", json!({"action": "Delete"})),
        ("broken", json!({})),
    ];
    case.model
        .script(steps.map(|(name, input)| call(&format!("mcp__app__{name}"), input)).into_iter().chain([text("done")]));
    agent.prompt("go");
    serve(&mut agent, &["add", "cloud", "broken"].map(tool), |call| {
        if call["name"] == "broken" { Some(Err("it threw")) } else { said(&call["arguments"].to_string()) }
    });
    let told = agent.told();
    assert_eq!([told[0].ok(), told[1].ok()], [r#"{"a":2}"#, r#"{"action":"Create"}"#]);
    told[2].failed_with("denied");
    told[3].failed_with("it threw");
    assert_eq!(agent.all("init")[0]["mcp_servers"], json!([{"name": "app", "status": "connected"}]));
}

#[test]
fn odd_names_become_distinct_and_legal_and_an_odd_schema_is_left_out_by_name() {
    let case = Case::new();
    let long = "x".repeat(100);
    let tools =
        [tool("a.b"), tool("a_b"), tool(&long), tool("se.cret"), json!({"name": "odd", "inputSchema": {"anyOf": []}})];
    let mut agent =
        start(&case, &["--allowed-tools", "mcp__app", "--disallowed-tools", "mcp__app__se.cret", "--tools="]);
    case.model.script([text("listed")]);
    agent.prompt("go");
    serve(&mut agent, &tools, |_| None);
    assert_has(&agent.all("informational")[0].to_string(), "the tool odd of app");
    let names: Vec<String> = serde_json::from_value(agent.all("init")[0]["tools"].clone()).unwrap();
    case.model.script([calls(names.iter().map(|name| call(name, json!({})))), text("done")]);
    agent.prompt("go");
    serve(&mut agent, &tools, |call| said(call["name"].as_str().unwrap()));
    assert_eq!(agent.told().iter().map(Told::ok).collect::<Vec<_>>(), ["a.b", "a_b", &long]);
}

#[test]
fn large_output_is_cut_with_a_pointer_and_a_bad_image_becomes_a_note() {
    let case = Case::new();
    let mut agent = start(&case, &["--allowed-tools", "mcp__app"]);
    let large = "x".repeat(10 << 20);
    let results = [
        json!({"content": [{"type": "text", "text": large}]}),
        json!({"content": [], "structuredContent": {"large": large}}),
        json!({"content": [{"type": "text", "text": large}], "isError": true}),
        json!({"content": [{"type": "image", "data": "", "mimeType": "image/png"}]}),
    ];
    case.model.script((0..4).map(|number| call("mcp__app__get", json!({"number": number}))).chain([text("done")]));
    agent.prompt("go");
    serve(&mut agent, &[tool("get")], |call| {
        Some(Ok(results[call["arguments"]["number"].as_u64().unwrap() as usize].clone()))
    });
    for told in &agent.told()[..3] {
        let saved = told.text.rsplit_once("All of it is in ").unwrap().1.trim_end_matches(".]");
        assert!(told.frame.to_string().len() < 200_000 && std::fs::metadata(saved).unwrap().len() >= 10 << 20);
    }
    assert_has(agent.told()[3].ok(), "An image was left out");
    agent.finish();
}

#[test]
fn a_timeout_cancels_the_call_at_the_host() {
    let case = Case::new();
    let mut agent = start(&case, &["--allowed-tools", "mcp__app", "--timeout", "2"]);
    case.model.script([call("mcp__app__slow", json!({}))]);
    agent.prompt("go");
    assert_eq!(serve(&mut agent, &[tool("slow")], |_| None)["error_code"], "timeout");
    if agent.all("control_cancel_request").is_empty() {
        agent.expect("control_cancel_request");
    }
    agent.told()[0].failed_with("Interrupted");
}

#[test]
fn a_server_that_fails_is_reported_and_the_turn_goes_on() {
    let case = Case::new();
    let mut agent = start(&case, &[]);
    case.model.script([text("fine")]);
    agent.prompt("go");
    assert_eq!(agent.serve(|_| Some(Err("no such server")))["result"], "fine");
    assert_eq!(agent.all("init")[0]["mcp_servers"][0]["status"], "failed");
    assert_has(&agent.all("informational")[0].to_string(), "no such server");
}
