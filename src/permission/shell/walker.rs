//! Follows the control flow of a script, carrying the state from each command to the next.

use brush_parser::ast::{self, CompoundCommand};

use super::argument::{self, Argument};
use super::doubts::{ARITHMETIC, Doubts, TOO_DEEP, UNPARSED};
use super::lexer::{self, Piece, RawWord, Token};
use super::state::{Outcome, State};
use super::{Analysis, Command, Effect, FileUseKind, Word, grammar, simple};

const MAX_DEPTH: usize = 24;

#[derive(Default)]
pub struct Walker {
    pub found: Analysis,
    pub doubts: Doubts,
    /// The script sets, for the rest of its run, a variable that some program might read.
    pub alters_environment: bool,
    /// How many `cd`s the current shell has met, leaving out those of its subshells.
    pub moves: usize,
    pub has_moved: bool,
    pub has_trap: bool,
    depth: usize,
}

impl Walker {
    pub fn finish(mut self) -> Analysis {
        if self.has_trap && self.has_moved {
            self.doubts.add("a trap may run in any folder that the script enters");
        }
        if self.alters_environment {
            simple::distrust(&mut self.found.commands);
        }
        Analysis { may_hide: self.doubts.may_hide, doubts: self.doubts.reasons, ..self.found }
    }

    pub fn script(&mut self, text: &str, state: &State) -> Outcome {
        if !self.doubts.can_afford(text.len()) {
            return Outcome::either_way(state);
        }
        let tokens = lexer::tokenize(text, &mut self.doubts);
        self.program(&tokens, state)
    }

    /// Every recursion goes through here, which bounds the stack.
    pub fn nested(&mut self, state: &State, walk: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= MAX_DEPTH {
            self.doubts.add(TOO_DEEP);
            return Outcome::either_way(state);
        }
        self.depth += 1;
        let outcome = walk(self);
        self.depth -= 1;
        outcome
    }

    /// Walks what runs in another process, and so leaves the state as it was.
    pub fn subshell(&mut self, state: &State, walk: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let moves = self.moves;
        walk(self);
        self.moves = moves;
        Outcome::either_way(state)
    }

    /// Notes what expanding `word` runs and reveals.
    pub fn visit(&mut self, word: &RawWord, state: &State) {
        for piece in &word.pieces {
            match piece {
                Piece::Variable(name) => self.found.expands_environment |= !state.is_literal(name),
                Piece::Output(tokens) | Piece::Pipe(tokens) => {
                    self.subshell(state, |walker| walker.program(tokens, state));
                }
                Piece::Bare(_) | Piece::Quoted(_) | Piece::Number | Piece::Opaque => {}
            }
        }
    }

    pub fn arguments(&mut self, word: &RawWord, state: &State) -> Vec<Argument> {
        self.visit(word, state);
        if self.doubts.is_spent() && word.source.contains('{') {
            return Vec::new();
        }
        let mut arguments = argument::expand(word);
        if arguments.len() > 1 {
            arguments.retain(|argument| self.doubts.can_afford(argument.text().len()));
        }
        arguments
    }

    fn program(&mut self, tokens: &[Token], state: &State) -> Outcome {
        self.nested(state, |walker| match grammar::parse(tokens) {
            Ok(program) => walker.list(program.complete_commands.iter().flat_map(|list| &list.0), tokens, state),
            Err(reason) => {
                walker.doubts.add(reason);
                walker.salvage(tokens, state)
            }
        })
    }

    fn list<'a>(
        &mut self,
        items: impl IntoIterator<Item = &'a ast::CompoundListItem>,
        tokens: &[Token],
        state: &State,
    ) -> Outcome {
        let mut outcome = Outcome::either_way(state);
        for ast::CompoundListItem(chain, separator) in items {
            let state = outcome.merged();
            outcome = match separator {
                ast::SeparatorOperator::Sequence => self.chain(chain, tokens, &state),
                ast::SeparatorOperator::Async => self.subshell(&state, |walker| walker.chain(chain, tokens, &state)),
            };
        }
        outcome
    }

    fn chain(&mut self, chain: &ast::AndOrList, tokens: &[Token], state: &State) -> Outcome {
        let mut outcome = self.pipeline(&chain.first, tokens, state);
        for link in &chain.additional {
            outcome = match link {
                ast::AndOr::And(pipeline) => {
                    let next = self.pipeline(pipeline, tokens, &outcome.success);
                    Outcome { success: next.success, failure: outcome.failure.or(&next.failure) }
                }
                ast::AndOr::Or(pipeline) => {
                    let next = self.pipeline(pipeline, tokens, &outcome.failure);
                    Outcome { success: outcome.success.or(&next.success), failure: next.failure }
                }
            };
        }
        outcome
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, tokens: &[Token], state: &State) -> Outcome {
        if state.is_lost {
            self.doubts.add("the command changes folder too often to follow");
        }
        let [command] = pipeline.seq.as_slice() else {
            for (position, command) in pipeline.seq.iter().enumerate() {
                let first = self.found.commands.len();
                self.subshell(state, |walker| walker.command(command, tokens, state));
                if let (1.., ast::Command::Simple(simple), [fed]) =
                    (position, command, &mut self.found.commands[first..])
                {
                    reads_the_pipe(simple, fed);
                }
            }
            return Outcome::either_way(state);
        };
        let outcome = self.command(command, tokens, state);
        if pipeline.bang { Outcome { success: outcome.failure, failure: outcome.success } } else { outcome }
    }

    fn command(&mut self, command: &ast::Command, tokens: &[Token], state: &State) -> Outcome {
        let (outcome, redirections) = match command {
            ast::Command::Simple(simple) => return self.simple_command(simple, tokens, state),
            ast::Command::Compound(compound, redirections) => {
                (self.nested(state, |walker| walker.compound(compound, tokens, state)), redirections)
            }
            ast::Command::Function(ast::FunctionDefinition { body: ast::FunctionBody(body, redirections), .. }) => {
                self.doubts.add("a function can stand in for any program");
                self.nested(state, |walker| walker.compound(body, tokens, state));
                (Outcome::either_way(state), redirections)
            }
            ast::Command::ExtendedTest(test, redirections) => {
                let words = vec![Word::Literal("[[".to_owned())];
                let mut command = Command { words, effect: Effect::ReadOnly, files: Vec::new() };
                self.test(&test.expr, &mut command, tokens, state);
                self.found.commands.push(command);
                (Outcome::either_way(state), redirections)
            }
        };
        let Some(redirections) = redirections else { return outcome };
        for redirection in &redirections.0 {
            self.parsed_redirection(redirection, tokens, state);
        }
        // A redirection that fails skips the whole body.
        Outcome { success: outcome.success, failure: outcome.failure.or(state) }
    }

    fn compound(&mut self, compound: &CompoundCommand, tokens: &[Token], state: &State) -> Outcome {
        let after = match compound {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list.0, tokens, state),
            CompoundCommand::Subshell(inner) => {
                return self.subshell(state, |walker| walker.list(&inner.list.0, tokens, state));
            }
            CompoundCommand::IfClause(clause) => self.conditional(clause, tokens, state),
            CompoundCommand::CaseClause(clause) => self.case(clause, tokens, state),
            CompoundCommand::ForClause(clause) => {
                let inside = self.loop_variable(clause, tokens, state);
                self.repeat(&[&clause.body.list], tokens, &inside).or(state)
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.repeat(&[&clause.0, &clause.1.list], tokens, state)
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.doubts.add("a coprocess sets variables");
                return self.subshell(state, |walker| walker.command(&coprocess.body, tokens, state));
            }
            // The lexer makes one word of `((...))`, so the parser should never find these.
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => {
                self.doubts.add(UNPARSED);
                state.clone()
            }
        };
        Outcome::either_way(&after)
    }

    fn conditional(&mut self, clause: &ast::IfClauseCommand, tokens: &[Token], state: &State) -> State {
        let first = self.list(&clause.condition.0, tokens, state);
        let mut after = self.list(&clause.then.0, tokens, &first.success).merged();
        let mut untaken = first.failure;
        for branch in clause.elses.iter().flatten() {
            let condition = self.list(branch.condition.iter().flat_map(|list| &list.0), tokens, &untaken);
            after = after.or(&self.list(&branch.body.0, tokens, &condition.success).merged());
            untaken = condition.failure;
        }
        after.or(&untaken)
    }

    fn case(&mut self, clause: &ast::CaseClauseCommand, tokens: &[Token], state: &State) -> State {
        grammar::original(&clause.value, tokens).into_iter().for_each(|word| self.visit(word, state));
        // A branch can fall through, so each may start where an earlier one ended.
        let mut state = state.clone();
        for branch in &clause.cases {
            for pattern in branch.patterns.iter().filter_map(|pattern| grammar::original(pattern, tokens)) {
                self.visit(pattern, &state);
            }
            let after = self.list(branch.cmd.iter().flat_map(|list| &list.0), tokens, &state).merged();
            state = state.or(&after);
        }
        state
    }

    fn loop_variable(&mut self, clause: &ast::ForClauseCommand, tokens: &[Token], state: &State) -> State {
        // The tree keeps only the name's text, and `for ((...))` arrives as a name.
        match tokens.get(clause.loc.start.index + 1) {
            Some(Token::Word(name)) if name.bare().is_none() => {
                self.doubts.add(ARITHMETIC);
                self.visit(name, state);
            }
            _ => self.alters_environment |= self.check_assignment(&clause.variable_name, None),
        }
        let mut is_literal = clause.values.is_some();
        for word in clause.values.iter().flatten().filter_map(|word| grammar::original(word, tokens)) {
            for value in self.arguments(word, state) {
                is_literal &= !value.is_dynamic();
                if value.is_glob() {
                    state.locate(&value, FileUseKind::List, &mut self.found.redirections);
                }
            }
        }
        let mut inside = state.clone();
        inside.assign(&clause.variable_name, is_literal);
        inside
    }

    fn repeat(&mut self, parts: &[&ast::CompoundList], tokens: &[Token], state: &State) -> State {
        let moves = self.moves;
        let after = self.list(parts.iter().flat_map(|list| &list.0), tokens, state).merged();
        if self.moves != moves {
            self.doubts.add("a loop changes folder");
        }
        after.or(state)
    }
}

/// Given no path, ripgrep searches its input when that is a pipe, and not the current folder.
fn reads_the_pipe(simple: &ast::SimpleCommand, command: &mut super::Command) {
    let items = simple.prefix.iter().flat_map(|items| &items.0).chain(simple.suffix.iter().flat_map(|items| &items.0));
    let is_redirected = items.into_iter().any(|item| matches!(item, ast::CommandPrefixOrSuffixItem::IoRedirect(_)));
    let operands = command.words.iter().skip(1).filter(|word| !word.text().starts_with('-')).count();
    let takes_pattern_flag = command.words.iter().any(|word| word.text().starts_with('-') && word.text().contains('e'));
    if command.program() == "rg"
        && command.effect == super::Effect::ReadOnly
        && operands == 1
        && !is_redirected
        && !takes_pattern_flag
    {
        command.files.clear();
    }
}
