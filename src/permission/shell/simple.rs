//! One simple command: its assignments, its program, and whatever that program runs in turn.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item};

use super::argument::Argument;
use super::doubts::UNPARSED;
use super::lexer::{RawWord, Token};
use super::state::{Outcome, State};
use super::variable::{self, Risk};
use super::walker::Walker;
use super::wrapper::{self, Inner};
use super::{Command, Effect, FileUseKind, MayHide, effect, grammar};

const KEYWORDS: [&str; 14] =
    ["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "coproc"];

impl Walker {
    pub fn simple_command(&mut self, command: &ast::SimpleCommand, tokens: &[Token], state: &State) -> Outcome {
        let mut words: Vec<_> = command.word_or_name.iter().collect();
        let mut redirections = Vec::new();
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        for item in prefix.chain(command.suffix.iter().flat_map(|suffix| &suffix.0)) {
            match item {
                Item::Word(word) => words.push(word),
                Item::IoRedirect(redirection) => redirections.push(redirection),
                // The parser is shown neither, so it finds them only in what bash would reject.
                Item::AssignmentWord(..) | Item::ProcessSubstitution(..) => self.doubts.add(UNPARSED),
            }
        }
        let words: Vec<_> = words.into_iter().filter_map(|word| grammar::original(word, tokens)).collect();
        let mut input = None;
        for redirection in &redirections {
            input = self.parsed_redirection(redirection, tokens, state).or(input);
        }
        let outcome = self.words(&words, input, state);
        // A redirection that fails skips the command.
        if redirections.is_empty() { outcome } else { Outcome { failure: outcome.failure.or(state), ..outcome } }
    }

    /// Lists what looks like commands in a script that has no tree. Bash runs the lines before a syntax error, so
    /// deny rules must still see them.
    pub fn salvage(&mut self, tokens: &[Token], state: &State) -> Outcome {
        let is_separator = |token: &Token| matches!(token, Token::Operator(operator) if !operator.contains(['<', '>']));
        let mut state = state.clone();
        for command in tokens.split(is_separator) {
            let mut words = Vec::new();
            let mut operator = None;
            for token in command {
                match (token, operator.take()) {
                    (Token::Operator(next), _) => operator = Some(*next),
                    (Token::Word(target), Some(operator)) => self.redirection(operator, target, &state),
                    (Token::Word(word), None) if words.is_empty() && word.bare().is_some_and(is_keyword) => {}
                    (Token::Word(word), None) => words.push(word),
                }
            }
            state = self.words(&words, None, &state).merged();
        }
        Outcome::either_way(&state)
    }

    fn words(&mut self, words: &[&RawWord], input: Option<&RawWord>, state: &State) -> Outcome {
        let assignments: Vec<_> = words.iter().map_while(|word| variable::assignment(word)).collect();
        let mut alters_environment = false;
        for (assignment, word) in assignments.iter().zip(words) {
            self.visit(word, state);
            alters_environment |= self.check_assignment(assignment.name, assignment.value.as_deref());
        }
        let mut arguments = Vec::with_capacity(words.len());
        for word in &words[assignments.len()..] {
            arguments.append(&mut self.arguments(word, state));
        }
        if arguments.is_empty() {
            self.alters_environment |= alters_environment;
            let mut state = state.clone();
            assignments.iter().for_each(|assignment| state.assign(assignment.name, assignment.value.is_some()));
            return Outcome::either_way(&state);
        }
        let first = self.found.commands.len();
        let outcome = self.run(&arguments, input, state);
        if alters_environment {
            distrust(&mut self.found.commands[first..]);
        }
        outcome
    }

    /// Returns whether a program might act on the variable.
    pub fn check_assignment(&mut self, name: &str, value: Option<&str>) -> bool {
        let risk = variable::risk(name, value);
        if risk == Risk::ChangesWhatRuns {
            let is_for_programs =
                name != "CDPATH" && ["PATH", "FLAGS", "_OPTIONS"].iter().any(|end| name.ends_with(end));
            let may_hide = if is_for_programs { MayHide::NOTHING } else { MayHide::ANYTHING };
            self.doubts.add_limited(name, "is set, which can change what runs", may_hide);
        }
        risk != Risk::None
    }

    fn run(&mut self, arguments: &[Argument], input: Option<&RawWord>, state: &State) -> Outcome {
        let Some(program) = arguments.first() else { return Outcome::either_way(state) };
        let name = program.text();
        if program.is_dynamic() || program.is_glob() {
            self.doubts.add_about(name, "is a program that is known only when the command runs");
        } else if name != "[" && (is_keyword(name) || name.starts_with(['-', '%']) || name.contains(['=', '['])) {
            // Bash may read these as syntax: after `time`, as a job, or as an element of an array.
            self.doubts.add_about(name, "is not a plain program name");
        }
        match wrapper::look_inside(arguments, &mut self.doubts) {
            Some(wrapped) => {
                let (effect, files) = match wrapped.effect {
                    Some(effect) => (effect, wrapped.files),
                    None => effect::classify(arguments),
                };
                self.record(arguments, effect, &files, state);
                let first = self.found.commands.len();
                let mut after = state.clone();
                for inner in &wrapped.inner {
                    after = after.or(&self.nested(state, |walker| walker.inner(inner, input, state)).merged());
                }
                if wrapped.assignments.iter().filter(|(name, value)| self.check_assignment(name, *value)).count() > 0 {
                    distrust(&mut self.found.commands[first..]);
                }
                Outcome::either_way(&after)
            }
            None => {
                let (effect, files) = effect::classify(arguments);
                self.record(arguments, effect, &files, state);
                self.builtin(arguments, state)
            }
        }
    }

    fn inner(&mut self, inner: &Inner, input: Option<&RawWord>, state: &State) -> Outcome {
        match inner {
            Inner::Command(arguments) if arguments.iter().all(|word| self.doubts.can_afford(word.text().len())) => {
                self.run(arguments, input, state)
            }
            Inner::Command(_) => Outcome::either_way(state),
            Inner::Eval(text) => self.script(text, state),
            Inner::Trap(text) => {
                self.has_trap = true;
                self.script(text, &state.for_new_shell())
            }
            Inner::Shell(text) => self.subshell(state, |walker| walker.script(text, &state.for_new_shell())),
            Inner::Input => {
                self.doubts.add("a shell runs what it reads from its input");
                let text = input.and_then(RawWord::unquoted).unwrap_or_default();
                self.subshell(state, |walker| walker.script(&text, &state.for_new_shell()))
            }
        }
    }

    fn record(&mut self, arguments: &[Argument], effect: Effect, paths: &[(Argument, FileUseKind)], state: &State) {
        let mut files = Vec::new();
        for (path, kind) in paths.iter().take_while(|(path, _)| self.doubts.can_afford(path.text().len())) {
            state.locate(path, *kind, &mut files);
        }
        let words = arguments.iter().map(|argument| argument.word.clone()).collect();
        self.found.commands.push(Command { words, effect, files });
    }
}

/// What we know of a program holds only in an environment that the script has left alone.
pub fn distrust(commands: &mut [Command]) {
    for command in commands.iter_mut().filter(|command| command.effect != Effect::Transparent) {
        command.effect = Effect::Other;
    }
}

fn is_keyword(text: &str) -> bool {
    KEYWORDS.contains(&text)
}
