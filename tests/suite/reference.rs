//! `docs/reference.md` is written from the flag definitions, and the commands of `docs/ci.md` run.

use std::fs;

use clap::{Arg, Command};

use crate::{
    support::*,
    worktrees::{repository, sh},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const REGENERATE: &str = "UPDATE_REFERENCE=1 cargo test --test suite reference";

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('*', "\\*").replace('$', "\\$")
}

fn row(flag: &Arg) -> String {
    let is_switch = flag.get_value_parser().type_id() == std::any::TypeId::of::<bool>();
    let value = flag.get_value_names().map_or(String::new(), |names| names[0].to_string());
    let shorts = flag.get_short().map(|short| format!("-{short}"));
    let longs = flag.get_long_and_visible_aliases().into_iter().flatten().map(|long| format!("--{long}"));
    let names = shorts.into_iter().chain(longs).collect::<Vec<_>>().join(", ");
    let is_optional = flag.get_num_args().is_some_and(|range| range.min_values() == 0);
    let spelling = match () {
        () if flag.is_positional() => value,
        () if is_switch => names,
        () if flag.is_require_equals_set() => format!("{names}[={value}]"),
        () if is_optional => format!("{names} [{value}]"),
        () => format!("{names} {value}"),
    };
    let mut meaning = cell(&flag.get_help().unwrap_or_else(|| panic!("{spelling} has no help")).to_string());
    let choices: Vec<String> =
        flag.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    if !is_switch && !choices.is_empty() {
        meaning += &format!(" ({})", choices.join(", "));
    }
    if let Some(default) = flag.get_default_values().first().filter(|_| !is_switch) {
        meaning += &format!(" [default: {}]", default.to_string_lossy());
    }
    format!("| `{}` | {meaning} |\n", spelling.replace('|', "\\|"))
}

fn table<'a>(flags: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = flags.filter(|flag| !flag.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn has(command: &Command, flag: &Arg) -> bool {
    command.get_arguments().any(|other| other.get_id() == flag.get_id() && other.get_help() == flag.get_help())
}

/// `session` is a command that has the session flags and no others.
fn section(command: &Command, path: &str, session: &Command) -> String {
    let path = format!("{path} {}", command.get_name());
    if command.has_subcommands() {
        return command.get_subcommands().map(|inner| section(inner, &path, session)).collect();
    }
    let takes_session = session.get_arguments().all(|flag| has(command, flag));
    let about = cell(&command.get_about().unwrap().to_string());
    let more = if takes_session { " It takes the session flags." } else { "" };
    let own = command.get_arguments().filter(|flag| !takes_session || !has(session, flag));
    format!("\n### {path}\n\n{about}.{more}\n{}", table(own))
}

fn reference() -> String {
    let whole = helmline::cli::definition();
    let session = whole.find_subcommand("acp").unwrap();
    let mut page = format!(
        "# Command-line reference\n\n<!-- Generated from the flag definitions by: {REGENERATE} -->\n\n\
         [The command line](cli.md) explains the modes and exit codes. A flag of a run, a session or `server` can also be \
         set as\n`HELMLINE_<FLAG>`, except `--prompt` and `--version`.\n\n## Flags of a run\n\n\
         `helmline` with no command takes these, and the session flags.\n{}\n## Session flags\n",
        table(whole.get_arguments().filter(|flag| !has(session, flag)))
    );
    let mut headings: Vec<&str> = Vec::new();
    for heading in session.get_arguments().filter_map(Arg::get_help_heading) {
        if !headings.contains(&heading) {
            headings.push(heading);
            let flags = session.get_arguments().filter(|flag| flag.get_help_heading() == Some(heading));
            page += &format!("\n### {heading}\n{}", table(flags));
        }
    }
    page + "\n## Commands\n"
        + &whole.get_subcommands().map(|command| section(command, "helmline", session)).collect::<String>()
}

#[test]
fn the_committed_reference_is_current() {
    let (path, page) = (format!("{ROOT}/docs/reference.md"), reference());
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).is_ok_and(|committed| committed == page), "run: {REGENERATE}");
}

#[test]
fn the_recipe_for_ci_runs() {
    let (case, page) = (repository(), fs::read_to_string(format!("{ROOT}/docs/ci.md")).unwrap());
    let blocks = |kind: &'static str| page.split("```").filter_map(move |block| block.strip_prefix(kind));
    sh(&case, "git update-ref refs/remotes/origin/main HEAD; echo second >> sub/a.txt; git commit -qam second");
    let fix = json!({"tools": [{"name": "Write", "input": {"file_path": "fixed.txt", "content": "fixed\n"}}]});
    let replays =
        [blocks("json\n").collect::<String>(), blocks("json\n").collect(), format!("{fix}\n{{\"text\": \"Done.\"}}\n")];
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_helmline")).parent().unwrap().display();
    assert_eq!(blocks("sh\n").count(), replays.len());
    for (script, replay) in blocks("sh\n").zip(replays) {
        let replay = case.write("../replies.jsonl", replay);
        sh(
            &case,
            &format!("set -o pipefail; export PATH={binary}:$PATH HELMLINE_REPLAY={}\n{script}", replay.display()),
        );
    }
    assert_has(&case.read("review.json"), "structured_output");
    assert_has(&case.read("fix.patch"), "+fixed");
    assert_eq!((case.exists("fixed.txt"), case.model.count()), (false, 0));
}
