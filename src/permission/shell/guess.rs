//! The paths of a command that the catalog does not cover. Only deny rules and protected files use these guesses.

use super::FileUseKind::{self, Mention, ReadTree, Write, WriteTree};
use super::argument::Argument;
use super::effect::Paths;
use super::{catalog, flags};

const MAX_PATH_BYTES: usize = 4096;
const WRITERS: [&str; 11] =
    ["rm", "rmdir", "unlink", "shred", "tee", "truncate", "touch", "mkdir", "chmod", "chown", "ln"];
const COPIERS: [&str; 4] = ["cp", "mv", "install", "rsync"];
const SEARCHERS: [&str; 5] = ["grep", "egrep", "fgrep", "rg", "ag"];

pub fn takes_files(program: &str) -> bool {
    WRITERS.contains(&program) || catalog::takes_files(program)
}

/// Every argument that might be a path, including the end of `--file=x`, `HEAD:x` and `@x`.
pub fn paths(command: &[Argument]) -> Paths {
    let Some((program, arguments)) = command.split_first() else { return Paths::new() };
    let name = program.text().rsplit('/').next().unwrap_or_default();
    let kinds = operand_kinds(name, arguments);
    let mut paths = Paths::new();
    // Which operand is a folder cannot be told without knowing the flags, and with none these search the current one.
    let shows_contents = |word: &Argument| matches!(word.text(), "grep" | "diff" | "show");
    if SEARCHERS.contains(&name) && kinds.contains(&ReadTree) || name == "git" && arguments.iter().any(shows_contents) {
        paths.push((Argument::literal("."), ReadTree));
    }
    paths.extend((name != program.text()).then(|| (program.clone(), Mention)));
    let follows = |at: usize, flag: &str| at > 0 && arguments[at - 1].text() == flag;
    let destination = (0..arguments.len()).find(|at| follows(*at, "-t")).or(arguments.len().checked_sub(1));
    for (at, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_dynamic()) {
        let text = argument.text();
        if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains('\n') {
            continue;
        }
        if COPIERS.contains(&name) && Some(at) == destination || name == "sort" && follows(at, "-o") {
            paths.push((argument.clone(), Write));
        } else if !flags::is_flag(argument) {
            paths.extend(kinds.iter().map(|kind| (argument.clone(), *kind)));
        }
        if let Some((key, path)) = text.rsplit_once(['=', ':', '@']).filter(|(_, path)| !path.is_empty()) {
            let is_output = matches!(key, "of" | "--output" | "--target-directory");
            paths.push((Argument::literal(path), if is_output { Write } else { Mention }));
        }
    }
    paths
}

fn operand_kinds(name: &str, arguments: &[Argument]) -> &'static [FileUseKind] {
    let has_flag = |long: &str, letters: &[char]| {
        let mut given = arguments.iter().map(Argument::text);
        given.any(|flag| flag.starts_with(long) || (flag.rfind('-') == Some(0) && flag.contains(letters)))
    };
    match name {
        "rm" | "chmod" | "chown" if has_flag("--recursive", &['r', 'R']) => &[WriteTree, Mention],
        "sed" | "perl" if has_flag("--in-place", &['i']) => &[Write, Mention],
        "grep" | "egrep" | "fgrep" if has_flag("--recursive", &['r', 'R']) => &[ReadTree],
        "mv" => &[WriteTree, ReadTree],
        "rg" | "ag" | "diff" | "tar" | "zip" | "rsync" | "cp" => &[ReadTree],
        _ if WRITERS.contains(&name) => &[Write, Mention],
        _ => &[Mention],
    }
}
