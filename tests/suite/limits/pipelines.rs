//! Pipelines.

use super::*;

#[test]
#[rustfmt::skip]
fn plans_and_steps() {
    try_both_sides(&[
        ("a plan", 256 * KIB, ["done", "limit of 256 KiB"], |case, size| {
            case.write("plan", sized("steps: [{id: a, prompt: b}] # @", size));
            printed(case, &["-p", "go", "--pipeline", "plan"], "")
        }),
        ("steps side by side", 16, ["canceled", "pending"], |case, count| {
            let steps: Value = (0..count).map(|id| json!({"id": format!("s{id}"), "prompt": "p", "tools": ["Read"]})).collect();
            case.model.otherwise(|_| Step::silent());
            let mut agent = start(case, &["--max-parallel-tools=99", "--pipeline", &json!({"steps": steps}).to_string()]);
            agent.prompt("go");
            case.model.wait_for_request(16);
            agent.request("interrupt", json!({}));
            agent.result()["pipeline"].to_string()
        }),
    ]);
}
