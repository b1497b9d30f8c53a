//! What the targets share.

pub mod json_lines;
#[path = "../../tests/suite/support/validity.rs"]
mod validity;

use helmline::{
    config::{Config, Environment},
    history::History,
    protocol::Block,
};
use serde_json::{Value, json};

/// A session's settings, with an empty folder as its home and workspace.
pub fn config(mut options: Value) -> Config {
    let folder = std::env::temp_dir().join("helmline-fuzz");
    std::fs::create_dir_all(&folder).unwrap();
    options["workdir"] = json!(folder);
    let keys = ["ANTHROPIC", "OPENAI", "OPENROUTER", "DEEPSEEK", "GEMINI"].map(|name| format!("{name}_API_KEY"));
    let variables = keys.into_iter().map(|name| (name.into(), "none".into())).chain([("HOME".into(), folder.into())]);
    Config::resolve(serde_json::from_value(options).unwrap(), &Environment::new(variables)).unwrap()
}

/// Media are left out, since only a provider can tell whether it takes their bytes.
pub fn assert_valid_history(history: &mut History) {
    let mut messages = history.for_request().messages.to_vec();
    messages.iter_mut().for_each(|message| message.for_each_medium(|medium| *medium = Block::text("medium")));
    let request = json!({"model": "any", "stream": true, "max_tokens": 1, "messages": messages});
    assert_valid_request("/v1/messages", request);
}

/// Any signature passes, since it is the provider's own.
pub fn assert_valid_request(path: &str, mut body: Value) {
    fn sign(value: &mut Value, signature: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| sign(item, signature)),
            Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match name.as_str() {
                "signature" | "encrypted_content" if field.is_string() => *field = signature.into(),
                _ => sign(field, signature),
            }),
            _ => {}
        }
    }
    let signature = validity::signature(&body);
    sign(&mut body, &signature);
    assert_eq!(validity::check(path, &body), Ok(()), "{body}");
}
