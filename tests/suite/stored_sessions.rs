//! Resuming, forking, listing, renaming and deleting.

use std::fs;

use crate::support::*;

/// A finished session with one turn for each answer. A prompt's uuid is like `p0-answer`.
fn stored(case: &Case, flags: &[&str], answers: &[&str]) -> String {
    let mut agent = case.start(flags);
    for (number, answer) in answers.iter().enumerate() {
        case.model.script([text(answer)]);
        agent.prompt_with(format!("say {answer}"), json!({"uuid": format!("p{number}-{answer}")}));
    }
    agent.finish();
    let id = agent.all("result")[0]["session_id"].as_str().unwrap().to_owned();
    // File times are coarse, and the order of use is read from them.
    let _ = fs::File::open(case.journal(&id)).map(|file| file.set_modified(std::time::SystemTime::now()));
    id
}

/// The history that a session opened with these flags sends, and its id.
fn reopened(case: &Case, flags: &[&str]) -> (String, String) {
    let mut agent = case.start(flags);
    let request = case.still_works(&mut agent);
    agent.finish();
    (request, agent.all("result")[0]["session_id"].as_str().unwrap().into())
}

#[test]
fn a_session_is_found_by_id_prefix_name_or_as_the_last_used() {
    let case = Case::new();
    let named = stored(&case, &["-n", "Billing work"], &["walrus"]);
    let last = stored(&case, &[], &["heron"]);
    assert_eq!(reopened(&case, &["-c"]).1, last);
    for wanted in [&named, &named[..8].to_uppercase(), "billing WORK"] {
        let (request, id) = reopened(&case, &["-r", wanted]);
        assert_eq!((request.contains("walrus"), request.contains("heron"), &id), (true, false, &named));
    }
    assert_eq!(reopened(&case, &["--continue"]).1, named);
}

#[test]
fn what_cannot_be_resumed_says_why_and_what_to_do() {
    let case = Case::new();
    assert_has(&case.run(&["-c", "go"]).stderr, "no session to continue");
    let twins = [stored(&case, &["-n", "twin"], &["one"]), stored(&case, &["-n", "twin"], &["two"])];
    let ambiguous = case.run(&["-r", "twin", "go"]);
    assert_eq!(ambiguous.code, 1);
    [&twins[0], &twins[1], "say one"].iter().for_each(|words| assert_has(&ambiguous.stderr, words));
    assert_has(&case.run(&["-r", "nobody", "go"]).stderr, "no session has the id or name");
    case.write("../other project/a", "");
    let elsewhere = case.run(&["-C", "../other project", "-r", &twins[0], "go"]);
    assert_has(&elsewhere.stderr, &format!("helmline -C {} --resume {}", case.work.display(), twins[0]));
    for flags in [&["-c", "-r", "twin"][..], &["--fork-session"], &["-c", "--resume-drops-turn", "p0"], &["-n", " "]] {
        assert_eq!(case.run(&[flags, &["go"]].concat()).code, 2, "{flags:?}");
    }
}

#[test]
fn a_session_resumes_from_another_folder_of_its_repository_or_after_a_move() {
    let case = Case::new();
    case.write(".git/HEAD", "");
    case.write("sub/a", "");
    let id = stored(&case, &["-C", "sub"], &["walrus"]);
    assert_has(&reopened(&case, &["-r", &id]).0, "walrus");
    fs::rename(case.work.join("sub"), case.root.join("moved")).unwrap();
    assert_has(&reopened(&case, &["-C", "../moved", "-r", &id]).0, "walrus");
}

#[test]
fn workspaces_with_the_same_key_keep_their_own_sessions() {
    let case = Case::new();
    ["a-b/x", "a/b/x"].iter().for_each(|name| drop(case.write(name, "")));
    stored(&case, &["-C", "a-b"], &["walrus"]);
    assert_has(&case.run(&["-C", "a/b", "-c", "go"]).stderr, "no session to continue");
}

#[test]
fn a_fork_of_a_fork_has_exactly_its_history_and_changes_neither_source() {
    let case = Case::new();
    let a = stored(&case, &["-n", "original"], &["walrus"]);
    let mut owner = case.start(&["-r", &a]);
    owner.control("initialize", json!({}));
    let file_a = fs::read(case.journal(&a)).unwrap();
    let b = stored(&case, &["-r", &a, "--fork-session"], &["heron"]);
    let (file_b, c) = (fs::read(case.journal(&b)).unwrap(), new_id());
    let (in_c, id) = reopened(&case, &["-r", &b, "--fork-session", "--session-id", &c]);
    assert_eq!(
        (id, fs::read(case.journal(&a)).unwrap(), fs::read(case.journal(&b)).unwrap()),
        (c.clone(), file_a, file_b)
    );
    assert_eq!(in_c, reopened(&case, &["-r", &b]).0);
    assert_lacks(&fs::read_to_string(case.journal(&c)).unwrap(), &a);
    owner.finish();
    assert_eq!(reopened(&case, &["-r", "original"]).1, a);
}

#[test]
fn a_session_goes_on_from_an_earlier_message_and_keeps_what_it_dropped() {
    let case = Case::new();
    let id = stored(&case, &[], &["walrus", "heron", "otter"]);
    let messages =
        case.start(&[]).control("get_session_messages", json!({"session_id": id}))["response"]["messages"].take();
    let at = |position: usize| messages[position]["uuid"].as_str().unwrap();
    let rejected = case.run(&["go", "-r", &id, "--resume-session-at", at(1), "--resume-drops-turn", "p1-heron"]);
    assert_has(&rejected.stderr, "Resume rejected by --resume-drops-turn:");
    assert_has(&case.run(&["go", "-r", &id, "--resume-session-at", "nope"]).stderr, "no such message");
    let has = |request: String| ["walrus", "heron", "otter"].map(|word| request.contains(word));
    let forked = reopened(
        &case,
        &["-r", &id, "--fork-session", "--resume-session-at", at(3), "--resume-drops-turn", "p2-otter"],
    );
    assert_eq!(has(forked.0), [true, true, false]);
    assert_eq!(has(reopened(&case, &["-r", &id, "--resume-session-at", at(1)]).0), [true, false, false]);
    assert_eq!(has(reopened(&case, &["-r", &id]).0), [true, false, false]);
    assert_has(&fs::read_to_string(case.journal(&id)).unwrap(), "otter");
}

#[test]
fn without_persistence_nothing_is_stored_and_a_resumed_session_is_left_alone() {
    let case = Case::new();
    stored(&case, &["--no-session-persistence"], &["walrus", "heron"]);
    assert_has(&case.model.last().raw, "walrus");
    assert_eq!(case.home.read_dir().unwrap().count(), 0);
    let id = stored(&case, &[], &["otter"]);
    let before = fs::read(case.journal(&id)).unwrap();
    assert_has(&reopened(&case, &["-c", "--no-session-persistence"]).0, "otter");
    assert_eq!(fs::read(case.journal(&id)).unwrap(), before);
}

#[test]
fn on_resume_the_model_hears_which_files_changed_and_may_edit_the_others() {
    let case = Case::new();
    ["same", "changed", "gone"].iter().for_each(|name| drop(case.write(name, "one")));
    let mut agent = case.start(&EDITS);
    case.tools(&mut agent, [read("same"), read("changed"), read("gone"), write("own", "x")]);
    agent.finish();
    case.write("changed", "two");
    fs::remove_file(case.work.join("gone")).unwrap();
    assert_lacks(&reopened(&case, &["-c", "--resume-ignore-stale"]).0, "changed since");
    let [same, changed] = case
        .tools(&mut case.start(&["-c", EDITS[0], EDITS[1]]), [edit("same", "one", "1"), edit("changed", "two", "2")]);
    assert_has(&case.model.last().raw, "changed since you last saw them: changed, gone (deleted).");
    same.ok();
    changed.failed_with("changed since you read it");
}

#[test]
fn a_host_lists_renames_and_deletes_in_pages() {
    let case = Case::new();
    let ids: Vec<String> = ["a", "b", "c"].iter().map(|word| stored(&case, &[], &[word])).collect();
    let mut agent = case.start(&[]);
    assert_eq!(agent.control("rename_session", json!({"session_id": ids[0], "title": "Oldest"}))["subtype"], "success");
    let first = agent.control("list_sessions", json!({"limit": 2}))["response"].take();
    assert_fields(
        &first["sessions"][0],
        json!({"session_id": ids[2], "first_prompt": "say c", "cwd": case.work, "name": null}),
    );
    let second = agent.control("list_sessions", json!({"limit": 2, "cursor": first["next_cursor"]}))["response"].take();
    assert_fields(&second["sessions"][0], json!({"session_id": ids[0], "name": "Oldest"}));
    assert_eq!((second["sessions"].as_array().unwrap().len(), &second["next_cursor"]), (1, &Value::Null));
    assert_eq!(agent.control("list_sessions", json!({"cwd": case.root}))["response"]["sessions"], json!([]));

    let mut owner = case.start(&["-r", &ids[1]]);
    owner.control("initialize", json!({}));
    for (id, outcome) in
        [(&ids[1], json!("session_busy")), (&ids[2], Value::Null), (&ids[2], json!("session_not_found"))]
    {
        assert_eq!(agent.control("delete_session", json!({"session_id": id}))["error_code"], outcome);
    }
    assert_eq!(agent.control("delete_session", json!({"session_id": "../x"}))["error_code"], "invalid_frame");
    // Another process names it, and its owner then writes far more than a listing reads.
    agent.control("rename_session", json!({"session_id": ids[1], "title": "Still here"}));
    (0..3).for_each(|_| drop(case.turn(&mut owner, [text(&"long".repeat(30_000))])));
    let all = agent.control("list_sessions", json!({"all_workspaces": true}))["response"]["sessions"].take();
    assert_eq!([&all[0]["name"], &all[1]["name"], &all[2]], [&json!("Still here"), &json!("Oldest"), &Value::Null]);
}

#[test]
fn messages_come_in_pages_that_fit_a_small_line() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let sizes = [10, 400_000, 400_000, 400_000, 3_000_000];
    sizes.iter().for_each(|size| drop(case.turn(&mut agent, [text(&"x".repeat(*size))])));
    let (mut messages, mut cursor) = (Vec::new(), Value::Null);
    while messages.is_empty() || !cursor.is_null() {
        let mut page = agent.control("get_session_messages", json!({"limit": 7, "cursor": cursor}))["response"].take();
        assert!(page.to_string().len() < 1 << 20);
        messages.append(page["messages"].as_array_mut().unwrap());
        cursor = page["next_cursor"].take();
    }
    assert_eq!(
        messages.iter().map(|message| message["type"].as_str().unwrap()).collect::<Vec<_>>(),
        ["user", "assistant"].repeat(5)
    );
    assert_eq!(
        [&messages[7]["truncated"], &messages[9]["truncated"], &messages[1]["uuid"]],
        [&json!(false), &json!(true), &agent.all("assistant")[0]["uuid"]]
    );
}

#[test]
fn many_processes_share_a_home_and_one_session_has_one_writer() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    let shared = stored(&case, &[], &["walrus"]);
    let mut agents: Vec<Agent> = (0..16).flat_map(|_| [case.start(&[]), case.start(&["-r", &shared])]).collect();
    agents.iter_mut().for_each(|agent| agent.prompt("go"));
    let codes: Vec<Value> = agents.iter_mut().map(|agent| agent.result()["error_code"].take()).collect();
    assert_eq!(
        (
            codes.iter().filter(|code| code.is_null()).count(),
            codes.iter().filter(|code| **code == "session_busy").count()
        ),
        (17, 15)
    );
    let journals: Vec<_> = case
        .journal(&shared)
        .parent()
        .unwrap()
        .read_dir()
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert_eq!(journals.len(), 17);
    assert!(
        journals.iter().flat_map(|journal| journal.lines()).all(|line| serde_json::from_str::<Value>(line).is_ok())
    );
}

/// The sample is never changed. A new format gets a sample of its own.
#[test]
fn the_sample_of_format_1_opens_whole() {
    let case = Case::new();
    let (sample, id) = (include_str!("../samples/format-1.jsonl"), "5a3e1c0e-0000-4000-8000-000000000001");
    case.write(case.journal(id), sample);
    let mut agent = case.start(&["--resume", "Format sample"]);
    let shown = agent.control("get_session_messages", json!({}))["response"]["messages"].to_string();
    let request = case.still_works(&mut agent);
    for (words, is_shown, is_sent) in [
        ("Before the summary", true, false),
        ("The notes", true, true),
        ("Kept request", true, true),
        ("hello.txt", true, true),
        ("After the summary", true, true),
        ("Abandoned", false, false),
        ("scripted failure", true, false),
        ("Last answer", true, true),
    ] {
        assert_eq!((shown.contains(words), request.contains(words)), (is_shown, is_sent), "{words}");
    }
    assert_eq!(agent.all("result")[0]["modelUsage"][MODEL]["inputTokens"], 7100);
    assert_has(&request, "hello.txt (deleted)");
    assert!(agent.all("informational").is_empty());
}

#[test]
fn a_later_name_outlasts_many_small_resumes_and_the_end_of_plan_mode_is_told() {
    let case = Case::new();
    stored(&case, &["-n", "old", "--plan"], &["walrus"]);
    assert_has(&reopened(&case, &["-r", "old", "-n", "new"]).0, "Plan mode is off");
    case.model.otherwise(|_| text(&"x".repeat(20_000)));
    (0..6).for_each(|_| assert_eq!(case.run(&["-r", "new", "go"]).code, 0));
}

#[test]
fn a_chosen_id_is_taken_when_the_session_opens_and_free_again_if_it_was_never_used() {
    let case = Case::new();
    let flags = ["--session-id", &new_id()];
    let mut first = case.start(&flags);
    first.control("initialize", json!({}));
    assert_eq!(case.start(&flags).control("initialize", json!({}))["error_code"], "session_busy");
    first.kill();
    case.still_works(&mut case.start(&flags));
}
