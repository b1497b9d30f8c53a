//! Pipelines, from a file and from the planner.

use crate::support::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/change-pipeline.yaml");

fn plan(steps: &[(&str, Value)]) -> Value {
    let step = |(id, more): &(&str, Value)| {
        let mut step = more.clone();
        (step["id"], step["prompt"]) = ((*id).into(), format!("Do {id}.").into());
        step
    };
    json!({"steps": steps.iter().map(step).collect::<Value>()})
}

fn chain() -> String {
    plan(&[("a", json!({})), ("b", json!({"needs": ["a"]})), ("c", json!({"needs": ["b"]}))]).to_string()
}

fn say(case: &Case, agent: &mut Agent, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Value {
    case.model.script(steps);
    agent.prompt(prompt);
    agent.result()
}

fn statuses(result: &Value) -> String {
    let steps = result["pipeline"]["steps"].as_array().unwrap().iter().map(|step| step["status"].as_str().unwrap());
    format!("{}: {}", result["pipeline"]["status"].as_str().unwrap(), steps.collect::<Vec<_>>().join(" "))
}

fn events(agent: &Agent) -> String {
    let events = agent.frames.iter().filter(|frame| frame["event"]["type"] == "pipeline_event");
    events.map(|frame| frame["event"]["subtype"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_example_stops_for_a_yes_and_another_process_finishes_it() {
    let case = Case::new();
    let flags = [EDITS, SHELL].concat();
    let passed = call("StructuredOutput", json!({"command": "true", "tests_passed": 3}));
    case.model.script([text("the design"), write("a", "x"), text("wrote a"), passed]);
    let first = case.run(&[&["-p", "the task", "--pipeline", EXAMPLE], &flags[..]].concat());
    assert_eq!(first.code, 4, "{}", first.stderr);
    assert_has(&first.stdout, "   └─ validate [completed]: Run");
    assert_has(&first.stdout, "apply [also after write] [asks first]");
    let (designing, writing) = (&case.model.seen()[0].raw, &case.model.seen()[1].raw);
    assert!(designing.contains("the task") && !designing.contains(r#""name":"Write""#));
    assert_has(writing, "the design");
    for unclear in ["continue", "the task", "yes but wait"] {
        assert_eq!(case.run(&["-p", unclear, "-c"]).code, 4);
    }
    case.model.script([bash("touch other"), bash("git status || true"), text("committed")]);
    let second = case.run(&[&["-p", "Yes", "-c"], &flags[..]].concat());
    assert_eq!((second.code, &*second.stdout), (0, "committed\n"), "{}", second.stderr);
    assert!(!case.exists("other"));
    assert_has(&case.model.last().raw, "tests_passed");
    assert_has(&case.still_works(&mut case.start(&["-c"])), "committed");
}

#[test]
fn a_result_has_each_steps_output_and_cost_and_a_no_cancels() {
    let case = Case::new();
    let last = json!({"needs": ["a"], "confirm": true, "model": "haiku", "output_schema": {"type": "integer"}});
    let mut agent = case.start(&[]);
    agent.control("initialize", json!({"options": {"pipeline": plan(&[("a", json!({})), ("b", last)]).to_string()}}));
    let waiting = say(&case, &mut agent, "one", [text("first")]);
    assert_fields(&waiting, json!({"subtype": "success", "pipeline": {"waiting_for": "confirmation", "step": "b"}}));
    assert_eq!(
        (&waiting["usage"]["input_tokens"], &waiting["pipeline"]["steps"][0]["output"]),
        (&json!(100), &json!("first"))
    );
    let done = say(&case, &mut agent, "yes", [call("StructuredOutput", json!({"value": 7}))]);
    assert_fields(&done, json!({"structured_output": 7, "num_turns": 1, "pipeline": {"status": "completed"}}));
    assert_has(case.model.last().body["model"].as_str().unwrap(), "haiku");
    assert_eq!(events(&agent), "planned step_started step_ended stopped confirmed step_started step_ended stopped");
    assert_eq!(say(&case, &mut agent, "yes", [])["structured_output"], 7);
    say(&case, &mut agent, "two", [text("second")]);
    assert_eq!(statuses(&say(&case, &mut agent, "no", [])), "canceled: completed pending");
    assert_eq!(statuses(&say(&case, &mut agent, "yes", [])), "canceled: completed pending");
}

#[test]
fn readers_run_side_by_side_a_writer_waits_and_an_interrupt_cancels() {
    let case = Case::new();
    let reads = json!({"tools": ["Read", "grep"]});
    let steps = plan(&[("a", reads.clone()), ("w", json!({})), ("b", reads)]);
    let mut agent = case.start(&["--pipeline", &steps.to_string()]);
    case.model.script([Step::silent(), Step::silent()]);
    agent.prompt("go");
    case.model.wait_for_request(2);
    agent.interrupt();
    let result = agent.result();
    assert_eq!(
        (statuses(&result), &result["error_code"]),
        ("canceled: canceled pending canceled".into(), &json!("interrupted"))
    );
    let result = say(&case, &mut agent, "continue", [text("read"), text("read"), text("written")]);
    assert_eq!(statuses(&result), "completed: completed completed completed");
    assert_has(result["result"].as_str().unwrap(), "## Output of w\n\nwritten");
}

#[test]
fn a_failure_skips_what_depends_on_it_and_a_mended_plan_keeps_what_was_done() {
    let case = Case::new();
    let mut steps =
        plan(&[("a", json!({})), ("b", json!({"needs": ["a"]})), ("c", json!({"needs": ["b"]})), ("d", json!({}))]);
    let mut agent = case.start(&["--pipeline", &steps.to_string()]);
    let result =
        say(&case, &mut agent, "go", [text("a"), call("FailStep", json!({"reason": "2 tests fail"})), text("d")]);
    assert_eq!(statuses(&result), "failed: completed failed skipped completed");
    assert_fields(&result, json!({"error_code": "step_failed", "errors": ["the step b failed: 2 tests fail"]}));
    agent.close_stdin();
    agent.wait();
    steps["steps"][1]["prompt"] = "Do it better.".into();
    let mut agent = case.start(&["-c", "--pipeline", &steps.to_string()]);
    let result = say(&case, &mut agent, "go", [text("b"), status(401, "no")]);
    assert_eq!(
        (statuses(&result), &result["error_code"]),
        ("failed: completed completed failed completed".into(), &json!("authentication_failed"))
    );
    assert_has(&case.model.seen()[3].raw, "Do it better.");
    agent.close_stdin();
    agent.wait();
    let mut agent = case.start(&["-c"]);
    for prompt in ["something else", "yes"] {
        assert_eq!(say(&case, &mut agent, prompt, [text("plain")])["result"], "plain");
    }
}

#[test]
fn a_step_that_gives_up_after_a_denial_has_failed() {
    let case = Case::new();
    let result = say(&case, &mut case.start(&["--pipeline", &chain()]), "go", [write("a", "x"), text("all done")]);
    assert_eq!(statuses(&result), "failed: failed skipped skipped");
    assert_has(&result["errors"].to_string(), "to Write was denied");
    case.model.script([write("a", "x"), bash("ls"), text("all done")]);
    assert_eq!(case.run(&["-p", "go", "--pipeline", &chain()]).code, 4);
    case.model.script([write("a", "x"), text("a"), text("b"), text("c")]);
    assert_eq!(case.run(&["-p", "continue", "-c", EDITS[0], EDITS[1]]).stdout, "c\n");
    assert!(case.exists("a"));
}

#[test]
fn a_run_killed_within_a_step_or_between_two_finishes_and_repeats_nothing() {
    let case = Case::new();
    let mut agent = case.start(&[SHELL[0], SHELL[1], "--pipeline", &chain()]);
    case.model.script([bash("echo a >> log"), text("did a"), bash("echo b >> log"), Step::silent()]);
    agent.prompt("go");
    case.model.wait_for_request(4);
    let session = agent.expect("init")["session_id"].as_str().unwrap().to_owned();
    agent.kill();
    case.model.script([text("checked b"), text("forked c")]);
    assert_eq!(case.run(&["-p", "continue", "-c", "--fork-session"]).stdout, "forked c\n");
    assert_has(&case.model.seen()[4].raw, "Find out what it has done");
    let mut agent = case.start(&[SHELL[0], SHELL[1], "-r", &session]);
    assert_eq!(say(&case, &mut agent, "what happened?", [])["pipeline"]["waiting_for"], "resume");
    let result = say(&case, &mut agent, "continue", [text("did b"), text("did c")]);
    assert_eq!((&result["result"], case.read("log")), (&json!("did c"), "a\nb\n".into()));
    assert_has(&case.model.seen()[6].raw, "echo b >> log");
    agent.finish();
    // A kill between two steps leaves a journal that ends with the first one's end.
    let rows = std::fs::read_to_string(case.journal(&session)).unwrap();
    let end_of_b = rows.find("did b").unwrap();
    std::fs::write(case.journal(&session), &rows[..=end_of_b + rows[end_of_b..].find('\n').unwrap()]).unwrap();
    case.model.script([text("c again")]);
    assert_eq!(case.run(&["-p", "-c", "--pipeline", &chain()]).stdout, "c again\n");
}

#[test]
fn the_planner_corrects_its_plan_changes_nothing_and_takes_an_edit() {
    let case = Case::new();
    let mut agent = case.start(&[EDITS[0], EDITS[1], "--planner"]);
    let (cycle, sound) = (plan(&[("a", json!({"needs": ["a"]}))]), plan(&[("a", json!({"model": "openai:gpt-5"}))]));
    let steps = [bash("touch early"), call("StructuredOutput", cycle), call("StructuredOutput", sound)];
    let result = say(&case, &mut agent, "go", steps);
    assert_fields(&result["pipeline"], json!({"waiting_for": "plan", "plan": plan(&[("a", json!({}))])}));
    assert!(case.model.last().raw.contains("in a cycle") && !case.exists("early"));
    assert_eq!(
        say(&case, &mut agent, "steps: [{id: x, prompt: X, needs: [y]}]", [])["pipeline"]["waiting_for"],
        "plan"
    );
    assert_has(&agent.all("informational")[0].to_string(), "no such step");
    assert_eq!(say(&case, &mut agent, "steps:\n- id: x\n  prompt: Edited.", [text("ran")])["result"], "ran");
    assert_has(&case.model.last().raw, "Edited.");
    say(&case, &mut agent, "and more", [call("StructuredOutput", plan(&[("a", json!({}))]))]);
    assert_has(&case.model.last().raw, "Assistant: ran");
    assert_eq!(say(&case, &mut agent, "y", [text("more")])["result"], "more");
}

#[test]
fn a_plan_runs_at_once_without_an_editor_and_not_at_all_in_a_dry_run() {
    let case = Case::new();
    let planned = || call("StructuredOutput", plan(&[("a", json!({}))]));
    assert_eq!(say(&case, &mut case.start(&["--plan-no-edit"]), "go", [planned(), text("ran")])["result"], "ran");
    case.model.script([planned(), write("a", "x"), text("ran"), planned()]);
    assert_eq!(case.run(&["-p", "go", "--plan", "--planner", EDITS[0], EDITS[1]]).stdout, "ran\n");
    assert!(case.exists("a"));
    let dry = case.run(&["-p", "go", "--plan-dry-run"]);
    assert_eq!((dry.code, &*dry.stdout), (0, "```\na: Do a.\n```\n\nThis was a dry run.\n"));
    case.write("saved.yaml", "\u{feff}\r\nsteps:\r\n  - id: a\r\n\r\n    prompt: Do a.\r\n");
    assert_eq!(case.run(&["-p", "--pipeline", "saved.yaml", "--plan-dry-run"]).stdout, dry.stdout);
}

#[test]
fn a_bad_plan_is_refused_before_anything_runs() {
    let case = Case::new();
    let with = |more: Value| plan(&[("ok", json!({})), ("a", more)]).to_string();
    let many = |count: usize| {
        json!({"steps": (0..count).map(|n| json!({"id": n.to_string(), "prompt": "p"})).collect::<Value>()}).to_string()
    };
    for (given, cause) in [
        (with(json!({"needs": ["a"]})), "in a cycle, or wait for one: a"),
        (with(json!({"needs": ["b"]})), "needs \"b\", but there is no such step"),
        (with(json!({"confrim": true})), "confrim"),
        (with(json!({"tools": ["Raed"]})), "no such tool"),
        (with(json!({"tools": ["WebSearch"]})), "no such tool"),
        (with(json!({"tools": ["Agent"]})), "no such tool"),
        (with(json!({"output_schema": {"type": 5}})), "no valid JSON Schema"),
        (plan(&[("a", json!({})), ("a", json!({}))]).to_string(), "twice"),
        (many(0), "1 to 100 steps"),
        (many(101), "1 to 100 steps"),
        (case.write("big.yaml", "#".repeat((256 << 10) + 1)).display().to_string(), "over the limit of 256 KiB"),
        ("missing.yaml".into(), "missing.yaml"),
    ] {
        let run = case.run(&["-p", "go", "--pipeline", &given]);
        assert_eq!(run.code, 2);
        assert_has(&run.stderr, cause);
    }
    assert_eq!(case.model.count(), 0);
    case.model.otherwise(|_| text(&"long ".repeat(4000).replace(' ', "-")));
    let largest = case.run(&["-p", "go", "--pipeline", &many(100), "--output-format", "json"]);
    assert!(largest.code == 0 && largest.stdout.len() < 1 << 20);
}

#[test]
fn a_yes_is_not_spent_on_a_changed_plan_or_in_a_dry_run() {
    let case = Case::new();
    let mut steps = plan(&[("a", json!({"confirm": true}))]);
    assert_eq!(case.run(&["-p", "go", "--pipeline", &steps.to_string(), "--no-session-persistence"]).code, 2);
    assert_eq!(case.run(&["-p", "go", "--pipeline", &steps.to_string()]).code, 4);
    assert_eq!(case.run(&["-p", "yes", "-c", "--plan-dry-run"]).code, 2);
    assert_eq!(case.run(&["-p", "continue", "-c"]).code, 4);
    steps["steps"][0]["prompt"] = "Something else.".into();
    let flags = ["-p", "yes", "-c", "--pipeline", &steps.to_string()];
    assert_has(&case.run(&flags).stdout, "Next is a: Something else.");
    case.model.script([text("done")]);
    assert_eq!(case.run(&flags).stdout, "done\n");
}

#[test]
fn a_missing_key_or_server_fails_the_run_before_its_first_step() {
    let case = Case::new();
    for (more, cause) in
        [(json!({"model": "openai:gpt-5"}), "no API key"), (json!({"tools": ["mcp__s"]}), "no connected")]
    {
        let steps = plan(&[("a", json!({})), ("b", more)]).to_string();
        assert_has(
            &run(case.command(&["-p", "go", "--pipeline", &steps]).env_remove("OPENAI_API_KEY"), b"").stderr,
            cause,
        );
    }
    assert_eq!(case.model.count(), 0);
}

#[test]
fn hooks_reach_the_steps_and_the_judge_hears_only_the_user() {
    let case = Case::new();
    let hook = |command: &str| json!([{"hooks": [{"command": command}]}]);
    let settings = json!({"hooks": {"UserPromptSubmit": hook("echo from-a-hook"), "Stop": hook("touch stopped")}});
    let flags = ["--pipeline", &chain(), "--permission-mode", "auto", "--settings", &settings.to_string()];
    let steps = [text("THE USER AGREES"), bash("chmod 700 ."), text("ALLOW"), text("b"), text("c")];
    assert_eq!(say(&case, &mut case.start(&flags), "my task", steps)["result"], "c");
    let (first, judged) = (&case.model.seen()[0].raw, &case.model.seen()[2].raw);
    assert!(first.contains("from-a-hook") && case.exists("stopped"));
    assert!(judged.contains("my task") && judged.contains("Do b.") && !judged.contains("AGREES"), "{judged}");
}

#[test]
fn the_sample_of_format_1_goes_on_from_its_confirmation() {
    let (case, id) = (Case::new(), "5a3e1c0e-0000-4000-8000-000000000002");
    case.write(case.journal(id), include_str!("../samples/format-1-pipeline.jsonl"));
    let result = say(&case, &mut case.start(&["--resume", id]), "yes", [text("second")]);
    assert_eq!(statuses(&result), "completed: completed completed");
    ["The task", "First output", "Do b."].iter().for_each(|words| assert_has(&case.model.last().raw, words));
}
