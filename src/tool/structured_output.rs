//! StructuredOutput: how the model gives an answer that must fit the host's schema.

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput};
use crate::{permission::Access, provider::ToolSpec, support::text};

const DESCRIPTION: &str = "Give your final answer. Call this once, when the work is done; it ends your turn.";
const MAX_REPORTED_FAULTS: usize = 10;

/// What a schema cannot say. The error tells the model what to correct.
type Check = dyn Fn(&Value) -> Result<(), String> + Send + Sync;

pub struct StructuredOutput {
    check: Box<Check>,
    spec: ToolSpec,
    validator: jsonschema::Validator,
    /// A tool's input must be an object, so any other value travels inside one.
    is_wrapped: bool,
    answer: Mutex<Option<Value>>,
}

impl StructuredOutput {
    pub const NAME: &str = "StructuredOutput";

    /// The error follows the schema's name.
    pub fn new(schema: &Value) -> Result<Self, String> {
        let invalid = |error| format!("is no valid JSON Schema: {error}");
        let validator = jsonschema::options().should_validate_formats(true).build(schema).map_err(invalid)?;
        let is_wrapped =
            schema["type"] != "object" || ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.get(key).is_some());
        let input_schema = if is_wrapped { wrapped(schema.clone()) } else { schema.clone() };
        let spec = ToolSpec { name: Self::NAME.into(), description: DESCRIPTION.into(), input_schema };
        Ok(Self { check: Box::new(|_| Ok(())), spec, validator, is_wrapped, answer: Mutex::default() })
    }

    pub fn with_check(self, check: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self { check: Box::new(check), ..self }
    }

    /// The valid answer that was given since the last call, if any.
    pub fn take(&self) -> Option<Value> {
        self.answer.lock().take()
    }

    /// Some models write the value as their reply, in place of the call.
    pub fn parse_reply(&self, reply: &str) -> Option<Value> {
        serde_json::from_str(reply).ok().filter(|value| self.validator.is_valid(value) && (self.check)(value).is_ok())
    }
}

/// Definitions move to the top, where references look for them.
fn wrapped(mut schema: Value) -> Value {
    let mut wrapper = json!({"type": "object", "required": ["value"]});
    for key in ["$defs", "definitions", "$schema"] {
        if let Some(moved) = schema.as_object_mut().and_then(|fields| fields.remove(key)) {
            wrapper[key] = moved;
        }
    }
    wrapper["properties"] = json!({"value": schema});
    wrapper
}

#[async_trait]
impl Tool for StructuredOutput {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, mut input: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let value = if self.is_wrapped {
            input.get_mut("value").ok_or("The answer goes in the field value.")?.take()
        } else {
            input
        };
        let describe = |fault: jsonschema::ValidationError| {
            format!("at '{}': {}", fault.instance_path(), text::clip(&fault.to_string(), 500))
        };
        let faults: Vec<String> = self.validator.iter_errors(&value).take(MAX_REPORTED_FAULTS).map(describe).collect();
        if !faults.is_empty() {
            return Err(
                format!("That does not fit the schema. Correct it and call again.\n{}", faults.join("\n")).into()
            );
        }
        (self.check)(&value).map_err(|why| format!("That cannot be used: {why}. Correct it and call again."))?;
        *self.answer.lock() = Some(value);
        Ok(ToolOutput::text("The answer was accepted.".into(), json!({})))
    }
}
