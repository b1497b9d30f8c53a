//! `--from-pr`, with a fake `gh`.

use crate::{
    support::{postgres::Database, *},
    worktrees::{ANYTHING, executable, repository, sh, work},
};

const PULLS: &str = "https://git.example.test/acme/app/pull";

/// Its `gh` prints the URL with the number in `$N`.
fn with_gh() -> Case {
    let case = repository();
    executable(&case, case.home.join("gh"), &format!("echo 'Creating a pull request' >&2; echo {PULLS}/$N"));
    case
}

fn is_found_by_number_url_or_nothing(store: &[&str]) {
    let case = with_gh();
    let go = |flags: &[&str], command: &str| work(&case, &[store, flags].concat(), command);
    let seven = go(&[], "N=7 ~/gh pr create --fill");
    let seventy = go(&["-w", "fix"], r#"echo "Opened $(N=70 ~/gh --repo acme/app pr create)."; true"#);
    go(&[], "N=7 ~/gh pr view; echo gh pr create");
    assert_eq!(go(&["--from-pr"], "true"), seventy);
    assert_eq!(go(&["--from-pr", "7"], "true"), seven);
    assert_eq!(go(&["--from-pr", &format!("{PULLS}/70/files?w=1")], "true"), seventy);
    assert_eq!(go(&["-C", ".claude/worktrees/fix", "--from-pr=#7"], "true"), seven);
    assert_ne!(go(&["--from-pr", "7", "--fork-session"], "true").1, seven.1);
    assert_has(&case.model.last().raw, "pr create --fill");

    sh(&case, "git init -q ../other");
    for (flags, code, cause) in [
        (&["--from-pr", "8"][..], 1, "created pull request 8"),
        (&["--from-pr", "7", "-C", "../other"], 1, "of this repository"),
        (&["--from-pr", "https://git.example.test/acme/other/pull/7"], 1, "acme/other"),
        (&["--from-pr", "seven"], 2, "the number or the URL"),
        (&["--from-pr", "7", "-c"], 2, "--continue"),
    ] {
        let run = case.run(&[store, &["-p", "go"], flags].concat());
        assert_eq!(run.code, code, "{flags:?}: {}", run.stderr);
        assert_has(&run.stderr, cause);
    }
}

#[test]
fn a_session_is_found_in_files() {
    is_found_by_number_url_or_nothing(&[]);
}

#[test]
fn a_session_is_found_in_postgres() {
    let database = Database::new();
    is_found_by_number_url_or_nothing(&["--session-store", &database.url("")]);
}

#[test]
fn another_clone_finds_it_by_its_remote() {
    let (database, one, other) = (Database::new(), with_gh(), repository());
    let store = format!("--session-store={}", database.url(""));
    let (_, session) = work(&one, &[&store], "N=7 ~/gh pr create");
    sh(&other, "git remote add origin git@git.example.test:Acme/app.git");
    assert_eq!(work(&other, &[&store, "--from-pr", "7"], "true"), (other.work.clone(), session));
}

#[test]
fn a_subagent_a_background_command_and_a_failing_script_link_too() {
    let case = with_gh();
    let mut agent = case.start(&[ANYTHING]);
    let delegate = call("Agent", json!({"description": "open", "prompt": "open it"}));
    let beside = call("Bash", json!({"command": "N=3 ~/gh pr create", "run_in_background": true}));
    let steps = [bash("N=1 ~/gh pr create && false"), delegate, bash("N=2 ~/gh pr create"), text("opened"), beside];
    let session = case.turn(&mut agent, steps.into_iter().chain([text("done")]))["session_id"].take();
    let journal = case.journal(session.as_str().unwrap());
    eventually("the link", || std::fs::read_to_string(&journal).unwrap().contains(r#""prNumber":3"#));
    agent.finish();
    for number in ["1", "2", "3"] {
        assert_eq!(work(&case, &["--from-pr", number], "true").1, session);
    }
}
