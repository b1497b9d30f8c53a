//! Sessions in PostgreSQL: hosts that share them, writers that die or pause, and a database that is lost.

use helmline::protocol::ErrorCode;
use rustix::process::Signal;

use crate::{
    stores::{code, postgres_host, prompt_row, session_with, stored},
    support::{
        postgres::{CERTIFIED_HOST, Database, Link, Mishap, PASSWORD, SHORT_LEASE, Server},
        *,
    },
};

const STORE: &str = "--session-store";

fn id_of(result: &Value) -> String {
    result["session_id"].as_str().unwrap().into()
}

fn one_shot(url: &str) -> Run {
    let case = Case::new();
    case.model.script([text("stored")]);
    case.run(&[STORE, url, "-p", "hello"])
}

#[track_caller]
fn assert_once_each(text: &str, all: &[&str]) {
    all.iter().for_each(|words| assert_eq!(text.matches(words).count(), 1, "{words:?} in: {text}"));
}

/// An agent that has run one command, and now waits for the model. Also returns its session.
fn in_mid_turn(case: &Case, url: &str, last_step: Step) -> (Agent, String) {
    let mut agent = case.start(&[STORE, url, SHELL[0], SHELL[1]]);
    case.model.script([text("first-answer"), bash("echo ran >> log; echo tool-$((6 * 7))"), last_step]);
    agent.prompt("first-prompt");
    let id = id_of(&agent.result());
    agent.prompt("second-prompt");
    agent.until(|frame| Told::in_frame(frame).is_some());
    case.model.wait_for_request(3);
    (agent, id)
}

/// Resumes on a host with another home and workspace, whose model must be told everything once.
fn carry_on_elsewhere(url: &str, id: &str) {
    let elsewhere = Case::new();
    let mut agent = elsewhere.start(&[STORE, url, "--resume", id]);
    assert_once_each(&elsewhere.still_works(&mut agent), &["first-prompt", "first-answer", "second-prompt", "tool-42"]);
    agent.finish();
}

#[test]
fn another_host_resumes_at_once_after_a_clean_end_and_can_rewind() {
    let (url, first, second) = (Database::new().url("helmline_lease=3600"), Case::new(), Case::new());
    first.write("notes.txt", "before");
    let mut agent = first.start(&[STORE, &url, EDITS[0], EDITS[1]]);
    agent.control("initialize", json!({"channel": "a", "options": {"name": "shared"}}));
    first.model.script([read("notes.txt"), edit("notes.txt", "before", "after"), text("edited")]);
    let prompt = new_id();
    agent.prompt_with("change it", json!({"channel": "a", "uuid": prompt}));
    assert_eq!(agent.result()["result"], "edited");
    let refused = second.run(&[STORE, &url, "--resume", "shared", "-p", "hello"]);
    assert_has(&refused.stderr, "is open elsewhere");
    agent.control("end_session", json!({"channel": "a"}));

    second.model.script([text("from afar")]);
    let run = second.run(&[STORE, &url, "--resume", "shared", "-p", "hello"]);
    assert_eq!((run.stdout.trim(), run.stderr.as_str()), ("from afar", ""));
    assert_has(&second.model.last().raw, "change it");

    let mut third = second.start(&[STORE, &url, "--continue", "-C", first.work.to_str().unwrap()]);
    assert_eq!(third.control("rewind_files", json!({"user_message_id": prompt}))["subtype"], "success");
    assert_eq!(first.read("notes.txt"), "before");
    assert!([first, second].iter().all(|case| !case.home.join(".helmline/projects").exists()));
}

#[test]
fn subagents_and_checkpoints_are_stored_and_deleted_with_their_session() {
    let (database, case) = (Database::new(), Case::new());
    let url = database.url("helmline_lease=3600");
    case.write("notes.txt", "before");
    let task = call("Agent", json!({"description": "notes", "prompt": "change them"}));
    case.model.script([task, read("notes.txt"), edit("notes.txt", "before", "after"), text("report"), text("done")]);
    assert_eq!(case.run(&[STORE, &url, EDITS[0], EDITS[1], "-p", "hello"]).stdout, "done\n");
    let counts = "SELECT count(DISTINCT agent), (SELECT count(*) FROM helmline_subagents),
        (SELECT count(*) FROM helmline_contents) FROM helmline_rows";
    assert_eq!(database.sql(counts), "2|1|1");
    let id = database.sql("SELECT id FROM helmline_sessions");
    assert_eq!(case.start(&[STORE, &url]).control("delete_session", json!({"session_id": id}))["subtype"], "success");
    assert_eq!(database.sql(counts), "0|0|0");
    assert_has(&case.run(&[STORE, &url, "--session-mirror", "-p", "hello"]).stderr, "not both");
}

#[test]
fn a_killed_writers_session_goes_on_elsewhere_with_nothing_lost_or_doubled() {
    let (database, case) = (Database::new(), Case::new());
    let (mut agent, id) = in_mid_turn(&case, &database.url(SHORT_LEASE), Step::silent());
    agent.kill();
    database.wait_until_lease_ends(&id);
    carry_on_elsewhere(&database.url(""), &id);
    assert_eq!(case.read("log"), "ran\n");
}

#[test]
fn a_paused_writer_is_replaced_and_can_neither_write_nor_run_a_tool_when_it_wakes() {
    let (database, case) = (Database::new(), Case::new());
    // The reply is still arriving when the pause comes.
    let late = Step { text: vec!["late ".into(); 200], ..bash("echo late >> log") }.dripping();
    let (mut paused, id) = in_mid_turn(&case, &database.url(SHORT_LEASE), late);
    paused.signal(Signal::STOP);
    database.wait_until_lease_ends(&id);
    carry_on_elsewhere(&database.url(""), &id);
    let journal = database.journal(&id);

    paused.signal(Signal::CONT);
    let result = paused.result();
    assert_fields(&result, json!({"is_error": true, "error_code": "session_busy"}));
    assert_has(&result["errors"].to_string(), "was taken over");
    assert_eq!(paused.wait(), 1);
    assert_lacks(&json!(paused.frames).to_string(), "late late");
    assert_eq!((database.journal(&id), case.read("log")), (journal, "ran\n".into()));
}

#[test]
fn an_idle_writer_keeps_its_lease_and_so_does_a_paused_one_that_nobody_replaced() {
    let (database, case) = (Database::new(), Case::new());
    let mut agent = case.start(&[STORE, &database.url(SHORT_LEASE)]);
    let id = id_of(&case.turn(&mut agent, [text("first-answer")]));
    let is_renewed = "SELECT lease_end > last_used + interval '2 s' FROM helmline_sessions";
    eventually("renewals", || database.sql(is_renewed) == "t");
    agent.signal(Signal::STOP);
    database.wait_until_lease_ends(&id);
    agent.signal(Signal::CONT);
    assert_has(&case.still_works(&mut agent), "first-answer");
    agent.finish();
}

#[test]
fn a_lost_database_fails_the_turn_and_the_session_goes_on_when_it_is_back() {
    let (server, case) = (Server::start(&["listen_addresses="]), Case::new());
    let socket = format!("{}:{}", server.folder.to_str().unwrap().replace('/', "%2F"), server.port);
    let database = server.database();
    let mut agent = case.start(&[STORE, &database.url_as("app", &socket, "sslmode=require"), ASK[0], ASK[1]]);
    case.model.script([text("first-answer"), bash("touch made")]);
    agent.prompt("first-prompt");
    let id = id_of(&agent.result());
    agent.prompt("second-prompt");
    let question = agent.expect("control_request");
    server.crash();
    agent.answer(&question, json!({"behavior": "allow"}));
    let in_mid_turn = agent.result();
    agent.prompt("never-stored");
    for result in [in_mid_turn, agent.result()] {
        assert_fields(&result, json!({"is_error": true, "error_code": "store_failed"}));
        assert_has(&result["errors"].to_string(), "the session store (PostgreSQL) failed: error connecting");
    }
    assert!(agent.told().is_empty());

    server.bring_up();
    let shown = ["first-prompt", "first-answer", "second-prompt", "touch made"];
    assert_once_each(&case.still_works(&mut agent), &shown);
    assert_once_each(&database.journal(&id), &shown);
    // Between turns, a restart goes unnoticed.
    server.crash();
    server.bring_up();
    assert_lacks(&case.still_works(&mut agent), "never-stored");
}

#[tokio::test]
async fn an_append_whose_answer_is_lost_is_stored_once() {
    let link = Link::to(&Database::new(), "");
    let journal = session_with(&*postgres_host(&link.url), prompt_row("first")).await;
    link.plan("unanswered", Mishap::AnswerLost);
    journal.append(prompt_row("unanswered")).await.unwrap();
    assert_eq!(link.connections(), 2);
    assert_once_each(&String::from_utf8(journal.read().await.unwrap()).unwrap(), &["first", "unanswered"]);
}

#[tokio::test]
async fn an_append_that_was_given_up_cannot_arrive_after_the_journal_was_read_again() {
    let link = Link::to(&Database::new(), "helmline_timeout=3");
    let journal = session_with(&*postgres_host(&link.url), prompt_row("first")).await;
    link.plan("straggler", Mishap::Delayed);
    assert_has(&journal.append(prompt_row("straggler")).await.unwrap_err().message, "no answer within 3 s");
    let rows = journal.read().await.unwrap();
    link.deliver();
    assert_eq!(journal.read().await.unwrap(), rows);
    journal.append(prompt_row("next")).await.unwrap();
}

#[tokio::test]
async fn a_former_writer_can_store_nothing_and_its_end_leaves_the_new_lease_alone() {
    let database = Database::new();
    let [one, other] = [(); 2].map(|()| postgres_host(&database.url("helmline_lease=3600")));
    let former = session_with(&*one, prompt_row("first")).await;
    let subagent = former.sidechain("a", json!({})).await.unwrap();
    database.sql("UPDATE helmline_sessions SET lease_end = now()");
    let session = stored(&*other, former.session_id()).await;
    let present = other.open(&session).await.unwrap();
    let hash = helmline::store::ContentHash::of(b"x");
    assert_eq!(code(former.append(prompt_row("late")).await), Some(ErrorCode::SessionBusy));
    assert_eq!(code(former.save_contents(hash, b"x".into()).await), Some(ErrorCode::SessionBusy));
    assert_eq!(code(subagent.append(prompt_row("late")).await), Some(ErrorCode::SessionBusy));
    drop((former, subagent));
    assert_eq!(code(one.open(&session).await), Some(ErrorCode::SessionBusy));
    present.append(prompt_row("next")).await.unwrap();
}

#[tokio::test]
async fn a_thousand_sessions_share_a_few_connections() {
    let database = Database::new();
    let store = postgres_host(&database.url("helmline_timeout=60"));
    let journals = futures_util::future::join_all((0..1000).map(|_| session_with(&*store, prompt_row("first")))).await;
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = 'app'";
    assert!(database.sql(connections).parse::<u32>().unwrap() <= 9);
    assert_eq!(database.sql("SELECT count(writer) FROM helmline_sessions"), "1000");
    drop(journals);
    store.released().await;
    assert_eq!(database.sql("SELECT count(*), count(writer) FROM helmline_sessions"), "1000|0");
}

#[tokio::test]
async fn hosts_that_start_at_once_make_the_schema_once_and_a_later_schema_is_refused() {
    let database = Database::new();
    let hosts = [(); 8].map(|()| postgres_host(&database.url("")));
    futures_util::future::join_all(hosts.iter().map(|host| session_with(&**host, prompt_row("first")))).await;
    assert_eq!(database.sql("SELECT version, (SELECT count(*) FROM helmline_rows) FROM helmline_schema"), "1|8");
    database.sql("UPDATE helmline_schema SET version = 2");
    assert_has(&one_shot(&database.url("")).stderr, "its tables have version 2, and this helmline knows 1; upgrade it");
}

#[test]
fn nothing_connects_until_a_session_needs_it_and_a_repository_cannot_choose_the_store() {
    let (link, case) = (Link::to(&Database::new(), ""), Case::new());
    let mut agent = case.start(&[STORE, &link.url]);
    assert_eq!(agent.control("initialize", json!({}))["subtype"], "success");
    agent.finish();
    let settings = json!({"options": {"session_store": link.url}, "env": {"HELMLINE_SESSION_STORE": link.url}});
    case.write(".claude/settings.json", settings.to_string());
    case.model.script([text("in a file")]);
    let run = case.run(&["-p", "hello"]);
    assert_has(&run.stderr, "these were skipped: session_store, env");
    assert_eq!((run.code, link.connections()), (0, 0));
}

#[test]
fn tls_checks_what_sslmode_asks() {
    let database = Database::new();
    let (folder, port) = (database.server.folder.display(), database.server.port);
    let (ours, foreign) = (format!("sslrootcert={folder}/ca.crt"), format!("sslrootcert={folder}/own.crt"));
    let client = format!("sslcert={folder}/client.crt&sslkey={folder}/client.key");
    // The server lets these two users in only over TLS.
    let cases = [
        ("encrypted", "other.test", String::new(), None),
        ("encrypted", "other.test", "sslmode=require&channel_binding=require".into(), None),
        ("encrypted", "other.test", format!("sslmode=verify-ca&{ours}"), None),
        ("encrypted", CERTIFIED_HOST, format!("sslmode=verify-full&{ours}"), None),
        ("certified", CERTIFIED_HOST, format!("sslmode=verify-full&{ours}&{client}"), None),
        ("encrypted", CERTIFIED_HOST, "sslmode=disable".into(), Some("no encryption")),
        ("encrypted", "other.test", format!("sslmode=verify-full&{ours}"), Some("not valid for name")),
        ("encrypted", CERTIFIED_HOST, format!("sslmode=verify-full&{foreign}"), Some("UnknownIssuer")),
        ("encrypted", CERTIFIED_HOST, format!("sslmode=require&{foreign}"), Some("UnknownIssuer")),
        ("encrypted", CERTIFIED_HOST, "sslrootcert=system".into(), Some("UnknownIssuer")),
        ("encrypted", CERTIFIED_HOST, "sslmode=verify-ca&sslrootcert=/no/file".into(), Some("cannot read /no/file")),
    ];
    for (user, host, parameters, refusal) in cases {
        let run =
            one_shot(&database.url_as(user, &format!("{host}:{port}"), &format!("hostaddr=127.0.0.1&{parameters}")));
        assert_eq!(run.code, refusal.map_or(0, |_| 1), "{parameters}: {}", run.stderr);
        assert_has(&run.stderr, refusal.unwrap_or_default());
    }
}

#[test]
fn a_refused_certificate_or_a_missing_password_is_not_retryable_and_a_lost_server_is() {
    let (database, case) = (Server::start(&[]).database(), Case::new());
    let retryable = |url: &str| {
        let reply: Value = serde_json::from_str(&case.run(&["list", STORE, url]).stdout).unwrap();
        assert_eq!(reply["error_code"], "store_failed");
        reply["retryable"] == true
    };
    let foreign = format!("sslmode=verify-ca&sslrootcert={}/own.crt", database.server.folder.display());
    assert!(!retryable(&database.url(&foreign)));
    assert!(!retryable(&database.url("").replace(&format!(":{PASSWORD}"), "")));
    database.server.crash();
    assert!(retryable(&database.url("")));
}

#[test]
fn a_self_signed_certificate_can_be_its_own_root_and_require_refuses_plain_text() {
    let database = Server::start(&["ssl_cert_file=../own.crt", "ssl_key_file=../own.key"]).database();
    let server = &database.server;
    let trusting = |root: &str| {
        let parameters =
            format!("hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={}/{root}", server.folder.display());
        one_shot(&database.url_as("app", &format!("{CERTIFIED_HOST}:{}", server.port), &parameters))
    };
    assert_eq!(trusting("own.crt").stdout, "stored\n");
    assert_has(&trusting("ca.crt").stderr, "invalid peer certificate");
    let plain = Server::start(&["ssl=off"]).database();
    assert_eq!(one_shot(&plain.url("")).stdout, "stored\n");
    assert_has(&one_shot(&plain.url("sslmode=require")).stderr, "server does not support TLS");
}

#[test]
fn the_url_and_its_password_reach_no_frame_journal_log_or_child() {
    let (database, case) = (Database::new(), Case::new());
    let (url, log) = (database.url("sslmode=require"), case.root.join("log"));
    case.write("leak.txt", format!("{url}\npassword: {PASSWORD}\npostgres://app:other@example/db?sslmode=require\n"));
    let mut command = case.command(&PROCESS_MODE);
    command.args(SHELL).args(["--debug=trace", "--debug-file"]).arg(&log);
    let mut agent = Agent::spawn(command.env("HELMLINE_SESSION_STORE", &url).env("DATABASE_URL", &url));
    let [variables, file] = case.tools(&mut agent, [bash("env | cut -d= -f1"), read("leak.txt")]);
    ["HELMLINE_SESSION_STORE", "DATABASE_URL"].iter().for_each(|name| assert_lacks(variables.ok(), name));
    assert_has(file.ok(), "postgres://app:other@example/db?sslmode=require");
    agent.finish();
    let journal = database.journal(&id_of(agent.all("result")[0]));
    for text in [json!(agent.frames).to_string(), journal, std::fs::read_to_string(log).unwrap(), case.model.last().raw]
    {
        [PASSWORD, "/test_"].iter().for_each(|secret| assert_lacks(&text, secret));
    }
}

#[test]
fn a_bad_url_gets_an_error_that_names_the_cause_and_does_not_quote_it() {
    let database = Database::new();
    let url = |parameters| database.url(parameters);
    let cases = [
        (url("").replace("postgres:", "mysql:"), 2, "must start with postgres://"),
        (url("").replace(PASSWORD, &format!("a@{PASSWORD}")), 2, "write @ as %40"),
        (url("sslmode=on"), 2, "sslmode is disable"),
        (url("sslmode=verify-ca"), 2, "needs sslrootcert"),
        (url("helmline_lease=0"), 2, "helmline_lease is 1 to 3600 seconds"),
        (url("colour=red"), 2, "unknown option `colour`"),
        (format!("postgres://app:{PASSWORD}"), 2, "invalid value for option `port`"),
        (url("").replace(PASSWORD, &format!("{PASSWORD}x")), 1, "password authentication failed"),
        (url("").replace("/test_", "/none_"), 1, "does not exist"),
    ];
    for (url, code, cause) in cases {
        let run = one_shot(&url);
        assert_has(&run.stderr, cause);
        assert_lacks(&run.stderr, PASSWORD);
        assert_eq!(run.code, code, "{cause}");
    }
}
