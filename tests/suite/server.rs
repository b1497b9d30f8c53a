//! `helmline server`.

use std::{fs, os::unix::fs::PermissionsExt};

use helmline::{permission::Policy, protocol::PermissionMode};
use reqwest::Method;

use crate::support::{
    http::{Events, Server, TOKEN},
    *,
};

fn obliging() -> Case {
    let case = Case::new();
    case.model.otherwise(|_| text("noted"));
    case
}

/// A turn that has begun, and goes no further.
fn stalled(case: &Case, server: &Server, name: &str) -> Events {
    case.model.script([text("half an answer").stalled()]);
    let mut events = server.stream(name, "begin");
    events.first_delta();
    events
}

fn open_sessions(server: &Server) -> Value {
    server.get("/health", &[]).body["open_sessions"].take()
}

fn operations(server: &Server) -> Vec<(Method, String)> {
    let paths = server.document["paths"].as_object().unwrap();
    let method = |item: &Value| item.as_object().unwrap().keys().next().unwrap().to_uppercase().parse().unwrap();
    paths.iter().map(|(path, item)| (method(item), path.clone())).collect()
}

#[test]
fn it_offers_the_operations_of_the_subcommands_on_the_same_agents() {
    let case = obliging();
    case.run(&["call", "../a b&c", "heron"]);
    case.run(&["-p", "private", "--name", "mine"]);
    let mut server = Server::start(&case, &[]);
    assert!(server.url.starts_with("http://127.0.0.1:"), "{}", server.url);
    assert_eq!(server.call("../a b&c", "which word?").text(), "noted");
    assert_has(&case.model.last().raw, "heron");
    assert_fields(&server.status("../a b&c").body, json!({"message_count": 2, "state": "idle"}));
    let blocks = json!([{"type": "text", "text": "otter"}]);
    server.post("/call", json!({"name": "../a b&c", "message": blocks, "fork_name": ".."})).text();
    assert_eq!(server.get("/messages", &[("name", "..")]).body["messages"].as_array().unwrap().len(), 6);

    let first = server.get("/list", &[("limit", "1")]).body;
    let second = server.get("/list", &[("cursor", first["next_cursor"].as_str().unwrap())]).body;
    assert_eq!([&first, &second].map(|page| page["sessions"].as_array().unwrap().len()), [1, 1]);
    server.status("mine").failed_with(404, "session_not_found");
    server.post("/cleanup", json!({"name": "mine"})).failed_with(404, "session_not_found");
    assert_eq!(server.post("/cleanup", json!({"name": ".."})).body["removed"], json!([".."]));
    assert_eq!(server.post("/cleanup", json!({"all": true})).body["removed"], json!(["../a b&c"]));
    assert_eq!(open_sessions(&server), 0);
    assert_eq!(server.stop(), (130, String::new()));
}

#[test]
fn a_turn_streams_to_its_caller_and_to_followers_and_can_be_interrupted() {
    let case = obliging();
    let server = Server::start(&case, &[]);
    let mut follower = server.follow("alice");
    let mut events = stalled(&case, &server, "alice");
    follower.first_delta();
    assert_eq!(server.status("alice").body["state"], "running");
    let second = server.call("alice", "me too");
    second.failed_with(409, "session_busy");
    assert_eq!(second.body["retryable"], true);
    for path in ["/cleanup", "/close"] {
        server.post(path, json!({"name": "alice"})).failed_with(409, "session_busy");
    }
    server.call("bob", "meanwhile").text();

    assert_eq!(server.interrupt("alice").body["interrupted"], true);
    let partial = json!({"content": [{"type": "text", "text": "half "}]});
    assert_fields(&events.reply(), json!({"success": false, "error_code": "interrupted", "response": partial}));
    assert_eq!(events.frames.last(), Some(&follower.expect("result")));
    assert_eq!(server.interrupt("alice").body["interrupted"], false);
    server.interrupt("nobody").failed_with(404, "session_not_found");

    server.post("/close", json!({"name": "alice"}));
    assert_eq!(server.stream("alice", "again").reply()["success"], true);
    assert_eq!(follower.expect("result")["result"], "noted");
    case.model.script([status(401, "bad key")]);
    server.call("alice", "once more").failed_with(502, "authentication_failed");
}

#[test]
fn a_turn_outlasts_a_caller_who_leaves_and_one_who_does_not_read() {
    let case = Case::new();
    let server = Server::start(&case, &SHELL);
    case.model.script([bash("until [ -e go ]; do sleep 0.01; done"), text("done alone")]);
    server.stream("alice", "begin").expect("assistant");
    case.write("go", "");
    eventually("the turn's end", || server.status("alice").body["state"] == "idle");
    assert_has(&server.get("/messages", &[("name", "alice")]).body.to_string(), "done alone");

    // More than the sockets between the two can hold.
    case.model.script([Step { text: vec!["x".repeat(64 << 10); 200], ..Step::default() }]);
    let mut unread = server.follow("bob");
    assert_eq!(server.call("bob", "say a lot").text().len(), 200 * (64 << 10));
    while unread.next().is_some() {}
    assert_fields(unread.frames.last().unwrap(), json!({"type": "error", "error": {"code": "queue_full"}}));
}

#[test]
fn a_turn_that_an_agent_begins_to_hear_a_subagent_is_followed_like_any_other() {
    let case = Case::new();
    let server = Server::start(&case, &SHELL);
    let task = json!({"description": "wait", "prompt": "wait for go", "run_in_background": true});
    case.model.script([call("Agent", task)]);
    case.model.otherwise(|request| match &request["messages"] {
        messages if !messages[0].to_string().contains("wait for go") => {
            match messages.to_string().contains("the finding") {
                true => text("half an answer").stalled(),
                false => text("started"),
            }
        }
        messages if messages[1].is_null() => bash("until [ -e go ]; do sleep 0.01; done"),
        _ => text("the finding"),
    });
    assert_eq!(server.call("alice", "delegate").text(), "started");
    let mut follower = server.follow("alice");
    case.write("go", "");
    follower.until(|frame| frame["event"]["delta"]["text"] == "half ");
    server.call("alice", "meanwhile").failed_with(409, "session_busy");
    assert_eq!(server.interrupt("alice").body["interrupted"], true);
    follower.expect("result");
    case.model.script([text("own answer")]);
    assert_eq!(server.call("alice", "and now?").text(), "own answer");
}

#[test]
fn an_agent_whose_subagent_works_in_the_background_is_not_idle_and_shows_its_approvals() {
    let case = Case::new();
    let server = Server::start(&case, &["--approvals", "--max-sessions", "2", "--close-after", "1"]);
    let task = json!({"description": "write", "prompt": "write it down", "run_in_background": true});
    case.model.script([call("Agent", task.clone())]);
    case.model.otherwise(|request| match &request["messages"] {
        messages if !messages[0].to_string().contains("write it down") => text("noted"),
        messages if messages[1].is_null() => write("a.txt", "a"),
        _ => text("written"),
    });
    let question = || {
        eventually("the question", || server.status("alice").body["state"] == "requires_action");
        server.status("alice").body["approvals"][0]["request_id"].take()
    };
    server.call("alice", "delegate").text();
    let id = question();
    // Those who came later give way, and are closed, before her.
    ["bob", "carol"].iter().for_each(|name| assert_eq!(server.call(name, "hello").text(), "noted"));
    eventually("the others to be closed", || open_sessions(&server) == 1);
    assert_eq!(server.call("alice", "meanwhile").text(), "noted");
    assert_eq!(server.post("/approve", json!({"name": "alice", "request_id": id, "behavior": "allow"})).status, 200);
    eventually("alice to be closed", || open_sessions(&server) == 0);
    assert_eq!(case.read("a.txt"), "a");
    assert_has(&case.model.last().raw, "written");

    fs::remove_file(case.work.join("a.txt")).unwrap();
    case.model.script([call("Agent", task)]);
    server.call("alice", "again").text();
    question();
    assert_eq!(server.interrupt("alice").body["interrupted"], true);
    eventually("alice to be closed", || open_sessions(&server) == 0);
}

#[test]
fn every_route_needs_the_token() {
    let case = Case::new();
    let server = Server::start(&case, &[]);
    for (method, path) in operations(&server).into_iter().chain([(Method::GET, "/none".into())]) {
        let request = || server.request(method.clone(), &path, &[]);
        let (longer, other_scheme) = (format!("{TOKEN}0"), request().header("authorization", format!("Basic {TOKEN}")));
        let wrong = ["", &TOKEN[..20], &longer, &TOKEN.replace('f', "e")].map(|token| request().bearer_auth(token));
        for request in wrong.into_iter().chain([request(), other_scheme]) {
            server.send(request).failed_with(401, "authentication_failed");
        }
    }
}

#[test]
fn a_token_is_made_once_and_kept_private_or_else_given() {
    let case = Case::new();
    let [first, second] = [(); 2].map(|()| Server::spawn(&mut Server::command(&case, &[])));
    assert!(first.token == second.token && first.token.len() == 64);
    assert_eq!(fs::metadata(case.home.join(".helmline/server-token")).unwrap().permissions().mode() & 0o777, 0o600);

    case.write("token", "\u{feff}given-in-a-file-0123456789\r\n");
    let given = Server::start(&case, &["--token-file", "token"]);
    assert_eq!((given.token.as_str(), given.get("/health", &[]).status), ("given-in-a-file-0123456789", 200));
    case.write("token", "tiny");
    for file in ["token", "missing"] {
        let refused = run(&mut Server::command(&case, &["--token-file", file]), b"");
        assert_eq!(refused.code, 2);
        assert_has(&refused.stderr, &format!("cannot use the token in {file}"));
        assert_lacks(&refused.stderr, "tiny");
    }
    let taken = case.run(&["server", "--port", first.url.rsplit(':').next().unwrap()]);
    assert_has(&taken.stderr, "cannot listen on 127.0.0.1");
}

#[test]
fn the_token_reaches_no_frame_journal_log_model_or_child() {
    for from_file in [false, true] {
        let case = Case::new();
        case.write("token", TOKEN);
        let flags = ["--allowed-tools", "Bash", "--debug=trace", "--debug-file", "log"];
        let mut server = match from_file {
            true => Server::spawn(Server::command(&case, &flags).args(["--token-file", "token"])),
            false => Server::start(&case, &flags),
        };
        case.model.script([bash("env > seen; cat token"), read("token"), text("done")]);
        let mut events = server.stream("alice", &format!("is {TOKEN} yours?"));
        let reply = events.reply();
        let (_, stderr) = server.stop();
        let journal = fs::read_to_string(case.journal(reply["session_id"].as_str().unwrap())).unwrap();
        assert_eq!(case.model.last().raw.matches("[credential hidden]").count(), 3);
        let shown = json!([events.frames, reply]).to_string();
        for place in [shown, journal, stderr, case.read("log"), case.read("seen"), case.model.last().raw] {
            assert_lacks(&place, TOKEN);
        }
    }
}

#[test]
fn a_caller_answers_approvals_one_call_at_a_time() {
    let case = Case::new();
    let server = Server::start(&case, &["--approvals"]);
    case.model.script([write("a.txt", "a"), bash("make 2>/dev/null > b.txt"), write("c.txt", "c")]);
    let mut events = server.stream("alice", "write");
    let id = events.expect("control_request")["request_id"].take();
    let status = server.status("alice").body;
    assert_eq!(status["state"], "requires_action");
    assert_fields(&status["approvals"][0], json!({"request_id": id, "request": {"tool_name": "Write"}}));

    let allow = json!({"name": "alice", "request_id": id, "behavior": "allow"});
    for (field, value) in [
        ("updatedPermissions", json!([{"type": "setMode", "mode": "acceptEdits"}])),
        ("updatedInput", json!({"file_path": "../outside.txt", "content": ""})),
    ] {
        let mut wider = allow.clone();
        wider[field] = value;
        server.post("/approve", wider).failed_with(400, "invalid_option");
    }
    let for_another = json!({"name": "bob", "request_id": id, "behavior": "allow"});
    server.post("/approve", for_another).failed_with(404, "message_not_found");
    assert!(!case.exists("a.txt"));
    assert_eq!(server.post("/approve", &allow).status, 200);
    server.post("/approve", &allow).failed_with(404, "message_not_found");

    let id = events.expect("control_request")["request_id"].take();
    server.post("/approve", json!({"name": "alice", "request_id": id, "behavior": "deny", "message": "not today"}));
    let id = events.expect("control_request")["request_id"].take();
    assert_has(&case.model.last().raw, "not today");
    server.interrupt("alice");
    assert_eq!(events.expect("control_cancel_request")["request_id"], id);
    assert_eq!(events.reply()["error_code"], "interrupted");
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|file| case.exists(file)), [true, false, false]);
}

#[test]
fn an_approval_that_nobody_gives_is_denied() {
    let case = obliging();
    for (flags, words) in
        [(&[][..], "nobody can be asked"), (&["--approvals", "--approval-timeout", "1"], "nobody answered within 1s")]
    {
        case.model.script([write("a.txt", "a")]);
        Server::start(&case, flags).call("alice", "write").text();
        assert_has(&case.model.last().raw, words);
        assert!(!case.exists("a.txt"));
    }
}

#[test]
fn callers_cannot_widen_the_permissions_or_the_workspace() {
    let case = obliging();
    let server = Server::start(&case, &["--approvals", "--trust", "--allow-dangerously-skip-permissions"]);
    for field in ["options", "permission_mode", "cwd", "allowed_tools", "env"] {
        let refused = server.post("/call", json!({"name": "alice", "message": "hello", field: "/"}));
        refused.failed_with(400, "invalid_option");
        assert_has(refused.body["error"].as_str().unwrap(), field);
    }
    server.call("alice", "/clear").text();
    assert_has(&case.model.last().raw, "/clear");

    // Settings that appear after the start change nothing, even for an agent that is opened later.
    case.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash"], "additionalDirectories": [".."]}}"#);
    let outside = case.write("../outside.txt", "private");
    let steps = [
        read(outside.to_str().unwrap()),
        write("../new.txt", ""),
        bash("touch ../new.txt"),
        write(".claude/settings.local.json", "{}"),
        write(".claude/agents/wider.md", "with hooks"),
    ];
    case.model.script([calls(steps)]);
    let mut events = server.stream("bob", "reach out");
    let first = events.until(|frame| frame["type"] == "control_request" || frame["type"] == "result");
    assert_eq!(first["permission_denials"].as_array().map(Vec::len), Some(5), "{first}");
    assert_has(&case.model.last().raw, "no caller of this server may approve");
    assert_lacks(&case.model.last().body["tools"].to_string(), "ExitPlanMode");
    assert!(!case.exists("../new.txt") && !case.exists(".claude/settings.local.json"));
}

#[test]
fn nothing_in_a_servers_session_can_choose_a_wider_mode() {
    use PermissionMode::{AcceptEdits, Auto, BypassPermissions, Default, Plan};
    let case = Case::new();
    for (first, allowed) in [(Plan, &[Plan][..]), (Default, &[Plan, Default])] {
        let mut config =
            case.parts(json!({"permission_mode": first, "allow_dangerously_skip_permissions": true})).config;
        config.permissions.confined = true;
        let mut policy = Policy::new(&config).unwrap();
        for mode in [Plan, Default, AcceptEdits, Auto, BypassPermissions] {
            assert_eq!(policy.set_mode(mode).is_ok(), allowed.contains(&mode), "from {first} to {mode}");
        }
    }
}

#[test]
fn a_bad_request_gets_an_error_that_names_the_cause() {
    let case = obliging();
    let server = Server::start(&case, &[]);
    server.post("/call", "{").failed_with(400, "invalid_json");
    assert_has(&server.post("/call", json!({"name": "a"})).body.to_string(), "missing field `message`");
    server.call("", "hello").failed_with(400, "invalid_option");
    server.call("alice", " ").failed_with(400, "invalid_prompt");
    server.call("alice", &"x".repeat(8 << 20)).failed_with(413, "line_too_long");
    for body in [json!({}), json!({"name": "alice", "all": true})] {
        server.post("/cleanup", body).failed_with(400, "invalid_option");
    }
    server.get("/status", &[]).failed_with(400, "invalid_option");
    server.get("/call", &[]).failed_with(405, "unsupported_request");
    server.get("/none", &[]).failed_with(404, "unsupported_request");
    assert_eq!(server.get("/list", &[]).body["sessions"], json!([]));
    server.post("/call", "\u{feff}{\"name\": \"alice\",\r\n\"message\": \"cut \\ud83d\"}\r\n").text();
}

#[test]
fn at_the_limit_an_idle_agent_gives_way_and_a_running_one_does_not() {
    let case = obliging();
    let server = Server::start(&case, &["--max-sessions", "2"]);
    server.call("alice", "heron").text();
    let _running = ["bob", "carol"].map(|name| stalled(&case, &server, name));
    eventually("alice to be closed", || open_sessions(&server) == 2);
    server.call("alice", "hello").failed_with(429, "too_many_sessions");
    server.interrupt("bob");
    eventually("room", || server.call("alice", "which word?").status == 200);
    assert_has(&case.model.last().raw, "heron");
}

#[test]
fn an_idle_agent_is_closed_and_keeps_its_history() {
    let case = obliging();
    let server = Server::start(&case, &["--close-after", "1"]);
    let _running = stalled(&case, &server, "bob");
    server.call("alice", "heron").text();
    eventually("alice to be closed", || server.status("alice").body["state"].is_null());
    assert_eq!(server.status("bob").body["state"], "running");
    server.call("alice", "which word?").text();
    assert_has(&case.model.last().raw, "heron");
}

#[test]
fn calls_at_once_make_one_agent_for_each_name() {
    let case = obliging();
    let server = &Server::start(&case, &[]);
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let calls: Vec<_> =
            (0..40).map(|n| scope.spawn(move || server.call(&format!("{}", n % 10), "hi").status)).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert!(statuses.iter().all(|status| [200, 409].contains(status)), "{statuses:?}");
    let sessions = server.get("/list", &[]).body["sessions"].take();
    let counts: Vec<_> =
        sessions.as_array().unwrap().iter().map(|one| one["message_count"].as_u64().unwrap()).collect();
    let answered = statuses.iter().filter(|status| **status == 200).count();
    assert_eq!((counts.len(), counts.iter().sum::<u64>()), (10, answered as u64));
}

#[test]
fn sigterm_settles_running_turns_and_leaves_nothing() {
    let case = obliging();
    let mut server = Server::start(&case, &SHELL);
    let (mut follower, streaming) = (server.follow("alice"), stalled(&case, &server, "alice"));
    case.model.script([bash("echo $$ > pid; sleep 600")]);
    let (commanding, pid) = (server.stream("bob", "run"), case.pid("pid"));
    assert_eq!(server.stop(), (130, String::new()));
    for mut events in [streaming, commanding] {
        assert_fields(&events.reply(), json!({"success": false, "error_code": "terminated"}));
    }
    assert_eq!(follower.expect("result")["error_code"], "terminated");
    assert!(!is_alive(pid));
    Server::start(&case, &[]).call("alice", "go on").text();
    assert_has(&case.model.last().raw, "half ");
}

#[test]
fn an_agent_that_another_server_holds_is_busy_until_that_lets_go() {
    let case = obliging();
    let (mut first, second) = (Server::start(&case, &[]), Server::start(&case, &["--close-after", "0"]));
    first.call("alice", "heron").text();
    second.call("alice", "mine").failed_with(409, "session_busy");
    second.post("/call", json!({"name": "alice", "message": "mine", "stream": true})).failed_with(409, "session_busy");
    assert_eq!(second.status("alice").body["message_count"], 1);
    assert_eq!(first.post("/close", json!({"name": "alice"})).body["closed"], true);
    second.call("alice", "otter").text();

    let _running = stalled(&case, &first, "alice");
    first.kill();
    second.call("alice", "go on").text();
    for word in ["heron", "otter", "begin"] {
        assert_eq!(case.model.last().body["messages"].to_string().matches(word).count(), 1, "{word}");
    }
}

#[test]
fn an_agent_whose_journal_fails_is_opened_anew_by_the_next_call() {
    let case = obliging();
    let mut limited = case.program("bash");
    limited.args(["-c", "ulimit -f 64; exec \"$0\" server --port 0", env!("CARGO_BIN_EXE_helmline")]);
    let server = Server::spawn(&mut limited);
    server.call("alice", "heron").text();
    server.call("alice", &"x".repeat(100 << 10)).failed_with(503, "store_failed");
    assert_eq!(open_sessions(&server), 0);
    server.call("alice", "which word?").text();
    assert_has(&case.model.last().raw, "heron");
}

#[test]
fn the_openapi_document_is_valid_and_covers_every_route() {
    let case = Case::new();
    let server = Server::start(&case, &[]);
    let document = &server.document;
    assert_fields(document, json!({"openapi": "3.1.0", "security": [{"token": []}]}));
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)), "{name}");
        assert!(jsonschema::draft202012::meta::is_valid(schema), "{name}");
    }
    for rest in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    // The manual has a row for each route, and the document no more and no fewer.
    let rows =
        include_str!("../../docs/server.md").lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let manual: Vec<_> = rows.filter(|row| row.starts_with("GET /") || row.starts_with("POST /")).collect();
    let operations = operations(&server);
    assert_eq!(operations.iter().map(|(method, path)| format!("{method} {path}")).collect::<Vec<_>>(), manual);
    for (method, path) in operations {
        let answer = server.send(server.request(method, &path, &[]).bearer_auth(TOKEN));
        assert!([200, 400].contains(&answer.status), "{path}: {answer:?}");
    }
}

#[test]
fn a_bad_cursor_is_the_callers_mistake() {
    let case = Case::new();
    Server::start(&case, &[]).get("/list", &[("cursor", "x")]).failed_with(400, "invalid_option");
}
