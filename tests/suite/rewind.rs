//! Checkpoints and `rewind_files`.

use crate::support::*;

/// The first prompt edits `a` twice and makes `new`; the second edits `a` again.
fn edited(case: &Case, flags: &[&str]) -> Agent {
    case.write("a", b"caf\xe9\r\none\r\n");
    let mut agent = case.start(&[flags, &EDITS].concat());
    case.model.script([read("a"), edit("a", "one", "1"), edit("a", "1", "two"), write("new", "x\ny\n"), text("done")]);
    case.model.script([edit("a", "two", "three"), text("done")]);
    for uuid in ["first", "second"] {
        agent.prompt_with("go", json!({"uuid": uuid}));
        agent.result();
    }
    agent
}

fn bytes(case: &Case) -> Vec<u8> {
    std::fs::read(case.work.join("a")).unwrap()
}

#[test]
fn files_go_back_to_any_prompt_byte_for_byte() {
    for flags in [&[][..], &["--no-session-persistence"]] {
        let case = Case::new();
        let mut agent = edited(&case, flags);
        let preview =
            agent.control("rewind_files", json!({"user_message_id": "first", "dry_run": true}))["response"].take();
        let files = [case.work.join("a"), case.work.join("new")];
        assert_eq!(
            preview,
            json!({"canRewind": true, "filesChanged": files, "insertions": 1, "deletions": 3, "conflicts": []})
        );
        assert_eq!(bytes(&case), b"caf\xe9\r\nthree\r\n");
        agent.control("rewind_files", json!({"user_message_id": "second"}));
        assert_eq!((bytes(&case), case.exists("new")), (b"caf\xe9\r\ntwo\r\n".into(), true));
        agent.control("rewind_files", json!({"user_message_id": "first"}));
        assert_eq!((bytes(&case), case.exists("new")), (b"caf\xe9\r\none\r\n".into(), false));
        assert_has(&case.still_works(&mut agent), "back as it was");
        assert_eq!(
            agent.control("rewind_files", json!({"user_message_id": "nope"}))["error_code"],
            "message_not_found"
        );
    }
}

#[test]
fn a_change_by_someone_else_is_overwritten_only_by_force_even_after_resume() {
    let case = Case::new();
    edited(&case, &[]).finish();
    case.write("new", "the user's work");
    let mut agent = case.start(&["-c"]);
    let preview = agent.control("rewind_files", json!({"user_message_id": "first", "dry_run": true}));
    assert_fields(&preview["response"], json!({"canRewind": false, "conflicts": [case.work.join("new")]}));
    assert_eq!(agent.control("rewind_files", json!({"user_message_id": "first"}))["error_code"], "rewind_conflict");
    assert_eq!((bytes(&case), case.read("new")), (b"caf\xe9\r\nthree\r\n".into(), "the user's work".into()));
    agent.control("rewind_files", json!({"user_message_id": "first", "force": true}));
    assert_eq!((bytes(&case), case.exists("new")), (b"caf\xe9\r\none\r\n".into(), false));
}

#[test]
fn a_change_between_two_edits_is_a_conflict_too() {
    let case = Case::new();
    let mut agent = edited(&case, &[]);
    case.write("a", "the user's line\nthree\n");
    case.tools(&mut agent, [read("a"), edit("a", "three", "four")]);
    assert_eq!(agent.control("rewind_files", json!({"user_message_id": "second"}))["error_code"], "rewind_conflict");
}

#[test]
fn nothing_is_rewound_during_a_turn_or_through_a_new_link() {
    let case = Case::new();
    let mut agent = edited(&case, &[]);
    case.model.script([Step::silent()]);
    agent.prompt("go");
    assert_eq!(agent.control("rewind_files", json!({"user_message_id": "first"}))["error_code"], "session_busy");
    agent.interrupt();
    agent.result();
    std::fs::rename(case.work.join("a"), case.root.join("outside")).unwrap();
    std::os::unix::fs::symlink("../outside", case.work.join("a")).unwrap();
    assert_eq!(
        agent.control("rewind_files", json!({"user_message_id": "first", "force": true}))["error_code"],
        "rewind_incomplete"
    );
    assert_eq!((case.exists("new"), bytes(&case)), (false, b"caf\xe9\r\nthree\r\n".into()));
}

#[test]
fn a_fork_says_that_it_cannot_rewind_what_its_source_changed() {
    let case = Case::new();
    case.write("a", "old");
    let mut agent = case.start(&EDITS);
    case.model.script([read("a"), write("a", "new"), text("done")]);
    agent.prompt_with("go", json!({"uuid": "p"}));
    agent.finish();
    let reply = case.start(&["-c", "--fork-session"]).control("rewind_files", json!({"user_message_id": "p"}));
    assert_has(&reply.to_string(), "its checkpoint is gone");
    assert_eq!(case.read("a"), "new");
}
