//! `helmline mcp` and `helmline plugin`, and how config files are edited.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use crate::{mcp, support::*};

const SECRET: &str = "hunter2";

#[track_caller]
fn ok(case: &Case, words: &[&str]) -> String {
    let run = case.run(words);
    assert_eq!(run.code, 0, "{words:?}: {}", run.stderr);
    run.stdout + &run.stderr
}

#[track_caller]
fn refused(case: &Case, words: &[&str], cause: &str) {
    let run = case.run(words);
    assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{words:?}: {}", run.stderr);
    assert_has(&run.stderr, cause);
    assert_lacks(&run.stderr, SECRET);
}

fn init(case: &Case, flags: &[&str]) -> Value {
    let mut agent = case.start(flags);
    case.still_works(&mut agent);
    agent.all("init")[0].clone()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_session_gets_the_server_that_was_added_until_it_is_removed() {
    let (case, server) = (Case::new(), mcp::server(&[]));
    fs::copy(server["args"][1].as_str().unwrap(), case.work.join("server.py")).unwrap();
    let program = ["--", server["command"].as_str().unwrap(), "-S", "server.py"];
    ok(&case, &[&["mcp", "add", "s", "-e", "TOKEN=a=b"], &program[..]].concat());
    assert_eq!(mode(&case.home.join(".helmline/mcp.json")), 0o600);
    fs::create_dir(case.root.join("other")).unwrap();
    let mut agent = case.start(&["-C", "../other", "--allowed-tools", "mcp__s"]);
    let [env] = case.tools(&mut agent, [call("mcp__s__env", json!({}))]);
    assert_has(env.ok(), r#""TOKEN": "a=b""#);

    assert_has(&ok(&case, &[&["mcp", "add", "-s", "project", "s"], &program[..]].concat()), "--trust");
    assert_has(&ok(&case, &["mcp", "list"]), "project, needs --trust");
    refused(&case, &["mcp", "remove", "s"], "choose with --scope");
    ok(&case, &["mcp", "remove", "s", "--scope", "user"]);
    assert_eq!(init(&case, &[])["mcp_servers"], json!([]));
    assert_eq!(init(&case, &["--trust"])["mcp_servers"], json!([{"name": "s", "status": "connected"}]));
    ok(&case, &["mcp", "remove", "s"]);
    assert_has(&ok(&case, &["mcp", "list"]), "no MCP servers");
}

#[test]
fn no_secret_is_printed() {
    let case = Case::new();
    let url = "http://me:hunter2@127.0.0.1:1/hunter2?key=hunter2";
    let printed = [
        &["add", "web", url, "-H", "Authorization: Bearer hunter2", "-H", "X-Team: ${TEAM}"][..],
        &[
            "add",
            "tool",
            "-e",
            "A=hunter2",
            "--",
            "npx",
            "-y",
            "some-server",
            "--key=hunter2",
            "-phunter2",
            SECRET,
            url,
        ],
        &["list"],
        &["get", "web"],
        &["get", "tool"],
    ];
    let printed = printed.map(|words| ok(&case, &[&["mcp"], words].concat())).concat();
    assert_lacks(&printed, SECRET);
    for words in ["http://127.0.0.1:1/***", "Authorization: ***", "${TEAM}", "A=***", "npx -y some-server --key=***"] {
        assert_has(&printed, words);
    }
    case.write(case.home.join(".helmline/mcp.json"), r#"{"mcpServers": {"bad": {"env": "A=hunter2"}}}"#);
    refused(&case, &["mcp", "list"], "bad.env");
    refused(&case, &["mcp", "add", "good", "true"], "bad.env");
    ok(&case, &["mcp", "remove", "bad"]);
}

#[test]
fn an_edit_keeps_the_rest_of_the_file_its_mode_and_its_link() {
    let case = Case::new();
    let before = "\u{feff}{\r\n\t\"z\": [1.50, 123456789012345678901234567890],\r\n\t\"mcpServers\": {\r\n\t\t\
                  \"y\": {\"command\": \"y\", \"other\": \"\\u00e9\"},\r\n\t\t\"b\": {\"command\": \"b\"}\r\n\t},\r\n\t\"a\": null\r\n}\r\n";
    let real = case.write("shared/servers.json", before);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("shared/servers.json", case.work.join(".mcp.json")).unwrap();
    ok(&case, &["mcp", "add", "new", "true", "--scope", "project"]);
    assert_has(&case.read("shared/servers.json"), "\t\t\"new\": {\r\n\t\t\t\"command\": \"true\"\r\n");
    ok(&case, &["mcp", "remove", "new"]);
    assert_eq!((case.read(".mcp.json").as_str(), mode(&real)), (before, 0o640));
    assert!(case.work.join(".mcp.json").is_symlink());

    case.write(".mcp.json", r#"{"bare": {"command": "true"}}"#);
    ok(&case, &["mcp", "add", "new", "true", "--scope", "project"]);
    ["bare", "new"].iter().for_each(|name| assert_has(&ok(&case, &["mcp", "list", "--trust"]), name));
}

#[test]
fn edits_at_once_lose_nothing() {
    let case = Case::new();
    let names: Vec<String> = (0..8).map(|number| format!("name{number}")).collect();
    let mut children = Vec::new();
    for name in &names {
        case.write(format!("{name}/commands/a.md"), "a");
        children.push(case.command(&["mcp", "add", name, "true"]).spawn().unwrap());
        children.push(case.command(&["plugin", "add", name]).spawn().unwrap());
    }
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    for listed in [ok(&case, &["mcp", "list"]), ok(&case, &["plugins", "list"])] {
        names.iter().for_each(|name| assert_has(&listed, name));
    }
}

#[test]
fn a_mistake_changes_nothing() {
    let case = Case::new();
    ok(&case, &["mcp", "add", "s", "true"]);
    ok(&case, &["mcp", "add", "s", "true"]);
    let file = case.home.join(".helmline/mcp.json");
    let before = fs::read(&file).unwrap();
    symlink(&file, case.work.join(".mcp.json")).unwrap();
    for (words, cause) in [
        (&["add", "s", "false"][..], "--force"),
        (&["add", "a b", "true"], "name"),
        (&["add", "t", "npx -y hunter2"], "a word of its own"),
        (&["add", "t", "true", "-e", SECRET], "NAME=VALUE"),
        (&["add", "t", "http://127.0.0.1:1", "-H", SECRET], "Name: value"),
        (&["add", "t", "true", "-H", "A: b"], "for a URL"),
        (&["add", "t", "true", "--transport", "http"], "http://"),
        (&["add", "t", "true", "-s", "project"], "leads out of the repository"),
        (&["get", "t"], "no MCP server named"),
        (&["remove", "t"], "in none of the files"),
    ] {
        refused(&case, &[&["mcp"], words].concat(), cause);
    }
    assert_eq!(fs::read(&file).unwrap(), before);
    ok(&case, &["mcp", "add", "s", "false", "--force"]);
    assert_has(&ok(&case, &["mcp", "get", "s"]), "false");
    for damaged in ["{\"mcpServers\": {", "\"hunter2\"", "{\"mcpServers\": []}"] {
        fs::write(&file, damaged).unwrap();
        refused(&case, &["mcp", "add", "t", "true"], "is left as it was");
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}

#[test]
fn a_session_gets_the_plugin_that_was_added_until_it_is_removed() {
    let case = Case::new();
    case.write("kit/.claude-plugin/plugin.json", r#"{"name": "garden"}"#);
    case.write("kit/commands/prune.md", "Prune.");
    let has_it = |flags: &[&str]| init(&case, flags)["slash_commands"].to_string().contains("garden:prune");
    case.write(case.home.join(".helmline/settings.json"), r#"{"theme": "dark"}"#);
    (0..2).for_each(|_| drop(ok(&case, &["plugin", "add", "kit"])));
    assert!(has_it(&["-C", "/"]));
    assert_eq!(ok(&case, &["plugin", "list"]), format!("garden  user  {}/kit\n", case.work.display()));
    ok(&case, &["plugin", "remove", "garden"]);
    assert_has(&case.read("../home/.helmline/settings.json"), r#""theme": "dark""#);

    for (scope, file) in [("project", ".claude/settings.json"), ("local", ".claude/settings.local.json")] {
        ok(&case, &["plugins", "add", "kit", "--scope", scope]);
        assert_has(&case.read(file), "\"./kit\"");
        assert_eq!((has_it(&[]), has_it(&["--trust"])), (false, true));
        ok(&case, &["plugin", "remove", "./kit"]);
    }
    assert!(!has_it(&["--trust"]));
}

#[test]
fn a_broken_plugin_is_not_added_and_one_that_has_gone_can_be_removed() {
    let case = Case::new();
    case.write("broken/hooks/hooks.json", "{");
    case.write("empty/README", "");
    case.write("kit/commands/a.md", "a");
    case.write("twin/kit/commands/a.md", "a");
    ok(&case, &["plugin", "add", "kit"]);
    for (folder, cause) in [
        ("broken", "hooks.json"),
        ("empty", "has none of"),
        ("a@market", "marketplaces"),
        ("twin/kit", "another plugin"),
    ] {
        refused(&case, &["plugin", "add", folder], cause);
    }
    fs::remove_dir_all(case.work.join("kit")).unwrap();
    assert_has(&ok(&case, &["plugin", "list"]), "cannot open the plugin");
    ok(&case, &["plugin", "remove", "kit"]);
    assert_eq!(init(&case, &[])["plugins"], json!([]));
}
