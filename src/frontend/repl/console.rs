//! The screen and the keyboard together: prompts, answers, and what is typed ahead.

use std::{io, mem::take, process::ExitStatus, time::Duration};

use tokio::process::Command;

use super::{
    Break,
    editor::Editor,
    keys::{Decoder, Key},
    screen::{PROMPT, Screen},
};
use crate::{
    config::Config,
    frontend::{
        output::Output,
        print::Look,
        terminal::{BOLD, Line, PLAIN},
    },
    process::tty::Tty,
    support::task::blocking,
};

/// A question takes keys only after none has come for this long: until then the user may not have seen it.
const QUIET_BEFORE_ANSWER: Duration = Duration::from_millis(500);

pub(super) struct Console {
    pub screen: Screen,
    /// What was typed when nothing was asked. It starts the next prompt, and is never an answer.
    pub draft: String,
    tty: Tty,
    decoder: Decoder,
    editor: Option<Editor>,
}

impl Console {
    pub fn open(output: Output, look: Look, is_dumb: bool) -> io::Result<Self> {
        let (tty, screen) = (Tty::take()?, Screen::new(output, look, is_dumb));
        screen.mark_pastes(true);
        Ok(Self { screen, draft: String::new(), tty, decoder: Decoder::default(), editor: None })
    }

    /// Starts the line editor. Prompts are stored only if sessions are.
    pub fn keep_history_in(&mut self, config: &Config) {
        if !self.screen.is_dumb {
            let editor = Editor::new(config, self.screen.look.color, |trouble| self.screen.warn(&trouble));
            self.editor = editor.inspect_err(|error| self.screen.warn(&format!("no line editing: {error}"))).ok();
        }
    }

    /// `commands` are what Tab completes.
    pub async fn read_prompt(&mut self, commands: Vec<String>) -> Result<String, Break> {
        let Some(mut editor) = self.editor.take() else {
            let draft = take(&mut self.draft);
            return self.read_line(PROMPT, draft.trim_end().into()).await;
        };
        take(&mut self.decoder).keys.into_iter().for_each(|key| key.edit(&mut self.draft));
        let draft = take(&mut self.draft);
        self.screen.hand_over().await;
        self.screen.is_editing = true;
        let (line, trouble, editor) = blocking(move || {
            let line = editor.read(draft.trim_end_matches('\n'), commands);
            let trouble = line.as_ref().ok().and_then(|line| editor.remember(line).err());
            (line, trouble, editor)
        })
        .await;
        let suspended = self.editor.insert(editor).take_suspended();
        self.screen.edited();
        if let Some(typed) = suspended {
            self.draft = typed;
            self.suspend().await?;
        }
        trouble.iter().for_each(|trouble| self.screen.warn(trouble));
        line
    }

    /// Adds keys to the draft, and returns after each read. Cancel safe.
    pub async fn type_ahead(&mut self) -> Result<(), Break> {
        loop {
            match self.next_key().await? {
                Key::End if self.draft.is_empty() => return Err(Break::Leave),
                key => key.edit(&mut self.draft),
            }
            if self.decoder.keys.is_empty() {
                return Ok(());
            }
        }
    }

    /// The answer to a question that has just been printed.
    pub async fn ask(&mut self, prompt: &str) -> Result<String, Break> {
        self.screen.hand_over().await;
        self.screen.mark_pastes(true);
        while let Ok(typed) = tokio::time::timeout(QUIET_BEFORE_ANSWER, self.type_ahead()).await {
            typed?;
        }
        self.ask_again(prompt).await
    }

    /// For a user who has just answered, and so is looking.
    pub async fn ask_again(&mut self, prompt: &str) -> Result<String, Break> {
        Ok(self.read_line(prompt, String::new()).await?.trim().into())
    }

    /// Asks until the answer is one of `words`, or its first letter.
    pub async fn choose(&mut self, question: &str, words: &[&'static str]) -> Result<&'static str, Break> {
        let letters: Vec<&str> = words.iter().map(|word| &word[..1]).collect();
        let prompt = format!("{question} [{}] ", letters.join("/"));
        let mut answer = self.ask(&prompt).await?.to_lowercase();
        loop {
            if let Some(word) = words.iter().find(|word| answer == **word || answer == word[..1]) {
                return Ok(word);
            }
            answer = self.ask_again(&prompt).await?.to_lowercase();
        }
    }

    /// Runs a program that has the terminal until it ends.
    pub async fn lend(&mut self, program: &mut Command) -> io::Result<ExitStatus> {
        self.screen.hand_over().await;
        self.tty.release();
        let status = program.kill_on_drop(true).status().await;
        self.tty.retake().and(status)
    }

    /// Unlike the line editor, this can be abandoned, as when a question is withdrawn.
    async fn read_line(&mut self, prompt: &str, mut text: String) -> Result<String, Break> {
        let shown = |text: &str| Line::new(BOLD, prompt).and(PLAIN, text);
        let ending = loop {
            if self.decoder.keys.is_empty() {
                self.screen.echo(shown(&text));
            }
            match self.next_key().await {
                Ok(Key::Enter) => break Ok(()),
                Ok(Key::End) if text.is_empty() => break Err(Break::Leave),
                Ok(key) => key.edit(&mut text),
                Err(ending) => break Err(ending),
            }
        };
        self.screen.end_echo(shown(&text));
        ending.map(|()| text)
    }

    /// Ctrl-Z is returned too, after the pause, so that the caller draws again.
    async fn next_key(&mut self) -> Result<Key, Break> {
        loop {
            match self.decoder.keys.pop_front() {
                Some(Key::Interrupt) => return Err(Break::Interrupt),
                Some(Key::Suspend) => return self.suspend().await.map(|()| Key::Suspend).map_err(Into::into),
                Some(key) => return Ok(key),
                None => {
                    let mut bytes = [0; 4096];
                    match self.tty.read(&mut bytes).await? {
                        0 => return Err(Break::Leave),
                        count => bytes[..count].iter().for_each(|byte| self.decoder.take(*byte)),
                    }
                }
            }
        }
    }

    async fn suspend(&mut self) -> io::Result<()> {
        // The key stays queued, in case this wait is abandoned.
        self.decoder.keys.push_front(Key::Suspend);
        self.screen.hand_over().await;
        self.decoder.keys.pop_front();
        self.tty.suspend()?;
        self.screen.mark_pastes(true);
        Ok(())
    }
}
