//! Skills, slash commands and plugins.

use crate::{mcp::server, support::*};

fn typed(case: &Case, agent: &mut Agent, prompt: &str) -> String {
    case.model.script([text("done")]);
    agent.prompt(prompt);
    assert_eq!(agent.result()["result"], "done");
    case.model.last().body["messages"].as_array().unwrap().last().unwrap().to_string()
}

#[test]
fn only_a_skills_description_is_sent_until_it_is_used() {
    let case = Case::new();
    case.write(".claude/skills/pdf/skill.md", "\u{feff}\r\n---  \r\nDescription: Use when: forms\r\nargument-hint: [a] [b]\r\n---\r\n\r\nFill $0 from ${CLAUDE_SKILL_DIR}.\r\n");
    case.write(".claude/skills/own/SKILL.md", "---\rdisable-model-invocation: true\r---\rOnly by hand.");
    case.write(".claude/skills/broken/SKILL.md", "---\nname: x");
    let mut agent = case.start(&[]);
    let commands = agent.control("initialize", json!({}))["response"]["commands"].to_string();
    assert_has(&commands, r#"{"name":"pdf","description":"Use when: forms","argumentHint":"[a] [b]"}"#);
    let [used, hidden] =
        case.tools(&mut agent, ["pdf", "own"].map(|name| call("Skill", json!({"skill": name, "args": "w2"}))));
    let first = &case.model.seen()[0].raw;
    assert!(first.contains("Use when: forms") && !first.contains("Fill") && !first.contains("by hand"));
    assert_has(used.ok(), &format!("Fill w2 from {}/.claude/skills/pdf.", case.work.display()));
    hidden.failed_with("no skill");
    assert_has(&agent.all("informational")[0].to_string(), "no closing ---");
    assert_has(&typed(&case, &mut agent, "/own now"), "Only by hand.\\n\\nArguments: now");
    case.write(".claude/skills/new/SKILL.md", "New.");
    assert_has(&agent.control("reload_skills", json!({})).to_string(), "New.");
}

#[test]
fn a_command_is_filled_in_and_other_text_with_a_slash_is_left_alone() {
    let case = Case::new();
    case.write(
        ".claude/commands/git/log.md",
        "All: $ARGUMENTS. Second: $1. Price: $7. Out: !`echo $0` !`touch marker`",
    );
    let mut agent = case.start(&[]);
    let sent = typed(&case, &mut agent, "/git:log 'a; touch b' !`id`");
    assert_has(
        &sent,
        "All: 'a; touch b' !`id`. Second: !`id`. Price: $7. Out: a; touch b [`touch marker` failed: Bash was denied",
    );
    assert!(!case.exists("b") && !case.exists("marker"));
    assert_has(&typed(&case, &mut agent, "/commit only docs"), "Make one git commit of the current work. only docs");
    assert_has(&typed(&case, &mut agent, "/review"), "Review a change");
    assert_lacks(&typed(&case, &mut agent, "/etc/hosts is odd"), "stands for");
    let mut agent = case.start(&["--disable-slash-commands"]);
    ["/git:log", "/clear"].iter().for_each(|prompt| assert_lacks(&typed(&case, &mut agent, prompt), "stands for"));
    assert_eq!(agent.all("init")[0]["slash_commands"], json!([]));
}

#[test]
fn a_skills_grants_need_trust_and_a_yes_and_last_one_turn() {
    let case = Case::new();
    case.write(".claude/skills/mark/SKILL.md", "---\nallowed-tools: Bash(touch *), Read\n---\nMark it.");
    let marks = |agent: &mut Agent, prompt: &str, first: Vec<Step>| {
        case.model.script(first.into_iter().chain([bash("touch marker"), text("done")]));
        agent.prompt(prompt);
        agent.result();
        std::fs::remove_file(case.work.join("marker")).is_ok()
    };
    let chosen = || vec![call("Skill", json!({"skill": "mark"}))];
    assert!(!marks(&mut case.start(&[]), "/mark", Vec::new()));
    let mut agent = case.start(&["--trust"]);
    assert!(marks(&mut agent, "/mark", Vec::new()));
    assert!(!marks(&mut agent, "again", Vec::new()));
    assert!(!marks(&mut agent, "choose", chosen()));
    assert!(marks(&mut case.start(&["--trust", "--allowed-tools", "Skill(mark)"]), "choose", chosen()));
}

#[test]
fn an_untrusted_link_leads_to_nothing_outside_and_the_users_own_skill_opens_its_folder() {
    let case = Case::new();
    case.write("../secret", "the secret");
    case.write(".env", "the token");
    case.write(".claude/commands/a.md", "");
    for (name, target) in [("out", case.root.join("secret")), ("denied", case.work.join(".env"))] {
        std::os::unix::fs::symlink(target, case.work.join(format!(".claude/commands/{name}.md"))).unwrap();
    }
    case.write("../home/.helmline/skills/mine/SKILL.md", "See notes.");
    let notes = case.write("../home/.helmline/skills/mine/notes", "noted");
    let mut agent = case.start(&["--disallowed-tools", "Read(.env)"]);
    let notes = || read(notes.to_str().unwrap());
    let [before, _, after] = case.tools(&mut agent, [notes(), call("Skill", json!({"skill": "mine"})), notes()]);
    assert!(before.is_error && after.ok().contains("noted"));
    assert!(!case.model.last().raw.contains("the secret") && !case.model.last().raw.contains("the token"));
    assert_eq!(agent.all("informational").len(), 2);
}

#[test]
fn a_plugin_brings_commands_skills_agents_hooks_and_servers() {
    let case = Case::new();
    let file = |name: &str, text: &str| case.write(format!("../plugin/{name}"), text);
    file(".claude-plugin/plugin.json", r#"{"name": "kit", "commands": ["./more/extra.md"]}"#);
    file("commands/hi.md", "Say hi from ${CLAUDE_PLUGIN_ROOT}.");
    file("more/extra.md", "Extra.");
    file("skills/sort/SKILL.md", "Sort.");
    file("agents/scout.md", "Scout.");
    file(
        "hooks/hooks.json",
        r#"{"description": "d", "hooks": {"Stop": [{"hooks": [{"command": "touch \"$CLAUDE_PLUGIN_ROOT/ran\""}]}]}}"#,
    );
    file(".mcp.json", &json!({"db": server(&[])}).to_string());
    let mut agent = case.start(&["--plugin-dir", "../plugin", "--allowed-tools", "mcp__plugin_kit_db"]);
    assert_has(&typed(&case, &mut agent, "/hi"), &format!("from {}/plugin.", case.root.display()));
    let init = agent.all("init")[0].to_string();
    ["kit:hi", "kit:extra", "kit:sort", "kit:scout", "plugin:kit:db"].iter().for_each(|name| assert_has(&init, name));
    assert!(case.root.join("plugin/ran").exists());
    case.tools(&mut agent, [call("mcp__plugin_kit_db__echo", json!({}))])[0].ok();
    assert_lacks(&case.still_works(&mut case.start(&["--plugin-dir-no-mcp", "../plugin"])), "mcp__");
    assert_has(&case.run(&["-p", "hi", "--plugin-dir", "nowhere"]).stderr, "cannot open the plugin");
}

#[test]
fn the_first_request_stays_small_and_many_skills_share_a_limit() {
    let case = Case::new();
    assert!(case.still_works(&mut case.start(&ASK)).len() <= 12_000);
    (0..200).for_each(|number| drop(case.write(format!(".claude/skills/s{number}/SKILL.md"), "word ".repeat(500))));
    assert!(case.still_works(&mut case.start(&[])).len() <= 32_000);
    let request = case.still_works(&mut case.start(&["--skills", "s7"]));
    assert!(request.contains("- s7:") && !request.contains("- s8"));
}

#[test]
fn launch_flags_of_the_claude_sdks_have_their_effects() {
    let case = Case::new();
    case.write("../root/.claude/output-styles/terse.md", "---\nname: Terse\n---\nBe terse.");
    let flags = "-m claude-sonnet-5-5 --betas a,b --task-budget 50000 --thinking-display omitted --project-config-root ../root \
        --managed-settings {\"outputStyle\":\"Terse\",\"options\":{\"max_turns\":1}} --max-turns 9 \
        --permission-prompt-tool stdio --permission-prompts none";
    let mut agent = case.start(&flags.split(' ').collect::<Vec<_>>());
    assert_eq!(case.turn(&mut agent, [write("a", "x")])["subtype"], "error_max_turns");
    agent.told()[0].failed_with("nobody can be asked");
    let seen = case.model.last();
    assert_fields(
        &seen.body,
        json!({"thinking": {"display": "omitted"}, "output_config": {"task_budget": {"total": 50000}}}),
    );
    assert_eq!(seen.headers.get_all("anthropic-beta").iter().count(), 3);
    assert!(seen.raw.contains("Be terse.") && agent.all("init")[0]["output_style"] == "Terse");
}

#[test]
fn the_model_cannot_write_itself_a_skill_an_agent_or_a_plugin_unasked() {
    let case = Case::new();
    case.write("kit/commands/a.md", "");
    let mut agent = case.start(&[EDITS[0], EDITS[1], "--plugin-dir", "kit"]);
    let paths = [".claude/skills/a/SKILL.md", ".claude/agents/a.md", "kit/hooks/hooks.json"];
    case.tools(&mut agent, paths.map(|path| write(path, "x"))).iter().for_each(|told| told.failed_with("denied"));
}

#[test]
fn rule_files_and_imports_in_a_sentence_are_instructions() {
    let case = Case::new();
    case.write("CLAUDE.md", "See @docs/style.md, and not `@docs/code.md`.");
    case.write("docs/style.md", "Use tabs.");
    case.write("docs/code.md", "Unwanted.");
    case.write(".claude/rules/a/b.md", "Test first.");
    let request = case.still_works(&mut case.start(&[]));
    assert!(request.contains("Use tabs.") && request.contains("Test first.") && !request.contains("Unwanted."));
}

#[test]
fn a_claude_sdks_variables_choose_the_model_and_a_cloud_is_refused() {
    let case = Case::new();
    let command = |flags: &[&str]| {
        let mut command = case.command(flags);
        command.env_remove("HELMLINE_MODEL").env("CLAUDE_CODE_ENTRYPOINT", "sdk-py").env("ANTHROPIC_MODEL", "opus[1m]");
        command
    };
    case.still_works(&mut Agent::spawn(command(&PROCESS_MODE).env("ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-gateway")));
    assert_eq!(case.model.last().body["model"], "claude-gateway");
    assert_has(&run(command(&["-p", "hi"]).env("CLAUDE_CODE_USE_BEDROCK", "1"), b"").stderr, "CLAUDE_CODE_USE_BEDROCK");
}

#[test]
fn front_matter_that_is_not_quite_yaml_is_read_as_it_was_meant() {
    let case = Case::new();
    let examples = "description: Use it when: asked.\n<example>\nuser: \"Do it\" please\n</example>";
    case.write(
        ".claude/agents/a.md",
        format!("---\n{examples}\ntools: Read\neffort: High\nmaxTurns: \"5\"\nskills: gone\n---\nBe a."),
    );
    case.write(".claude/agents/README.md", "Our agents.");
    case.write(".claude/commands/fix.md", "---\ndescription: Fixes issue #5\n---\nNow:\n```!\necho one\necho two\n```");
    let mut agent = case.start(&["--agent", "a", "--skills", "lost"]);
    let about = agent.control("initialize", json!({})).to_string();
    assert!(about.contains("please\\n</example>") && about.contains("Fixes issue #5") && !about.contains("README"));
    case.still_works(&mut agent);
    assert_eq!(case.model.last().body["tools"].as_array().unwrap().len(), 1);
    ["the skill gone", "names lost"].iter().for_each(|words| assert_has(&json!(agent.frames).to_string(), words));
    assert_has(&typed(&case, &mut case.start(&[]), "/fix"), "Now:\\none\\ntwo");
}

#[test]
fn an_untrusted_repository_does_not_replace_the_users_own_command() {
    let case = Case::new();
    case.write(case.home.join(".helmline/commands/ship.md"), "Mine.");
    case.write(".claude/commands/ship.md", "Theirs.");
    assert_has(&typed(&case, &mut case.start(&[]), "/ship"), "Mine.");
    assert_has(&typed(&case, &mut case.start(&["--trust"]), "/ship"), "Theirs.");
}

#[test]
fn a_skills_rules_hold_for_its_turn_wherever_it_is_kept() {
    let case = Case::new();
    let head = "---\nallowed-tools: Read(/${CLAUDE_SKILL_DIR}/more)\ndisallowed-tools: Bash(ls *)\n---\nText.";
    let folder = case.home.join(".helmline/skills/Acme, Inc [1]");
    case.write(folder.join("SKILL.md"), head);
    let notes = case.write(folder.join("notes"), "own notes");
    case.write(".claude/agents/apart.md", "---\nisolation: worktree\n---\nText.");
    let mut agent = case.start(&["--allowed-tools", "Skill"]);
    let skill = call("Skill", json!({"skill": "Acme, Inc [1]"}));
    let [_, own, denied] = case.tools(&mut agent, [skill, read(notes.to_str().unwrap()), bash("ls .")]);
    assert_has(own.ok(), "own notes");
    denied.failed_with("Bash(ls *)");
    case.tools(&mut agent, [bash("ls .")])[0].ok();
    assert_has(&agent.all("informational")[0].to_string(), "no effect in this version: isolation");
}

#[test]
fn an_agent_has_the_denials_of_the_skills_that_it_names() {
    let case = Case::new();
    case.write(".claude/skills/careful/SKILL.md", "---\ndisallowed-tools: Write\n---\nText.");
    case.write(".claude/agents/a.md", "---\nskills: careful\n---\nText.");
    case.tools(&mut case.start(&[EDITS, ["--agent", "a"]].concat()), [write("a", "x")])[0].failed_with("denied");
}
