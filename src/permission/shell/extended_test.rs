//! The operands of `[[ ... ]]`.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr, UnaryPredicate};

use super::argument::Shape;
use super::doubts::{ARITHMETIC, UNPARSED};
use super::lexer::Token;
use super::state::State;
use super::walker::Walker;
use super::{Command, Effect, FileUseKind, Word, grammar};

impl Walker {
    /// Adds the operands of `[[ ... ]]` to `command`.
    pub fn test(&mut self, expression: &ExtendedTestExpr, command: &mut Command, tokens: &[Token], state: &State) {
        let (operands, role) = match expression {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left, command, tokens, state);
                return self.test(right, command, tokens, state);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                return self.test(inner, command, tokens, state);
            }
            ExtendedTestExpr::UnaryTest(predicate, operand) => (vec![operand], unary_role(predicate)),
            ExtendedTestExpr::BinaryTest(predicate, left, right) => (vec![left, right], binary_role(predicate)),
        };
        for word in operands.into_iter().filter_map(|operand| grammar::original(operand, tokens)) {
            if word.bare() == Some("]]") {
                self.doubts.add(UNPARSED);
            }
            for operand in self.arguments(word, state) {
                let is_number = operand.shape == Shape::Number || word.source.parse::<i64>().is_ok();
                match role {
                    Role::Evaluated if !is_number => self.doubts.add(ARITHMETIC),
                    // Neither globs nor braces expand here.
                    Role::Path if !matches!(operand.word, Word::Literal(_)) || word.source.contains('{') => {
                        command.effect = Effect::Other;
                    }
                    Role::Path => state.locate(&operand, FileUseKind::List, &mut command.files),
                    Role::Evaluated | Role::Text => {}
                }
                command.words.push(operand.word);
            }
        }
    }
}

enum Role {
    Text,
    Path,
    Evaluated,
}

fn unary_role(predicate: &UnaryPredicate) -> Role {
    use UnaryPredicate as Is;
    match predicate {
        Is::ShellVariableIsSetAndAssigned | Is::ShellVariableIsSetAndNameRef => Role::Evaluated,
        Is::StringHasZeroLength | Is::StringHasNonZeroLength => Role::Text,
        _ => Role::Path,
    }
}

fn binary_role(predicate: &BinaryPredicate) -> Role {
    use BinaryPredicate as Is;
    match predicate {
        Is::FilesReferToSameDeviceAndInodeNumbers
        | Is::LeftFileIsNewerOrExistsWhenRightDoesNot
        | Is::LeftFileIsOlderOrDoesNotExistWhenRightDoes => Role::Path,
        Is::ArithmeticEqualTo
        | Is::ArithmeticNotEqualTo
        | Is::ArithmeticLessThan
        | Is::ArithmeticLessThanOrEqualTo
        | Is::ArithmeticGreaterThan
        | Is::ArithmeticGreaterThanOrEqualTo => Role::Evaluated,
        _ => Role::Text,
    }
}
