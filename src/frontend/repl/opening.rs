//! Opening the first session, and another in its place.

use super::{Break, Repl, connection::Connection, console::Console, picker, recap, trust};
use crate::{
    config,
    event::Control,
    frontend::{
        print::Verbosity,
        terminal::{BOLD, DIM, Line},
    },
    protocol::{ErrorCode, Failure, Options, PermissionMode},
    provider::routing::{self, Route},
    session::{Parts, Shared},
};

/// Also returns the options for later sessions.
pub(super) async fn first_session(
    mut options: Options,
    shared: &Shared,
    console: &mut Console,
) -> Result<(Options, Connection), Break> {
    options.include_partial_messages = Some(true);
    options.include_session_state = Some(true);
    options.permission_prompt_tool.get_or_insert("stdio".into());
    let mut parts = Parts::assemble(options.clone(), shared)?;
    if options.trust.is_none() && trust::ask(&parts, console).await? {
        options.trust = Some(true);
        parts = Parts::assemble(options.clone(), shared)?;
    }
    let (model, env) = (&parts.config.model, &parts.config.env);
    // A stored session may name a model that needs no key.
    if model.replay.is_none() && parts.config.start.resume.is_none() {
        Route::to(&routing::model_id(model, None, env), model, env).required_key()?;
    }
    if let Some(wanted) = parts.config.start.resume.as_mut().and_then(|resume| resume.wanted.as_mut()) {
        *wanted = picker::pick(&*parts.store, &parts.config.cwd, wanted, None, console).await?.to_string();
    }
    let session = open(parts, console).await?;
    Ok((config::without_session_choice(options)?, session))
}

async fn open(mut parts: Parts, console: &mut Console) -> Result<Connection, Failure> {
    // The session would keep them until its first turn.
    std::mem::take(&mut parts.notices).iter().for_each(|notice| console.screen.warn(notice));
    Connection::open(parts).await
}

impl Repl<'_> {
    pub(super) async fn greet(&mut self) {
        let (screen, session) = (&mut self.console.screen, &*self.session);
        screen.gap();
        if screen.shows(Verbosity::Warnings) {
            let mode = Some(session.mode).filter(|mode| *mode != PermissionMode::Default);
            let mode = mode.map(|mode| format!(" · {mode}")).unwrap_or_default();
            let facts = format!(" {} · {}{mode} · {}", crate::VERSION, session.about.model, session.about.cwd);
            screen.print(Line::new(BOLD, "helmline").and(DIM, &facts).wrap(screen.width()));
            screen.note("/help lists the commands. Ctrl-C interrupts, and Ctrl-D leaves.");
        }
        if session.is_used
            && let Err(failure) = recap::show(session, screen).await
        {
            screen.warn(&format!("the earlier messages cannot be shown: {failure}"));
        }
    }

    /// The present session stays open unless the other one opens.
    pub(super) async fn resume(&mut self, wanted: &str) -> Result<(), Break> {
        let (session, current) = (&*self.session, self.session.about.session_id);
        let id = picker::pick(&*session.store, &session.config.cwd, wanted, Some(current), self.console).await?;
        if id == current {
            return Err(Failure::invalid_option("that session is the open one").into());
        }
        let parts = Parts::assemble(Options { resume: Some(id.to_string()), ..self.options.clone() }, self.shared)?;
        let mut next = open(parts, self.console).await?;
        if self.chosen_model.is_some() {
            next.control(Control::SetModel(self.chosen_model.clone())).await?;
            next.describe().await?;
        }
        let reason = Failure::new(ErrorCode::SessionEnded, "the user went to another session");
        std::mem::replace(self.session, next).close(reason).await;
        self.greet().await;
        Ok(())
    }
}
