//! Two servers share one PostgreSQL database and a workspace, and nothing else.

use std::fs;

use rustix::process::Signal;

use crate::support::{
    http::{Events, Server},
    postgres::{self, Database, SHORT_LEASE},
    *,
};

/// The first server is in mid-turn: one command has run, and a second waits for the file `go`.
struct Pair {
    first: Server,
    second: Server,
    events: Events,
    session: String,
    database: Database,
    case: Case,
}

impl Pair {
    fn in_mid_turn() -> Self {
        let (case, database) = (Case::new(), Database::new());
        let [first, second] = ["first", "second"].map(|home| {
            let mut command = Server::command(&case, &SHELL);
            command.env("HELMLINE_HOME", case.root.join(home));
            Server::spawn(command.env("HELMLINE_SESSION_STORE", database.url(SHORT_LEASE)))
        });
        let waiting = "echo two >> ran; echo $$ > pid; until [ -e go ]; do sleep 0.01; done; echo stale-$((1 + 1))";
        case.model.script([text("first answer"), bash("echo one >> ran; echo output-$((1 + 1))"), bash(waiting)]);
        let session = first.call("alice", "first question").body["session_id"].as_str().unwrap().into();
        let mut events = first.stream("alice", "second question");
        events.until(|frame| frame["message"]["content"][0]["input"]["command"] == waiting);
        case.pid("pid");
        second.call("alice", "too early").failed_with(409, "session_busy");
        Self { first, second, events, session, database, case }
    }

    fn take_over(&self) {
        self.database.wait_until_lease_ends(&self.session);
        self.case.model.script([text("third answer")]);
        assert_eq!(self.second.call("alice", "third question").text(), "third answer");
    }

    fn assert_nothing_lost_or_doubled(&self) {
        let (sent, journal) =
            (self.case.model.last().body["messages"].to_string(), self.database.journal(&self.session));
        for words in ["first question", "first answer", "second question", "output-2", "third question"] {
            assert_eq!(sent.matches(words).count(), 1, "{words} in {sent}");
        }
        for words in ["too early", "stale-2"] {
            assert_lacks(&journal, words);
        }
        for shown in self.events.frames.iter().filter(|frame| frame["type"] == "assistant" || frame["type"] == "user") {
            assert_eq!(journal.matches(&format!("\"uuid\":{}", shown["uuid"])).count(), 1, "{shown}");
        }
        assert_eq!(self.case.read("ran"), "one\ntwo\n");
        assert!(
            ["first", "second"].iter().all(|home| !fs::exists(self.case.root.join(home).join("projects")).unwrap())
        );
    }
}

#[test]
fn when_one_server_is_killed_in_mid_turn_the_other_carries_the_session_on() {
    let mut pair = Pair::in_mid_turn();
    pair.first.kill();
    pair.take_over();
    pair.assert_nothing_lost_or_doubled();
    assert_eq!(pair.second.status("alice").body["message_count"], 3);
    assert_eq!(pair.second.post("/cleanup", json!({"all": true})).body["removed"], json!(["alice"]));
}

#[test]
fn a_server_that_was_paused_in_mid_turn_writes_nothing_after_the_other_has_taken_over() {
    let mut pair = Pair::in_mid_turn();
    pair.first.signal(Signal::STOP);
    pair.take_over();
    let journal = pair.database.journal(&pair.session);
    pair.case.write("go", "");
    pair.first.signal(Signal::CONT);
    assert_fields(&pair.events.reply(), json!({"success": false, "error_code": "session_busy", "retryable": true}));
    assert_eq!(pair.database.journal(&pair.session), journal);
    pair.first.call("alice", "too early").failed_with(409, "session_busy");

    pair.second.post("/close", json!({"name": "alice"}));
    pair.case.model.script([text("fourth answer")]);
    pair.first.call("alice", "fourth question").text();
    assert_has(&pair.case.model.last().raw, "third answer");
    pair.assert_nothing_lost_or_doubled();
}

#[test]
fn first_calls_to_both_servers_at_once_make_one_agent() {
    let (case, url) = (Case::new(), Database::new().url(""));
    case.model.otherwise(|_| text("noted"));
    let servers = [(); 2].map(|()| Server::start(&case, &["--session-store", &url]));
    for name in ["a", "b", "c", "d"] {
        let mut statuses = std::thread::scope(|scope| {
            let calls = servers.each_ref().map(|server| scope.spawn(move || server.call(name, "hello").status));
            calls.map(|call| call.join().unwrap())
        });
        statuses.sort();
        assert_eq!(statuses, [200, 409]);
    }
    assert_eq!(case.run(&["call", "a", "hello", "--fork-name", "e", "--session-store", &url]).code, 0);
    let listed: Value = serde_json::from_str(&case.run(&["list", "--session-store", &url]).stdout).unwrap();
    assert_eq!(listed["sessions"].as_array().unwrap().len(), 5);
    assert_fields(&listed["sessions"][0], json!({"name": "e", "message_count": 2}));
}

#[test]
fn after_an_outage_a_server_does_not_wait_for_the_lease_that_it_could_not_release() {
    let (case, database) = (Case::new(), postgres::Server::start(&[]).database());
    case.model.otherwise(|_| text("noted"));
    let server = Server::start(&case, &["--session-store", &database.url("helmline_lease=3600")]);
    server.call("alice", "heron").text();
    database.server.crash();
    server.call("alice", "never stored").failed_with(503, "store_failed");
    database.server.bring_up();
    server.call("alice", "which word?").text();
    assert_has(&case.model.last().raw, "heron");
}
