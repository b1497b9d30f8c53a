//! Images that every provider accepts. One that is refused would spoil each later request of its session.

use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgb, RgbImage, codecs::jpeg::JpegEncoder,
};

use crate::protocol::{Block, MediaSource};

/// The limit that providers set once a request holds many images.
const MAX_SIDE: u32 = 2000;
/// In base64 this still fits the 1 MiB line that some hosts can read.
const MAX_BYTES: usize = 600 << 10;

/// Whether a file starts like an image of a format that providers take.
pub fn is_image(start: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    matches!(image::guess_format(start), Ok(Png | Jpeg | Gif | WebP))
}

/// An image block with the true media type, scaled down if need be.
pub fn from_bytes(bytes: &[u8]) -> Result<Block, String> {
    let (format, bytes) =
        fit(bytes).map_err(|error| format!("it is not a readable PNG, JPEG, GIF or WebP ({error})"))?;
    let source = MediaSource::Base64 { media_type: format.to_mime_type().into(), data: BASE64.encode(bytes) };
    Ok(Block::Image { source })
}

/// The same for an image that a host sent, whatever media type it claimed.
pub fn from_source(source: &MediaSource) -> Result<Block, String> {
    from_bytes(&decode(source)?)
}

pub(super) fn decode(source: &MediaSource) -> Result<Vec<u8>, String> {
    match source {
        MediaSource::Base64 { data, .. } => {
            let digits: Vec<u8> = data.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            BASE64.decode(digits).map_err(|error| format!("its data is not base64 ({error})"))
        }
        // The provider would fetch a URL again for every request, and refuse them all once the link died.
        _ => Err("its source is not supported; send the data as base64".into()),
    }
}

fn fit(bytes: &[u8]) -> Result<(ImageFormat, Vec<u8>), ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // Decoded in full even if it is small, since a good header says nothing about the rest.
    let mut picture = DynamicImage::from_decoder(decoder)?;
    let longest = picture.width().max(picture.height());
    if longest <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok((format, bytes.to_vec()));
    }
    let mut side = longest.min(MAX_SIDE);
    picture = picture.thumbnail(side, side);
    picture.apply_orientation(orientation);
    loop {
        let mut encoded = Vec::new();
        JpegEncoder::new_with_quality(&mut encoded, 85).encode_image(&on_white(&picture))?;
        if encoded.len() <= MAX_BYTES {
            return Ok((ImageFormat::Jpeg, encoded));
        }
        side = side * 3 / 4;
        picture = picture.thumbnail(side, side);
    }
}

/// JPEG has no transparency, and dark lines on a dropped alpha channel would vanish into black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let pixels = picture.to_rgba8();
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}
