//! All tests, in one binary. Most drive the real executable against a strict scripted model server.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod support;

mod audit;
mod auto_mode;
mod background;
mod channels;
mod compaction;
mod control;
mod crashes;
mod file_tools;
mod framing;
mod history;
mod images;
mod interrupts;
mod journal;
mod one_shot;
mod permissions;
mod processes;
mod project;
mod prompts;
mod providers;
mod replay;
mod rewind;
mod rules;
mod sandbox;
mod search_tools;
mod settings;
mod shell;
mod shell_analysis;
mod shell_differential;
mod shell_everyday;
mod steering;
mod stored_sessions;
mod supervision;
