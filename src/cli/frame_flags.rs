//! Flags that ask for more frames, and so mean nothing where there are none.

use crate::protocol::Options;

pub(super) fn first_given(options: &Options) -> Option<&'static str> {
    let flags = [
        ("--include-partial-messages", options.include_partial_messages),
        ("--include-hook-events", options.include_hook_events),
        ("--include-session-state", options.include_session_state),
        ("--replay-user-messages", options.replay_user_messages),
        ("--forward-subagent-text", options.forward_subagent_text),
        ("--session-mirror", options.session_mirror),
    ];
    flags.into_iter().find_map(|(flag, value)| (value == Some(true)).then_some(flag))
}
