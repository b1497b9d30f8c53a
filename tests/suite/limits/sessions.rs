//! Stored sessions.

use super::*;

/// Copies of one session. The oldest alone has the prompt "needle".
pub fn store_sessions(case: &Case, count: usize) {
    let first = new_id();
    printed(case, &["--prompt", "needle", "--session-id", &first], "");
    let journal = std::fs::read_to_string(case.journal(&first)).unwrap().replace("needle", "straw");
    std::fs::File::open(case.journal(&first)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for id in (1..count).map(|_| new_id()) {
        case.write(case.journal(&id), journal.replace(&first, &id));
    }
}

#[test]
fn listings() {
    try_both_sides(&[("a page of sessions", 500, ["needle", "\"next_cursor\":\""], |case, count| {
        store_sessions(case, count);
        start(case, &[]).control("list_sessions", json!({"limit": 9999})).to_string()
    })]);
}
