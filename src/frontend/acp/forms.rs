//! Questions for the user, from the model or an MCP server, as forms in the editor.

use agent_client_protocol::v1::schema::{CreateElicitationRequest, ElicitationFormMode, ElicitationSessionScope};
use serde_json::{Map, Value, json};

use super::editor::Thread;
use crate::{frontend::display, protocol::CanUseTool};

/// The answer has the form that MCP gives it: an `action`, and the `content` if that is `accept`.
pub(super) async fn fill(thread: &Thread, message: String, schema: Value) -> Result<Value, String> {
    if !thread.editor.shows_forms() {
        return Err("the editor shows no forms".into());
    }
    let schema = serde_json::from_value(schema).map_err(|error| format!("the form cannot be shown ({error})"))?;
    let form = ElicitationFormMode::new(ElicitationSessionScope::new(thread.session_id()), schema);
    let response =
        thread.editor.connection.send_request(CreateElicitationRequest::new(form, message)).block_task().await;
    response
        .map(|response| json!(response))
        .map_err(|error| format!("the editor failed to ask the user ({})", error.message))
}

pub(super) async fn ask_questions(thread: &Thread, CanUseTool { input, .. }: CanUseTool) -> Result<Value, String> {
    let questions = input["questions"].as_array().cloned().unwrap_or_default();
    let named =
        || questions.iter().enumerate().map(|(position, question)| (format!("question_{}", position + 1), question));
    let fields = |(name, question): (String, &Value)| {
        [(format!("{name}_own"), json!({"type": "string", "title": "Or in your own words"})), (name, field(question))]
    };
    let schema = json!({"type": "object", "properties": named().flat_map(fields).collect::<Map<_, _>>()});
    let form = fill(thread, "The agent has questions.".into(), schema).await?;
    let answer = |(name, question): (String, &Value)| {
        let (chosen, own) = (&form["content"][&name], &form["content"][format!("{name}_own")]);
        let given = chosen.as_array().into_iter().flatten().chain([chosen, own]).filter_map(Value::as_str);
        let words = given.filter(|words| !words.trim().is_empty()).collect::<Vec<_>>().join(", ");
        Some((question["question"].as_str().filter(|_| !words.is_empty())?.to_owned(), words.into()))
    };
    Ok(display::answered(input, named().filter(|_| form["action"] == "accept").filter_map(answer).collect()))
}

fn field(question: &Value) -> Value {
    let option = |option: &Value| json!({"const": option["label"], "title": option["label"], "description": option["description"]});
    let options: Vec<Value> = question["options"].as_array().into_iter().flatten().map(option).collect();
    if question["multiSelect"] == true {
        json!({"type": "array", "title": question["question"], "items": {"anyOf": options}})
    } else {
        json!({"type": "string", "title": question["question"], "oneOf": options})
    }
}
