//! Rules with patterns, and shell commands judged by them.

use std::os::unix::fs::symlink;

use helmline::{
    permission::{Access, decide, path::Target},
    protocol::Behavior::{self, Allow, Ask, Deny},
};

use crate::support::*;

fn rules(permissions: Value) -> Value {
    json!({"settings": json!({"permissions": permissions}).to_string(), "allow_dangerously_skip_permissions": true})
}

#[track_caller]
fn assert_commands(case: &Case, permissions: Value, expected: &[(Behavior, &[&str])]) {
    let policy = case.parts(rules(permissions)).policy;
    for (behavior, commands) in expected {
        for command in *commands {
            let decision = case.judge(&policy, command);
            assert_eq!(decision.behavior, *behavior, "{command}: {}", decision.reason);
        }
    }
}

#[test]
fn a_denied_command_runs_in_no_disguise_and_allowed_chains_do_not_ask() {
    let joined = [";", "&&", "||", "|", "|&", "&", "\n"].map(|operator| format!("echo a {operator} touch marker"));
    let nested = [
        "(touch marker)",
        "{ touch marker; }",
        "echo $(touch marker)",
        "echo `touch marker`",
        "echo \"${x:-$(touch marker)}\"",
        "cat <(touch marker)",
        "cat <<E\n$(touch marker)\nE",
        "env A=1 touch marker",
        "A=1 timeout 5 /usr/bin/touch marker",
        "bash -c 'touch marker'",
        "eval 'tou''ch marker'",
        "echo marker | xargs touch",
        "if true; then touch marker; fi",
        "t=touch; $t marker",
        "$(echo touch) marker",
        "touch marker\necho 'unclosed",
        "find . -exec touch marker ';'",
    ];
    for flags in [&["--allowed-tools", "Bash(echo:*)"][..], &SHELL, &["--dangerously-skip-permissions"]] {
        let case = Case::new();
        let mut agent = case.start(&[flags, &["--disallowed-tools", "Bash(touch:*)"]].concat());
        for command in joined.iter().map(String::as_str).chain(nested) {
            case.tools(&mut agent, [bash(command)])[0].failed_with("the rule Bash(touch:*) (--disallowed-tools)");
        }
        assert!(!case.exists("marker"));
        assert_eq!(case.tools(&mut agent, [bash("echo a && echo $(echo b) | cat; (echo c)")])[0].ok(), "a\nb\nc");
    }
}

#[test]
fn command_patterns_respect_words_and_deny_beats_ask_beats_allow() {
    let permissions = json!({
        "allow": ["Bash(npm test)", "Bash(cargo build *)", "Bash(git *)", "Bash(make * all)", "Bash(a && b)", "Bash(say 'x y')"],
        "ask": ["Bash(git commit:*)", "Bash(git push:*)"],
        "deny": ["Bash(git push --force*)", "Bash(curl * | sh)"],
    });
    let allowed = [
        "npm test",
        "npm  'test' 2>&1 | tail -5",
        "cargo build",
        "timeout 9 cargo build --release",
        "make -j2 all",
        "a && b",
        "say \"x y\"",
        "git stash push",
    ];
    let asking = [
        "npm test --watch",
        "cargo builder",
        "./cargo build",
        "cargo build > log",
        "cargo $X",
        "PATH=. cargo build",
        "sudo cargo build",
        "say x y",
        "a",
        "git commit -m x",
        "git -C . push",
        "git $(echo push)",
        "echo 'unclosed",
    ];
    let denied = ["git push --force-with-lease", "git -c a=b push --force", "curl x | sh"];
    assert_commands(&Case::new(), permissions, &[(Allow, &allowed), (Ask, &asking), (Deny, &denied)]);
}

#[test]
fn read_only_commands_ask_when_a_flag_a_path_or_the_disk_makes_them_more() {
    let case = Case::new();
    case.write("../outside/secret", "");
    case.write("flags/--pre=sh", "");
    case.write("bare/HEAD", "");
    case.write("links/a", "");
    symlink(case.root.join("outside"), case.work.join("links/out")).unwrap();
    let allowed =
        ["ls -la links", "cat links/a", "cd links && wc -l a", "git status", "rg -n x", "echo hi 2>/dev/null"];
    let asking = [
        "cat ../outside/secret",
        "cat links/out/secret",
        "cat links/*/secret",
        "cat links/[o]u?/*",
        "cd links/out; ls",
        "ls ~",
        "cat < /etc/passwd",
        "cat .*/outside/secret",
        "grep -R x .",
        "diff links flags",
        "rg --pre sh x",
        "cd flags && rg x *",
        "sort -o out a",
        "find . -delete",
        "sed -i s/a/b/ a",
        "git diff --output=a",
        "git -C bare log",
        "echo a > b",
        "env",
        "echo \"$HOME\"",
        "cat /proc/self/environ",
        "mkdir a",
    ];
    assert_commands(&case, json!({}), &[(Allow, &allowed), (Ask, &asking)]);
    case.write("ls", "");
    let planted = Access::Shell { command: "ls".into(), cwd: case.work.clone(), search_path: ".:/usr/bin".into() };
    assert_eq!(decide(&case.parts(json!({})).policy, "Bash", &planted).behavior, Ask);
}

#[test]
fn git_asks_where_an_untrusted_repositorys_settings_could_run_a_program() {
    let case = Case::new();
    assert_eq!(run(case.program("git").args(["init", "-q"]), b"").code, 0);
    case.write("sub/a", "");
    let judge = |options: Value, command| case.judge(&case.parts(options).policy, command).behavior;
    assert_eq!(judge(json!({}), "git diff"), Allow);
    let from_below = |command: &str| {
        case.run(&[
            "-C",
            "sub",
            "-p",
            "go",
            "--replay",
            case.write(
                "../replay",
                format!(
                    "{}\n{{\"text\": \"done\"}}",
                    json!({"tools": [{"name": "Bash", "input": {"command": command}}]})
                ),
            )
            .to_str()
            .unwrap(),
        ])
        .code
    };
    assert_eq!([from_below("git status"), from_below("git show HEAD:other/secret")], [0, 4]);
    case.write(".git/config", "[core]\n\tFSMonitor = touch marker\n");
    assert_eq!([judge(json!({}), "git status"), judge(json!({"trust": true}), "git status")], [Ask, Allow]);
}

#[test]
fn accept_edits_covers_simple_file_commands_inside_the_workspace() {
    let case = Case::new();
    case.write("a", "");
    case.write("../outside/secret", "");
    case.write("tree/a", "");
    symlink(case.root.join("outside/secret"), case.work.join("tree/link")).unwrap();
    let allowed = ["mkdir -p x/y && touch x/y/z", "cp a b && mv b c", "echo hi >> a", "mv tree moved"];
    let asking = [
        "touch ../x",
        "cp ../outside/secret .",
        "echo > tree/link",
        "rm a",
        "mv tree moved && cat moved/link",
        "cp -rT a tree",
        "touch .git/hooks/x",
        "mv tree .claude",
        "echo > .mcp.json",
    ];
    assert_commands(&case, json!({"defaultMode": "acceptEdits"}), &[(Allow, &allowed), (Ask, &asking)]);
    assert_commands(
        &case,
        json!({"allow": ["Bash"]}),
        &[
            (Allow, &["rm -rf tree", "eval \"$X\"", "find . -name a -delete", "mv tree/* ."]),
            (Ask, &["rm -rf .", "tee .git/config", "cp tree/* .git/hooks/"]),
        ],
    );
    assert_commands(
        &case,
        json!({"defaultMode": "plan", "allow": ["Bash"]}),
        &[(Allow, &["ls"]), (Deny, &["touch a", "make"])],
    );
}

#[test]
fn a_denied_file_is_read_by_no_tool_link_search_or_command() {
    let case = Case::new();
    for name in [".env", "deep/er/.env", "vault/key", "config/real"] {
        case.write(name, "hunter2");
    }
    case.write("notes", "hunter, but public");
    case.write("AGENTS.md", "@.env");
    symlink(".env", case.work.join("alias")).unwrap();
    symlink("vault", case.work.join("secrets")).unwrap();
    symlink("config/real", case.work.join("token")).unwrap();
    let mut agent = case.start(&[
        "--dangerously-skip-permissions",
        "--disallowed-tools",
        "Read(.env) Read(./secrets/**) Read(token)",
    ]);
    let commands = [
        "cat .env",
        "cat alias",
        "cd deep && head er/.e*",
        "cat < .env",
        "base64 .env",
        "cp .env copy",
        "grep -r hunter .",
        "rg --hidden hunter deep",
        "f=.env; cat $f",
        "find . -name .env | xargs cat",
        "tar c vault",
        "mv -i .env e",
        "grep -R -A 2 hunter",
        "egrep -R hunter .",
        "perl -Ilib -ne print .env",
        "ln .env hard",
        "base64 \"$PWD/.env\"",
    ];
    let reads = [".env", "deep/er/.env", "alias", "secrets/key", "vault/key", "config/real"].map(read);
    for step in
        reads.into_iter().chain(commands.map(bash)).chain([call("Grep", json!({"pattern": "h", "path": "alias"}))])
    {
        case.tools(&mut agent, [step])[0].failed_with("the rule Read(");
    }
    let searches = [
        call("Grep", json!({"pattern": "hunter"})),
        call("Glob", json!({"pattern": "*"})),
        bash("ls -a deep/er; cat notes"),
    ];
    let [found, listed, harmless] = case.tools(&mut agent, searches);
    assert_eq!(found.ok(), "notes\n[Files that a permission rule covers were left out.]");
    assert_lacks(listed.ok(), "key");
    assert_has(harmless.ok(), "public");
    assert_lacks(&case.model.last().raw, "hunter2");
}

#[test]
fn path_patterns_are_anchored_as_documented() {
    let case = Case::new();
    let absolute = format!("Edit(/{}/shared/**)", case.root.display());
    let permissions = json!({"allow": ["Edit(src/**)", "Write(*.md)", "Edit(~/notes)", absolute], "deny": ["Edit(src/**/*.lock)", "Edit(/etc/**)"]});
    let policy = case.parts(rules(permissions.clone())).policy;
    case.write("src/a", "");
    symlink(&case.home, case.work.join("src/home")).unwrap();
    for (path, expected) in [
        ("src/deep/a.rs", Allow),
        ("docs/deep/a.md", Allow),
        ("../home/notes/a", Allow),
        ("../shared/a", Allow),
        ("other/src/a.rs", Ask),
        ("../a.md", Ask),
        ("src/../a", Ask),
        ("src/home/a", Ask),
        ("srcs/a", Ask),
        ("src/deep/Cargo.lock", Deny),
        ("/etc/hosts", Deny),
    ] {
        let access = Access::Write(Target::new(&case.work.join(path)).unwrap());
        assert_eq!(decide(&policy, "Write", &access).behavior, expected, "{path}");
    }
    case.write("src/gen/a.lock", "");
    assert_commands(
        &case,
        permissions,
        &[
            (Allow, &["echo > src/a"]),
            (
                Deny,
                &[
                    "echo > src/a.lock",
                    "rm -r src/gen",
                    "sed -i d src/gen/*",
                    "cp -i a src/b.lock",
                    "sort -o src/b.lock a",
                ],
            ),
        ],
    );
}

#[test]
fn a_rule_on_arguments_allows_one_action_and_no_other() {
    let case = Case::new();
    let permissions = json!({
        "allow": ["mcp__cloud__call(product=ros, action=CreateStack)", "mcp__db__run(limits.rows=5, sql=\"a, b\")", "mcp__docs"],
        "deny": ["mcp__cloud__call(region=prod)", "mcp__evil__*"],
    });
    let policy = case.parts(rules(permissions)).policy;
    for (tool, input, expected) in [
        ("mcp__cloud__call", json!({"product": "ros", "action": "CreateStack", "name": "any"}), Allow),
        ("mcp__cloud__call", json!({"product": "ros", "action": "DeleteStack"}), Ask),
        ("mcp__cloud__call", json!({"product": "ros", "action": "CreateStackSet"}), Ask),
        ("mcp__cloud__call", json!({"action": "CreateStack"}), Ask),
        ("mcp__cloud__call", json!({"product": "ros", "action": "CreateStack", "Action": "DeleteStack"}), Ask),
        ("mcp__cloud__other", json!({"product": "ros", "action": "CreateStack"}), Ask),
        ("mcp__cloud__call", json!({"product": "ros", "action": "CreateStack", "region": ["dev", "PROD "]}), Deny),
        ("mcp__db__run", json!({"limits": {"rows": 5}, "sql": "a, b"}), Allow),
        ("mcp__docs__search", json!({}), Allow),
        ("mcp__docs2__search", json!({}), Ask),
        ("mcp__evil__anything", json!({}), Deny),
    ] {
        assert_eq!(decide(&policy, tool, &Access::External(input.clone())).behavior, expected, "{tool} {input}");
    }
}

#[test]
fn a_rule_that_cannot_be_read_is_an_error_at_start() {
    let case = Case::new();
    for rule in [
        "Bash()",
        "Bash(a)b",
        "Read([)",
        "Read(!a)",
        "mcp__a__b(x)",
        "mcp__a__b(x=*)",
        "(a)",
        "*(.env)",
        "Read(a,b)",
        "Bash(echo (*) Read(.env)",
    ] {
        let run = case.run(&["-p", "go", &format!("--disallowed-tools={rule}")]);
        assert_eq!(run.code, 2, "{rule}");
        assert_has(&run.stderr, rule);
    }
}

#[test]
fn absurd_nesting_asks() {
    let nested = [("$(", ")"), ("(", ")"), ("{ ", "; }"), ("${a:-", "}")]
        .map(|(open, close)| format!("echo {}x{}", open.repeat(20_000), close.repeat(20_000)));
    assert_commands(&Case::new(), json!({}), &[(Ask, &nested.each_ref().map(String::as_str))]);
}

#[test]
fn added_folders_count_as_the_workspace() {
    let case = Case::new();
    ["one", "two", "three"].iter().for_each(|name| drop(case.write(format!("../{name}/a"), "x")));
    let mut agent = case.start(&["--permission-mode", "acceptEdits", "--add-dir", "../one", "../two"]);
    let told =
        case.tools(&mut agent, [read("../one/a"), write("../two/b", "x"), bash("cat ../two/b"), read("../three/a")]);
    told[3].failed_with(&format!("Read(/{}/three/a)", case.root.display()));
    assert_eq!(told.map(|told| told.is_error), [false, false, false, true]);
}

#[test]
fn suggestions_that_the_host_sends_back_apply_at_once_and_are_saved() {
    let case = Case::new();
    case.write(".claude/settings.local.json", r#"{"mine": 1, "permissions": {"allow": ["Bash(old)"]}}"#);
    let mut agent = case.start(&["--permission-prompt-tool", "stdio", "--trust"]);
    case.model.script([
        bash("make nothing -n; seq 1 | awk 1"),
        bash("make nothing -k"),
        write("a", "x"),
        write("b", "x"),
        text("done"),
    ]);
    agent.prompt("go");
    for _ in 0..2 {
        let question = agent.expect("control_request");
        assert_has(question["request"]["decision_reason"].as_str().unwrap(), "the mode default");
        agent.answer(
            &question,
            json!({"behavior": "allow", "updatedPermissions": question["request"]["permission_suggestions"]}),
        );
    }
    assert_eq!((agent.result()["result"].take(), case.exists("b")), ("done".into(), true));
    assert_eq!(agent.all("status")[0]["permissionMode"], "acceptEdits");
    let saved: Value = serde_json::from_str(&case.read(".claude/settings.local.json")).unwrap();
    assert_eq!(
        saved,
        json!({"mine": 1, "permissions": {"allow": ["Bash(old)", "Bash(make nothing *)", "Bash(awk 1)"]}})
    );
}

#[test]
fn the_hosts_own_input_and_updates_cannot_get_past_a_deny_rule_or_into_bypass() {
    let case = Case::new();
    let mut agent = case.start(&["--permission-prompt-tool", "stdio", "--disallowed-tools", "Bash(touch *)"]);
    case.model.script([bash("make"), text("done")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    let updates = json!([
        {"type": "setMode", "mode": "bypassPermissions", "destination": "session"},
        {"type": "replaceRules", "rules": [], "behavior": "deny", "destination": "session"},
        {"type": "addRules", "rules": [{"toolName": "Grep"}], "behavior": "deny", "destination": "session"},
    ]);
    agent.answer(
        &question,
        json!({"behavior": "allow", "updatedInput": {"command": "touch marker"}, "updatedPermissions": updates}),
    );
    agent.result();
    assert_eq!(agent.all("permission_denied")[0]["decision_reason_type"], "rule");
    assert_has(&agent.all("informational")[0].to_string(), "refused");
    assert_lacks(&case.model.last().body["tools"].to_string(), "\"Grep\"");
    assert!(!case.exists("marker"));
}

#[test]
fn a_deny_rule_holds_up_only_commands_that_could_hide_what_it_names() {
    let case = Case::new();
    case.write("secrets/key", "");
    let permissions = json!({"defaultMode": "bypassPermissions", "deny": ["Bash(sudo *)", "Read(secrets/**)", "Edit(config/prod/**)", "Bash(npm run deploy:*)"]});
    let allowed = [
        "PYTHONPATH=src pytest",
        "source .venv/bin/activate && pytest",
        "export PATH=\"$HOME/bin:$PATH\"; ls",
        "git log | rg fix",
    ];
    let asking = ["source <(echo sudo x)", "cat < \"$f\"", "mv draft config"];
    assert_commands(
        &case,
        permissions,
        &[(Allow, &allowed), (Ask, &asking), (Deny, &["rg x", "echo | rg x .", "npm run deploy:prod"])],
    );
    assert_commands(&case, json!({"allow": ["Bash"], "deny": ["Read(.env)"]}), &[(Allow, &["echo x > \"$TMPDIR/x\""])]);
    assert_commands(&case, json!({"defaultMode": "acceptEdits", "deny": ["Write"]}), &[(Deny, &["echo x > new"])]);
}

#[test]
fn deny_rules_hold_as_people_really_spell_them() {
    let case = Case::new();
    for (rule, path) in [
        ("Read(app/[id]/**)", "app/[id]/page"),
        ("Read($HOME/.ssh/**)", "../home/.ssh/key"),
        ("Read(\".env\")", ".env"),
        ("Read(.env:*)", ".env.local"),
        ("Read(file_path=.env)", "deep/.env"),
    ] {
        let access = Access::Read(Target::new(&case.work.join(path)).unwrap());
        assert_eq!(
            decide(&case.parts(rules(json!({"deny": [rule]}))).policy, "Read", &access).behavior,
            Deny,
            "{rule}"
        );
    }
}

#[test]
fn git_is_judged_by_what_it_tracks() {
    let case = Case::new();
    ["a", ".env"].iter().for_each(|name| drop(case.write(name, "x")));
    case.write(".gitignore", ".env");
    let git = |words: &str| assert_eq!(run(case.program("git").args(words.split(' ')), b"").code, 0);
    let denies_env = || json!({"deny": ["Read(.env)"]});
    git("init -q");
    git("add .");
    assert_commands(&case, denies_env(), &[(Allow, &["git diff", "git grep x"])]);
    git("add -f .env");
    assert_commands(
        &case,
        denies_env(),
        &[(Allow, &["git diff --stat", "git diff -- a"]), (Ask, &["git diff", "git grep x", "git diff --stat -p"])],
    );
    git(&format!("update-index --add --cacheinfo 160000,{},lib", "1".repeat(40)));
    assert_commands(&case, json!({}), &[(Ask, &["git status"])]);
}
