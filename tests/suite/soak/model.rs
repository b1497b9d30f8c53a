//! A model that calls tools, stalls, breaks off and refuses, at random.

use parking_lot::Mutex;

use super::deck::Deck;
use crate::support::*;

/// The only text that a whole reply has.
pub const ANSWER: &str = "one two three";

type Card = fn() -> Step;

const REPLIES: &[(Card, usize)] = &[
    (|| text(ANSWER), 250),
    (|| Step { thinking: Some("hm".into()), ..text(ANSWER) }, 40),
    (|| text(ANSWER).dripping(), 10),
    (|| Step { thinking: Some("hm".into()), ..read("notes") }, 25),
    (|| calls([read("notes"), read("missing"), call("no such tool", json!({}))]), 10),
    (|| write(&format!("out/{}", &new_id()[..2]), "text"), 10),
    (|| bash("echo hello"), 6),
    (|| bash("(exec -a $MARKER sleep 300) &"), 2),
    (|| call("Bash", json!({"command": "exec -a $MARKER sleep 300", "timeout": 200})), 2),
    (|| status(429, "slow down"), 20),
    (|| status(500, "broken"), 5),
    (|| text(ANSWER).cut(), 8),
    (|| read("notes").cut(), 4),
    (|| Step::raw("data: {no JSON\n\n"), 2),
    (|| text(ANSWER).stalled(), 3),
    (Step::silent, 2),
    // More than a session may leave unread.
    (|| Step { text: vec!["x".repeat(50_000); 25], ..Step::default() }.cut_after(27), 1),
];

const MCP_CALLS: &[(Option<&str>, usize)] = &[(None, 12), (Some("mcp__s__echo"), 3), (Some("mcp__s__die"), 1)];

static DECKS: Mutex<(Deck<Card>, Deck<Option<&str>>)> = Mutex::new((Deck::new(REPLIES, 0), Deck::new(MCP_CALLS, 0)));

pub fn play(model: &Model, seed: usize) {
    *DECKS.lock() = (Deck::new(REPLIES, seed), Deck::new(MCP_CALLS, seed));
    model.otherwise(|request| {
        // A request for a summary has no tools.
        let Some(tools) = request["tools"].as_array() else { return text(ANSWER) };
        let (replies, mcp_calls) = &mut *DECKS.lock();
        let has_server = tools.len() > 3;
        match has_server.then(|| mcp_calls.draw()).flatten() {
            Some(name) => call(name, json!({})),
            None => replies.draw()(),
        }
    });
}
