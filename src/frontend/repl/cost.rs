//! Tokens and money, after a turn and for `/cost`.

use super::{connection::Connection, screen::Screen};
use crate::{
    event::{Bill, Control, Spend},
    frontend::terminal::PLAIN,
    protocol::{ControlReply, Failure, ResultFrame, StoreRequest, Usage},
    store::{self, lookup},
    support::task::blocking,
};

pub(super) fn footer(result: &ResultFrame) -> String {
    let bound = if result.usage_incomplete && result.turn_cost_usd.is_some() { "at least " } else { "" };
    let total = result.total_cost_usd.filter(|total| Some(*total) != result.turn_cost_usd);
    let total = total.map(|total| format!(" (session {})", money(Some(total)))).unwrap_or_default();
    let seconds = result.duration_ms as f64 / 1000.0;
    format!("{bound}{}{total} · {} · {seconds:.1} s", money(result.turn_cost_usd), tokens(result.usage))
}

pub(super) async fn report(session: &Connection, screen: &mut Screen) -> Result<(), Failure> {
    let bill = bill(session).await?;
    for spend in bill.by_model() {
        screen.say(PLAIN, &format!("{}: {} · {}", spend.model, money(spend.cost_usd), tokens(spend.usage)));
    }
    screen.say(PLAIN, &format!("Session: {}", money(bill.cost_usd())));
    if let ControlReply::Context(context) = session.control(Control::Store(StoreRequest::GetContextUsage)).await? {
        let window = context.max_tokens.map(|window| format!(" of {}", count(window))).unwrap_or_default();
        screen.say(PLAIN, &format!("Context: {}{window} tokens", count(context.total_tokens)));
    }
    Ok(())
}

/// Before its first result, what a resumed session has cost is known only to the store.
async fn bill(session: &Connection) -> Result<Bill, Failure> {
    let resumed = session.config.start.resume.as_ref().filter(|_| session.bill.is_none());
    let Some(resumed) = resumed else { return Ok(session.bill.clone().unwrap_or_default()) };
    let (store, cwd) = (&*session.store, &session.config.cwd);
    let stored = match &resumed.wanted {
        _ if session.config.start.persist => lookup::by_id(store, cwd, session.about.session_id).await?,
        Some(wanted) => lookup::to_resume(store, cwd, wanted).await?,
        None => lookup::latest(store, cwd).await?,
    };
    let rows = store.read(&stored).await?;
    blocking(move || Ok(store::restore(&rows)?.bill)).await
}

/// The session's totals, as a result gives them.
pub(super) fn bill_of(result: &ResultFrame) -> Bill {
    let mut bill = Bill::default();
    for (model, used) in &result.model_usage {
        let usage = Usage {
            input_tokens: used.input_tokens,
            output_tokens: used.output_tokens,
            cache_read_input_tokens: used.cache_read_input_tokens,
            cache_creation_input_tokens: used.cache_creation_input_tokens,
        };
        bill.add(&Spend { model: model.clone(), usage, cost_usd: used.cost_usd, ..Spend::default() });
    }
    bill
}

fn money(usd: Option<f64>) -> String {
    match usd {
        Some(usd) if usd >= 1.0 => format!("${usd:.2}"),
        Some(usd) => format!("${usd:.4}"),
        None => "cost unknown".into(),
    }
}

fn tokens(usage: Usage) -> String {
    let cached = usage.cache_read_input_tokens;
    let read = usage.total_input();
    let cached = if cached > 0 { format!(" ({} cached)", count(cached)) } else { String::new() };
    format!("{} in{cached}, {} out", count(read), count(usage.output_tokens))
}

pub(super) fn count(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
