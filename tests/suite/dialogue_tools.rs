//! TodoWrite, AskUserQuestion and the plan-mode tools.

use crate::support::*;

#[test]
fn the_list_of_steps_reaches_the_host() {
    let case = Case::new();
    let todos = |status: &str| json!([{"content": "Test", "status": status, "activeForm": "Testing"}]);
    let [_, second, odd] = case.tools(
        &mut case.start(&[]),
        ["pending", "completed", "odd"].map(|status| call("TodoWrite", json!({"todos": todos(status)}))),
    );
    assert_eq!(second.frame["tool_use_result"], json!({"oldTodos": todos("pending"), "newTodos": todos("completed")}));
    odd.failed_with("todos[0].status");
}

#[test]
fn a_question_always_reaches_the_host_and_is_not_offered_without_one() {
    let case = Case::new();
    assert_lacks(&case.still_works(&mut case.start(&[])), "AskUserQuestion");
    let mut agent =
        case.start(&[ASK[0], ASK[1], "--dangerously-skip-permissions", "--allowed-tools", "AskUserQuestion"]);
    let options = json!([{"label": "Red", "description": ""}, {"label": "Blue", "description": ""}]);
    let questions = json!([{"question": "Which?", "header": "Colour", "multiSelect": false, "options": options}]);
    case.model.script([call("AskUserQuestion", json!({"questions": questions})), text("done")]);
    agent.prompt("go");
    agent.serve(|_| {
        Some(Ok(json!({"behavior": "allow", "updatedInput": {"questions": questions, "answers": {"Which?": "Blue"}}})))
    });
    assert_has(agent.told()[0].ok(), "answered: \"Blue\"");
}

#[test]
fn plan_mode_holds_until_the_host_approves_and_then_the_former_mode_is_back() {
    let case = Case::new();
    let mut agent = case.start(&[ASK, EDITS].concat());
    let exit = || call("ExitPlanMode", json!({"plan": "Write a."}));
    case.model.script([
        call("EnterPlanMode", json!({})),
        exit(),
        write("a", "1"),
        exit(),
        write("a", "2"),
        text("done"),
    ]);
    agent.prompt("go");
    let mut answers = [json!({"behavior": "deny", "message": "Think again"}), json!({"behavior": "allow"})].into_iter();
    agent.serve(|request| answers.next().filter(|_| request["input"]["plan"] == "Write a.").map(Ok));
    agent.told()[2].failed_with("the mode is plan");
    assert_eq!(case.read("a"), "2");
    assert_eq!(
        agent.all("status").iter().map(|frame| &frame["permissionMode"]).collect::<Vec<_>>(),
        ["plan", "acceptEdits"]
    );
}
