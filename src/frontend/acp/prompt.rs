//! An editor's prompt, as content for the model.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use reqwest::Url;

use crate::{
    agent::Intent,
    protocol::{Block, Content, ErrorCode, Failure, MediaSource},
};

/// It would go on under a new id, and the editor would later load the thread as it was before.
pub(super) const CLEAR: &str = "clear";

/// Editors cut the text at each mention of a file. It is made whole again, and what was attached comes after it.
pub(super) fn content(blocks: Vec<ContentBlock>) -> Result<Content, Failure> {
    let refusal = |message: &str| Failure::new(ErrorCode::InvalidPrompt, message);
    let (mut text, mut attached, mut follows_text) = (String::new(), Vec::new(), false);
    for block in blocks {
        let is_text = matches!(block, ContentBlock::Text(_));
        let (words, attachment) = match block {
            ContentBlock::Text(block) => (block.text, None),
            ContentBlock::ResourceLink(link) => (mention(&link.uri), None),
            ContentBlock::Image(image) => {
                let source = MediaSource::Base64 { media_type: image.mime_type, data: image.data };
                (String::new(), Some(Block::Image { source }))
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    let data = format!("The user attached {}:\n{}", mention(&file.uri), file.text);
                    (mention(&file.uri), Some(Block::Document { source: MediaSource::Text { data } }))
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    let unusable = || refusal(&format!("{} is neither text, an image nor a PDF", mention(&file.uri)));
                    let medium = medium(file.mime_type.unwrap_or_default(), file.blob).ok_or_else(unusable)?;
                    (mention(&file.uri), Some(medium))
                }
                _ => return Err(refusal("a resource in the prompt is of an unknown kind")),
            },
            _ => return Err(refusal("a prompt can hold text, images and resources, but no audio")),
        };
        let is_glued =
            !text.is_empty() && !text.ends_with(char::is_whitespace) && words.starts_with(|c: char| !c.is_whitespace());
        text.push_str(if !is_glued {
            ""
        } else if is_text && follows_text {
            "\n"
        } else {
            " "
        });
        text.push_str(&words);
        attached.extend(attachment);
        follows_text = is_text;
    }
    let content = if attached.is_empty() {
        Content::Text(text)
    } else {
        let text = Some(text).filter(|text| !text.trim().is_empty());
        Content::Blocks(text.map(Block::text).into_iter().chain(attached).collect())
    };
    if Intent::of_command(&content) == Some(Intent::Clear) {
        return Err(refusal("/clear is not available in an editor; start a new thread there"));
    }
    Ok(content)
}

/// A file by its path, which tools take, and with the lines that a selection names.
fn mention(uri: &str) -> String {
    let as_path = |url: Url| {
        let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
        Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
    };
    Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(as_path).unwrap_or_else(|| uri.into())
}

fn medium(media_type: String, data: String) -> Option<Block> {
    let kind = media_type.to_ascii_lowercase();
    let source = MediaSource::Base64 { media_type, data };
    match kind.as_str() {
        "application/pdf" => Some(Block::Document { source }),
        kind => kind.starts_with("image/").then_some(Block::Image { source }),
    }
}
