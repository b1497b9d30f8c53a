//! The slash commands that the REPL answers itself. The session answers the others.

use std::path::Path;

use super::{Break, Repl, connection::Connection, cost};
use crate::{
    event::Control,
    extension::library::Library,
    frontend::{
        print::Verbosity,
        terminal::{CYAN, Line, PLAIN},
    },
    protocol::{ControlReply, Failure, McpRequest, SlashCommand},
    provider::catalog,
    store::lookup,
    support::text,
};

const OWN: [(&str, &str, &str); 6] = [
    ("help", "", "List the commands, skills and keys"),
    ("model", "[name]", "Show the model, or change it"),
    ("cost", "", "Show what this session has cost, and how full its context is"),
    ("resume", "[id, name or words]", "Go on with a stored session"),
    ("debug", "", "Show the session's details; turn thinking and tool output on or off"),
    ("exit", "", "Leave"),
];

const KEYS: [(&str, &str); 6] = [
    ("\\ Enter, Alt-Enter", "Start a new line"),
    ("Up, Down, Ctrl-R", "Go through earlier prompts, or search them"),
    ("Tab", "Complete a command"),
    ("Ctrl-C", "Interrupt the turn, or drop the line"),
    ("Ctrl-Z", "Suspend"),
    ("Ctrl-D", "Leave"),
];

const MAX_TERM_WIDTH: usize = 28;
const MAX_MEANING_BYTES: usize = 300;

pub(super) fn all(session: &Connection) -> Vec<SlashCommand> {
    let own = OWN.map(|(name, hint, description)| SlashCommand {
        name: name.into(),
        description: description.into(),
        argument_hint: hint.into(),
    });
    let others = session.about.commands.iter().filter(|command| OWN.iter().all(|(own, ..)| *own != command.name));
    own.into_iter().chain(others.cloned()).collect()
}

impl Repl<'_> {
    /// False if the line is for the session. A command that fails does not end the REPL.
    pub(super) async fn run_command(&mut self, line: &str) -> Result<bool, Break> {
        let Some(command) = line.strip_prefix('/') else { return Ok(false) };
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        // An MCP server may have brought commands while the line was typed.
        self.session.describe().await?;
        let outcome = match (name, argument.trim()) {
            ("help", _) | ("", "") => {
                self.help();
                Ok(())
            }
            ("model", name) => self.model(name).await.map_err(Break::from),
            ("cost", _) => cost::report(self.session, &mut self.console.screen).await.map_err(Break::from),
            ("resume", wanted) => self.resume(wanted).await,
            ("debug", _) => self.debug().await.map_err(Break::from),
            ("exit" | "quit", _) => Err(Break::Leave),
            _ if !self.session.config.extensions.has_slash_commands || self.is_for_session(name) => return Ok(false),
            _ => {
                let advice = "/help lists them. To send this to the model, start it with a space";
                Err(Failure::invalid_option(format!("there is no command /{name}; {advice}")).into())
            }
        };
        match outcome {
            Err(Break::Failed(failure)) => self.console.screen.error(&failure.message),
            outcome => outcome?,
        }
        Ok(true)
    }

    /// A command of the session's, or a path.
    fn is_for_session(&self, name: &str) -> bool {
        let known = self.session.about.commands.iter().map(|command| (command.name.clone(), ())).collect();
        Library::find(&known, name).is_some() || name.contains('/') || Path::new("/").join(name).exists()
    }

    fn help(&mut self) {
        let entry =
            |command: SlashCommand| (format!("/{} {}", command.name, command.argument_hint), command.description);
        let keys = KEYS.map(|(key, meaning)| (key.into(), meaning.into()));
        self.list(all(self.session).into_iter().map(entry).collect());
        self.console.screen.gap();
        self.list(keys.into());
    }

    async fn model(&mut self, name: &str) -> Result<(), Failure> {
        if name.contains(char::is_whitespace) {
            return Err(Failure::invalid_option("/model takes one id or alias"));
        } else if name.is_empty() {
            let own = self.session.config.model.user.aliases.iter().map(|(alias, id)| (alias.clone(), id.clone()));
            self.list(catalog::ALIASES.iter().map(|(alias, id)| ((*alias).into(), (*id).into())).chain(own).collect());
        } else {
            self.chosen_model = Some(name.into());
            self.session.control(Control::SetModel(self.chosen_model.clone())).await?;
            self.session.describe().await?;
        }
        self.console.screen.say(PLAIN, &format!("The model is {}.", self.session.about.model));
        Ok(())
    }

    async fn debug(&mut self) -> Result<(), Failure> {
        let (session, about) = (&*self.session, &self.session.about);
        let stored = lookup::by_id(&*session.store, &session.config.cwd, about.session_id).await;
        let journal = stored.map_or("not stored".into(), |stored| match stored.place.as_os_str().is_empty() {
            true => "in the session store".into(),
            false => stored.place.display().to_string(),
        });
        let trust = if session.config.discovery.trusted { "trusted" } else { "not trusted" };
        let facts = [
            ("version", format!("{}, process {}", about.helmline_version, about.pid)),
            ("session", about.session_id.to_string()),
            ("journal", journal),
            ("workspace", format!("{} ({trust})", about.cwd)),
            ("model", format!("{}, key from {}", about.model, about.account.api_key_source)),
            ("mode", session.mode.to_string()),
        ];
        let mut facts: Vec<_> = facts.map(|(name, fact)| (name.into(), fact)).into();
        if let ControlReply::McpStatus { mcp_servers } = session.control(Control::Mcp(McpRequest::McpStatus)).await? {
            for server in mcp_servers {
                let state = server.error.unwrap_or_else(|| format!("{:?}", server.status).to_lowercase());
                facts.push((format!("MCP {}", server.name), state));
            }
        }
        self.list(facts);
        let screen = &mut self.console.screen;
        let was_on = screen.shows(Verbosity::Progress);
        screen.look.verbosity = if was_on { Verbosity::Warnings } else { Verbosity::Progress };
        screen.say(PLAIN, &format!("Thinking and tool output are now {}.", if was_on { "hidden" } else { "shown" }));
        Ok(())
    }

    /// Terms on the left, and their meanings on the right.
    fn list(&mut self, entries: Vec<(String, String)>) {
        let (screen, term) = (&mut self.console.screen, |term: &str| Line::new(CYAN, &format!("  {}  ", term.trim())));
        let limit = (MAX_TERM_WIDTH + 4).min(screen.width() / 2);
        let column =
            entries.iter().map(|(name, _)| term(name).width()).filter(|width| *width <= limit).max().unwrap_or(4);
        for (name, meaning) in entries {
            let mut term = term(&name);
            if term.width() > column {
                screen.print([std::mem::take(&mut term)]);
            }
            let meaning = text::clip(&meaning, MAX_MEANING_BYTES).replace('\n', " ");
            screen.print(term.padded(column).hang(&Line::new(PLAIN, &meaning), screen.width()));
        }
    }
}
