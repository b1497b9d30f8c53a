//! PDFs that providers accept.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};

use crate::protocol::{Block, MediaSource};

/// In base64 this is under half of what a request may hold in media.
pub const MAX_BYTES: usize = 7 << 20;

pub fn is_pdf(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-")
}

pub fn from_bytes(bytes: &[u8]) -> Result<Block, String> {
    match bytes.len() {
        _ if !is_pdf(bytes) => Err("it is not a PDF".into()),
        ..=MAX_BYTES => {
            let source = MediaSource::Base64 { media_type: "application/pdf".into(), data: BASE64.encode(bytes) };
            Ok(Block::Document { source })
        }
        _ => Err("it is over 7 MiB".into()),
    }
}

pub fn from_source(source: &MediaSource) -> Result<Block, String> {
    from_bytes(&super::image::decode(source)?)
}
