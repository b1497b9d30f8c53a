//! Choosing a stored session from a numbered list.

use std::path::Path;

use uuid::Uuid;

use super::{Break, console::Console, screen::Screen};
use crate::{
    frontend::terminal::{BOLD, CYAN, DIM, Line, PLAIN},
    protocol::{ErrorCode, Failure, SessionInfo},
    store::{Filter, Query, Store, lookup},
};

const MAX_SEARCHED: usize = 1000;
const MAX_SHOWN: usize = 15;
const QUESTION: &str = "Number, or words to search for: ";

/// Asks unless `wanted` names one session. The list leaves out `current`.
pub(super) async fn pick(
    store: &dyn Store,
    cwd: &Path,
    wanted: &str,
    current: Option<Uuid>,
    console: &mut Console,
) -> Result<Uuid, Break> {
    let unmatched = match wanted.trim() {
        "" => Failure::new(ErrorCode::SessionNotFound, format!("there is no session to resume in {}", cwd.display())),
        _ => match lookup::to_resume(store, cwd, wanted).await {
            Ok(session) => return Ok(session.info.session_id),
            Err(failure) if matches!(failure.code, ErrorCode::SessionNotFound | ErrorCode::SessionAmbiguous) => failure,
            Err(failure) => return Err(failure.into()),
        },
    };
    let query = Query { cwd: Some(cwd.into()), filter: Filter::Used, after: None, limit: MAX_SEARCHED };
    let sessions = store.search(query).await?.into_iter().map(|session| session.info);
    let sessions: Vec<SessionInfo> = sessions.filter(|info| Some(info.session_id) != current).collect();
    let matching = |words: &str| sessions.iter().filter(|info| matches(info, words)).collect::<Vec<_>>();
    let mut listed = matching(wanted);
    if listed.is_empty() {
        return Err(unmatched.into());
    }
    show(&listed, &mut console.screen);
    let mut answer = console.ask(QUESTION).await?;
    loop {
        let position = answer.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        if let Some(info) = position.filter(|position| *position < MAX_SHOWN).and_then(|position| listed.get(position))
        {
            return Ok(info.session_id);
        }
        match matching(&answer) {
            found if found.is_empty() => console.screen.say(PLAIN, "No session matches that."),
            found => {
                listed = found;
                show(&listed, &mut console.screen);
            }
        }
        answer = console.ask_again(QUESTION).await?;
    }
}

/// Each word must start its id, or be in its name or its first prompt.
fn matches(info: &SessionInfo, words: &str) -> bool {
    let texts = [&info.name, &info.first_prompt].map(|text| text.as_deref().unwrap_or_default().to_lowercase());
    let is_found = |word| info.session_id.to_string().starts_with(word) || texts.iter().any(|text| text.contains(word));
    words.to_lowercase().split_whitespace().all(is_found)
}

fn show(sessions: &[&SessionInfo], screen: &mut Screen) {
    let (now, width) = (jiff::Timestamp::now().as_millisecond(), screen.width());
    let row = |(info, number): (&&SessionInfo, usize)| {
        let facts =
            format!("{:.8}  {:>10}  ", info.session_id.to_string(), age(now.saturating_sub(info.last_modified)));
        let name = info.name.as_ref().map(|name| format!("{name}  ")).unwrap_or_default();
        let prompt = info.first_prompt.as_deref().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        Line::new(CYAN, &format!("{number:>3}  ")).and(DIM, &facts).and(BOLD, &name).and(PLAIN, &prompt).clipped(width)
    };
    screen.gap();
    screen.print(sessions.iter().zip(1..=MAX_SHOWN).map(row));
    if sessions.len() > MAX_SHOWN {
        screen.say(DIM, &format!("     and {} older", sessions.len() - MAX_SHOWN));
    }
}

fn age(milliseconds: i64) -> String {
    match milliseconds / 60_000 {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} d ago", minutes / 1440),
    }
}
