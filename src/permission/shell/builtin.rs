//! Builtins that change the shell itself, or that evaluate their arguments.

use super::MayHide;
use super::Word;
use super::argument::{Argument, Shape};
use super::state::{Outcome, State};
use super::walker::Walker;
use super::{filter, flags};

impl Walker {
    pub fn builtin(&mut self, arguments: &[Argument], state: &State) -> Outcome {
        let Some((program, arguments)) = arguments.split_first() else { return Outcome::either_way(state) };
        let name = program.text();
        let is_understood = match name {
            "cd" | "pushd" | "popd" => return self.change_folder(name, arguments, state),
            "export" | "unset" => return self.set_variables("-nvf", arguments, state),
            "read" => return self.set_variables("-rs -dnNptu=", arguments, state),
            "printf" => is_plain_printf(arguments),
            "test" | "[" => is_plain_test(arguments),
            "set" => is_plain_set(arguments),
            "wait" => arguments.iter().all(|id| id.text() == "$!" || id.exact().is_some_and(|id| !id.contains('p'))),
            "jobs" | "hash" | "alias" | "shopt" => arguments.is_empty(),
            "." | "source" | "declare" | "typeset" | "local" | "readonly" | "let" | "mapfile" | "readarray"
            | "getopts" | "enable" | "bind" | "compgen" | "complete" | "fc" | "history" => false,
            _ => true,
        };
        if !is_understood {
            let is_file =
                |word: &Argument| word.exact().is_some_and(|path| !path.contains("dev/") && !path.contains("proc/"));
            let runs_a_script = matches!(name, "source" | ".") && arguments.iter().all(is_file);
            let may_hide = if runs_a_script { MayHide::NOTHING } else { MayHide::ANYTHING };
            self.doubts.add_limited(name, "can run commands or change the shell when used this way", may_hide);
        }
        Outcome::either_way(state)
    }

    fn change_folder(&mut self, name: &str, arguments: &[Argument], state: &State) -> Outcome {
        self.moves += 1;
        self.has_moved = true;
        let home = Argument::home();
        let target = match (name, arguments) {
            ("cd", []) => Some(&home),
            ("cd" | "pushd", [target]) => Some(target),
            ("cd" | "pushd", [dashes, target]) if dashes.exact() == Some("--") => Some(target),
            _ => None,
        };
        match target.filter(|target| matches!(&target.word, Word::Literal(text) if !text.starts_with(['-', '+']))) {
            Some(target) => {
                let success = state.entered(target);
                // `pushd` also fails after moving, if it cannot print the stack.
                let failure = if name == "cd" { state.clone() } else { state.clone().or(&success) };
                Outcome { success, failure }
            }
            None => {
                self.doubts.add_limited(
                    name,
                    "goes to a folder that is known only when the command runs",
                    MayHide::PATHS,
                );
                Outcome::either_way(state)
            }
        }
    }

    fn set_variables(&mut self, known_flags: &str, arguments: &[Argument], state: &State) -> Outcome {
        let mut state = state.clone();
        let Some((_, targets)) = flags::leading(known_flags, arguments) else {
            self.doubts.add("a variable is set with flags that are not understood");
            return Outcome::either_way(&state);
        };
        for target in targets {
            // The source of a dynamic word will do: if its start is a name and `=`, expansion leaves that alone.
            let (name, value) = target.text().split_once('=').unwrap_or((target.text(), ""));
            let value = target.exact().filter(|text| text.contains('=')).map(|_| value);
            // Only `export`, written plainly, keeps such a word whole.
            if !target.is_one_word() {
                self.doubts.add_about(target.text(), "may set any variable, since it is not quoted");
            }
            self.alters_environment |= self.check_assignment(name, value);
            state.assign(name, false);
        }
        Outcome::either_way(&state)
    }
}

fn is_plain_printf(arguments: &[Argument]) -> bool {
    let mut formats = arguments.iter().skip_while(|argument| argument.exact() == Some("--"));
    match arguments.first().and_then(Argument::exact) {
        Some(flag) if flag.starts_with("-v") => false,
        _ => formats.next().is_none_or(|format| format.exact().is_some_and(filter::printf_only_prints)),
    }
}

/// `-v` evaluates a subscript in the word after it, and a dynamic word might be `-v`.
fn is_plain_test(arguments: &[Argument]) -> bool {
    let is_unknown = |argument: &Argument| argument.is_dynamic() && argument.shape != Shape::Number;
    arguments.iter().all(|argument| argument.is_one_word() && !matches!(argument.exact(), Some("-v" | "-R")))
        && !arguments
            .windows(2)
            .any(|pair| is_unknown(&pair[0]) && (is_unknown(&pair[1]) || pair[1].text().contains('[')))
}

/// Other options change how later words are read.
fn is_plain_set(arguments: &[Argument]) -> bool {
    arguments.iter().all(|argument| match argument.exact() {
        Some("pipefail" | "errexit" | "nounset" | "xtrace") => true,
        Some(text) => text.strip_prefix(['-', '+']).is_some_and(|letters| letters.chars().all(|c| "euxo".contains(c))),
        None => false,
    })
}
