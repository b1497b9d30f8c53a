//! Traces, as a collector on loopback decodes them.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::Arc,
};

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{AnyValue, KeyValue, any_value},
};
use parking_lot::Mutex;
use prost::Message;
use rustix::process::Signal;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

use crate::support::*;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const TURN: &str = "invoke_agent helmline";
const CHAT_SPAN: &str = "chat claude-sonnet-4-6";
const ERROR: i32 = 2;

type HeadAndBody = (String, Vec<u8>);

struct Collector {
    url: String,
    requests: Arc<Mutex<Vec<HeadAndBody>>>,
}

impl Collector {
    fn start() -> Self {
        Self::serving("http", |socket| socket)
    }

    fn serving<S: Read + Write>(scheme: &str, wrap: impl Fn(TcpStream) -> S + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let collector = Self { url, requests: Arc::default() };
        let requests = collector.requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming() {
                let (mut socket, mut head) = (BufReader::new(wrap(socket.unwrap())), String::new());
                while socket.read_line(&mut head).is_ok_and(|bytes| bytes > 2) {}
                let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) else {
                    continue;
                };
                let mut body = vec![0; length.parse().unwrap()];
                socket.read_exact(&mut body).unwrap();
                requests.lock().push((head, body));
                let _ =
                    socket.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
            }
        });
        collector
    }

    fn command(&self, case: &Case, variables: &[(&str, &str)]) -> Command {
        let mut command = case.command(&PROCESS_MODE);
        command.args(SHELL).env(ENDPOINT, &self.url).envs(variables.iter().copied());
        command
    }

    fn agent(&self, case: &Case, variables: &[(&str, &str)]) -> Agent {
        Agent::spawn(&mut self.command(case, variables))
    }

    /// In the order of their ends, each with its own and its resource's attributes as fields.
    fn spans(&self) -> Vec<Value> {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let (requests, mut spans) = (self.requests.lock(), Vec::new());
        let decoded = requests.iter().map(|(_, body)| ExportTraceServiceRequest::decode(&body[..]).unwrap());
        for group in decoded.flat_map(|request| request.resource_spans) {
            let resource = group.resource.unwrap().attributes;
            for span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
                let status = span.status.unwrap();
                let mut fields = json!({
                    "name": span.name, "kind": span.kind, "status": status.code, "message": status.message,
                    "trace": hex(&span.trace_id), "id": hex(&span.span_id), "parent": hex(&span.parent_span_id),
                    "state": span.trace_state,
                });
                for KeyValue { key, value, .. } in span.attributes.iter().chain(&resource) {
                    fields[key] = plain(value.as_ref().unwrap());
                }
                spans.push(fields);
            }
        }
        spans
    }

    fn named(&self, name: &str) -> Vec<Value> {
        self.spans().into_iter().filter(|span| span["name"] == name).collect()
    }

    fn everything(&self) -> String {
        self.requests.lock().iter().map(|(_, body)| String::from_utf8_lossy(body).into_owned()).collect()
    }
}

fn plain(value: &AnyValue) -> Value {
    match value.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::ArrayValue(list) => list.values.iter().map(plain).collect(),
        other => panic!("unexpected attribute: {other:?}"),
    }
}

fn parsed(attribute: &Value) -> Value {
    attribute.as_str().unwrap().parse().unwrap()
}

/// A parent whose ids repeat one digit.
fn traceparent(digit: &str) -> String {
    format!("00-{}-{}-01", digit.repeat(32), digit.repeat(16))
}

#[test]
fn a_turn_holds_its_model_calls_and_tools_with_genai_attributes_and_no_text() {
    let (collector, case) = (Collector::start(), Case::new());
    let mut agent = collector.agent(&case, &[]);
    let cached = Step { usage: Some([5, 7, 100, 20]), ..bash("echo private-output") };
    case.model.script([cached, read("private-path"), text("private-answer")]);
    agent.prompt("private-prompt");
    let session = agent.result()["session_id"].clone();
    agent.finish();

    let spans = collector.spans();
    let names: Vec<&Value> = spans.iter().map(|span| &span["name"]).collect();
    assert_eq!(names, [CHAT_SPAN, "execute_tool Bash", CHAT_SPAN, "execute_tool Read", CHAT_SPAN, TURN]);
    let (turn, children) = spans.split_last().unwrap();
    let expected = json!({
        "kind": 1, "status": 0, "parent": "", "service.name": "helmline", "gen_ai.operation.name": "invoke_agent",
        "gen_ai.conversation.id": session, "gen_ai.provider.name": "anthropic", "gen_ai.usage.input_tokens": 325,
    });
    assert_fields(turn, expected);
    for child in children {
        assert_fields(child, json!({"trace": turn["trace"], "parent": turn["id"], "gen_ai.conversation.id": session}));
    }
    let reply = &agent.all("assistant")[0]["message"];
    let expected = json!({
        "kind": 3, "status": 0, "gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": MODEL, "gen_ai.request.max_tokens": case.model.last().body["max_tokens"],
        "gen_ai.response.id": reply["id"], "gen_ai.response.model": reply["model"],
        "gen_ai.response.finish_reasons": ["tool_use"], "server.address": "127.0.0.1",
        "gen_ai.usage.input_tokens": 125, "gen_ai.usage.output_tokens": 7,
        "gen_ai.usage.cache_read.input_tokens": 100, "gen_ai.usage.cache_write.input_tokens": 20,
    });
    assert_fields(&spans[0], expected);
    let call_id = &reply["content"][0]["id"];
    assert_fields(&spans[1], json!({"status": 0, "gen_ai.tool.name": "Bash", "gen_ai.tool.call.id": call_id}));
    assert_fields(&spans[3], json!({"status": ERROR, "error.type": "tool_error"}));
    assert_lacks(&collector.everything(), "private");
}

#[test]
fn a_subagents_turn_nests_in_the_call_that_started_it() {
    let (collector, case) = (Collector::start(), Case::new());
    let mut agent = collector.agent(&case, &[("TRACEPARENT", &traceparent("1"))]);
    let task = call("Agent", json!({"description": "look", "prompt": "look around"}));
    case.turn(&mut agent, [task, bash("true"), text("report"), text("done")]);
    agent.finish();
    let chain = [TURN, "execute_tool Agent", "invoke_agent general-purpose", "execute_tool Bash"];
    chain.iter().fold(json!("1".repeat(16)), |parent, name| {
        let span = &collector.named(name)[0];
        assert_fields(span, json!({"trace": "1".repeat(32), "parent": parent}));
        span["id"].clone()
    });
}

#[test]
fn failures_are_marked_and_sigterm_still_sends_them() {
    let (collector, case) = (Collector::start(), Case::new());
    let mut agent = collector.agent(&case, &[]);
    case.turn(&mut agent, [status(529, "busy"), text("fine")]);
    case.turn(&mut agent, [status(400, "private-prompt is bad")]);
    case.model.script([Step::silent()]);
    agent.prompt("go");
    case.model.wait_for_request(4);
    agent.signal(Signal::TERM);
    assert_eq!(agent.wait(), 130);
    let errors = |name| collector.named(name).iter().map(|span| span["error.type"].clone()).collect::<Value>();
    assert_eq!(errors(CHAT_SPAN), json!(["overloaded", null, "invalid_request", "terminated"]));
    assert_eq!(errors(TURN), json!([null, "invalid_request", "terminated"]));
    assert!(collector.spans().iter().all(|span| (span["status"] == ERROR) == span["error.type"].is_string()));
    assert_lacks(&collector.everything(), "private");
}

#[test]
fn each_session_has_its_own_parent_which_the_host_can_change() {
    let (collector, case) = (Collector::start(), Case::new());
    case.model.otherwise(|_| text("fine"));
    let mut agent = collector.agent(&case, &[("TRACEPARENT", &traceparent("1")), ("TRACESTATE", "host=a")]);
    agent.control("initialize", json!({"channel": "b", "options": {"env": {"TRACEPARENT": traceparent("2")}}}));
    let unsampled = traceparent("4").replace("-01", "-00");
    let turns = [(None, None), (Some("b"), None), (Some("b"), Some(traceparent("3"))), (None, None)];
    for (channel, parent) in turns.into_iter().chain([(None, Some(unsampled)), (None, Some("nonsense".into()))]) {
        if let Some(parent) = parent {
            let variables = json!({"TRACEPARENT": parent});
            agent.send(json!({"type": "update_environment_variables", "variables": variables, "channel": channel}));
        }
        agent.prompt_with("go", json!({"channel": channel}));
        assert_eq!(agent.result()["result"], "fine");
    }
    agent.finish();
    let turns = collector.named(TURN);
    for (turn, digit) in turns.iter().zip(["1", "2", "3", "1"]) {
        assert_fields(turn, json!({"trace": digit.repeat(32), "parent": digit.repeat(16), "state": "host=a"}));
    }
    assert_eq!((turns.len(), collector.spans().len(), &turns[4]["parent"]), (5, 10, &json!("")));
}

#[test]
fn text_is_sent_on_request_within_limits_and_without_credentials() {
    let (collector, case) = (Collector::start(), Case::new());
    let mut agent = collector.agent(&case, &[(CAPTURE, "SPAN_ONLY")]);
    case.write("keys.txt", format!("the key is {KEY}"));
    case.model.script([read("keys.txt"), read("absent.txt"), text("an answer")]);
    agent.prompt("a question");
    agent.result();
    for _ in 0..8 {
        case.model.script([text("fine")]);
        agent.prompt("long ".repeat(4000));
        agent.result();
    }
    agent.finish();

    let (calls, tools) = (collector.named(CHAT_SPAN), collector.named("execute_tool Read"));
    let input = parsed(&calls[1]["gen_ai.input.messages"]);
    assert_has(&input[0].to_string(), r#"{"type":"text","content":"a question"}"#);
    let call = json!({"type": "tool_call", "name": "Read", "arguments": {"file_path": "keys.txt"}});
    assert_fields(&input[1]["parts"][0], call);
    assert_fields(&input[2]["parts"][0], json!({"type": "tool_call_response", "id": tools[0]["gen_ai.tool.call.id"]}));
    let answer =
        json!({"role": "assistant", "parts": [{"type": "text", "content": "an answer"}], "finish_reason": "end_turn"});
    assert_eq!(parsed(&calls[2]["gen_ai.output.messages"]), json!([answer]));
    assert_eq!(parsed(&calls[0]["gen_ai.system_instructions"])[0]["type"], "text");
    assert_eq!(parsed(&tools[0]["gen_ai.tool.call.arguments"]), json!({"file_path": "keys.txt"}));
    assert_has(&tools[0]["gen_ai.tool.call.result"].to_string(), "the key is [credential hidden]");
    assert_has(&tools[1]["message"].to_string(), "absent.txt");
    assert!(parsed(&calls[10]["gen_ai.input.messages"]).to_string().len() < 42 << 10);
    assert_lacks(&collector.everything(), KEY);
}

#[test]
fn headers_reach_the_collector_alone_and_the_traces_endpoint_and_service_name_are_used() {
    const TOKEN: &str = "otlp-secret-0123456789";
    let (collector, case) = (Collector::start(), Case::new());
    let (url, headers) = (format!("{}/own/path", collector.url), format!("authorization=Bearer%20{TOKEN}"));
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url.as_str()),
        ("OTEL_EXPORTER_OTLP_HEADERS", &headers),
        ("OTEL_SERVICE_NAME", "reviewer"),
        ("OTEL_RESOURCE_ATTRIBUTES", "team=tools"),
    ];
    let mut agent = Agent::spawn(collector.command(&case, &variables).arg("--debug=trace"));
    case.write("leak.txt", TOKEN);
    let [variables, _] = case.tools(&mut agent, [bash("env"), read("leak.txt")]);
    assert_lacks(variables.ok(), "OTLP_HEADERS");
    agent.close_stdin();
    assert_eq!(agent.wait(), 0);
    let head = collector.requests.lock()[0].0.clone();
    for expected in
        ["POST /own/path ", "content-type: application/x-protobuf", &format!("authorization: Bearer {TOKEN}")]
    {
        assert_has(&head, expected);
    }
    assert_fields(&collector.named(TURN)[0], json!({"service.name": "reviewer", "team": "tools"}));
    [agent.stderr(), json!(agent.frames).to_string()].iter().for_each(|text| assert_lacks(text, TOKEN));
}

#[test]
fn nothing_is_sent_unless_asked_for_and_what_cannot_be_done_gets_a_notice() {
    let (collector, case) = (Collector::start(), Case::new());
    case.model.otherwise(|_| text("fine"));
    let one_shot = |variable: &str, value: &str, flags: &[&str]| {
        let mut command = case.command(&["-p", "hello"]);
        let run = run(command.args(flags).env(ENDPOINT, &collector.url).env(variable, value), b"");
        assert_eq!((run.code, run.stdout.as_str()), (0, "fine\n"));
        run.stderr
    };
    for (variable, value) in [(ENDPOINT, ""), ("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")] {
        assert_eq!(one_shot(variable, value, &[]), "");
    }
    assert_has(&one_shot("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", &[]), "the OTLP protocol grpc is not supported");
    assert_has(&one_shot("OTEL_TRACES_EXPORTER", "zipkin", &[]), "is zipkin, and helmline has only otlp");
    assert_has(&one_shot(ENDPOINT, &collector.url.replace("http://", ""), &[]), "no http:// or https:// URL");
    let with_login = one_shot(ENDPOINT, &collector.url.replace("//", "//me:heron@"), &[]);
    assert_has(&with_login, "holds a login");
    assert_lacks(&with_login, "heron");
    assert_has(&one_shot("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "me.crt", &[]), "are not supported");
    let settings = json!({"env": {ENDPOINT: collector.url}}).to_string();
    assert_has(&one_shot(ENDPOINT, "", &["--settings", &settings]), "only in the environment that helmline starts");
    assert!(collector.requests.lock().is_empty());

    assert_eq!(one_shot("OTEL_TRACES_EXPORTER", "otlp", &[]), "");
    assert_has(&collector.requests.lock()[0].0, "POST /v1/traces ");
}

#[test]
#[allow(deprecated)]
fn a_collector_behind_tls_gets_spans_only_if_its_certificate_is_trusted() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=collector \
                   -keyout key -out crt -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert_eq!(run(case.program("sh").args(["-c", certify]), b"").code, 0);
    let (certificate, key) = (case.work.join("crt"), PrivateKeyDer::from_pem_file(case.work.join("key")).unwrap());
    helmline::support::tls::install();
    let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
    let tls = Arc::new(rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let collector = Collector::serving("https", move |socket| {
        rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), socket)
    });

    let mut distrustful = collector.agent(&case, &[]);
    case.still_works(&mut distrustful);
    distrustful.finish();
    assert!(collector.requests.lock().is_empty());
    let trust = ("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate.to_str().unwrap());
    let mut agent = collector.agent(&case, &[trust, ("OTEL_BSP_SCHEDULE_DELAY", "1")]);
    case.still_works(&mut agent);
    eventually("the turn's span", || collector.spans().iter().any(|span| span["name"] == TURN));
}

#[test]
fn a_collector_that_never_answers_holds_up_neither_turns_nor_the_exit() {
    let (silent, case) = (TcpListener::bind("127.0.0.1:0").unwrap(), Case::new());
    let mut command = case.command(&PROCESS_MODE);
    command.env(ENDPOINT, format!("http://{}", silent.local_addr().unwrap()));
    // An export would wait far longer than a test does, and the queue fills at once.
    command.env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000").env("OTEL_BSP_MAX_QUEUE_SIZE", "2");
    let mut agent = Agent::spawn(command.env("OTEL_BSP_SCHEDULE_DELAY", "1"));
    case.still_works(&mut agent);
    let _unanswered = silent.accept().unwrap();
    (0..10).for_each(|_| drop(case.still_works(&mut agent)));
    agent.finish();
}
