//! A server's result, as content that a provider takes and a frame can hold.

use serde_json::{Value, json};

use crate::{
    history::image,
    protocol::{Block, Content, MediaSource},
    tool::{ToolError, ToolOutput, Workspace},
};

const MAX_TEXT_BYTES: usize = 48 << 10;
/// More would not fit the 1 MiB line that some hosts can read.
const MAX_IMAGE_BYTES: usize = 820 << 10;

pub(super) fn to_output(result: Value, workspace: &Workspace) -> Result<ToolOutput, ToolError> {
    let (mut texts, mut images, mut room) = (Vec::<String>::new(), Vec::new(), MAX_IMAGE_BYTES);
    let mut add_image =
        |data: &Value, texts: &mut Vec<String>| match fitted_image(data.as_str().unwrap_or_default().into(), &mut room)
        {
            Ok(image) => images.push(image),
            Err(reason) => texts.push(format!("[An image was left out: {reason}.]")),
        };
    for item in result["content"].as_array().into_iter().flatten() {
        let string = |value: &Value| value.as_str().map(str::to_owned);
        match (
            item["type"].as_str().unwrap_or_default(),
            string(&item["text"]).or_else(|| string(&item["resource"]["text"])),
        ) {
            (_, Some(text)) => texts.push(text),
            ("image", _) => add_image(&item["data"], &mut texts),
            ("resource", _) if item["resource"]["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/")) => {
                add_image(&item["resource"]["blob"], &mut texts);
            }
            ("resource_link", _) => texts.push(format!("[A link to the resource {}]", item["uri"])),
            (kind, _) => texts.push(format!("[Content of the kind {kind} was left out.]")),
        }
    }
    // A server should repeat its structured content as text, but some do not.
    texts.extend(result.get("structuredContent").filter(|_| texts.is_empty()).map(Value::to_string));
    let text = workspace.bounded(texts.join("\n"), MAX_TEXT_BYTES);
    if result["isError"] == true {
        return Err(text.into());
    }
    let details = json!([{"type": "text", "text": text}]);
    let content = if images.is_empty() {
        Content::Text(text)
    } else {
        Content::Blocks([vec![Block::Text { text }], images].concat())
    };
    Ok(ToolOutput { content, details })
}

fn fitted_image(data: String, room: &mut usize) -> Result<Block, String> {
    let block = image::from_source(&MediaSource::Base64 { media_type: String::new(), data })?;
    if let Block::Image { source: MediaSource::Base64 { data, .. } } = &block {
        *room = room.checked_sub(data.len()).ok_or("the result's images are too large together")?;
    }
    Ok(block)
}
