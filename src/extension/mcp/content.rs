//! A server's result, as content that a provider takes and a frame can hold.

use serde_json::{Value, json};

use crate::{
    history::image,
    protocol::{Block, Content, MediaSource},
    support::text,
    tool::{ToolError, ToolOutput, Workspace},
};

const MAX_TEXT_BYTES: usize = 48 << 10;
/// More would not fit the 1 MiB line that some hosts can read.
const MAX_IMAGE_BYTES: usize = 820 << 10;

pub(super) fn to_output(result: Value, workspace: &Workspace) -> Result<ToolOutput, ToolError> {
    let (mut texts, mut images, mut room) = (Vec::<String>::new(), Vec::new(), MAX_IMAGE_BYTES);
    for item in result["content"].as_array().into_iter().flatten() {
        let string = |value: &Value| value.as_str().map(str::to_owned);
        match (
            item["type"].as_str().unwrap_or_default(),
            string(&item["text"]).or_else(|| string(&item["resource"]["text"])),
        ) {
            (_, Some(text)) => texts.push(text),
            ("image", _) => match fitted_image(string(&item["data"]).unwrap_or_default(), &mut room) {
                Ok(image) => images.push(image),
                Err(reason) => texts.push(format!("[An image was left out: {reason}.]")),
            },
            ("resource_link", _) => texts.push(format!("[A link to the resource {}]", item["uri"])),
            (kind, _) => texts.push(format!("[Content of the kind {kind} was left out.]")),
        }
    }
    // A server should repeat its structured content as text, but some do not.
    texts.extend(result.get("structuredContent").filter(|_| texts.is_empty()).map(Value::to_string));
    let text = bounded(texts.join("\n"), workspace);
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

fn bounded(text: String, workspace: &Workspace) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text;
    }
    let pointer = match workspace.save_output(&text) {
        Ok(path) => format!("All of it is in {}.", path.display()),
        Err(error) => format!("The rest could not be saved: {error}."),
    };
    format!("{}\n[{pointer}]", text::clip_middle(&text, MAX_TEXT_BYTES))
}
