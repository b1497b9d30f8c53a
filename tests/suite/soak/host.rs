//! A restless host. It keeps every channel busy, and checks each answer against what it is owed.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{CHANNELS, deck::Deck, model::ANSWER};
use crate::support::*;

const MODELS: [&str; 4] = [MODEL, "haiku", "gpt-6-luna", "deepseek:deepseek-chat"];
const BAD_LINES: [&[u8]; 4] = [b"{\"type\":\"user\",\"mess\n", b"\xff\xfe\n", b"[1]\n", b"{\"type\":\"user\"}\n"];
const FAIR_ERRORS: [&str; 6] =
    ["interrupted", "session_ended", "rate_limit", "server_error", "network_error", "invalid_reply"];
/// Checking a frame against the schema costs more than making it.
const SCHEMA_CHECK_EVERY: usize = 64;

/// What goes with a prompt.
#[derive(Clone, Copy)]
enum Move {
    Nothing,
    SwitchModel,
    BadLine,
    SecondPrompt(&'static str),
    Withdraw,
    /// This request follows after a few of the channel's frames.
    Later(&'static str),
    Command(&'static str),
    Reopen,
    Resume,
    StopReading,
}

const MOVES: &[(Move, usize)] = &[
    (Move::Nothing, 140),
    (Move::SwitchModel, 25),
    (Move::BadLine, 15),
    (Move::SecondPrompt("later"), 8),
    (Move::SecondPrompt("next"), 8),
    (Move::SecondPrompt("now"), 8),
    (Move::Withdraw, 8),
    (Move::Later("interrupt"), 35),
    (Move::Later("end_session"), 4),
    (Move::Command("/clear"), 30),
    (Move::Command("/compact"), 8),
    (Move::Reopen, 5),
    (Move::Resume, 5),
    (Move::StopReading, 1),
];

#[derive(Default)]
struct Channel {
    is_open: bool,
    owed: usize,
    later: Option<(usize, &'static str)>,
    /// The last session in which a turn succeeded, so that it is stored.
    stored: Option<Value>,
}

struct Owed {
    channel: usize,
    /// A request's subtype, or a prompt's text.
    what: &'static str,
    since: Instant,
}

pub struct Host {
    pub agent: Agent,
    pub settled: usize,
    pub seen: BTreeMap<String, usize>,
    channels: Vec<Channel>,
    /// By id, so the oldest is the first.
    owed: BTreeMap<usize, Owed>,
    last_id: usize,
    errors_owed: usize,
    moves: Deck<Move>,
    server: Value,
    is_ending: bool,
}

impl Host {
    /// `marker` goes into the command line of each MCP server.
    pub fn open(mut agent: Agent, seed: usize, marker: &str) -> Self {
        agent.check = |line| {
            let is_sampled = (xxhash_rust::xxh3::xxh3_64(line.as_bytes()) as usize).is_multiple_of(SCHEMA_CHECK_EVERY);
            if is_sampled { check_frame(line) } else { serde_json::from_str(line).unwrap() }
        };
        let mut host = Self {
            agent,
            settled: 0,
            seen: BTreeMap::new(),
            channels: (0..CHANNELS).map(|_| Channel::default()).collect(),
            owed: BTreeMap::new(),
            last_id: 0,
            errors_owed: 0,
            moves: Deck::new(MOVES, seed),
            server: crate::mcp::server(&[marker]),
            is_ending: false,
        };
        (0..CHANNELS).for_each(|channel| host.make_move(channel));
        host
    }

    pub fn end_sessions(&mut self) {
        self.is_ending = true;
        (0..CHANNELS).for_each(|channel| self.request(channel, "end_session", json!({})));
        while !self.owed.is_empty() || self.errors_owed > 0 {
            self.take_frame();
        }
    }

    pub fn take_frame(&mut self) {
        let frame = self.agent.until(|_| true);
        self.agent.frames.clear();
        if let Some((id, Owed { channel, what, since })) = self.owed.first_key_value() {
            assert!(since.elapsed() < 2 * PATIENCE, "channel {channel} hangs in {what:?}, id {id}");
        }
        if frame["type"] == "error" {
            self.errors_owed = self.errors_owed.checked_sub(1).unwrap_or_else(|| panic!("for no bad line: {frame}"));
            return self.count("error");
        }
        let channel: usize = frame["channel"].as_str().unwrap().parse().unwrap();
        match frame[if frame["type"] == "system" { "subtype" } else { "type" }].as_str().unwrap() {
            "result" => self.take_result(channel, &frame),
            "command_lifecycle" if frame["state"] == "cancelled" => {
                self.settle(channel, &frame["command_uuid"]);
                self.count("withdrawn");
            }
            "control_response" => {
                let what = self.settle(channel, &frame["response"]["request_id"]);
                // The end of its session may overtake a reconnection.
                assert!(frame["response"]["subtype"] == "success" || what == "mcp_reconnect", "{what}: {frame}");
                self.count(what);
            }
            "control_request" => match self.moves.below(3) {
                0 => self.request(channel, "interrupt", json!({})),
                1 => self.agent.answer(&frame, json!({"behavior": "deny", "message": "no"})),
                _ => self.agent.answer(&frame, json!({"behavior": "allow"})),
            },
            "informational" if frame["content"].as_str().unwrap().contains("out of cheese") => {
                self.count("dead server");
                self.request(channel, "mcp_reconnect", json!({"serverName": "s"}));
            }
            "api_retry" => self.count(&format!("retry: {}", frame["error_status"])),
            "conversation_reset" => self.count("conversation_reset"),
            "compact_boundary" => self.count("compact_boundary"),
            _ => {}
        }
        match self.channels[channel].later.take() {
            Some((0, subtype)) => self.request(channel, subtype, json!({})),
            later => self.channels[channel].later = later.map(|(frames, subtype)| (frames - 1, subtype)),
        }
        if self.channels[channel].owed == 0 && !self.is_ending {
            self.make_move(channel);
        }
    }

    fn take_result(&mut self, channel: usize, result: &Value) {
        let ids = result["request_ids"].as_array().unwrap_or_else(|| panic!("it settles no prompt: {result}"));
        let prompts: Vec<_> = ids.iter().map(|id| self.settle(channel, id)).collect();
        self.settled += prompts.len();
        let was_cut_in = result["terminal_reason"].as_str().is_some_and(|reason| reason.starts_with("aborted_"));
        match result["error_code"].as_str() {
            Some("invalid_prompt") => assert_has(&result.to_string(), "there is no conversation to compact"),
            Some(code) => assert!(FAIR_ERRORS.contains(&code) && result["subtype"] != "success", "{result}"),
            None if was_cut_in || prompts[0].starts_with('/') => {}
            None => {
                assert_eq!(result["result"], ANSWER, "{result}");
                self.channels[channel].stored = Some(result["session_id"].clone());
            }
        }
        self.count(result["error_code"].as_str().unwrap_or("success"));
    }

    fn make_move(&mut self, channel: usize) {
        let chosen = self.moves.draw();
        self.channels[channel].later = None;
        if matches!(chosen, Move::Reopen | Move::Resume) {
            self.request(channel, "end_session", json!({}));
        }
        if !self.channels[channel].is_open {
            self.channels[channel].is_open = true;
            let resume = self.channels[channel].stored.take().filter(|_| matches!(chosen, Move::Resume));
            let options = json!({"resume": resume, "include_partial_messages": channel % 5 == 1});
            let servers = channel.is_multiple_of(10).then(|| json!({"s": self.server}));
            self.request(channel, "initialize", json!({"options": options, "mcpServers": servers}));
        }
        self.prompt(channel, if let Move::Command(command) = chosen { command } else { "go" }, "later");
        match chosen {
            Move::Nothing | Move::Command(_) | Move::Reopen | Move::Resume => {}
            Move::SwitchModel => {
                let model = MODELS[self.moves.below(MODELS.len())];
                self.request(channel, "set_model", json!({"model": model}));
            }
            Move::BadLine => {
                self.agent.send_bytes(BAD_LINES[self.moves.below(BAD_LINES.len())]);
                self.errors_owed += 1;
            }
            Move::SecondPrompt(priority) => self.prompt(channel, "and this", priority),
            Move::Withdraw => {
                self.prompt(channel, "never mind", "later");
                self.request(channel, "cancel_async_message", json!({"message_uuid": self.last_id.to_string()}));
            }
            Move::Later(subtype) => self.channels[channel].later = Some((self.moves.below(6), subtype)),
            Move::StopReading => std::thread::sleep(Duration::from_millis(50)),
        }
    }

    fn prompt(&mut self, channel: usize, text: &'static str, priority: &str) {
        let id = self.owe(channel, text);
        let fields = json!({"channel": channel.to_string(), "request_id": id, "uuid": id, "priority": priority});
        self.agent.prompt_with(text, fields);
    }

    fn request(&mut self, channel: usize, subtype: &'static str, mut request: Value) {
        if !self.channels[channel].is_open {
            return;
        }
        self.channels[channel].is_open = subtype != "end_session";
        request["subtype"] = subtype.into();
        let (id, channel) = (self.owe(channel, subtype), channel.to_string());
        self.agent.send(json!({"type": "control_request", "channel": channel, "request_id": id, "request": request}));
    }

    fn owe(&mut self, channel: usize, what: &'static str) -> String {
        self.last_id += 1;
        self.channels[channel].owed += 1;
        self.owed.insert(self.last_id, Owed { channel, what, since: Instant::now() });
        self.last_id.to_string()
    }

    fn settle(&mut self, channel: usize, id: &Value) -> &'static str {
        let owed = self.owed.remove(&id.as_str().unwrap().parse().unwrap());
        let owed = owed.unwrap_or_else(|| panic!("{id} was settled twice"));
        assert_eq!(owed.channel, channel, "{id} was settled on another channel");
        self.channels[channel].owed -= 1;
        owed.what
    }

    fn count(&mut self, what: &str) {
        *self.seen.entry(what.into()).or_default() += 1;
    }
}
