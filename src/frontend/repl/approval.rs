//! Asking whether a call may run, after showing what it would do.

use serde_json::{Value, json};

use super::{Break, console::Console, diff, screen::Screen};
use crate::{
    config::Config,
    frontend::{
        display::{self, Answers},
        terminal::{BOLD, CYAN, DIM, Line, PLAIN, YELLOW, markdown},
    },
    protocol::{CanUseTool, ToolUse},
    support::task::blocking,
    tool,
};

const MAX_DIFF_LINES: usize = 5000;
const MAX_ADDED_BYTES: usize = 8 << 20;
const PLAN_TOOL: &str = "ExitPlanMode";

/// The answer is an `Approval`.
pub(super) async fn ask(question: &CanUseTool, config: &Config, console: &mut Console) -> Result<Value, Break> {
    let (call, screen) = (display::call_of(question), &mut console.screen);
    let (is_plan, preview) = (call.name == PLAN_TOOL, preview(&call, config, screen).await);
    let title = match call.name.as_str() {
        PLAN_TOOL => "Plan".into(),
        "Edit" | "Write" => format!("{} {}", call.name, display::subject_in(&call, &config.cwd)),
        _ => call.name.clone(),
    };
    let by = if question.agent_id.is_some() { " (for a subagent)" } else { "" };
    screen.print(Line::new(YELLOW.bold(), &title).and(DIM, by).wrap(screen.width()));
    let length = preview.len();
    screen.print(preview);
    if length + 6 > screen.height() {
        screen.say(YELLOW, &format!("{title}: that is {length} lines; scroll up to see them all."));
    }
    if !is_plan {
        screen.say(DIM, &format!("It asks because {}.", question.decision_reason.trim_end_matches('.')));
    }
    let Answers { once, always, never } = display::answers(question);
    let offers = [Some(("yes", once)), always.as_ref().map(|(name, _)| ("always", name.as_str())), Some(("no", never))];
    let offers: Vec<_> = offers.into_iter().flatten().chain([("tell", "Say no, and tell the model why")]).collect();
    screen.gap();
    for (word, meaning) in &offers {
        screen.print(Line::new(CYAN, &format!("  {}  ", &word[..1])).hang(&Line::new(PLAIN, meaning), screen.width()));
    }
    let words: Vec<_> = offers.iter().map(|(word, _)| *word).collect();
    Ok(match (console.choose(if is_plan { "Go ahead?" } else { "Allow?" }, &words).await?, always) {
        ("yes", _) => json!({"behavior": "allow"}),
        ("always", Some((_, answer))) => answer,
        ("tell", _) => {
            let reason = Some(console.ask_again("Why? ").await?).filter(|reason| !reason.is_empty());
            json!({"behavior": "deny", "message": reason.map(|reason| format!("The user said no: {reason}"))})
        }
        _ => json!({"behavior": "deny"}),
    })
}

async fn preview(ToolUse { name, input, .. }: &ToolUse, config: &Config, screen: &Screen) -> Vec<Line> {
    let (field, width) = (|key: &str| input[key].as_str().unwrap_or_default(), screen.width());
    match name.as_str() {
        PLAN_TOOL => markdown::render(field("plan"), width, screen.look.color),
        "Edit" | "Write" => {
            let (file, input, env) = (config.cwd.join(display::file_of(input)), input.clone(), config.env.clone());
            let is_write = name == "Write";
            blocking(move || {
                let mut sides = sides(tool::saved_text(&file).unwrap_or_default(), &input, is_write);
                sides.iter_mut().for_each(|side| env.hide_secrets(side));
                diff::between(&sides[0], &sides[1], width, MAX_DIFF_LINES)
            })
            .await
        }
        "Bash" => quoted(field("command"), width),
        _ => quoted(&format!("{input:#}"), width),
    }
}

/// The file's text now and after the call, or only the two strings of an Edit that does not fit it.
fn sides(text: String, input: &Value, is_write: bool) -> [String; 2] {
    let field = |key: &str| input[key].as_str().unwrap_or_default().replace("\r\n", "\n");
    let (old, new) = (field("old_string"), field("new_string"));
    let after = match text.matches(&old).count() {
        _ if is_write => field("content"),
        matches @ 1.. if !old.is_empty() && matches.saturating_mul(new.len()) <= MAX_ADDED_BYTES => {
            text.replace(&old, &new)
        }
        _ => return [old, new],
    };
    [text, after]
}

/// All of it, behind a bar, so that no line of it can pass for one of ours.
fn quoted(text: &str, width: usize) -> Vec<Line> {
    let rows = text.split('\n').flat_map(|line| Line::new(BOLD, line).split(width.saturating_sub(2)));
    rows.map(|row| Line::new(DIM, "│ ").then(&row)).collect()
}
