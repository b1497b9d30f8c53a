//! What the targets in `fuzz/` and the soak have found.

use std::{fs, os::fd::AsFd};

use helmline::store::{FileStore, Store, restore};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use crate::{stores, support::*};

#[test]
fn a_number_does_not_pass_for_a_type_or_a_subtype() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    for frame in [
        json!({"type": 0, "request_id": "a", "message": {"role": "user", "content": "go"}}),
        json!({"type": "control_request", "request_id": "a", "request": {"subtype": 1}}),
    ] {
        agent.send(frame);
        assert_fields(&agent.next().unwrap(), json!({"request_id": "a", "error": {"code": "invalid_frame"}}));
    }
    case.still_works(&mut agent);
}

#[test]
fn a_result_whose_call_was_lost_counts_towards_no_limit() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    let result = json!({"type": "tool_result", "tool_use_id": "lost", "content": [image]});
    let row = json!({"type": "user", "uuid": "1", "message": {"content": [result]}});
    let history = restore(row.to_string().as_bytes()).unwrap().history;
    assert_eq!((history.has_media(), history.estimated_tokens()), (false, 0));
}

#[test]
fn a_read_that_was_abandoned_does_not_keep_its_session_busy() {
    let case = Case::new();
    // One line, which takes no room on the disk and long to skip.
    fs::File::options().write(true).open(case.write("huge", "x".repeat(10_000))).unwrap().set_len(8 << 30).unwrap();
    let mut agent = case.start(&[]);
    agent.control("initialize", json!({"channel": "a"}));
    case.model.script([read("huge")]);
    agent.prompt_with("go", json!({"channel": "a"}));
    let session = agent.expect("assistant")["session_id"].take();
    // The read starts while the listings are served.
    for request in ["list_sessions", "list_sessions", "end_session"] {
        agent.control(request, json!({"channel": "a"}));
    }
    let reply = agent.control("initialize", json!({"channel": "a", "options": {"resume": session}}));
    assert_eq!(reply["subtype"], "success", "{reply}");
}

/// A child has such a copy while it starts.
#[tokio::test]
async fn a_copy_of_its_descriptor_does_not_keep_a_session_busy() {
    let home = tempfile::tempdir().unwrap();
    let store = FileStore::new(home.path());
    let journal = stores::session_with(&store, stores::prompt_row("go")).await;
    let (id, path) = (journal.session_id(), journal.path().unwrap().canonicalize().unwrap());
    let mut open = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let entry = open.find(|entry| fs::read_link(entry.path()).is_ok_and(|target| target == path)).unwrap();
    let (own, number) = (pidfd_open(getpid(), PidfdFlags::empty()).unwrap(), entry.file_name());
    let copy = pidfd_getfd(own.as_fd(), number.to_str().unwrap().parse().unwrap(), PidfdGetfdFlags::empty());
    let Ok(_copy) = copy else { return eprintln!("not tried, since this system forbids pidfd_getfd") };
    drop(journal);
    store.open(&stores::stored(&store, id).await).await.unwrap();
}
