//! Parsing the lines of stdin as frames.

use std::{collections::BTreeMap, io};

use serde_json::{Value, value::RawValue};
use tokio::sync::mpsc;

use crate::{
    frontend::lines,
    protocol::{ControlResponse, ErrorCode, Failure, HostRequest, InputFrame, Options, Role, Routed},
    support::json,
};

pub type Line = Result<Routed<InputFrame>, Rejected>;

/// A line that cannot be accepted.
pub struct Rejected {
    pub kind: RejectedKind,
    pub request_id: Option<String>,
    pub channel: Option<String>,
    pub failure: Failure,
}

#[derive(PartialEq)]
pub enum RejectedKind {
    Initialize,
    /// Its sender waits for a `control_response`, not for an `error` frame.
    Request,
    Other,
}

/// The receiver ends at the end of stdin.
pub(super) fn read_stdin() -> io::Result<mpsc::Receiver<Line>> {
    lines::read_stdin(|line| parse(line.map_err(|failure| unreadable(failure.code, failure.message))?))
}

/// On its own, a frame would also take a number for the type at that position.
#[derive(serde::Deserialize)]
struct Typed {
    #[serde(rename = "type")]
    _name: String,
}

pub fn parse(text: &str) -> Line {
    match json::parse::<Typed>(text).and_then(|_| json::parse::<Routed<InputFrame>>(text)) {
        Ok(Routed { frame: InputFrame::User(prompt), .. }) if prompt.message.role != Role::User => {
            diagnose(text, ErrorCode::InvalidFrame, "message.role must be \"user\"")
        }
        Ok(Routed { frame: InputFrame::ControlRequest { request: HostRequest::Unknown, .. }, .. }) => {
            diagnose(text, ErrorCode::UnsupportedRequest, "this version has no such request")
        }
        Ok(frame) => Ok(frame),
        Err(error) => diagnose(text, ErrorCode::InvalidFrame, &bad_option(text).unwrap_or_else(|| error.to_string())),
    }
}

/// A frame's own error does not say which field it is about.
fn bad_option(text: &str) -> Option<String> {
    let field = |object: &str, name: &str| json::parse::<BTreeMap<String, Box<RawValue>>>(object).ok()?.remove(name);
    let options: Value = json::parse(field(field(text, "request")?.get(), "options")?.get()).ok()?;
    serde_path_to_error::deserialize::<_, Option<Options>>(options).err().map(|error| format!("options.{error}"))
}

/// The strings of the first `depth` levels. The rest may be too deep, or hold too large a number, to be read.
fn outline(text: &str, depth: u32) -> serde_json::Result<Value> {
    let raw: Box<RawValue> = json::parse(text)?;
    match raw.get().as_bytes().first() {
        Some(b'"') => json::parse(raw.get()),
        Some(b'{') if depth > 0 => {
            let fields: BTreeMap<String, Box<RawValue>> = json::parse(raw.get())?;
            fields.into_iter().map(|(name, field)| Ok((name, outline(field.get(), depth - 1)?))).collect()
        }
        _ => Ok(Value::Null),
    }
}

/// Finds out as much as a bad line allows, so that whoever waits for its answer gets one.
fn diagnose(text: &str, code: ErrorCode, reason: &str) -> Line {
    let frame = outline(text, 2)
        .map_err(|error| unreadable(ErrorCode::InvalidJson, format!("the line is not valid JSON: {error}")))?;
    let string = |value: &Value| value.as_str().map(str::to_owned);
    let (channel, subtype) = (string(&frame["channel"]), frame["request"]["subtype"].as_str());
    let kind = match (frame["type"].as_str(), subtype, string(&frame["response"]["request_id"])) {
        (Some("control_response"), _, Some(request_id)) => {
            let response = ControlResponse::Error { request_id, error: reason.into(), error_code: None };
            return Ok(Routed { frame: InputFrame::ControlResponse { response }, channel });
        }
        (Some("control_request"), Some("initialize"), _) => RejectedKind::Initialize,
        (Some("control_request"), Some(_), _) | (Some("update_environment_variables"), _, _) => RejectedKind::Request,
        _ => RejectedKind::Other,
    };
    let message = match subtype.or(frame["type"].as_str()) {
        Some(name) => format!("{name}: {reason}"),
        None => "a frame must be a JSON object with a string in \"type\"".into(),
    };
    Err(Rejected { kind, request_id: string(&frame["request_id"]), channel, failure: Failure::new(code, message) })
}

fn unreadable(code: ErrorCode, message: String) -> Rejected {
    Rejected { kind: RejectedKind::Other, request_id: None, channel: None, failure: Failure::new(code, message) }
}
