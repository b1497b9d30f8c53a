//! Limits and prices of models. `scripts/refresh-catalog` generates the table, and `NOTICE` credits its sources.

use crate::config::ModelFacts;

/// Searched as text, so that a process pays only for the rows that it uses.
const TABLE: &str = include_str!("models.jsonl");

pub static ALIASES: [(&str, &str); 4] = [
    ("sonnet", "claude-sonnet-5-6"),
    ("opus", "claude-opus-5-6"),
    ("haiku", "claude-haiku-5-5"),
    ("fable", "claude-fable-5-2"),
];

/// Also finds a dated snapshot, such as `claude-haiku-4-5-20251001`.
pub fn find(id: &str) -> Option<ModelFacts> {
    let is_date = |suffix: &str| suffix.bytes().filter(u8::is_ascii_digit).count() == 6 && suffix.len() <= 8;
    row(id).or_else(|| row(id.split_once("-20").filter(|(_, suffix)| is_date(suffix))?.0))
}

fn row(id: &str) -> Option<ModelFacts> {
    let start = memchr::memmem::find(TABLE.as_bytes(), format!("{{\"id\":\"{id}\",").as_bytes())?;
    serde_json::from_str::<ModelFacts>(TABLE[start..].lines().next()?).ok().filter(|model| model.id == id)
}
