//! The REPL, and one-shot mode, on a pseudo-terminal.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;

use crate::support::{
    pty::{CTRL_C, CTRL_D, Terminal},
    *,
};

const ALLOW: &str = "Allow? [y/a/n/t]";
const TRUST: &str = "Trust this folder? [y/n]";
const PICK: &str = "Number, or words to search for:";
const CONTROLS: &str = "a\x1b]0;title\x07b\u{9b}2Jc\u{202e}d\x08e";

/// The text of the last prompt that the model was sent.
fn last_prompt(case: &Case) -> String {
    let body = case.model.last().body;
    let blocks = body["messages"].as_array().unwrap().last().unwrap()["content"].as_array().unwrap();
    let mut texts = blocks.iter().filter_map(|block| block["text"].as_str());
    texts.rfind(|text| !text.starts_with("<system")).unwrap().into()
}

fn has_styles(raw: &str) -> bool {
    regex_lite::Regex::new("\x1b\\[[0-9;]*m").unwrap().is_match(raw)
}

#[track_caller]
fn assert_no_controls(terminal: &Terminal) {
    ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\x08"].iter().for_each(|control| assert_lacks(&terminal.raw(), control));
    assert_has(&terminal.screen(), r"a\u{1b}]0;title\u{7}b\u{9b}2Jc\u{202e}d\u{8}e");
}

#[test]
fn a_conversation_shows_calls_answers_and_cost() {
    for flags in [&["first"][..], &["run", "first"]] {
        let case = Case::new();
        case.write("notes.txt", "secret contents\n");
        case.model.script([calls([read("notes.txt"), read("absent.txt")]), text("It is **short**."), text("Again.")]);
        let mut terminal = case.terminal(flags);
        let shown = terminal.prompt();
        assert_has(&shown, "> first\n\n✓ Read notes.txt\n✗ Read absent.txt\n");
        assert_has(&shown, "\n\nIt is short.\n\n$0.0009 · 200 in, 20 out · ");
        assert_lacks(&shown, "secret contents");
        assert_has(&terminal.enter("second"), "Again.\n\n$0.000");
        assert_has(&case.model.last().raw, "first");
        terminal.leave();
        assert_has(&terminal.screen(), "(session $0.001");
        assert_has(&terminal.screen(), "To go on: helmline --resume ");
        assert_lacks(&terminal.screen(), "Working");
    }
}

#[test]
fn markdown_is_laid_out_the_same_however_it_arrives() {
    let source = "# Title\n\nSome *words* with `code` and [a link](https://example.com), in a line that is too long.\n\n\
        1. one\n   - inner\n\n2. two\n\n> quoted\n\n```rust\nlet a = 1;\n\nlet b = **2**;\n```\n\n\
        | Name | Count |\n|---|--:|\n| apples and a great many other kinds of fruit | 3 |\n\nSee [it][1].\n\n[1]: /there\n";
    let expected = "Title\n\nSome words with code and a link\n(https://example.com), in a line that\nis too long.\n\n\
        1. one\n   • inner\n2. two\n\n│ quoted\n\n  let a = 1;\n\n  let b = **2**;\n\n\
        Name                              Count\n────────────────────────────────  ─────\n\
        apples and a great many other         3\nkinds of fruit\n\nSee it (/there).\n\n[1]: /there\n\n$";
    let case = Case::new();
    let by_letter = Step { text: source.chars().map(String::from).collect(), ..Step::default() };
    case.model.script([text(source), by_letter.dripping()]);
    let mut terminal = Terminal::start(&mut case.terminal_command(&[]), 40);
    assert_has(&terminal.enter("at once"), expected);
    assert_has(&terminal.enter("slowly"), expected);
}

#[test]
fn a_reply_shows_as_it_arrives_and_ctrl_c_interrupts_it() {
    let case = Case::new();
    case.model.script([text("Partial answer").stalled(), text("Alive.")]);
    let mut terminal = case.terminal(&["go"]);
    terminal.sees("Partial");
    terminal.sees("Working");
    terminal.press(CTRL_C);
    assert_has(&terminal.prompt(), "Partial\n\nInterrupted.");
    case.model.wait_until_requests_are_dropped();
    terminal.submit(&format!("dropped{CTRL_C}"));
    terminal.prompt();
    assert_has(&terminal.enter("next"), "Alive.");
    assert_lacks(&case.model.last().raw, "dropped");
}

#[test]
fn a_retry_voids_its_text_and_a_failure_does_not_end_the_repl() {
    let case = Case::new();
    case.model.script([text("Void words").cut(), text("Whole."), status(400, "no good"), text("Alive.")]);
    let mut terminal = case.terminal(&[]);
    let shown = terminal.enter("go");
    assert_has(&shown, "warning: ");
    assert_has(&shown, "Whole.");
    assert_lacks(&shown, "Void");
    assert_eq!(terminal.enter("go").matches("no good").count(), 1);
    assert_has(&terminal.enter("go"), "Alive.");
}

#[test]
fn a_prompt_can_have_several_lines_typed_or_pasted() {
    let case = Case::new();
    case.model.otherwise(|_| text("Fine."));
    let mut terminal = case.terminal(&[]);
    for (keys, prompt) in [
        ("one\\\rtwo", "one\ntwo"),
        ("one\x1b\rtwo", "one\ntwo"),
        ("\x1b[200~make \\\r\tall é\x1b[201~!", "make \\\n\tall é!"),
    ] {
        terminal.enter(keys);
        assert_eq!(last_prompt(&case), prompt);
    }
    assert_eq!(case.model.count(), 3);
}

#[test]
fn history_lasts_is_private_and_holds_no_key() {
    let case = Case::new();
    case.model.otherwise(|_| text("Fine."));
    let mut terminal = case.terminal(&[]);
    for line in [&format!("my key is {KEY}"), "one\\\rtwo", " off the record"] {
        terminal.enter(line);
    }
    terminal.leave();
    let mut unstored = case.terminal(&["--no-session-persistence"]);
    unstored.enter("off the record");
    let file = case.home.join(".helmline/repl-history");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    [KEY, "off the record"].iter().for_each(|words| assert_lacks(&fs::read_to_string(&file).unwrap(), words));
    case.terminal(&[]).enter("\x1b[A");
    assert_eq!(last_prompt(&case), "one\ntwo");
}

#[test]
fn an_edit_is_shown_as_a_diff_and_runs_only_after_a_yes() {
    let case = Case::new();
    case.write("a.txt", "one\ntwo\nthree\n");
    let change = || edit("a.txt", "two", "2");
    case.model.script([
        read("a.txt"),
        change(),
        change(),
        change(),
        write("a.txt", "new\n"),
        edit("a.txt", "new", "last"),
    ]);
    case.model.script([text("Done.")]);
    let mut terminal = case.terminal(&["go"]);
    assert_has(&terminal.answer(ALLOW, ""), "Edit a.txt\n1   one\n2 - two\n2 + 2\n3   three\n");
    ["\x1b[31m- two", "\x1b[32m+ 2"].iter().for_each(|coloured| assert_has(&terminal.raw(), coloured));
    terminal.answer(ALLOW, "yesterday");
    terminal.answer(ALLOW, "n");
    assert_has(&terminal.answer(ALLOW, "t"), "✗ Edit a.txt");
    terminal.answer("Why?", "spell it out");
    terminal.asked(ALLOW);
    assert_has(&case.model.last().raw, "spell it out");
    assert_eq!(case.read("a.txt"), "one\ntwo\nthree\n");
    terminal.answer(ALLOW, "y");
    let shown = terminal.answer(ALLOW, "a");
    assert_has(&shown, "Write a.txt\n1 - one\n2 - 2\n3 - three\n1 + new\n");
    assert_has(&shown, "a  Allow edits in the workspace for this session");
    assert_has(&terminal.prompt(), "✓ Edit a.txt\n  1 - new\n  1 + last\n");
    assert_eq!(case.read("a.txt"), "last\n");
}

#[test]
fn a_command_is_shown_whole_and_always_holds_for_the_session() {
    let case = Case::new();
    let long = format!("touch first{}touch hidden", "\n".repeat(40));
    case.model.script([bash(&long), bash("ln -sf b a"), bash("ln -sf b a"), text("Done.")]);
    let mut terminal = case.terminal(&["go"]);
    let shown = terminal.answer(ALLOW, "no");
    ["│ touch first\n", "│ touch hidden\n", "41 lines; scroll up"].iter().for_each(|words| assert_has(&shown, words));
    assert_has(&terminal.answer(ALLOW, "a"), "Allow Bash(ln -sf b a) for this session");
    assert_has(&terminal.prompt(), "✓ Bash ln -sf b a\n✓ Bash ln -sf b a");
    assert_eq!((case.work.join("a").is_symlink(), case.exists("first")), (true, false));
}

#[test]
fn what_is_typed_ahead_or_pasted_approves_nothing_and_starts_the_next_prompt() {
    let case = Case::new();
    let wait = "until [ -e go ]; do sleep 0.01; done";
    case.model.script([bash(wait), write("a.txt", "x"), text("Done."), text("Fine.")]);
    let mut terminal = case.terminal(&["go", "--allowed-tools", "Bash"]);
    terminal.sees("Bash until");
    terminal.press("y\ra\x1b[A\ryé");
    case.write("go", "");
    terminal.asked(ALLOW);
    terminal.press("\x1b[200~y\r\x1b[201~");
    terminal.sees(&format!("{ALLOW} y\\n"));
    terminal.press("\x15n\r");
    terminal.sees("Done.");
    terminal.sees("> y\na\nyé");
    assert_eq!(case.model.count(), 3);
    terminal.press("s\r");
    terminal.sees("Fine.");
    assert_eq!(last_prompt(&case), "y\na\nyés");
    assert!(!case.exists("a.txt"));
}

#[test]
fn ctrl_c_or_the_time_limit_ends_a_question_and_its_turn() {
    let case = Case::new();
    case.model.script([bash("touch a"), bash("touch a"), text("Alive.")]);
    let mut terminal = case.terminal(&["go"]);
    terminal.asked(ALLOW);
    terminal.press(CTRL_C);
    assert_has(&terminal.prompt(), "Interrupted.");
    let shown = case.terminal(&["go", "--timeout", "3"]).prompt();
    assert_has(&shown, "ran out of time");
    assert!(!case.exists("a"));
    assert!(case.model.count() <= 2);
}

#[test]
fn the_models_questions_take_numbers_or_words() {
    let case = Case::new();
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
    let ask =
        |words: &str, many: bool| json!({"question": words, "header": "h", "options": options, "multiSelect": many});
    let questions = json!({"questions": [ask("One?", false), ask("Many?", true), ask("Own?", false)]});
    case.model.script([call("AskUserQuestion", questions), text("Done.")]);
    let mut terminal = case.terminal(&["go"]);
    assert_has(&terminal.answer("own words:", "2"), "One?\n  1  Red  warm\n  2  Blue  cold\n");
    terminal.answer("own words:", "1, 2");
    terminal.answer("own words:", "2 greens");
    terminal.prompt();
    for answer in ["Blue", "Red, Blue", "2 greens"] {
        assert_has(&case.model.last().raw, &format!(r#"answered: \"{answer}\""#));
    }
}

#[test]
fn a_plan_is_shown_and_carried_out_only_after_a_yes() {
    let case = Case::new();
    let plan = || call("ExitPlanMode", json!({"plan": "## Steps\n- write **it**"}));
    case.model.script([plan(), write("early.txt", "x"), plan(), write("a.txt", "x"), text("Done.")]);
    let mut terminal = case.terminal(&["--plan", "go"]);
    assert_has(&terminal.answer("Go ahead? [y/a/n/t]", "n"), "Steps\n\n• write it\n");
    terminal.answer("Go ahead? [y/a/n/t]", "a");
    terminal.prompt();
    assert_eq!((case.exists("early.txt"), case.exists("a.txt")), (false, true));
}

#[test]
fn a_subagents_calls_are_indented_and_it_can_ask() {
    let case = Case::new();
    let agent = call("Agent", json!({"description": "helper", "prompt": "work", "subagent_type": "general-purpose"}));
    case.model.script([agent, bash("touch a"), text("my report"), text("Done.")]);
    let mut terminal = case.terminal(&["go"]);
    assert_has(&terminal.answer(ALLOW, "y"), "▸ Agent helper\n\nBash (for a subagent)\n");
    assert_has(&terminal.prompt(), "\n  ✓ Bash touch a\n");
    assert_lacks(&terminal.screen(), "my report");
}

#[test]
fn the_prompt_waits_for_a_subagent_in_the_background() {
    let case = Case::new();
    let task =
        json!({"description": "d", "prompt": "child", "subagent_type": "general-purpose", "run_in_background": true});
    case.model.script([call("Agent", task)]);
    case.model.otherwise(|body| match body["messages"].as_array().unwrap().len() {
        1 => bash("touch a"),
        _ if body["messages"].to_string().contains("touch a") => text("my report"),
        _ if body["messages"].to_string().contains("my report") => text("Heard it."),
        _ => text("Started."),
    });
    let mut terminal = case.terminal(&["go"]);
    terminal.answer(ALLOW, "y");
    assert_has(&terminal.prompt(), "Heard it.");
    assert!(case.exists("a"));
}

#[test]
fn an_mcp_servers_form_is_filled_in() {
    let case = Case::new();
    let servers = json!({"mcpServers": {"s": crate::mcp::server(&["rich"])}}).to_string();
    case.model.script([call("mcp__s__ask", json!({})), text("Done.")]);
    let mut terminal = case.terminal(&["go", "--mcp-config", &servers, "--allowed-tools", "mcp__s"]);
    assert_has(&terminal.answer("Answer it? [y/n]", "y"), "s asks: Which?");
    terminal.answer("a (string):", "that");
    terminal.answer("default \"usual\"):", "");
    terminal.prompt();
    ["accept", "that", "usual"].iter().for_each(|words| assert_has(&case.model.last().raw, words));
    assert_has(&terminal.enter("/debug"), "connected");
}

#[test]
fn trust_is_asked_for_and_only_a_yes_is_remembered() {
    let case = Case::new();
    fs::create_dir(case.work.join(".git")).unwrap();
    case.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(touch:*)"]}}"#);
    let mut terminal = case.terminal(&[]);
    terminal.answer(TRUST, "n");
    assert_has(&terminal.prompt(), "warning: ");
    assert_has(&terminal.enter("/debug"), "(not trusted)");

    case.model.script([bash("touch a"), text("Done.")]);
    let mut terminal = case.terminal(&["go"]);
    terminal.answer(TRUST, "y");
    assert_has(&terminal.prompt(), "✓ Bash touch a");

    case.write("inner/file", "");
    assert_has(&case.terminal(&["-C", "inner"]).enter("/debug"), "(trusted)");
    assert_has(&case.terminal(&["--trust=false"]).enter("/debug"), "(not trusted)");
    case.model.script([bash("touch b"), text("Done.")]);
    assert_eq!((case.run(&["-p", "go"]).code, case.exists("b")), (0, true));

    case.write("cloned/.git/HEAD", "");
    case.write("cloned/.mcp.json", "{}");
    let mut terminal = case.terminal(&["-C", "cloned"]);
    terminal.asked(TRUST);
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 130);
}

#[test]
fn help_lists_skills_and_a_mistyped_command_reaches_no_model() {
    let case = Case::new();
    case.write(".claude/skills/deploy/SKILL.md", "---\ndescription: Ship it\n---\nDeploy to $ARGUMENTS");
    case.model.otherwise(|_| text("Fine."));
    let mut terminal = case.terminal(&["--trust"]);
    let help = terminal.enter("/help");
    for words in ["/model", "/cost", "/compact", "/clear", "/debug", "/resume", "/deploy", "Ship it", "Ctrl-D"] {
        assert_has(&help, words);
    }
    assert_has(&terminal.enter("/hlep"), "there is no command /hlep");
    assert_eq!(case.model.count(), 0);
    terminal.enter("/dep\t staging");
    assert_has(&case.model.last().raw, "Deploy to staging");
    for text in ["/etc/hosts is what?", " /clear"] {
        terminal.enter(text);
        assert_eq!(last_prompt(&case), text);
    }
    terminal.submit("/exit");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn model_cost_compact_and_clear_take_effect() {
    let case = Case::new();
    let dear = Step { usage: Some([100_000, 0, 0, 0]), ..text("Fine.") };
    case.model.script([dear, text("Fine."), text("the summary"), text("Fine."), text("Fine.")]);
    let mut terminal = case.terminal(&["the first prompt"]);
    assert_has(&terminal.enter("/cost"), &format!("{MODEL}: $0.3000 · 100.0k in, 0 out\nSession: $0.3000\nContext: "));
    assert_has(&terminal.enter("/model"), &format!("The model is {MODEL}."));
    assert_has(&terminal.enter("/model haiku"), "The model is claude-haiku");
    terminal.enter("more");
    assert_has(case.model.last().body["model"].as_str().unwrap(), "haiku");
    assert_has(&terminal.enter("/compact"), "Compacted the conversation");
    terminal.enter("more");
    assert_has(&case.model.last().raw, "the summary");
    assert_has(&terminal.enter("/clear"), "This is a new conversation.");
    assert_has(&terminal.enter("/cost"), "Session: $0.0000");
    terminal.enter("afresh");
    assert_lacks(&case.model.last().raw, "the summary");
}

#[test]
fn the_picker_lists_filters_and_resumes() {
    let case = Case::new();
    let mut none = case.terminal(&["-r"]);
    assert_eq!(none.exit_code(), 1);
    assert_has(&none.screen(), "no session to resume");
    for (id, prompt) in [("abc1", "fix the parser"), ("abc2", "fix the lexer"), ("def3", "write docs")] {
        case.model.script([text(&format!("Answer to {prompt}."))]);
        case.run(&["-p", prompt, "--session-id", &format!("{id}{}", &new_id()[4..])]);
    }
    case.model.otherwise(|_| text("Fine."));

    let mut terminal = case.terminal(&["-r"]);
    let all = terminal.answer(PICK, "9 nothing");
    ["parser", "lexer", "write docs"].iter().for_each(|prompt| assert_has(&all, prompt));
    assert_has(&terminal.answer(PICK, "PARSER"), "No session matches");
    assert_lacks(&terminal.answer(PICK, "1"), "lexer");
    assert_has(&terminal.prompt(), "> fix the parser\n\nAnswer to fix the parser.");
    assert_has(&terminal.enter("/cost"), "100 in, 10 out");
    terminal.enter("go on");
    assert_has(&case.model.last().raw, "fix the parser");

    terminal.submit("/resume fix");
    assert_lacks(&terminal.answer(PICK, "1"), "parser");
    terminal.enter("go on");
    assert_has(&case.model.last().raw, "fix the lexer");
    assert_lacks(&case.model.last().raw, "fix the parser");

    let mut other = case.terminal(&["-r", "def"]);
    assert_has(&other.prompt(), "Answer to write docs.");
    assert_has(&other.enter("/resume abc2"), "error: ");
    assert_has(&other.enter("go on"), "Fine.");

    let mut ambiguous = case.terminal(&["-r", "abc"]);
    let shown = ambiguous.asked(PICK);
    assert_eq!([shown.contains("parser"), shown.contains("lexer"), shown.contains("docs")], [true, true, false]);
    ambiguous.press(CTRL_D);
    assert_eq!(ambiguous.exit_code(), 0);
    assert_eq!(case.run(&["-p", "go", "-r"]).code, 2);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let case = Case::new();
    case.write("a.txt", CONTROLS);
    let steps = [bash("cat a.txt"), read(CONTROLS), bash(&format!("touch '{CONTROLS}'")), write("b.txt", CONTROLS)];
    case.model.script(steps);
    case.model.script([Step { thinking: Some(CONTROLS.into()), ..text(&format!("{CONTROLS} &#27;]0; &#x202e;")) }]);
    case.model.script([status(400, CONTROLS)]);
    let mut terminal = case.terminal(&["--verbose", CONTROLS]);
    terminal.answer("/n/t]", "n");
    terminal.answer("/n/t]", "n");
    terminal.enter("fail");
    terminal.leave();
    assert_no_controls(&terminal);
    let mut picker = case.terminal(&["-r"]);
    picker.answer(PICK, "1");
    picker.prompt();
    assert_no_controls(&picker);

    case.model.script([status(529, CONTROLS), text(CONTROLS), text(CONTROLS)]);
    let mut one_shot = case.terminal(&["-p", "go"]);
    assert_eq!(one_shot.exit_code(), 0);
    assert_no_controls(&one_shot);
    assert_eq!(case.run(&["-p", "go"]).stdout, format!("{CONTROLS}\n"));
}

#[test]
fn quiet_verbose_and_debug_choose_what_is_shown() {
    let case = Case::new();
    case.write("a.txt", "the contents\n");
    for (flag, command, usual, details) in
        [("--quiet", "/model", false, false), ("--verbose", "/model", true, true), ("--trust", "/debug", true, true)]
    {
        case.model.script([Step { thinking: Some("a thought".into()), ..read("a.txt") }, text("The answer.")]);
        let mut terminal = case.terminal(&[flag]);
        terminal.enter(command);
        let shown = terminal.enter("go");
        let has = ["The answer.", "✓ Read", "20 out", "a thought", "the contents"].map(|words| shown.contains(words));
        assert_eq!(has, [true, usual, usual, details, details], "{shown}");
    }
}

#[test]
fn colour_can_be_turned_off_in_both_modes() {
    let case = Case::new();
    case.model.otherwise(|_| text("# Head\n`code`"));
    for (flag, variable, is_styled) in [("-t", "", true), ("--no-color", "", false), ("-t", "1", false)] {
        let mut repl = Terminal::start(case.terminal_command(&[flag, "go"]).env("NO_COLOR", variable), 80);
        assert_eq!(repl.prompt().contains("# Head\n\n`code`"), !is_styled);
        let flags = [flag, "--verbose", "-p", "go"];
        let mut one_shot = Terminal::start(case.terminal_command(&flags).env("NO_COLOR", variable), 80);
        assert_eq!(one_shot.exit_code(), 0);
        assert_eq!([has_styles(&repl.raw()), has_styles(&one_shot.raw())], [is_styled; 2]);
    }
    assert!(!has_styles(&case.run(&["--verbose", "-p", "go"]).stderr));
}

#[test]
fn a_dumb_terminal_gets_no_escape_sequences() {
    let case = Case::new();
    case.model.script([bash("touch a"), text("Done.")]);
    let mut terminal = Terminal::start(case.terminal_command(&[]).env("TERM", "dumb"), 80);
    terminal.submit("go");
    terminal.answer(ALLOW, "y");
    terminal.leave();
    assert_has(&terminal.screen(), "Done.");
    assert_lacks(&terminal.raw(), "\x1b");
}

#[test]
fn every_way_out_restores_the_terminal_and_ends_the_commands() {
    for signal in [Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP), Some(Signal::QUIT), None] {
        let case = Case::new();
        case.model.script([bash("echo $$ > pid; sleep 600"), write("a.txt", "x")]);
        let mut busy = case.terminal(&["go", "--allowed-tools", "Bash"]);
        let pid = case.pid("pid");
        let (mut asking, mut idle) = (case.terminal(&["go"]), case.terminal(&[]));
        asking.asked(ALLOW);
        idle.prompt();
        for terminal in [&mut busy, &mut asking, &mut idle] {
            match signal {
                Some(signal) => terminal.signal(signal),
                None => terminal.press(CTRL_D),
            }
            assert_eq!(terminal.exit_code(), if signal.is_some() { 130 } else { 0 }, "{signal:?}");
        }
        eventually("the command's end", || !is_alive(pid));
        assert!(!case.exists("a.txt"));
    }
}

#[test]
fn a_hang_up_ends_it() {
    let case = Case::new();
    case.model.script([bash("echo $$ > pid; sleep 600")]);
    let mut busy = case.terminal(&["go", "--allowed-tools", "Bash"]);
    let pid = case.pid("pid");
    busy.hang_up();
    eventually("the command's end", || !is_alive(pid));
    let mut idle = case.terminal(&[]);
    idle.prompt();
    idle.hang_up();
}

#[test]
fn with_no_key_it_says_so_before_the_first_prompt() {
    let case = Case::new();
    let mut command = case.terminal_command(&[]);
    command.env_remove("ANTHROPIC_API_KEY");
    let mut terminal = Terminal::start(&mut command, 80);
    assert_eq!(terminal.exit_code(), 3);
    assert_has(&terminal.screen(), "ANTHROPIC_API_KEY");
}

#[test]
fn a_pipeline_shows_its_graph_and_steps_and_asks_at_a_confirmation() {
    let case = Case::new();
    let steps = json!([{"id": "a", "prompt": "Look."}, {"id": "b", "prompt": "Act.", "needs": ["a"], "confirm": true}]);
    let plan = json!({"steps": steps}).to_string();
    case.model.script([bash("true"), text("Found."), text("Acted."), text("Found."), status(400, "no good")]);
    let mut terminal = case.terminal(&["go", "--pipeline", &plan]);
    let shown = terminal.answer("Run the step? [y/n]", "y");
    assert_has(&shown, "a: Look.\n  └─ b [asks first]: Act.\n\n▸ Step a\n  ✓ a: Bash true\n");
    assert_has(&shown, "✓ Step a\n");
    assert_has(&terminal.prompt(), "✓ Step b\n\nActed.\n");
    terminal.submit("again");
    terminal.answer("Run the step? [y/n]", "n");
    assert_has(&terminal.prompt(), "The run has ended.");
    let shown = terminal.enter("once more");
    ["✗ Step a: ", "- Step b: skipped"].iter().for_each(|words| assert_has(&shown, words));
    assert_lacks(&terminal.screen(), "Background");
}

#[test]
fn a_plan_is_edited_checked_and_asked_about_again() {
    let case = Case::new();
    let script = r#"case $(cat "$2") in *Wrong*) sed -i 's/Wrong: x/prompt: Edited./' "$2";; *) sed -i 's/prompt: .*/Wrong: x/' "$2";; esac"#;
    case.write("editor.sh", format!("[ -t 0 ] && [ -z \"$ANTHROPIC_API_KEY\" ] || exit 1\n{script}"));
    case.model
        .script([call("StructuredOutput", json!({"steps": [{"id": "a", "prompt": "Proposed."}]})), text("Done.")]);
    let mut command = case.terminal_command(&["go", "--planner"]);
    let mut terminal = Terminal::start(command.env("EDITOR", "sh editor.sh --wait"), 80);
    assert_has(&terminal.answer("edit it? [y/n/e]", "e"), "a: Proposed.");
    assert_has(&terminal.answer("Edit it again? [e/n]", "e"), "cannot be used as a plan");
    assert_has(&terminal.asked("edit it? [y/n/e]"), "a: Edited.");
    assert_eq!(case.model.count(), 1);
    terminal.answer("edit it? [y/n/e]", "y");
    terminal.leave();
    assert_has(&case.model.last().raw, "Edited.");
}

#[test]
fn ctrl_z_stops_the_job_and_it_goes_on_after_fg() {
    let case = Case::new();
    case.model.script([bash("touch a"), text("Done.")]);
    let mut shell = case.program("setsid");
    shell.args([
        "--ctty",
        "bash",
        "-mc",
        r#""$0" go; echo "stopped with $?"; read -r; fg; echo "again with $?"; read -r; fg"#,
        env!("CARGO_BIN_EXE_helmline"),
    ]);
    let mut terminal = Terminal::start(&mut shell, 80);
    terminal.asked(ALLOW);
    terminal.press("\x1a");
    terminal.sees("stopped with 148");
    terminal.press("\r");
    terminal.answer(ALLOW, "y");
    terminal.prompt();
    terminal.press("/mod\x1a");
    terminal.sees("again with 148");
    terminal.press("\r");
    terminal.answer("> /mod", "el");
    terminal.sees("The model is");
    terminal.leave();
    assert!(case.exists("a"));
}

#[test]
fn with_slash_commands_off_an_unknown_one_goes_to_the_model() {
    let case = Case::new();
    case.model.script([text("Fine.")]);
    case.terminal(&["--disable-slash-commands"]).enter("/foo bar");
    assert_eq!(last_prompt(&case), "/foo bar");
}
