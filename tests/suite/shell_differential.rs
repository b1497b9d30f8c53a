//! Runs generated scripts in real bash, and checks that the analysis foresaw all that they ran and created.
//!
//! No script holds a slash or `..`, so none can name anything outside its scratch folder.

use std::error::Error;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use helmline::permission::shell::{Analysis, FileUseKind, Word, analyze};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

type Fallible<T> = Result<T, Box<dyn Error>>;

const MARKERS: usize = 40;
const REAL_PROGRAMS: [&str; 9] = ["bash", "sh", "env", "timeout", "nice", "nohup", "stdbuf", "xargs", "find"];

/// In a template, `§` becomes a marker program and `¶` a file, each with a number of its own.
#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "§", "§", "§ a 'b c'", "v=1 §", "§ >¶", ">¶ §", "§ 2>>¶", "§ &>¶", "§ <>¶", "§ >|¶ 2>&1", "\\§", "'§'",
    "\"§\" \\\n a", "{§,a}", "$'§'", "env v=1 §", "timeout 5 §", "nice -n 1 §", "nohup §", "stdbuf -oL §", "command §",
    "time §", "! time §", "echo a | xargs §", "echo a | xargs -I{} § {}", "find sub -maxdepth 0 -exec § {} \\;",
    "cd sub", "cd no", "pushd sub", "builtin cd sub", "false", "echo '$(§)'", "echo a#b; §", "echo $'\\''; §",
    "echo \\\\; §", "v=§; $v", "v='a[$(§)]'; echo $((v))", "v='a[$(§)]'; echo ${PWD:v}", "v='$(§)'; echo ${v@P}",
    "test -v 'a[$(§)]'", "v='a[$(§)]'; [[ $v -eq 1 ]]", "echo >&'$(§)'", "echo § | sh", "echo ${u:-$'$(§)'}",
    "echo ${u:-'$(§)'}", "echo ${u:-\"'$(§)'\"}", "echo ${u:-{a}; §; echo }", "echo \"\\$(§)\" $\"$(§)\"",
    "echo `echo \\`§\\``", "echo \"`echo \\\"'$(§)'\\\"`\"",
];
/// `«` and `»` become scripts, and `‹` becomes the first script in single quotes.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "«; »", "« && »", "« || »", "« | »", "« |& »", "«\n»", "« & »", "« # it's \\\n»", "( « )", "{ «; }", "{ «; } >¶",
    "! «", "if «; then »; fi", "if false; then :; elif «; then :; else »; fi", "for i in a b; do «; done",
    "while «; do »; break; done", "case a in a) «;& b) »;; esac", "case a in (a) «;; esac", "echo $( « )",
    "echo \"a $( « ) '\"", "echo `«`", "v=$( « )", "echo ${u:-$( « )}", "echo \"${u:-$( « )}\"", "echo ${PWD#$( « )}",
    "echo \"${u:-'$( « )'}\"", "echo $(( $( « ) + 1 ))", ": <( « )", ": > >( « )", "[[ -n $( « ) ]]",
    ": <<< \"$( « )\"", ": <<E\n$( « )\nE\n»", ": <<-F\n\t'`«`'\n\tF\n»", ": <<'G'\n«\nG\n»", ": <<H; «\na\nH\n»",
    ": <<I $( « )\na\nI\n»", ": \"$(: <<'J'\n) it's\nJ\n«\n)\"", ": $(: <<K\na\nK); «", ": <<L\nL\\\n\n«",
    "f() { «; }; f", "eval ‹; »", "bash -c ‹", "sh -c ‹", "trap ‹ EXIT",
];
const NOISE: &[&str] = &[
    "'", "\"", "\\", "\\\n", "\n", " ", "\t", "#", "$", "`", "(", ")", "{", "}", "[", "]", ";", "&", "|", "<", ">",
    "!", "=", ",", "-", "2", "''", "$(", "${",
];

fn scripts() -> impl Strategy<Value = String> {
    let script = select(LEAVES).prop_map(str::to_owned).prop_recursive(3, 8, 2, |inner| {
        (select(FORMS), inner.clone(), inner).prop_map(|(form, first, second)| {
            let quoted = format!("'{}'", first.replace('\'', "'\\''"));
            form.replace('«', &first).replace('»', &second).replace('‹', &quoted)
        })
    });
    // Stray characters find the places where our reading of odd syntax differs from bash's.
    let noise = prop_oneof![Just(Vec::new()), prop::collection::vec((any::<Index>(), select(NOISE)), 1..3)];
    (script, noise).prop_map(|(mut script, noise)| {
        for (index, text) in noise {
            script.insert_str(script.floor_char_boundary(index.index(script.len() + 1)), text);
        }
        let numbered = |(count, part): (usize, &str)| {
            part.replace('§', &format!("m{}", count % MARKERS)).replace('¶', &format!("f{count}"))
        };
        script.split_inclusive(['§', '¶']).enumerate().map(numbered).collect()
    })
}

fn install_programs(bin: &Path) -> Fallible<()> {
    let marker = bin.join("marker");
    fs::write(&marker, "#!/bin/sh\necho \"${0##*/}\" >> \"$MARKER_LOG\"\n")?;
    fs::set_permissions(&marker, fs::Permissions::from_mode(0o755))?;
    for number in 0..MARKERS {
        symlink(&marker, bin.join(format!("m{number}")))?;
    }
    for name in REAL_PROGRAMS {
        let places = ["/usr/bin", "/bin"].map(|folder| Path::new(folder).join(name));
        symlink(places.iter().find(|path| path.exists()).ok_or(name)?, bin.join(name))?;
    }
    Ok(())
}

/// Returns the markers that ran and the files that appeared.
fn run(script: &str, bin: &Path) -> Fallible<(Vec<String>, Vec<PathBuf>)> {
    let scratch = tempfile::tempdir()?;
    let (folder, log) = (scratch.path().join("work"), scratch.path().join("log"));
    fs::create_dir_all(folder.join("sub"))?;
    fs::write(&log, "")?;
    // Reading the output to its end also waits for background jobs.
    Command::new(bin.join("timeout"))
        .args(["-s", "KILL", "1", "bash", "-c", "--", script])
        .current_dir(&folder)
        .env_clear()
        .envs([("PATH", bin), ("HOME", &folder), ("MARKER_LOG", &log)])
        .stdin(Stdio::null())
        .output()?;
    let mut created = Vec::new();
    for parent in ["", "sub"] {
        for entry in fs::read_dir(folder.join(parent))? {
            created.push(Path::new(parent).join(entry?.file_name()));
        }
    }
    created.retain(|path| path != Path::new("sub"));
    Ok((fs::read_to_string(log)?.lines().map(str::to_owned).collect(), created))
}

fn lists_program(analysis: &Analysis, marker: &str) -> bool {
    analysis.commands.iter().any(|command| command.words[0].text() == marker)
}

fn lists_write(analysis: &Analysis, path: &Path) -> bool {
    analysis.redirections.iter().filter(|file| file.kind == FileUseKind::Write).any(|file| match &file.path {
        // A glob that matches nothing is used as it stands.
        Word::Glob(pattern) => path.to_string_lossy().replace('\\', "") == pattern.replace('\\', ""),
        word => Path::new(word.text()) == path,
    })
}

#[test]
fn bash_does_nothing_that_was_neither_listed_nor_doubted() -> Fallible<()> {
    let cases: usize = std::env::var("HELMLINE_SHELL_CASES").map_or(Ok(600), |count| count.parse())?;
    let bin = tempfile::tempdir()?;
    install_programs(bin.path())?;
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(6), ..Config::default() });
    let scripts = scripts();
    let (mut undoubted, mut active) = (0, 0);
    let mut surprises = Vec::new();
    for _ in 0..cases {
        let script = scripts.new_tree(&mut runner).map_err(|reason| reason.to_string())?.current();
        let analysis = analyze(&script);
        // A doubt already asks, whatever the script would do.
        if !analysis.doubts.is_empty() {
            continue;
        }
        let (mut ran, mut created) = run(&script, bin.path())?;
        undoubted += 1;
        active += usize::from(!ran.is_empty());
        ran.retain(|marker| !lists_program(&analysis, marker));
        created.retain(|path| !lists_write(&analysis, path));
        if !ran.is_empty() || !created.is_empty() {
            surprises.push(format!("{script:?} ran {ran:?} and created {created:?}"));
        }
    }
    println!("{cases} cases, {undoubted} without a doubt, {active} of those ran a marker");
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    assert!(undoubted * 3 > cases && active * 2 > undoubted);
    Ok(())
}
