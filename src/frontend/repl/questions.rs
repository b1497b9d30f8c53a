//! Questions for the user, from the model or an MCP server.

use serde_json::{Map, Value, json};

use super::{Break, console::Console};
use crate::frontend::{
    display,
    terminal::{BOLD, CYAN, DIM, Line, PLAIN},
};

/// AskUserQuestion. The answer is an `Approval`.
pub(super) async fn of_model(input: Value, console: &mut Console) -> Result<Value, Break> {
    let mut answers = Map::new();
    for question in items(&input["questions"]) {
        let (screen, options) = (&mut console.screen, items(&question["options"]));
        screen.gap();
        screen.say(BOLD, words(&question["question"]));
        for (option, number) in options.iter().zip(1..) {
            let line =
                Line::new(PLAIN, words(&option["label"])).and(DIM, &format!("  {}", words(&option["description"])));
            screen.print(Line::new(CYAN, &format!("{number:>3}  ")).hang(&line, screen.width()));
        }
        let takes_many = question["multiSelect"] == true;
        let prompt = if takes_many { "Numbers, or your own words: " } else { "Number, or your own words: " };
        let typed = console.ask(prompt).await?;
        let label = |number: &str| Some(words(&options.get(number.parse::<usize>().ok()?.checked_sub(1)?)?["label"]));
        let labels: Option<Vec<&str>> = typed.split([',', ' ']).filter(|word| !word.is_empty()).map(label).collect();
        let answer = labels.map_or(typed.clone(), |labels| labels.join(", "));
        answers.extend((!answer.is_empty()).then(|| (words(&question["question"]).into(), answer.into())));
    }
    Ok(display::answered(input, answers))
}

/// An MCP server's form, a field at a time. The answer has the form that MCP gives it.
pub(super) async fn of_server(message: &str, schema: &Value, console: &mut Console) -> Result<Value, Break> {
    console.screen.say(BOLD, message);
    if console.choose("Answer it?", &["yes", "no"]).await? == "no" {
        return Ok(json!({"action": "decline"}));
    }
    let mut content = Map::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let may_skip = field.get("default").is_some() || !items(&schema["required"]).contains(&json!(name));
        let (choices, kind) = (choices(field), words(&field["type"]));
        let expected = match kind {
            _ if !choices.is_empty() => choices.join(", "),
            "boolean" => "y or n".into(),
            _ => kind.into(),
        };
        console.screen.say(DIM, words(&field["description"]));
        let default = field.get("default").map(|default| format!("; default {default}")).unwrap_or_default();
        let prompt = format!("{} ({expected}{default}): ", field["title"].as_str().unwrap_or(name));
        loop {
            let typed = console.ask_again(&prompt).await?;
            match value_of(&typed, kind, &choices) {
                _ if typed.is_empty() && may_skip => break,
                Some(value) if !typed.is_empty() => break content.extend([(name.clone(), value)]),
                _ => {}
            }
        }
    }
    Ok(json!({"action": "accept", "content": content}))
}

fn choices(field: &Value) -> Vec<&str> {
    let field = field.get("items").unwrap_or(field);
    let titled = ["oneOf", "anyOf"].into_iter().flat_map(|key| items(&field[key])).map(|choice| &choice["const"]);
    items(&field["enum"]).iter().chain(titled).filter_map(Value::as_str).collect()
}

/// `None` if what was typed does not fit the field.
fn value_of(typed: &str, kind: &str, choices: &[&str]) -> Option<Value> {
    let text = |text: &str| (choices.is_empty() || choices.contains(&text)).then(|| json!(text));
    match (kind, typed.to_lowercase().as_str()) {
        ("boolean", "y" | "yes" | "true") => Some(true.into()),
        ("boolean", "n" | "no" | "false") => Some(false.into()),
        ("boolean", _) => None,
        ("integer", _) => typed.parse::<i64>().ok().map(Into::into),
        ("number", _) => typed.parse().ok().map(Value::Number),
        ("array", _) => typed.split(',').map(str::trim).map(text).collect(),
        _ => text(typed),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn words(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}
