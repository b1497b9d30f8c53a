//! Lines of stdin. Each is accepted as what it says, or refused in a way that reaches its sender.
#![no_main]

use helmline::{
    frontend::stdio::input::{RejectedKind, parse},
    history::History,
    protocol::{ErrorCode, InputFrame, Role},
    support::json,
};
use serde_json::Value;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    helmline_fuzz::json_lines::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut history = History::default();
    for line in text.lines() {
        let parsed = parse(line);
        let Ok(value) = json::parse::<Value>(line) else { continue };
        let mut written = Vec::new();
        json::write_line(&mut written, &value);
        let written = str::from_utf8(&written).unwrap().strip_suffix('\n').unwrap();
        assert!(!written.contains(['\n', '\r', '\u{2028}', '\u{2029}']), "a frame would be split");
        if serde_json::from_str::<Value>(line).is_ok() {
            assert_eq!(json::without_lone_surrogates(line), line, "good JSON was repaired");
        }
        match parsed {
            Ok(routed) if value.is_object() => {
                assert_eq!(routed.channel.as_deref(), value["channel"].as_str());
                assert_eq!(matches!(routed.frame, InputFrame::User(_)), value["type"] == "user");
                if let InputFrame::User(prompt) = routed.frame {
                    assert_eq!(prompt.request_id.as_deref(), value["request_id"].as_str());
                    history.push(Role::User, prompt.message.content.into_blocks());
                }
            }
            Ok(_) => panic!("what is no object was accepted"),
            Err(rejected) => {
                assert_ne!(rejected.failure.code, ErrorCode::InvalidJson);
                assert_eq!(rejected.request_id.as_deref(), value["request_id"].as_str());
                assert_eq!(rejected.channel.as_deref(), value["channel"].as_str());
                let is_request = value["type"] == "control_request" && value["request"]["subtype"].is_string();
                assert!(!is_request || rejected.kind != RejectedKind::Other, "a request gets no response");
            }
        }
    }
    helmline_fuzz::assert_valid_history(&mut history);
});
