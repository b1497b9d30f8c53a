//! No image spoils a session.

use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, RgbImage, RgbaImage};

use crate::support::*;

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let noise = |x: u32, y: u32| {
        image::Rgb(*xxhash_rust::xxh3::xxh3_64(&(x * 9001 + y).to_le_bytes()).to_le_bytes().first_chunk().unwrap())
    };
    let mut bytes = std::io::Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, noise).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn labelled_jpeg(bytes: &[u8]) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": STANDARD.encode(bytes)}})
}

/// The model server refuses an image that is too large, unreadable or mislabelled.
#[test]
fn each_image_is_fitted_corrected_or_replaced_by_a_note() {
    let mut heavy = png(500, 500);
    heavy.resize(6 << 20, 0);
    let images = [png(9000, 4), heavy, png(4, 4), Vec::new(), png(40, 40)[..100].to_vec()];
    for (api, marker) in APIS.into_iter().zip(["\"media_type\"", "data:image/", "data:image/"]) {
        let case = Case::new();
        let mut agent = case.start(api);
        case.model.script([text("seen")]);
        agent.prompt(images.iter().map(|bytes| labelled_jpeg(bytes)).collect::<Value>());
        assert_eq!(agent.result()["result"], "seen");
        let request = case.model.last().raw;
        assert_eq!((request.matches(marker).count(), request.matches("An image was left out").count()), (3, 2));
        assert_eq!(agent.all("informational").len(), 2);

        let names = ["wide.png", "heavy.png", "mislabelled.jpg", "empty.png", "cut.png"];
        names.iter().zip(&images).for_each(|(name, bytes)| drop(case.write(name, bytes)));
        let [_, _, mislabelled, empty, cut] = case.tools(&mut agent, names.map(read));
        assert_has(mislabelled.ok(), "image/png");
        assert_has(empty.ok(), "empty");
        cut.failed_with("not a readable");
        assert_eq!(case.still_works(&mut agent).matches(marker).count(), 6);
        assert!(agent.frames.iter().all(|frame| frame.to_string().len() < 1 << 20));
    }
}

#[test]
fn a_scaled_image_keeps_its_shape_and_colours_on_white() {
    let bands = [[0, 0, 0, 0], [0, 0, 0, 128], [200, 30, 90, 255]];
    let case = Case::new();
    RgbaImage::from_fn(3000, 30, |x, _| image::Rgba(bands[x as usize / 1000])).save(case.work.join("a.png")).unwrap();
    case.tools(&mut case.start(&[]), [read("a.png")]);
    let request = case.model.last().body;
    let data = request["messages"][2]["content"][0]["content"][0]["source"]["data"].as_str().unwrap();
    let seen = image::load_from_memory(&STANDARD.decode(data).unwrap()).unwrap().into_rgb8();
    assert_eq!(seen.dimensions(), (2000, 20));
    for (x, wanted) in [(300, [255; 3]), (1000, [127; 3]), (1700, [200, 30, 90])] {
        let pixel = seen[(x, 10)].0;
        assert!(pixel.into_iter().zip(wanted).all(|(value, wanted)| value.abs_diff(wanted) < 4), "{pixel:?}");
    }
}

#[test]
fn old_images_make_way_before_the_provider_would_refuse() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    for _ in 0..3 {
        case.model.script([text("seen")]);
        agent.prompt(vec![labelled_jpeg(&png(2, 2)); 40]);
        assert_eq!(agent.result()["result"], "seen");
    }
    assert_has(&case.model.last().raw, "An earlier image or PDF was removed");
}
