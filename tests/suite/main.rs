//! All tests, in one binary. Most drive the real executable against a strict scripted model server.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod support;

mod control;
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
mod search_tools;
mod shell;
mod supervision;
