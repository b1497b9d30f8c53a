//! Journals. Whatever one holds, it restores to a valid history, which a fork copies and a new row extends.
#![no_main]

use helmline::{
    history::MediaRemoval,
    protocol::{Block, Role},
    store::{Entry, RowWriter, Transcript, restore},
};
use helmline_fuzz::assert_valid_history;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    helmline_fuzz::json_lines::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|journal: &[u8]| {
    let Ok(restored) = restore(journal) else { return };
    let mut history = restored.history.clone();
    assert_valid_history(&mut history);
    history.start_epoch_without(Some(MediaRemoval::All));
    assert!(!history.has_media() && !history.has_thinking());
    assert_valid_history(&mut history);

    let text = helmline::support::text::decode(journal);
    let copy = Transcript::parse(&text).unwrap().copy_as(Default::default(), Default::default());
    assert_eq!(restore(&copy).unwrap().history.messages(), restored.history.messages(), "a fork differs");

    // Rows of our own have no uuid, and are appended to UTF-8.
    if text.as_bytes() != journal || text.lines().any(|row| row.contains("helmline-") && row.contains("uuid")) {
        return;
    }
    let row = RowWriter::after(&restored, Default::default(), "/".as_ref()).encode(&[Entry::Note("new".into())]);
    let resumed = restore(&[journal, &b"\n"[..], &row[..]].concat()).unwrap();
    let mut live = restored.history;
    live.push(Role::User, vec![Block::text("new")]);
    assert_eq!(resumed.history.messages(), live.messages(), "a resumed history differs from the live one");
});
