//! Programs that run other programs, and what they run.

use std::borrow::Cow;

use super::argument::{Argument, Shape};
use super::doubts::Doubts;
use super::effect::Paths;
use super::{Effect, find, flags};

/// A program that runs its operands as a command.
struct Prefix {
    name: &'static str,
    /// In the notation of `flags`.
    flags: &'static str,
    /// How many operands come before the command.
    operands: usize,
    effect: Effect,
}

const fn harmless(name: &'static str, flags: &'static str, operands: usize) -> Prefix {
    Prefix { name, flags, operands, effect: Effect::Transparent }
}

const fn potent(name: &'static str, flags: &'static str, operands: usize) -> Prefix {
    Prefix { name, flags, operands, effect: Effect::Other }
}

const PREFIXES: &[Prefix] = &[
    harmless("builtin", "", 0),
    harmless("command", "-p", 0),
    harmless("env", "-i -u! --ignore-environment --unset!", 0),
    harmless("exec", "", 0),
    harmless("nice", "-# -n= --adjustment=", 0),
    harmless("nohup", "", 0),
    harmless("setsid", "-fw --fork --wait", 0),
    harmless("stdbuf", "-ioe= --input= --output= --error=", 0),
    harmless("time", "-pv -f=", 0),
    harmless("timeout", "-v -ks= --foreground --preserve-status --kill-after= --signal=", 1),
    harmless("xargs", "-0rtx -dELnPs= -I! --null --no-run-if-empty --delimiter= --max-args= --max-procs=", 0),
    potent("busybox", "", 0),
    potent("chroot", "", 1),
    potent("chrt", "-bfior", 1),
    potent("doas", "-n -u=", 0),
    potent("flock", "-nosux -wE=", 1),
    potent("ionice", "-t -cn=", 0),
    potent("strace", "-cfqtTy -eos=", 0),
    potent("sudo", "-EHknS -gu= --preserve-env? --non-interactive --user=", 0),
    potent("taskset", "-ac", 1),
    potent("unshare", "-fimnpruU", 0),
];
const SHELLS: [&str; 8] = ["bash", "sh", "dash", "ash", "ksh", "mksh", "zsh", "fish"];
/// Syntax that a POSIX shell splits into commands differently from bash.
const BASH_ONLY: [&str; 7] = ["$'", "$\"", "&>", "[[", "((", "$[", "\\\n"];

#[derive(Default)]
pub struct Wrapped<'a> {
    /// `None` leaves the wrapper to be judged like any other program.
    pub effect: Option<Effect>,
    pub files: Paths,
    /// Variables that are set or unset for what it runs.
    pub assignments: Vec<(&'a str, Option<&'a str>)>,
    pub inner: Vec<Inner<'a>>,
}

pub enum Inner<'a> {
    Command(Cow<'a, [Argument]>),
    /// A script for this shell.
    Eval(String),
    /// A script for this shell, at some later time.
    Trap(&'a str),
    /// A script for a new shell.
    Shell(&'a str),
    /// A new shell's standard input.
    Input,
}

pub fn look_inside<'a>(command: &'a [Argument], doubts: &mut Doubts) -> Option<Wrapped<'a>> {
    let (program, arguments) = command.split_first()?;
    let name = program.text().rsplit('/').next()?;
    let wrapped = match name {
        "command" if matches!(arguments.first()?.exact(), Some("-v" | "-V")) => return None,
        _ if matches!(arguments, [only] if matches!(only.exact(), Some("--version" | "--help"))) => return None,
        "find" => Some(find::read(arguments, doubts)),
        "eval" => joined(arguments).map(|text| running(Inner::Eval(text), Some(Effect::Transparent))),
        "trap" => trap(arguments),
        "su" | "runuser" | "watch" | "parallel" | "script" => None,
        _ if SHELLS.contains(&name) => shell(name, arguments, doubts),
        _ => prefixed(PREFIXES.iter().find(|prefix| prefix.name == name)?, arguments),
    };
    let mut wrapped = wrapped.unwrap_or_else(|| {
        doubts.add_about(name, "runs a command that could not be worked out");
        Wrapped::default()
    });
    // `./env` could be anything, though it probably still runs its operands.
    if name != program.text() {
        wrapped.effect = None;
    }
    Some(wrapped)
}

fn running(inner: Inner<'_>, effect: Option<Effect>) -> Wrapped<'_> {
    Wrapped { effect, inner: vec![inner], ..Wrapped::default() }
}

fn joined(arguments: &[Argument]) -> Option<String> {
    let (_, words) = flags::leading("", arguments)?;
    Some(words.iter().map(Argument::exact).collect::<Option<Vec<_>>>()?.join(" "))
}

fn trap(arguments: &[Argument]) -> Option<Wrapped<'_>> {
    match flags::leading("-lp", arguments)?.1.first().map(Argument::exact) {
        None | Some(Some("-")) => Some(Wrapped::default()),
        Some(action) => Some(running(Inner::Trap(action?), None)),
    }
}

fn shell<'a>(name: &str, arguments: &'a [Argument], doubts: &mut Doubts) -> Option<Wrapped<'a>> {
    let (options, operands) = flags::leading("-ceuxlns -o! --login --norc --noprofile", arguments)?;
    let given = &arguments[..arguments.len() - operands.len()];
    let has = |letter| given.iter().map(Argument::text).any(|flag| flag.rfind('-') == Some(0) && flag.contains(letter));
    // A shell takes the value of `-o` from the next argument, even if more letters follow it.
    if options.iter().any(|option| *option != "pipefail") || given.iter().any(|flag| flag.text().ends_with("opipefail"))
    {
        return None;
    }
    let first = match operands.first() {
        Some(first) => Some(first.exact().filter(|text| !text.starts_with(['+', '-']))?),
        None => None,
    };
    if !has('c') {
        let is_file = first.is_some_and(|path| !path.contains("dev/") && !path.contains("proc/")) && !has('s');
        return Some(if is_file { Wrapped::default() } else { running(Inner::Input, None) });
    }
    let text = first?;
    let reads_alike = matches!(name, "sh" | "dash" | "ash") && !BASH_ONLY.iter().any(|syntax| text.contains(syntax));
    if name != "bash" && !reads_alike {
        doubts.add_about(name, "may read its script differently from bash");
    }
    let is_plain = name == "bash" && !has('l') && !given.iter().any(|flag| flag.text() == "--login");
    Some(running(Inner::Shell(text), Some(if is_plain { Effect::Transparent } else { Effect::Other })))
}

fn prefixed<'a>(prefix: &Prefix, arguments: &'a [Argument]) -> Option<Wrapped<'a>> {
    let (values, operands) = flags::leading(prefix.flags, arguments)?;
    let (own, mut command) = operands.split_at_checked(prefix.operands)?;
    if own.iter().any(|operand| operand.exact().is_none()) {
        return None;
    }
    let mut assignments = Vec::new();
    if matches!(prefix.name, "env" | "sudo") {
        assignments.extend(values.iter().map(|unset| (*unset, None)));
        while let Some((first, rest)) = command.split_first()
            && let Some((name, value)) = first.text().split_once('=')
        {
            assignments.push((name, first.exact().map(|_| value)));
            command = first.is_one_word().then_some(rest)?;
        }
    }
    let command = match (prefix.name, command) {
        ("exec" | "command" | "builtin" | "time" | "env" | "nice" | "xargs", []) => return Some(Wrapped::default()),
        (_, []) => return None,
        ("xargs", _) => {
            let mut command = values.last().map_or_else(|| command.to_vec(), |mark| with_placeholder(command, mark));
            // A later flag can cancel `-I`, so the input may be appended in any case.
            command.push(Argument::dynamic("(input)", Shape::Many));
            Cow::Owned(command)
        }
        _ => Cow::Borrowed(command),
    };
    // The flags of `env` remove variables, perhaps those that the caller has set to keep programs in check.
    let removes_variables = prefix.name == "env" && operands.len() < arguments.len();
    let effect = Some(prefix.effect).filter(|effect| *effect == Effect::Transparent && !removes_variables);
    Some(Wrapped { assignments, ..running(Inner::Command(command), effect) })
}

/// Makes dynamic each word in which `find` or `xargs` will replace `placeholder`.
pub fn with_placeholder(command: &[Argument], placeholder: &str) -> Vec<Argument> {
    let fill = |argument: &Argument| match argument.text() {
        text if text.contains(placeholder) => Argument::dynamic(text, Shape::Many),
        _ => argument.clone(),
    };
    command.iter().map(fill).collect()
}
