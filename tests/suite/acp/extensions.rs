//! Plans, commands, questions, subagents and MCP servers, in an editor.

use std::io::{BufRead, BufReader};

use super::editor::*;
use crate::support::*;

#[test]
fn a_todo_list_is_the_plan_and_leaving_plan_mode_asks() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &["--plan"], json!({}));
    let todo = |content: &str, status: &str| json!({"content": content, "status": status, "activeForm": content});
    let todos = call("TodoWrite", json!({"todos": [todo("Look", "completed"), todo("Write", "in_progress")]}));
    let proposal = || call("ExitPlanMode", json!({"plan": "Write **a**."}));
    editor.answers = vec!["reject_once".into(), "allow_always".into()];
    editor.turn(&case, [todos, proposal(), proposal(), write("a", "x")]);
    let entries = &editor.updates("plan")[0]["entries"];
    assert_eq!(
        [column(entries, "content"), column(entries, "status")],
        [json!(["Look", "Write"]), json!(["completed", "in_progress"])]
    );
    let asked = &editor.asked("session/request_permission")[0]["toolCall"];
    assert_eq!([&asked["kind"], &asked["content"][0]["content"]["text"]], ["switch_mode", "Write **a**."]);
    assert_eq!(column(&editor.cards().into(), "status"), json!(["failed", "completed", "completed"]));
    assert_eq!(editor.updates("current_mode_update").pop().unwrap()["currentModeId"], "acceptEdits");

    editor.ok("session/set_mode", json!({"modeId": "plan"}));
    editor.answers = vec!["allow_once".into()];
    editor.turn(&case, [proposal()]);
    assert_ne!(editor.updates("current_mode_update").pop().unwrap()["currentModeId"], "plan");
}

#[test]
fn slash_commands_are_offered_and_run() {
    let case = Case::new();
    case.write(
        ".claude/commands/review.md",
        "---\ndescription: Review a file\nargument-hint: FILE\n---\nLook hard at $ARGUMENTS.",
    );
    let mut editor = Editor::start(&case, &[], json!({}));
    case.model.script([text("fine")]);
    let link = json!({"type": "resource_link", "name": "a", "uri": "file:///src/a.rs"});
    editor.ok("session/prompt", json!({"prompt": [{"type": "text", "text": "/review "}, link]}));
    assert_has(&last_request(&case), "Look hard at /src/a.rs.");
    let offered = editor.updates("available_commands_update")[0]["availableCommands"].clone();
    let named = |name: &str| offered.as_array().unwrap().iter().find(|command| command["name"] == name);
    assert_eq!((named("compact").is_some(), named("clear")), (true, None));
    assert_fields(named("review").unwrap(), json!({"description": "Review a file", "input": {"hint": "FILE"}}));
    editor.refused("session/prompt", json!({"prompt": [{"type": "text", "text": "/clear"}]}), -32602, "new thread");
}

#[test]
fn the_models_questions_are_a_form_where_the_editor_shows_forms() {
    let case = Case::new();
    Editor::start(&case, &[], json!({})).turn(&case, []);
    assert_lacks(&case.model.last().body["tools"].to_string(), "\"name\":\"AskUserQuestion\"");

    let mut editor = Editor::start(&case, &[], json!({"elicitation": {"form": {}}}));
    let options = json!([{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]);
    let question =
        |text: &str, many: bool| json!({"question": text, "header": "Colour", "multiSelect": many, "options": options});
    let ask = || call("AskUserQuestion", json!({"questions": [question("Best?", false), question("Allowed?", true)]}));
    let filled = json!({"action": "accept", "content": {"question_1": "Blue", "question_2": ["Red", "Blue"], "question_2_own": "Teal"}});
    editor.answers = vec![json!({"action": "decline"}), filled];
    editor.turn(&case, [ask(), ask()]);
    let fields = &editor.asked("elicitation/create")[0]["requestedSchema"]["properties"];
    assert_eq!(column(&fields["question_1"]["oneOf"], "const"), json!(["Red", "Blue"]));
    assert_eq!(column(&fields["question_2"]["items"]["anyOf"], "description"), json!(["Warm", "Cold"]));
    ["chose not to answer", "Red, Blue, Teal"].iter().for_each(|words| assert_has(&last_request(&case), words));
}

#[test]
fn a_subagent_shows_its_calls_and_works_on_the_buffers() {
    let case = Case::new();
    case.write("a", "one\n");
    let mut editor = Editor::start(&case, &["--allowed-tools", "Agent"], files(true));
    editor.type_into(&case, "a", "one\nunsaved\n");
    editor.answers = vec!["allow_once".into()];
    let task = call("Agent", json!({"description": "Fix a", "prompt": "Fix it.", "subagent_type": "general-purpose"}));
    // Some servers number the calls of each conversation from the start.
    let [task, change] = [task, edit("a", "one", "1")].map(|mut step| {
        step.calls[0].0 = Some("call_0".into());
        step
    });
    editor.turn(&case, [task, read("a"), change, text("my report")]);
    assert_eq!(editor.asked("session/request_permission")[0]["toolCall"]["toolCallId"], "call_0/call_0");
    assert_eq!((case.read("a"), editor.said("agent_message_chunk")), ("1\nunsaved\n".into(), "done".into()));
    let cards = json!(editor.cards());
    assert_eq!(column(&cards, "title"), json!(["Agent Fix a", "Read a", "Edit a"]));
    assert_has(&cards[0]["content"].to_string(), "my report");
}

#[test]
fn the_editors_mcp_servers_give_tools_commands_and_forms_and_end_with_the_session() {
    let case = Case::new();
    let mut editor = Editor::connect(&case, &[], json!({"elicitation": {"form": {}}}));
    let mut local = crate::mcp::server(&["rich"]);
    (local["name"], local["env"]) = ("s".into(), json!([{"name": "COLOUR", "value": "teal"}]));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let remote = json!({"type": "http", "name": "far", "url": url, "headers": [{"name": "X-Team", "value": "blue"}]});
    editor.open(json!({"cwd": case.work, "mcpServers": [local, remote]}));
    let request = BufReader::new(listener.accept().unwrap().0).lines().map(Result::unwrap);
    assert!(request.take_while(|line| !line.is_empty()).any(|line| line == "x-team: blue"));
    drop(listener);

    editor.answers =
        vec!["allow_once".into(), "allow_once".into(), json!({"action": "accept", "content": {"a": "that"}})];
    editor.turn(&case, [call("mcp__s__env", json!({"why": "to look"})), call("mcp__s__ask", json!({}))]);
    let cards = editor.cards();
    assert_has(&cards[0]["content"].to_string(), "teal");
    assert_has(&cards[1]["content"].to_string(), "that");
    assert_has(&editor.asked("session/request_permission")[0]["toolCall"]["content"].to_string(), "to look");
    assert_eq!(editor.asked("elicitation/create")[0]["message"], "s asks: Which?");
    assert_has(&editor.updates("available_commands_update").pop().unwrap().to_string(), "greet");
    assert_has(&editor.said("agent_message_chunk"), "far failed");
    editor.ok("session/close", json!({}));
    eventually("the server's end", || !is_alive(case.pid("server.pid")));
}
