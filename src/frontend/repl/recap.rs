//! Where a resumed conversation had got to: its last prompt, and the last reply.

use super::{connection::Connection, screen::Screen};
use crate::{
    event::Control,
    frontend::display,
    history::note,
    protocol::{Block, ControlReply, Failure, Role},
    support::text,
};

const MAX_PROMPT_BYTES: usize = 1000;
const MAX_REPLY_BYTES: usize = 8 << 10;

pub(super) async fn show(session: &Connection, screen: &mut Screen) -> Result<(), Failure> {
    let (mut prompt, mut reply) = (String::new(), String::new());
    let ControlReply::Messages(page) = session.control(Control::History).await? else { return Ok(()) };
    for mut message in page.messages.into_iter().filter(|message| !message.is_compact_summary) {
        let blocks = display::take_blocks(&mut message);
        match (message.role, blocks.iter().filter_map(Block::as_text).find(|text| !note::is_own(text))) {
            (Role::User, Some(text)) => (prompt, reply) = (text.into(), String::new()),
            (Role::Assistant, Some(text)) => reply = text.into(),
            (_, None) => {}
        }
    }
    screen.note(&format!("Resumed {}.", session.about.session_id));
    screen.gap();
    screen.show_prompt(&text::clip(&prompt, MAX_PROMPT_BYTES));
    screen.gap();
    screen.markdown(&text::clip(&reply, MAX_REPLY_BYTES));
    Ok(())
}
