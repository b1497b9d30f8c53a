//! What a provider sends, and what it is sent.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;
use crate::images::png;

const DONE: &str = r#""result":"done""#;

/// The request for a prompt of these images, and whether it has them as they were.
fn request_with(case: &Case, image: &[u8], count: usize) -> String {
    let (mut agent, data) = (start(case, &["--context-window=9000000"]), STANDARD.encode(image));
    agent.prompt(vec![
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}});
        count
    ]);
    assert_eq!(agent.result()["result"], "done");
    if case.model.last().raw.matches(&data).count() == count { "whole" } else { "changed" }.into()
}

#[test]
#[rustfmt::skip]
fn retries_and_media() {
    try_both_sides(&[
        ("retries", 8, [DONE, r#""error_code":"rate_limit""#], |case, count| frames(case, &[], vec![status(429, "later"); count])),
        ("a wait that the provider asks for", 120, ["api_retry", "error_code"], |case, seconds| {
            case.model.script([Step { headers: vec![("retry-after", seconds.to_string())], ..status(429, "later") }]);
            let mut agent = start(case, &[]);
            agent.prompt("go");
            agent.until(|frame| frame["subtype"] == "api_retry" || frame["type"] == "result").to_string()
        }),
        ("continuations", 3, [r#"more done""#, "output_limit"], |case, count| {
            frames(case, &[], vec![text("more ").stopping("max_tokens"); count])
        }),
        ("invalid structured answers", 4, ["structured_output\":{", "invalid_output"], |case, count| {
            frames(case, &["--json-schema", r#"{"type": "object"}"#], vec![text("no"); count].into_iter().chain([text("{}")]))
        }),
        ("an image's side", 2000, ["whole", "changed"], |case, side| request_with(case, &png(side as u32, 2), 1)),
        ("an image's size", 600 * KIB, ["whole", "changed"], |case, size| {
            let mut image = png(2, 2);
            image.resize(size, 0);
            request_with(case, &image, 1)
        }),
        ("images", 90, ["whole", "changed"], |case, count| request_with(case, &png(2, 2), count)),
    ]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn large_replies() {
    try_both_sides(&[
        ("replies for a prompt", 200, [DONE, "error_max_turns"], |case, count| frames(case, &[], vec![read("a"); count - 1])),
        // It is checked between reads, so the step is 1 MiB.
        ("a stream, in MiB", 256, ["ended before the reply was whole", "limit of 256 MiB"], |case, size| {
            frames(case, &["--max-retries=0"], [Step::raw(sized(":@\n\n", MIB).repeat(size))])
        }),
        ("a download", 512 * MIB, ["done", "over 512 MiB"], |case, size| {
            case.model.script([Step::raw(filler(size))]);
            printed(case, &["-p", "--file", "id:file", "go"], "")
        }),
    ]);
}
