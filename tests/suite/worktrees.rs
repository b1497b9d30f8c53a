//! `--worktree`, with real git.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::support::*;

pub const ANYTHING: &str = "--dangerously-skip-permissions";

pub fn sh(case: &Case, script: &str) -> String {
    let run = run(case.program("bash").args(["-ec", script]), b"");
    assert_eq!(run.code, 0, "{script}: {}", run.stderr);
    run.stdout
}

pub fn repository() -> Case {
    let case = Case::new();
    case.write(case.home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.test\n");
    case.write("sub/a.txt", "first\n");
    case.write(".gitignore", "*.secret\n");
    sh(&case, "git init -q -b main; git add .; git commit -qm first");
    case
}

pub fn executable(case: &Case, path: impl AsRef<Path>, script: &str) {
    let path = case.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A run in which the model runs `command`. Returns its workspace and its session.
pub fn work(case: &Case, flags: &[&str], command: &str) -> (PathBuf, String) {
    case.model.script([bash(command), text("done")]);
    let run = case.run(&[flags, &["-p", "go on", ANYTHING, "--output-format", "stream-json"]].concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    let frames: Vec<Value> = run.stdout.lines().map(check_frame).collect();
    frames.iter().filter_map(Told::in_frame).for_each(|told| _ = told.ok());
    (frames[0]["cwd"].as_str().unwrap().into(), frames[0]["session_id"].as_str().unwrap().into())
}

#[test]
fn a_named_worktree_is_apart_from_the_checkout_and_lasts() {
    let case = repository();
    case.write("sub/a.txt", "not committed\n");
    let (folder, _) = work(&case, &["-C", "sub", "-w", "fix"], "grep first a.txt && echo second > a.txt");
    assert_eq!(folder, case.work.join(".claude/worktrees/fix/sub"));
    assert_eq!(sh(&case, "git status --porcelain; cat sub/a.txt"), " M sub/a.txt\nnot committed\n");
    work(&case, &["--worktree", "fix"], "grep second sub/a.txt && git branch --show-current | grep worktree-fix");
    assert!(work(&case, &["--worktree=idle"], "true").0.exists());

    let mut agent = case.start(&["-w", "fix"]);
    let [found] = case.tools(&mut agent, [call("Grep", json!({"pattern": "second"}))]);
    assert_has(found.ok(), "a.txt");
    agent.finish();
}

#[test]
fn an_unnamed_worktree_goes_only_if_nothing_is_lost() {
    let case = repository();
    sh(&case, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm module");
    assert!(!work(&case, &["-w"], "git status").0.exists());
    assert_eq!(sh(&case, "git branch"), "* main\n");
    for change in [
        "echo x >> sub/a.txt",
        "touch new",
        "touch key.secret",
        "touch module/notes",
        "git commit -q --allow-empty -m kept",
        "git checkout -q --detach && git commit -q --allow-empty -m left && git checkout -q -",
        "git update-index --assume-unchanged sub/a.txt && echo x >> sub/a.txt",
        "echo >> .git",
    ] {
        assert!(work(&case, &["-w"], change).0.exists(), "{change}");
    }
}

#[test]
fn a_worktree_stays_while_another_run_is_in_it() {
    let case = repository();
    let mut first = case.start(&["-w"]);
    case.still_works(&mut first);
    let folder = PathBuf::from(first.all("init")[0]["cwd"].as_str().unwrap());
    let mut second = case.start(&["-w", folder.file_name().unwrap().to_str().unwrap()]);
    case.still_works(&mut second);
    first.finish();
    assert!(folder.exists());
    second.finish();
}

#[test]
fn a_resumed_session_goes_back_to_its_worktree() {
    let case = repository();
    let removed = work(&case, &["-w", "-n", "plan"], "true");
    assert_eq!(work(&case, &["--resume", "plan"], "touch made"), removed);
    assert!(removed.0.join("made").exists() && !case.exists("made"));
    let named = work(&case, &["-w", "fix"], "git commit -q --allow-empty -m kept");
    let plain = work(&case, &[], "true");
    assert_eq!(work(&case, &["-w", "-c"], "true"), named);
    assert_eq!(work(&case, &["-w", "-r", &removed.1], "test -e made"), removed);
    assert_eq!(work(&case, &["-r", &plain.1], "true"), plain);
    sh(&case, "git worktree remove .claude/worktrees/fix");
    assert_eq!(work(&case, &["-w", "fix", "-c"], "git log | grep kept"), named);
    // The branch was not this run's, so it stays when the folder goes.
    sh(&case, "git worktree remove .claude/worktrees/fix");
    assert!(!work(&case, &["-r", &named.1], "true").0.exists());
    assert_has(&sh(&case, "git log worktree-fix"), "kept");
}

#[test]
fn a_sentence_after_the_flag_is_the_prompt_and_untracked_deny_rules_come_along() {
    let case = repository();
    case.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["Read(sub/**)"]}}"#);
    case.model.script([read("sub/a.txt"), text("done")]);
    let run = case.run(&["-p", "-w", "read the file"]);
    assert_has(&run.stderr, "is removed");
    assert_has(&case.model.last().raw, "read the file");
    assert_has(&case.model.last().raw, "Read(sub/**)");
}

#[test]
fn an_untrusted_repositorys_hooks_and_filters_do_not_run() {
    let case = repository();
    let ran = case.root.join("ran");
    executable(&case, ".git/hooks/post-checkout", &format!("env > {}", ran.display()));
    let included = case.write("../included", "[core]\nabbrev = 12\n");
    sh(&case, &format!("git config 'includeIf.onbranch:worktree-*.path' {}", included.display()));
    work(&case, &["-w"], "true");
    fs::write(&included, "[filter \"mine\"]\nsmudge = cat\n").unwrap();
    assert_has(&case.run(&["-p", "go", "-w"]).stderr, "--trust");
    sh(&case, "rm ../included; git config filter.mine.smudge cat");
    let refused = case.run(&["-p", "go", "-w", "filtered"]);
    assert_eq!((refused.code, ran.exists()), (2, false));
    assert_has(&refused.stderr, "--trust");
    work(&case, &["-w", "filtered", "--trust"], "true");
    assert_lacks(&fs::read_to_string(ran).unwrap(), KEY);
}

#[test]
fn what_cannot_work_is_refused_and_leaves_no_worktree() {
    let refused = |case: &Case, flags: &[&str], cause: &str| {
        let run = case.run(&[&["-p", "go"], flags].concat());
        assert_eq!(run.code, 2, "{flags:?}: {}", run.stderr);
        assert_has(&run.stderr, cause);
    };
    let (empty, case) = (Case::new(), repository());
    refused(&empty, &["-w"], "needs a git repository");
    sh(&empty, "git init -q");
    refused(&empty, &["-w"], "has none yet");
    refused(&case, &["-w", "../out"], "a worktree's name");
    refused(&case, &["-w", "fine", "--allowed-tools", "Bash(oops"], "Bash(oops");
    case.write(".claude/worktrees/taken/mine", "mine");
    refused(&case, &["-w", "taken"], "something else is there");
    std::os::unix::fs::symlink(&case.home, case.work.join(".claude/worktrees/link")).unwrap();
    refused(&case, &["-w", "link"], "a link leads elsewhere");
    assert_eq!(sh(&case, "git branch; cat .claude/worktrees/taken/mine"), "* main\nmine");
}

#[test]
fn a_worktree_has_the_remembered_trust_of_its_repository() {
    let case = repository();
    case.write(".claude/settings.local.json", r#"{"hooks": {"Stop": [{"hooks": [{"command": "touch ran"}]}]}}"#);
    case.write(case.home.join(".helmline/trusted-folders"), format!("{}\n", case.work.display()));
    case.model.script([text("done")]);
    case.run(&["-p", "go", "-w", "fix"]);
    assert!(case.exists(".claude/worktrees/fix/ran"));
}
