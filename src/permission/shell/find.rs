//! The arguments of `find`, which are an expression and not flags.

use super::argument::Argument;
use super::doubts::Doubts;
use super::wrapper::{Inner, Wrapped, with_placeholder};
use super::{Effect, FileUseKind, flags};

const WITHOUT_VALUE: &str = "( ) ! , -a -o -and -or -not -print -print0 -ls -prune -quit -empty -true -false -depth \
    -xdev -mount -readable -writable -executable -daystart -nouser -nogroup";
const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -lname -type -maxdepth \
    -mindepth -size -mtime -mmin -atime -amin -ctime -cmin -newermt -perm -user -group -links -inum -printf";

pub fn read<'a>(arguments: &'a [Argument], doubts: &mut Doubts) -> Wrapped<'a> {
    let starts_expression = |argument: &Argument| flags::is_flag(argument) || matches!(argument.text(), "(" | "!");
    let is_link_flag = |argument: &&Argument| matches!(argument.exact(), Some("-H" | "-L"));
    let (link_flags, arguments) = arguments.split_at(arguments.iter().take_while(is_link_flag).count());
    let (roots, mut rest) = arguments.split_at(arguments.iter().position(starts_expression).unwrap_or(arguments.len()));
    let mut is_read_only = link_flags.is_empty() && !roots.iter().any(Argument::is_dynamic);
    let mut is_clear = !roots.iter().any(Argument::is_dynamic);
    let after_last_command = rest.iter().rev().position(may_start_command).unwrap_or(rest.len());
    let mut root_use = FileUseKind::List;
    let mut found = Wrapped::default();
    while let Some((first, after)) = rest.split_first() {
        rest = after;
        let is_in = |list: &str| list.split_ascii_whitespace().any(|primary| first.exact() == Some(primary));
        if is_in("-exec -ok -execdir -okdir") {
            let (command, after) = split_command(rest);
            rest = after;
            is_read_only = false;
            // A dynamic word might be the `;` that ends this command and lets another begin.
            is_clear &= !command.iter().any(may_be_syntax);
            if first.text().ends_with("dir") {
                doubts.add("`find` runs a command in folders that are known only when it runs");
            }
            found.inner.push(Inner::Command(with_placeholder(command, "{}").into()));
        } else if let Some((value, after)) = rest.split_first().filter(|_| is_in(WITH_VALUE) || is_in("-newer")) {
            rest = after;
            is_read_only &= value.exact().is_some();
            is_clear &= value.is_one_word() || !may_be_syntax(value);
            if is_in("-newer") {
                found.files.push((value.clone(), FileUseKind::List));
            }
        } else if !is_in(WITHOUT_VALUE) {
            is_read_only = false;
            // An unknown primary might take `-name` or `-exec` as its value, and so shift all that follows.
            is_clear &= !may_be_syntax(first) && (is_in("-delete") || rest.len() <= after_last_command);
            if is_in("-delete") {
                root_use = FileUseKind::WriteTree;
            } else if !flags::is_flag(first) {
                found.files.push((first.clone(), FileUseKind::Mention));
            }
        }
    }
    if !is_clear {
        doubts.add("`find` has arguments that could make it run any command");
    }
    found.files.extend(roots.iter().map(|root| (root.clone(), root_use)));
    if roots.is_empty() {
        found.files.push((Argument::literal("."), root_use));
    }
    Wrapped { effect: Some(if is_read_only { Effect::ReadOnly } else { Effect::Other }), ..found }
}

fn split_command(arguments: &[Argument]) -> (&[Argument], &[Argument]) {
    let is_end = |index: &usize| match &arguments[..=*index] {
        [.., last] if last.exact() == Some(";") => true,
        [.., before, last] => before.text().contains("{}") && last.exact() == Some("+"),
        _ => false,
    };
    (0..arguments.len()).find(is_end).map_or((arguments, &[]), |end| (&arguments[..end], &arguments[end + 1..]))
}

/// No primary holds a dot or a slash, so a glob that needs one cannot yield a primary.
fn may_be_syntax(argument: &Argument) -> bool {
    let text = argument.text();
    argument.is_dynamic() || (argument.is_glob() && (text.contains('[') || !text.contains(['.', '/'])))
}

fn may_start_command(argument: &Argument) -> bool {
    may_be_syntax(argument) || argument.text().starts_with("-exec") || argument.text().starts_with("-ok")
}
