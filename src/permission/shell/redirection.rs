//! The files that redirections open.

use brush_parser::ast::{IoFileRedirectKind, IoFileRedirectTarget, IoRedirect};

use super::argument::Shape;
use super::doubts::UNPARSED;
use super::lexer::{RawWord, Token};
use super::state::State;
use super::walker::Walker;
use super::{FileUseKind, grammar};

impl Walker {
    /// Returns the text of a heredoc or here-string, if that is what this is.
    pub fn parsed_redirection<'a>(
        &mut self,
        redirection: &IoRedirect,
        tokens: &'a [Token],
        state: &State,
    ) -> Option<&'a RawWord> {
        let Some((operator, target)) = parts(redirection, tokens) else {
            self.doubts.add(UNPARSED);
            return None;
        };
        self.redirection(operator, target, state);
        (operator == "<<<").then_some(target)
    }

    pub fn redirection(&mut self, operator: &str, target: &RawWord, state: &State) {
        let kinds: &[FileUseKind] = match operator {
            "<<<" => return self.visit(target, state),
            ">&" if matches!(target.bare().map(str::as_bytes), Some([b'1'..=b'9' | b'-'])) => return,
            // Bash expands such a target twice, and an input copied to an output can be reopened for writing.
            ">&" | "<&" => {
                self.doubts.add("a redirection copies an unusual descriptor");
                &[FileUseKind::Write]
            }
            "<" => &[FileUseKind::Read],
            "<>" => &[FileUseKind::Read, FileUseKind::Write],
            _ => &[FileUseKind::Write],
        };
        for path in self.arguments(target, state) {
            if path.shape == Shape::Pipe || matches!(path.exact(), Some("/dev/null" | "/dev/stdout" | "/dev/stderr")) {
                continue;
            }
            if path.is_dynamic() {
                let (reads, writes) = (kinds.contains(&FileUseKind::Read), kinds.contains(&FileUseKind::Write));
                let may_hide = super::MayHide { commands: false, reads, writes };
                self.doubts.add_limited(path.text(), "names a file that is known only when the command runs", may_hide);
            } else if path.text().starts_with("/dev/tcp/") || path.text().starts_with("/dev/udp/") {
                self.doubts.add("a redirection opens a network connection");
            } else {
                kinds.iter().for_each(|kind| state.locate(&path, *kind, &mut self.found.redirections));
            }
        }
    }
}

/// `None` for forms that the lexer has already taken, which the parser finds only in what bash would reject.
fn parts<'a>(redirection: &IoRedirect, tokens: &'a [Token]) -> Option<(&'static str, &'a RawWord)> {
    let (operator, target) = match redirection {
        IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
            let operator = match kind {
                IoFileRedirectKind::Read => "<",
                IoFileRedirectKind::ReadAndWrite => "<>",
                IoFileRedirectKind::DuplicateInput => "<&",
                IoFileRedirectKind::DuplicateOutput => ">&",
                IoFileRedirectKind::Write | IoFileRedirectKind::Append | IoFileRedirectKind::Clobber => ">",
            };
            (operator, word)
        }
        IoRedirect::OutputAndError(word, _) => (">", word),
        IoRedirect::HereString(_, word) => ("<<<", word),
        IoRedirect::File(..) | IoRedirect::HereDocument(..) => return None,
    };
    Some((operator, grammar::original(target, tokens)?))
}
