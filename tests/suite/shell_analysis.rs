//! What the shell analysis says about scripts, case by case.

use helmline::permission::shell::{Effect, FileUse, Word, analyze};

use super::shell_everyday::is_read_only;

/// Checks every case before failing, and names all that fail.
#[track_caller]
fn assert_all(scripts: &[&str], holds: impl Fn(&str) -> bool) {
    let failing: Vec<_> = scripts.iter().filter(|script| !holds(script)).collect();
    assert!(failing.is_empty(), "{failing:#?}");
}

fn lists(script: &str, program: &str) -> bool {
    analyze(script).commands.iter().any(|command| command.words[0].text() == program)
}

fn is_doubted(script: &str) -> bool {
    !analyze(script).doubts.is_empty()
}

fn files(script: &str) -> String {
    let analysis = analyze(script);
    let show =
        |file: &FileUse| format!("{:?}:{}{}", file.kind, if file.from_home { "HOME/" } else { "" }, file.path.text());
    let all = analysis.commands.iter().flat_map(|command| &command.files).chain(&analysis.redirections);
    all.map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn finds_a_command_wherever_it_stands() {
    #[rustfmt::skip]
    let scripts = [
        "a; touch x", "a && touch x", "a || touch x", "a | touch x", "a |& touch x", "a & touch x", "a\ntouch x",
        "(touch x)", "( (touch x) )", "{ touch x; }", "! touch x", "time touch x", "if a; then b; else touch x; fi",
        "while a; do touch x; done", "for f in $(touch x); do a; done", "case a in b) touch x;; esac",
        "case a in $(touch x)) b;; esac", "[[ -n $(touch x) ]]", "echo $(touch x)", "echo \"a `touch x`\"",
        "echo `echo \\`touch x\\``", "cat <(touch x)", "a > >(touch x)", "v=$(touch x)", "v=1 touch x", ">f touch x",
        "echo ${v:-$(touch x)}", "echo \"${v#`touch x`}\"", "echo $\\\n(touch x)", "echo a#$(touch x)",
        "a # b \\\ntouch x", "cat <<E\n'$(touch x)'\nE", "cat <<-E\n\t`touch x`\n\tE", "cat <<E $(touch x)\nE",
        "cat <<E\nE\\\n\ntouch x", "cat <<A <<'B'\n$(touch x)\nA\nB", "cat <<< $(touch x)", "t'ou'\\ch x", "{touch,x}",
        "env -i v=1 touch x", "timeout -s KILL 5 nice -n 1 nohup touch x", "command exec touch x", "sudo -u a touch x",
        "/usr/bin/env touch x", "a | xargs -n1 touch", "find . -exec a {} + -exec touch {} \\;", "eval 'a;' touch x",
        "bash -euo pipefail -c 'a; touch x'", "sh -c 'touch x'", "trap 'touch x' EXIT",
    ];
    assert_all(&scripts, |script| lists(script, "touch") && !is_doubted(script));
}

#[test]
fn text_is_not_taken_for_a_command() {
    let scripts =
        ["echo '$(touch x)'", "echo \"\\$(touch x)\"", "a # ; touch x", "cat <<'E'\n$(touch x)\nE", "command -v touch"];
    assert_all(&scripts, |script| !lists(script, "touch") && !is_doubted(script));
}

#[test]
fn doubts_what_it_cannot_follow() {
    #[rustfmt::skip]
    let scripts = [
        "echo 'a", "echo $(a", "if a", "cat <<E\na", "$a b", "$(a) b", "t*ch x", "$'\\x74ouch' x", "eval \"$a\"",
        "bash -c \"$a\"", "a | sh", "zsh -c a", "sh -c 'a &>f b'", "env -S 'a b'", "env -C / ls", "xargs env",
        "xargs -I{} sh -c '{}'", "timeout $t a", "find $a", "find . -name *", "find . -execdir a \\;", "source f",
        "time -- a", "echo $((a))", "echo $[a]", "((a))", "let a", "echo ${a[b]}", "echo ${a:b}", "echo ${a@P}",
        "echo ${!a}", "echo ${a:=b}", "[[ a -eq 1 ]]", "[[ -v a ]]", "test -v 'a[$(b)]'", "test $a",
        "[ \"$a\" \"$b\" ]", "a[b]=1", "a=(b)", "declare -i a", "read 'a[b]'", "unset 'a[b]'", "RANDOM=a",
        "ls() { a; }", "alias ls=a", "set -k", "hash -p a ls", "PATH=. ls", "PATH+=:.", "LD_PRELOAD=a ls",
        "env GIT_DIR=a git log", "export BASH_ENV=a", "export \"$a\"", "export a=$b", "unset PATH", "read PATH",
        "for PATH in a; do ls; done", "printf -v PATH a", "printf %n PATH", "printf \"$a\"", "LC_ALL=zh_CN.GBK ls",
        "echo {PATH}>/dev/null", "a > $b", "a >& b", "cat </dev/tcp/a/1", "echo 1<f >/dev/stdout",
        "echo <f >&0 >/dev/stdout", "cd $a", "cd -", "cd a*", "popd", "for a in b; do cd c; done",
        "trap 'cat a' EXIT; cd b", "cd a; cd b; cd c; cd d; ls", "echo 99999999999999999999>f", "[[ a =~ b|#$(c)\n ]]",
    ];
    assert_all(&scripts, is_doubted);
}

#[test]
fn a_doubted_script_still_lists_its_commands() {
    #[rustfmt::skip]
    let scripts = [
        "touch x\n(", "if a; then touch x\n'", "f() { touch x; }", "echo $((a + $(touch x)))", "bash <<E\ntouch x\nE",
        "for ((i = 0; i < 1; i++)); do touch x; done", "echo \"${a:-'$(touch x)'}\"", "echo ${a:-<(touch x)}",
    ];
    assert_all(&scripts, |script| lists(script, "touch") && is_doubted(script));
}

#[test]
fn words_are_literal_glob_or_dynamic() {
    let literal = |text: &str| Word::Literal(text.to_owned());
    let words = [
        literal("a"),
        literal("b c*"),
        Word::Glob("\\**.rs".to_owned()),
        Word::Dynamic("\"$d\"/e".to_owned()),
        literal("f1"),
        literal("f2"),
        literal("{}"),
        literal(""),
    ];
    assert_eq!(analyze("v=1 a 'b c*' '*'*.rs \"$d\"/e f{1..2} {} '' 2>&1").commands[0].words, words);
}

#[test]
fn a_flag_that_writes_or_runs_is_not_read_only() {
    #[rustfmt::skip]
    let scripts = [
        "./ls", "ls $a", "ls -RL", "cat $(a)", "sort -o f", "sort -rof", "sort --out=f", "sort {-o,f}", "uniq a b",
        "uniq a*", "sed -i p f", "sed 'w f'", "sed -n 'p;e a'", "sed s/a/b/e", "sed 's/a/b/w f'", "sed -e p -e 'r f'",
        "sed 's/[/]/p/;/w f'", "rg --pre a b", "rg -L a", "rg -z a", "grep -R a", "grep -f f", "grep a* f", "find -L .",
        "find . -delete", "find . -fprint f", "tree -o f", "tree -Io a f", "env -i ls", "file -C", "date -s a",
        "date 0101", "hostname a", "sha256sum -c f", "wc --files0-from=f", "diff -r a b", "env", "env -i", "printenv",
        "set", "export -p", "ps e", "jq -n env", "jq -n '$ENV.A'", "jq 'import \"a\" as $a; .'", "git -c a=b status",
        "git diff --output=f", "git diff --ext-diff", "git log --format=%GG", "git grep -Oa b", "git branch a",
        "git branch -D a", "git tag a", "git stash", "git reflog expire", "git remote add a b", "git config -l",
        "cargo --version", "sudo ls", "A=1 ls", "A=1; ls", "env A=1 ls", "a='/*'; echo $a", "xargs cat", "bash -lc ls",
        "echo a > f",
    ];
    assert_all(&scripts, |script| !is_read_only(script));
}

#[test]
fn harmless_variations_stay_read_only() {
    #[rustfmt::skip]
    let scripts = [
        "LC_ALL=C sort f", "GIT_PAGER=cat git log", "timeout 5 ls", "bash -c 'ls | wc -l'", "echo $? $((1 + 2))",
        "a=1; echo \"$a\"", "grep -e -a -- f", "grep -- -a f", "jq .env.environment f", "sed 's/[[:space:]]*//;2q' f",
        "[[ -f a && $? -eq 0 ]]", "set -euo pipefail; ls", "printf '%s\\n' a", "echo \"$(pwd)\" >&2", "ls &>/dev/null",
        "for a in b c; do (cd d && ls); done",
    ];
    assert_all(&scripts, is_read_only);
}

#[test]
fn a_wrapper_comes_before_what_it_runs() {
    let effects: Vec<_> = analyze("sudo nice mkdir a | tail").commands.iter().map(|command| command.effect).collect();
    assert_eq!(effects, [Effect::Other, Effect::Transparent, Effect::EditsFiles, Effect::ReadOnly]);
}

#[test]
fn only_a_variable_surely_set_to_a_literal_is_not_the_environment() {
    #[rustfmt::skip]
    let exposing = [
        "echo $a", "echo ${a:-b}", "echo ${#a}", "cat <<E\n$a\nE", "a=1 echo $a", "b && a=1; echo $a", "(a=1); echo $a",
        "a=1 | echo $a", "a=1 & echo $a", "a+=1; echo $a", "a=$(b); echo $a", "for a in; do b; done; echo $a",
        "a=1; bash -c 'echo $a'", "if b; then a=1; fi; echo $a",
    ];
    assert_all(&exposing, |script| analyze(script).expands_environment);
    let safe = ["echo $? $$ '$a'", "a=1; echo $a", "a=1 && echo ${a%b}", "for a in b *; do echo $a; done"];
    assert_all(&safe, |script| !analyze(script).expands_environment);
}

#[test]
fn names_the_files_that_are_used() {
    for (script, expected) in [
        ("cat a - /b ~/c '~'", "Read:a Read:/b Read:HOME/c Read:~"),
        ("ls; du a", "List:. List:a"),
        ("grep a; grep -r a; grep -e a b; rg -g c a", "ReadTree:. Read:b ReadTree:."),
        ("echo /*; [ -f a ]; [[ -d b ]]; for f in c*; do :; done", "List:/* List:a List:b List:c*"),
        ("a <b >c 2>>d &>e <>f 2>&1 >/dev/null", "Read:b Write:c Write:d Write:e Read:f Write:f"),
        ("git show HEAD:.env", "ReadTree:. ReadTree:HEAD:.env ReadTree:.env"),
        ("git log; git -C a log -p", "List:. ReadTree:a"),
        ("git log -U1; git log --word-diff", "ReadTree:. ReadTree:."),
        ("cp a/b c", "Write:c Read:a/b Write:c/b"),
        ("mv a b", "WriteTree:b ReadTree:a WriteTree:a WriteTree:b/a"),
        (
            "rm a; rm -rf b; tee c; x --d=e f",
            "Write:a Mention:a WriteTree:b Mention:b Write:c Mention:c Mention:e Mention:f",
        ),
        ("cd a && cat b > c", "List:a Read:a/b Write:a/c"),
        ("cd a; cat b", "List:a Read:a/b Read:b"),
        ("cd a || cat b", "List:a Read:b"),
        ("! cd a && cat b", "List:a Read:b"),
        ("(cd a); cd b | cat c", "List:a List:b Read:c"),
        ("eval cd a; cat b", "List:a Read:b Read:a/b"),
        ("cd a/../b && cat c", "List:a/../b Read:b/c Read:a/../b/c"),
        ("cd && cat a", "List:HOME/. Read:HOME/a"),
        ("cd '[a]' && cat *", "List:[a] Read:\\[a\\]/*"),
    ] {
        assert_eq!(files(script), expected, "{script}");
    }
}

#[test]
fn understands_ordinary_heredocs() {
    let code = "if (a[{(\"it's\" 1) case `\n".repeat(8000);
    let scripts = [
        &format!("cat > f <<'EOF'\n{code}EOF\ngit status"),
        &format!("git commit -m \"$(cat <<'EOF'\n{code}EOF\n)\""),
        "git commit -m \"$(cat <<'EOF'\n1) it's done\nEOF)\"",
    ];
    assert_all(&scripts, |script| lists(script, "git") && analyze(script).commands.len() == 2 && !is_doubted(script));
}

/// Anything exponential would never finish, and an overflow would abort.
#[test]
fn absurd_scripts_are_doubted_on_a_small_stack() {
    #[rustfmt::skip]
    let shapes = [
        ("(", ")"), ("( ", " )"), ("{ ", "; }"), ("$(", ")"), ("\"$(", ")\""), ("${a:-", "}"), ("$((", "))"),
        ("<(", ")"), ("a[", "]"), ("{a,b}", ""), ("if ", "; then a; fi"), ("case a in a) ", " ;; esac"),
        ("coproc ", ""), ("eval ", ""), ("env ", ""), ("eval {eval,eval} ", ""), ("[[ ! ", ""), ("[[ a && ", ""),
        ("cat <<a\n$(", ")\na\n"), ("while a; do for a in b; do $(", "); done; done"), ("find -exec ", ""),
        ("a() { ", "; }"),
    ];
    let check = move || {
        for (open, close) in shapes {
            for depth in [4, 15, 23, 32, 100, 5000, 300_000] {
                let is_closed_doubted = is_doubted(&format!("{}a{}", open.repeat(depth), close.repeat(depth)));
                let is_open_doubted = is_doubted(&open.repeat(depth));
                assert!(depth < 100 || (is_closed_doubted && is_open_doubted), "{open} x {depth}");
            }
        }
        // The parser's deepest stack, on top of the walker's.
        let deepest = format!("{}{}a{}", "if a; then ".repeat(32), "case a in a) ".repeat(4), " ;; esac".repeat(4));
        assert!(is_doubted(&format!("{}'{deepest}'", "nice ".repeat(21) + "eval ")));
    };
    let thread = std::thread::Builder::new().stack_size(1024 * 1024).spawn(check);
    assert!(thread.is_ok_and(|thread| thread.join().is_ok()));
}
