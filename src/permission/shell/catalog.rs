//! The programs that we understand, with the flags that are known to be harmless. A flag left out makes a command
//! ask, so leave out any that writes, runs something, follows links in a tree, or names a file. Take care with `=`:
//! on a flag that does not really take the next argument, it would hide that argument.

use super::Effect;
use super::FileUseKind::{self, List, Read, ReadTree, Write};
use super::argument::Argument;
use super::filter::{jq_only_prints, sed_only_prints};
use Operands::{Files, FilesOrHere, OneInput, Printed, Revisions, Tested, Text};

pub struct Program {
    /// Each is a program, then any words that must follow it directly.
    names: &'static [&'static str],
    /// In the notation of `flags`.
    pub flags: &'static str,
    /// If set, the first operand is a pattern or a script, which must pass this check.
    pub pattern: Option<fn(&str) -> bool>,
    pub operands: Operands,
    pub effect: Effect,
}

#[derive(Clone, Copy)]
pub enum Operands {
    /// No argument can do harm, whether or not it looks like a flag.
    Printed,
    /// An expression of `test`, in which any word might be a path.
    Tested,
    /// Not paths. Each must pass this check.
    Text(fn(&str) -> bool),
    Files(FileUseKind),
    FilesOrHere(FileUseKind),
    /// A second operand would be written.
    OneInput,
    /// The target of `cd`, which is the home folder if there is none.
    Folder,
    Revisions(FileUseKind),
    Copy,
    Move,
}

const NOTHING: Operands = Text(|_| false);
const ANY_TEXT: Operands = Text(|_| true);
const NAMES: Operands = Text(|name| !name.contains('/'));

const fn reads(names: &'static [&'static str], operands: Operands, flags: &'static str) -> Program {
    Program { names, flags, pattern: None, operands, effect: Effect::ReadOnly }
}

const fn filters(
    names: &'static [&'static str],
    check: fn(&str) -> bool,
    operands: Operands,
    flags: &'static str,
) -> Program {
    Program { pattern: Some(check), ..reads(names, operands, flags) }
}

const fn edits(names: &'static [&'static str], operands: Operands, flags: &'static str) -> Program {
    Program { effect: Effect::EditsFiles, ..reads(names, operands, flags) }
}

const RIPGREP: &str = "-e! -0abcFHhIilNnoPpqSsUuvwx. -ABCdEgjMmrTt= --regexp! --glob= --iglob= --type= --type-not= \
    --files-with-matches --files-without-match --count --count-matches --line-number --no-line-number --ignore-case \
    --smart-case --case-sensitive --fixed-strings --word-regexp --invert-match --only-matching --multiline \
    --multiline-dotall --pcre2 --hidden --no-ignore --no-ignore-vcs --heading --no-heading --with-filename \
    --no-filename --column --vimgrep --json --stats --trim --null --quiet --text --no-messages --color= --context= \
    --after-context= --before-context= --max-count= --max-columns= --max-depth= --max-filesize= --sort= --replace=";
const GIT_HISTORY: &str = "-# -pu* -bEFgiMRswz -nSG= -U+ --patch* --oneline --graph --all --stat? --shortstat \
    --numstat --name-only --name-status --summary --decorate? --no-decorate --format? --pretty? --date= --author= \
    --grep= --since= --until= --after= --before= --max-count= --skip= --reverse --merges --no-merges --first-parent \
    --follow --abbrev-commit --abbrev? --left-right --branches? --tags? --remotes? --count --cached --staged \
    --merge-base --check* --quiet --exit-code --color? --no-color --no-patch --no-ext-diff --no-textconv --no-renames \
    --word-diff+ --color-words+ --diff-filter= --ignore-all-space --ignore-space-change --unified+ --relative";
const GIT_REFERENCES: &str = "-arv --all --remotes --verbose --show-current --no-color --color? --sort= --format= \
    --contains= --merged= --no-merged= --points-at=";

/// The first row that fits is used.
#[rustfmt::skip]
const PROGRAMS: &[Program] = &[
    reads(&["echo", "printf", "true", "false", ":", "expr", "seq", "sleep", "exit"], Printed, ""),
    reads(&["test", "["], Tested, ""),
    reads(&["cd", "pushd"], Operands::Folder, ""),
    reads(&["ls"], FilesOrHere(List), "-1aABcCdfFgGhiklmnNopqQrRsStuUvxX -Iw= --all --almost-all --human-readable \
        --color? --classify? --directory --recursive --reverse --sort= --time-style= --full-time --ignore= \
        --group-directories-first"),
    reads(&["cat"], Files(Read), "-AbeEnstTuv --number --show-all"),
    reads(&["head", "tail"], Files(Read), "-# -qvz -cn= --lines= --bytes= --quiet"),
    reads(&["wc"], Files(Read), "-clLmw --lines --words --bytes --chars"),
    filters(&["grep", "egrep", "fgrep"], |_| true, Files(Read), "-# -r* -e! -abcEFGhHiIlLnoPqsvwxzZ -ABCm= \
        --recursive* --regexp! --include= --exclude= --exclude-dir= --color? --colour? --line-number --ignore-case \
        --invert-match --word-regexp --extended-regexp --fixed-strings --perl-regexp --only-matching --count --quiet \
        --files-with-matches --files-without-match --no-filename --with-filename --no-messages --line-buffered \
        --max-count= --context= --after-context= --before-context= --binary-files="),
    reads(&["rg --files"], FilesOrHere(List), RIPGREP),
    filters(&["rg"], |_| true, FilesOrHere(ReadTree), RIPGREP),
    filters(&["sed"], sed_only_prints, Files(Read), "-e! -Enrsuz --expression! --quiet --regexp-extended"),
    filters(&["jq"], jq_only_prints, Files(Read), "-acCejMnrRsS --raw-output --compact-output --sort-keys --slurp \
        --exit-status --null-input --tab --indent="),
    reads(&["sort"], Files(Read), "-bcdfghiMnrRsuVz -kt= --reverse --unique --numeric-sort --version-sort --key="),
    reads(&["uniq"], OneInput, "-cdDiuz -fsw= --count --repeated --unique"),
    reads(&["cut"], Files(Read), "-sz -bcdf= --delimiter= --fields= --characters= --complement"),
    reads(&["tr"], ANY_TEXT, "-cCdst"),
    reads(&["nl"], Files(Read), "-binsvw="),
    reads(&["tac", "rev"], Files(Read), ""),
    reads(&["paste"], Files(Read), "-s -d="),
    reads(&["column"], Files(Read), "-t -s="),
    reads(&["comm"], Files(Read), "-123"),
    reads(&["od"], Files(Read), "-abcdovx -AjNt="),
    reads(&["hexdump"], Files(Read), "-Ccv -ns="),
    // `-r` follows links. Without it, the files directly inside a folder are still read.
    reads(&["diff"], Files(ReadTree), "-abBciNpqsuwy -CUWx= --brief --unified? --color? --side-by-side --exclude= \
        --ignore-all-space --suppress-common-lines"),
    reads(&["cmp"], Files(Read), "-bls -n="),
    reads(&["md5sum", "sha1sum", "sha256sum", "sha512sum", "b2sum", "cksum"], Files(Read), "-b --tag"),
    reads(&["shasum"], Files(Read), "-b -a="),
    reads(&["file"], Files(Read), "-bhiL --brief --mime --mime-type"),
    reads(&["stat"], Files(List), "-Lt -c= --format= --printf="),
    reads(&["du"], FilesOrHere(List), "-abchkmsSx -dt= --max-depth= --summarize --human-readable --apparent-size \
        --exclude="),
    reads(&["df"], Files(List), "-ahHiklmPT"),
    reads(&["tree"], FilesOrHere(List), "-adfFhiCnps -ILP: --dirsfirst --noreport --gitignore --prune --du"),
    reads(&["realpath", "readlink"], Files(List), "-efmnqsz"),
    reads(&["basename", "dirname"], ANY_TEXT, "-az -s="),
    reads(&["which", "type", "command -v", "command -V"], NAMES, "-apt"),
    reads(&["pwd"], NOTHING, "-LP"),
    // Alone, `set` lists the environment.
    reads(&["set -e", "set -u", "set -x", "set -eu", "set -ex", "set -eux", "set -o pipefail", "set -eo pipefail",
        "set -euo pipefail", "set -euxo pipefail"], NOTHING, ""),
    // Any other operand sets the clock.
    reads(&["date"], Text(|format| format.starts_with('+')), "-uR -d= -I? --utc --date= --iso-8601? --rfc-3339="),
    reads(&["uname"], NOTHING, "-aimnoprsv"),
    reads(&["id"], NOTHING, "-gGnru"),
    reads(&["whoami", "hostname", "nproc", "arch", "uptime"], NOTHING, ""),
    reads(&["free"], NOTHING, "-bghkm"),

    reads(&["git status"], Revisions(List), "-bsz -v* -u? --short --branch --porcelain? --untracked-files? --ignored?"),
    reads(&["git diff", "git show"], Revisions(ReadTree), GIT_HISTORY),
    reads(&["git log", "git rev-list", "git stash list", "git reflog show"], Revisions(List), GIT_HISTORY),
    reads(&["git reflog"], NOTHING, "-# -n= --oneline --date="),
    reads(&["git shortlog"], Revisions(List), "-ens --all --no-merges --since="),
    reads(&["git blame"], Revisions(Read), "-elsw -L= --porcelain --line-porcelain --date="),
    reads(&["git cat-file"], Revisions(ReadTree), "-epst"),
    filters(&["git grep"], |_| true, Revisions(ReadTree), "-e! -cEFhHiIlLnoPqvw -ABC= --cached --line-number \
        --ignore-case --name-only --count --heading --color? --no-color"),
    reads(&["git ls-files"], Revisions(List), "-cdimostuz --cached --deleted --modified --others --ignored --stage \
        --exclude-standard --error-unmatch"),
    reads(&["git ls-tree"], Revisions(List), "-dlrtz --name-only --long"),
    reads(&["git check-ignore"], Revisions(List), "-qv"),
    reads(&["git rev-parse", "git merge-base"], Revisions(List), "-q --abbrev-ref? --short? --verify --quiet \
        --show-toplevel \
        --git-dir --show-prefix --is-inside-work-tree --symbolic-full-name --is-ancestor"),
    reads(&["git describe"], ANY_TEXT, "--tags --always --long --all --exact-match --dirty? --abbrev?"),
    // With any other operand, these create a branch or a tag.
    reads(&["git branch --list"], ANY_TEXT, GIT_REFERENCES),
    reads(&["git branch"], NOTHING, GIT_REFERENCES),
    reads(&["git tag --list", "git tag -l"], ANY_TEXT, "-n? --sort= --contains= --points-at="),
    reads(&["git tag"], NOTHING, "-n? --list --sort= --contains= --points-at="),
    reads(&["git remote"], NOTHING, "-v --verbose"),
    reads(&["git worktree list"], NOTHING, "--porcelain"),

    edits(&["mkdir"], Files(Write), "-pv --parents"),
    edits(&["touch"], Files(Write), "-acm"),
    edits(&["cp"], Operands::Copy, "-arR* -fnpuv --recursive* --force"),
    edits(&["mv"], Operands::Move, "-fnuv --force"),
];

/// Left out are tools that a repository can redirect to its own code: `cargo` and `rustc` (`rust-toolchain.toml`),
/// `yarn` and `pnpm` (their own pinned releases), `go` (`toolchain` in `go.mod`), `mvn` and `gradle`.
const PRINT_VERSION: [&str; 22] = [
    "bash", "git", "rg", "grep", "sed", "jq", "curl", "make", "cmake", "gcc", "g++", "cc", "clang", "node", "npm",
    "python", "python3", "pip", "pip3", "ruby", "perl", "java",
];

pub fn prints_version(program: &str, flag: &str) -> bool {
    matches!((program, flag), ("node" | "npm", "-v") | ("python" | "python3", "-V") | ("java", "-version"))
        || (flag == "--version" && PRINT_VERSION.contains(&program))
}

/// Whether the operands of this program are files.
pub fn takes_files(program: &str) -> bool {
    use Operands::{Copy, Move};
    let mut rows = PROGRAMS.iter().filter(|row| row.names.contains(&program));
    rows.any(|row| {
        matches!(row.operands, Files(Read | ReadTree | Write) | FilesOrHere(ReadTree) | OneInput | Copy | Move)
    })
}

/// Returns the row for a command, and the arguments after the words of its name.
pub fn find<'a>(program: &str, arguments: &'a [Argument]) -> Option<(&'static Program, &'a [Argument])> {
    let after_name = |name: &&str| {
        let rest = name.strip_prefix(program).filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
        let rest = rest.split_ascii_whitespace().try_fold(arguments, |arguments, word| {
            arguments.split_first().filter(|(first, _)| first.exact() == Some(word)).map(|(_, rest)| rest)
        });
        rest.filter(|_| !program.contains(' '))
    };
    PROGRAMS.iter().find_map(|row| Some((row, row.names.iter().find_map(after_name)?)))
}
