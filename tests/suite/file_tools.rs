//! Read, Edit and Write.

use std::{fs, os::unix::fs::PermissionsExt};

use proptest::prelude::*;

use crate::support::*;

fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn shift_jis(text: &str) -> Vec<u8> {
    encoding_rs::SHIFT_JIS.encode(text).0.into_owned()
}

#[test]
fn read_shows_ranges_and_says_what_it_left_out() {
    let case = Case::new();
    case.write("a", (1..=2500).map(|number| format!("\tline {number}\n")).collect::<String>());
    case.write("empty", "");
    let range = |offset: u64| call("Read", json!({"file_path": "a", "offset": offset, "limit": 2}));
    let steps = [read("a"), range(7), range(2500), range(9000), read("empty")];
    let [whole, middle, end, past, empty] = case.tools(&mut case.start(&[]), steps);
    assert!(whole.ok().ends_with("2000\t\tline 2000\n[More lines follow. Go on with offset 2001.]"));
    assert_eq!(middle.ok(), "7\t\tline 7\n8\t\tline 8\n[More lines follow. Go on with offset 9.]");
    assert_eq!(end.ok(), "2500\t\tline 2500\n");
    assert_has(past.ok(), "only 2500 lines");
    assert_has(empty.ok(), "empty");
}

#[test]
fn read_refuses_what_is_no_text_file() {
    let case = Case::new();
    case.write("binary", b"\x7fELF\0\0");
    assert_eq!(run(case.program("mkfifo").arg("pipe"), b"").code, 0);
    let [binary, pipe, folder, missing] =
        case.tools(&mut case.start(&[]), ["binary", "pipe", ".", "missing"].map(read));
    binary.failed_with("binary");
    pipe.failed_with("not a regular file");
    folder.failed_with("is a folder");
    missing.failed_with("does not exist");
}

#[test]
fn a_large_file_is_read_in_ranges_and_never_echoed() {
    let case = Case::new();
    case.write("huge", format!("{}\nlast\n", "x".repeat(40 << 20)));
    case.write("big", format!("{}needle\n", "a line of text\n".repeat(100_000)));
    let mut agent = case.start(&EDITS);
    let steps = [read("huge"), edit("huge", "last", "x"), read("big"), edit("big", "needle", "pin")];
    let [huge, refused, _, edited] = case.tools(&mut agent, steps);
    assert!(huge.ok().ends_with("[line cut]\n2\tlast\n"));
    refused.failed_with("16 MiB");
    let hunk = &edited.frame["tool_use_result"]["structuredPatch"][0];
    assert_eq!(hunk["lines"].as_array().unwrap()[3..], ["-needle", "+pin"]);
    assert!(agent.frames.iter().all(|frame| frame.to_string().len() < 1 << 20));
}

#[test]
fn an_edit_changes_only_the_bytes_that_it_was_asked_to() {
    let japanese = "これは日本語の文章です。\n古い言葉を直します。\n";
    let edits: [(Vec<u8>, &str, &str, Vec<u8>); 10] = [
        (b"caf\xe9 cr\xe8me\nold\n".into(), "old", "été", b"caf\xe9 cr\xe8me\n\xe9t\xe9\n".into()),
        (shift_jis(japanese), "古い", "新しい", shift_jis(&japanese.replace("古い", "新しい"))),
        (
            utf_16("\u{feff}😀 old\r\n", u16::to_le_bytes),
            "old",
            "a\nb",
            utf_16("\u{feff}😀 a\r\nb\r\n", u16::to_le_bytes),
        ),
        (utf_16("\u{feff}old é", u16::to_be_bytes), "old", "語", utf_16("\u{feff}語 é", u16::to_be_bytes)),
        (b"\xc3\xa9\xc3\xa9\xc3\xa9 \xe9old".into(), "old", "é", b"\xc3\xa9\xc3\xa9\xc3\xa9 \xe9\xc3\xa9".into()),
        ("\u{feff}one\r\ntwo\r\nend".into(), "two\nend", "2\nmore\nlast", "\u{feff}one\r\n2\r\nmore\r\nlast".into()),
        ("a\r\nb\nc\r\nd\n".into(), "a\nb\nc\n", "A\nb\nC\n", "A\r\nb\nC\r\nd\n".into()),
        ("a\r\nb\r\nc\nd\n".into(), "c", "c\nnew", "a\r\nb\r\nc\nnew\nd\n".into()),
        ("a\r\nb\r\n".into(), "a\r\nb", "x\r\ny", "x\r\ny\r\n".into()),
        ("a\rb\n".into(), "b", "$1\\n", "a\r$1\\n\n".into()),
    ];
    let case = Case::new();
    let mut agent = case.start(&EDITS);
    for (before, old, new, after) in edits {
        let path = case.write("file", before);
        case.tools(&mut agent, [read("file"), edit("file", old, new)])[1].ok();
        assert_eq!(fs::read(path).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn any_edit_of_a_mixed_file_keeps_the_lines_around_it() {
    let case = Case::new();
    let agent = std::cell::RefCell::new(case.start(&EDITS));
    let lines = prop::collection::vec(prop::sample::select(vec!["\n", "\r\n", "é\n", " \r\n"]), 3..10);
    let replacement = prop::collection::vec(prop::sample::select(vec!["\n", "語", "<2>", " "]), 0..5);
    proptest!(seeded(25), |(endings in lines, replacement in replacement, count in 1..3_usize)| {
        let lines: Vec<String> = endings.iter().enumerate().map(|(number, end)| format!("<{number}>{end}")).collect();
        let (old, new) = (lines[1..=count].concat().replace('\r', ""), format!("new{}", replacement.concat()));
        case.write("file", lines.concat());
        case.tools(&mut agent.borrow_mut(), [read("file"), edit("file", &old, &new)])[1].ok();
        let after = case.read("file");
        let middle = after.strip_prefix(&lines[0]).and_then(|rest| rest.strip_suffix(&lines[count + 1..].concat()));
        prop_assert_eq!(middle.map(|middle| middle.replace('\r', "")), Some(new));
    });
}

#[test]
fn an_edit_that_cannot_be_right_is_refused_and_says_how_to_do_better() {
    let case = Case::new();
    let before = b"caf\xe9\nif a:\n\tgo()\n\tgo()\nzzz\n";
    let path = case.write("file", before);
    let [unread, _, foreign, spaces, twice, overlap, absent, missing] = case.tools(
        &mut case.start(&EDITS),
        [
            edit("file", "if", "of"),
            read("file"),
            edit("file", "if", "日本"),
            edit("file", "if a:\n    go()", "x"),
            edit("file", "go()", "x"),
            edit("file", "zz", "x"),
            edit("file", "nothing like it", "x"),
            edit("missing", "a", "b"),
        ],
    );
    unread.failed_with("Read it first");
    foreign.failed_with("cannot hold");
    spaces.failed_with(
        r#"line 2 only if whitespace is ignored: tabs, spaces or line breaks differ. The file has "if a:\n\tgo()""#,
    );
    twice.failed_with("2 times, first at lines 3, 4");
    overlap.failed_with("2 times");
    absent.failed_with("not in the file");
    missing.failed_with("does not exist");
    assert_eq!(fs::read(path).unwrap(), before);
}

#[test]
fn a_file_that_changed_since_it_was_read_is_refused() {
    let case = Case::new();
    let mut agent = case.start(&EDITS);
    case.write("file", "one one");
    case.tools(&mut agent, [read("file")]);
    case.write("file", "one two");
    for told in case.tools(&mut agent, [edit("file", "one", "1"), write("file", "gone")]) {
        told.failed_with("changed since you read it");
    }
    case.write("file", "one one");
    let all = call("Edit", json!({"file_path": "file", "old_string": "one", "new_string": "1", "replace_all": true}));
    case.tools(&mut agent, [all, edit("file", "1 1", "2")])
        .iter()
        .for_each(|told| assert_has(told.ok(), "Edited file"));
    assert_eq!(case.read("file"), "2");
}

#[test]
fn write_creates_folders_and_keeps_mode_links_and_line_endings() {
    let case = Case::new();
    let script = case.write("run.sh", "\u{feff}one\r\ntwo\r\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o751)).unwrap();
    std::os::unix::fs::symlink("run.sh", case.work.join("link")).unwrap();
    fs::set_permissions(case.write("locked", "x"), fs::Permissions::from_mode(0o444)).unwrap();
    let steps = [
        write("new/deep/a", "x\r\n"),
        write("link", "y"),
        read("link"),
        write("link", "one\n2\n3\n"),
        read("locked"),
        write("locked", "y"),
    ];
    let [created, unread, _, replaced, _, locked] = case.tools(&mut case.start(&EDITS), steps);
    assert_eq!((created.ok(), replaced.ok()), ("Created new/deep/a.", "Replaced run.sh."));
    unread.failed_with("Read it first");
    locked.failed_with("read-only");
    assert_eq!([case.read("new/deep/a"), case.read("link")], ["x\r\n", "\u{feff}one\r\n2\r\n3\r\n"]);
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert!(case.work.join("link").is_symlink());
    assert_eq!(case.work.read_dir().unwrap().count(), 4);
}

#[test]
fn a_read_counts_for_a_write_only_once_the_model_has_seen_it() {
    let case = Case::new();
    let mut agent = case.start(&EDITS);
    case.write("file", "old");
    case.tools(&mut agent, [read("file")]);
    case.write("file", "the user's work");
    let past_the_end = call("Read", json!({"file_path": "file", "offset": 2001}));
    case.tools(&mut agent, [past_the_end, write("file", "stale")])[1].failed_with("changed since");
    case.turn(&mut agent, [calls([read("file"), edit("file", "work", "text"), write("file", "stale")]), text("done")]);
    assert_eq!(case.read("file"), "the user's text");
}

#[test]
fn a_write_that_changes_nothing_says_so_and_lone_latin_1_letters_read_right() {
    let case = Case::new();
    case.write("script", "a\r\nb\r\n");
    let unit = case.write("unit", b"u=\xb5s");
    let steps = [read("script"), write("script", "a\nb\n"), read("unit"), edit("unit", "u=", "25°C=")];
    let [_, same, shown, _] = case.tools(&mut case.start(&EDITS), steps);
    assert_has(same.ok(), "Nothing changed");
    assert_eq!(shown.ok(), "[read as windows-1252]\n1\tu=µs\n");
    assert_eq!(fs::read(unit).unwrap(), b"25\xb0C=\xb5s");
}

#[tokio::test]
async fn an_interrupted_edit_writes_nothing() {
    use helmline::tool::{Caller, Delegation, ToolContext, ToolError, ToolOutput, Workspace};
    struct NoTurn;
    #[async_trait::async_trait]
    impl Caller for NoTurn {
        async fn delegate(&self, _: String, _: Delegation, _: String) -> Result<ToolOutput, ToolError> {
            unreachable!()
        }
        async fn use_skill(&self, _: &str, _: &str) -> Result<String, ToolError> {
            unreachable!()
        }
        fn set_planning(&self, _: bool) {}
    }
    let case = Case::new();
    let (parts, cancel) = (case.parts(json!({})), tokio_util::sync::CancellationToken::new());
    let workspace = Workspace::new(&parts.config, parts.keepers, drop).into();
    let journal = std::sync::Arc::new(helmline::store::MemoryJournal::new(None));
    let context = ToolContext {
        workspace,
        journal: std::sync::Arc::downgrade(&journal) as _,
        caller: std::sync::Arc::new(NoTurn),
        call_id: String::new(),
        env: parts.config.env,
        policy: parts.policy.into(),
        cancel,
    };
    context.cancel.cancel();
    let write = parts.tools.iter().find(|tool| tool.name() == "Write").unwrap();
    assert_has(&write.run(json!({"file_path": "a", "content": "x"}), context).await.unwrap_err().0, "interrupted");
    assert_eq!(case.work.read_dir().unwrap().count(), 0);
}
