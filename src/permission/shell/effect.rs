//! Judges one command against the catalog: what it does, and to which paths.

use super::argument::{Argument, Shape};
use super::catalog::{self, Operands, Program};
use super::flags::{self, Parsed};
use super::state::{MAX_FOLDER_BYTES, join};
use super::{Effect, FileUseKind, Word};

/// Paths as the command names them, relative to whichever folder it runs in.
pub type Paths = Vec<(Argument, FileUseKind)>;

pub fn classify(command: &[Argument]) -> (Effect, Paths) {
    understand(command).unwrap_or_else(|| (Effect::Other, super::guess::paths(command)))
}

fn understand(command: &[Argument]) -> Option<(Effect, Paths)> {
    let (program, arguments) = command.split_first()?;
    let name = program.exact()?;
    if matches!(arguments, [only] if only.exact().is_some_and(|flag| catalog::prints_version(name, flag))) {
        return Some((Effect::ReadOnly, Paths::new()));
    }
    if name == "git" {
        return git(arguments);
    }
    let (program, arguments) = catalog::find(name, arguments)?;
    Some((program.effect, paths(program, arguments)?))
}

fn git(arguments: &[Argument]) -> Option<(Effect, Paths)> {
    // `--format=%G?` and its kin run the signature checker.
    if arguments.iter().any(|argument| argument.text().contains("%G") || argument.text().contains("(signature")) {
        return None;
    }
    let (folders, arguments) = flags::leading("-P --no-pager --no-optional-locks -C!", arguments)?;
    let (program, arguments) = catalog::find("git", arguments)?;
    let mut paths = paths(program, arguments)?;
    if shows_only_named_files(arguments) {
        paths.retain(|(path, _)| path.exact() != Some("."));
    }
    if !paths.iter().any(|(path, _)| path.exact() == Some(".")) {
        paths.push((Argument::literal("."), FileUseKind::List));
    }
    match folders.as_slice() {
        [] => {}
        [folder] if folder.len() <= MAX_FOLDER_BYTES => {
            for (path, _) in paths.iter_mut().filter(|(path, _)| !path.text().starts_with('/')) {
                *path = Argument::literal(&join((*folder).to_owned(), path.exact()?));
            }
        }
        _ => return None,
    }
    Some((Effect::ReadOnly, paths))
}

/// Git shows contents from the whole repository, unless it is asked for a summary or for certain paths.
fn shows_only_named_files(arguments: &[Argument]) -> bool {
    let words = || arguments.iter().map(Argument::text);
    let is_summary =
        |word: &str| ["--stat", "--numstat", "--shortstat", "--name-"].iter().any(|flag| word.starts_with(flag));
    let may_add_contents = |word: &str| {
        word.starts_with('-') && !is_summary(word) && !["--cached", "--staged", "--oneline", "--"].contains(&word)
    };
    let names_paths = words().skip_while(|word| *word != "--").skip(1).collect::<Vec<_>>();
    let is_plain = |path: &&str| !path.contains(['*', '?', '[', ':']) && *path != ".";
    !words().any(|word| word == ".")
        && (words().any(is_summary) && !words().any(may_add_contents)
            || !names_paths.is_empty() && names_paths.iter().all(is_plain))
}

fn paths(program: &Program, arguments: &[Argument]) -> Option<Paths> {
    let listed = |path: &Argument| (path.clone(), FileUseKind::List);
    match program.operands {
        Operands::Printed if arguments.iter().any(|argument| argument.shape == Shape::Many) => None,
        Operands::Printed => Some(arguments.iter().filter(|argument| argument.is_glob()).map(listed).collect()),
        Operands::Tested if arguments.iter().any(|word| word.is_dynamic() && word.shape != Shape::Number) => None,
        Operands::Tested => Some(arguments.iter().filter(|word| !is_test_syntax(word)).map(listed).collect()),
        _ => operand_paths(program, flags::parse(program.flags, arguments)?),
    }
}

fn operand_paths(program: &Program, parsed: Parsed) -> Option<Paths> {
    let Parsed { operands, mut patterns, is_recursive } = parsed;
    let mut operands = operands.as_slice();
    if let Some(is_harmless) = program.pattern {
        if patterns.is_empty() {
            let (first, rest) = operands.split_first()?;
            patterns.push(first.exact()?);
            operands = rest;
        }
        patterns.into_iter().all(is_harmless).then_some(())?;
    }
    // Even after `--`: we might have taken a flag's value for that `--`.
    if operands.iter().any(|operand| flags::is_flag(operand)) {
        return None;
    }
    let widened = |kind| if is_recursive { FileUseKind::ReadTree } else { kind };
    let each = |kind| operands.iter().map(move |path| ((*path).clone(), kind));
    let here = |kind| vec![(Argument::literal("."), kind)];
    let mut paths: Paths = match program.operands {
        Operands::Printed | Operands::Tested => return None,
        Operands::Text(is_harmless) => {
            return operands.iter().all(|operand| operand.exact().is_some_and(is_harmless)).then(Paths::new);
        }
        Operands::OneInput if operands.len() > 1 || operands.iter().any(|path| path.is_glob()) => return None,
        Operands::OneInput => each(FileUseKind::Read).collect(),
        Operands::Files(_) if operands.is_empty() && is_recursive => here(FileUseKind::ReadTree),
        Operands::FilesOrHere(kind) if operands.is_empty() => here(widened(kind)),
        Operands::Files(kind) | Operands::FilesOrHere(kind) => each(widened(kind)).collect(),
        Operands::Folder if operands.is_empty() => vec![(Argument::home(), FileUseKind::List)],
        Operands::Folder => each(FileUseKind::List).collect(),
        Operands::Revisions(kind) => revisions(operands, widened(kind))?,
        Operands::Copy => transfer(operands, is_recursive, false)?,
        Operands::Move => transfer(operands, true, true)?,
    };
    paths.retain(|(path, kind)| !(*kind == FileUseKind::Read && matches!(path.exact(), Some("-" | "/dev/null"))));
    Some(paths)
}

fn is_test_syntax(argument: &Argument) -> bool {
    let text = argument.text();
    matches!(text, "]" | "!" | "=" | "==" | "!=" | "(" | ")") || (text.starts_with('-') && !text.contains('/'))
}

/// Git's operands are revisions, paths, or `revision:path`. A revision taken for a path does no harm.
fn revisions(operands: &[&Argument], kind: FileUseKind) -> Option<Paths> {
    let mut paths = Paths::new();
    if kind == FileUseKind::ReadTree {
        paths.push((Argument::literal("."), kind));
    }
    for operand in operands {
        paths.push(((*operand).clone(), kind));
        let text = operand.text();
        if text.starts_with(":/") || text.starts_with(":(") || text.matches(':').count() > 2 {
            return None;
        }
        for (colon, _) in text.match_indices(':') {
            paths.push((Argument::literal(&operand.exact()?[colon + 1..]), kind));
        }
    }
    Some(paths)
}

/// The destination may or may not be a folder, so both outcomes are listed.
fn transfer(operands: &[&Argument], is_tree: bool, removes_sources: bool) -> Option<Paths> {
    let (destination, sources) = operands.split_last().filter(|(_, sources)| !sources.is_empty())?;
    let folder = match &destination.word {
        Word::Literal(folder) if folder.len() <= MAX_FOLDER_BYTES => folder,
        _ => return None,
    };
    let (read, write) =
        if is_tree { (FileUseKind::ReadTree, FileUseKind::WriteTree) } else { (FileUseKind::Read, FileUseKind::Write) };
    let is_folder = sources.len() > 1 || folder == ".";
    let mut paths = vec![((*destination).clone(), if is_folder { FileUseKind::Write } else { write })];
    for source in sources {
        // The names that a glob would create cannot be found by matching it in the destination.
        let Word::Literal(path) = &source.word else { return None };
        let name =
            path.trim_end_matches('/').rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".." | "~"))?;
        paths.push(((*source).clone(), read));
        paths.extend(removes_sources.then(|| ((*source).clone(), write)));
        paths.push((Argument { word: Word::Literal(join(folder.clone(), name)), shape: destination.shape }, write));
    }
    Some(paths)
}
