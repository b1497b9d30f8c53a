//! Images that every provider accepts. One that is refused would spoil each later request of its session.

use std::{error::Error, io::Cursor};

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use fast_image_resize::{PixelType, ResizeOptions, Resizer, images::Image};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgba};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::protocol::{Block, MediaSource};

/// The limit that providers set once a request holds many images.
const MAX_SIDE: u32 = 2000;
/// Scaling needs tables that grow with the side.
const MAX_SOURCE_SIDE: u32 = 65_535;
/// In base64 this still fits the 1 MiB line that some hosts can read.
const MAX_BYTES: usize = 600 << 10;

/// Whether a file starts like an image of a format that providers take.
pub fn is_image(start: &[u8]) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    matches!(image::guess_format(start), Ok(Png | Jpeg | Gif | WebP))
}

/// An image block with the true media type, scaled down if need be.
pub fn from_bytes(bytes: &[u8]) -> Result<Block, String> {
    let (format, bytes) = fit(bytes).map_err(|error| match error.downcast_ref() {
        Some(ImageError::Limits(_)) => "it has over 65,535 pixels a side, or takes over 512 MiB to decode".into(),
        _ => format!("it is not a readable PNG, JPEG, GIF or WebP ({error})"),
    })?;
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

fn fit(bytes: &[u8]) -> Result<(ImageFormat, Vec<u8>), Box<dyn Error>> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SOURCE_SIDE), Some(MAX_SOURCE_SIDE));
    limits.check_dimensions(width, height)?;
    let as_rgba = 4 * u64::from(width) * u64::from(height);
    limits.reserve(decoder.total_bytes().max(as_rgba))?;
    let orientation = decoder.orientation()?;
    // Decoded in full even if it is small, since a good header says nothing about the rest.
    let mut picture = DynamicImage::from_decoder(decoder)?;
    let longest = width.max(height);
    if longest <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok((format, bytes.to_vec()));
    }
    picture.apply_orientation(orientation);
    let picture = on_white(picture)?;
    let mut side = longest.min(MAX_SIDE);
    loop {
        let encoded = as_jpeg(&picture, f64::from(side) / f64::from(longest))?;
        if encoded.len() <= MAX_BYTES {
            return Ok((ImageFormat::Jpeg, encoded));
        }
        side = side * 3 / 4;
    }
}

/// JPEG has no transparency, and dark lines on a dropped alpha channel would vanish into black.
fn on_white(picture: DynamicImage) -> Result<Image<'static>, Box<dyn Error>> {
    let mut pixels = picture.into_rgba8();
    for Rgba([colours @ .., alpha]) in pixels.pixels_mut().filter(|pixel| pixel[3] < 255) {
        *colours = colours.map(|value| 255 - (u16::from(255 - value) * u16::from(*alpha) / 255) as u8);
    }
    Ok(Image::from_vec_u8(pixels.width(), pixels.height(), pixels.into_raw(), PixelType::U8x4)?)
}

fn as_jpeg(picture: &Image, scale: f64) -> Result<Vec<u8>, Box<dyn Error>> {
    let [width, height] =
        [picture.width(), picture.height()].map(|side| (f64::from(side) * scale).round().max(1.0) as u16);
    let mut scaled = Image::new(width.into(), height.into(), PixelType::U8x4);
    Resizer::new().resize(picture, &mut scaled, &ResizeOptions::new().use_alpha(false))?;
    let mut encoded = Vec::new();
    let mut encoder = Encoder::new(&mut encoded, 85);
    // Colour at full resolution keeps the small text of a screenshot legible.
    encoder.set_sampling_factor(SamplingFactor::F_1_1);
    encoder.encode(scaled.buffer(), width, height, ColorType::Rgba)?;
    Ok(encoded)
}
