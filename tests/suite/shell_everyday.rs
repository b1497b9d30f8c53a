//! Ordinary read-only commands should not ask.

use helmline::{
    permission::shell::{Effect, FileUseKind, analyze},
    protocol::Behavior,
};

use crate::support::*;

/// Model-written, from memory of what coding agents run, and not edited to suit the analysis.
const COMMANDS: &str = r#"ls
ls -la
ls -la src/
ls -lh target/release 2>/dev/null
ls -R src | head -50
ls -1 tests/*.py | wc -l
ls -lt | head
ls -d */
pwd
pwd && ls -la
cat README.md
cat package.json | jq '.scripts'
cat Cargo.toml && echo "---" && cat src/main.rs
cat -n src/lib.rs | sed -n '40,90p'
cat .gitignore 2>/dev/null || echo "no gitignore"
cat src/{main,lib}.rs
head -50 src/main.rs
head -n 20 CHANGELOG.md
head -c 500 data.json
tail -n 100 logs/app.log
tail -20 build.log | grep -i error
tail -n +5 data.csv | cut -d, -f2 | sort | uniq -c | sort -rn | head
wc -l src/*.rs
wc -l $(git ls-files '*.py')
sed -n '1,80p' src/app.ts
sed -n '/^fn main/,/^}/p' src/main.rs
sed -n '10,20p;45,60p' lib/util.js
nl -ba src/parser.py | sed -n '120,180p'
awk '{print $1}' access.log | sort -u
grep -rn "TODO" src/
grep -rn "useState" --include="*.tsx" .
grep -r "import requests" . --include=*.py -l
grep -n "def " app/models.py
grep -A5 -B2 "panic" src/main.rs
grep -E '^(name|version)' Cargo.toml
grep -c "" src/lib.rs
grep -rniE "api[_-]?key" src --exclude-dir=node_modules | head -20
grep -v '^#' config.ini | grep -v '^$'
grep -q "strict" tsconfig.json && echo yes || echo no
rg "fn main"
rg -n "class \w+Error" --type py
rg -l TODO -g '!vendor'
rg --files | head -100
rg --files -g '*.go' internal
rg -n -C 3 'handleRequest\(' src
rg -i --hidden --glob '!.git' "deprecated"
rg -n "foo|bar" src tests -S
find . -name "*.rs" -not -path "./target/*"
find . -type f -name '*.test.ts' | head -20
find src -maxdepth 2 -type d
find . -name node_modules -prune -o -name '*.json' -print
find . -type f \( -name '*.yml' -o -name '*.yaml' \) 2>/dev/null
find . -name '*.py' | xargs wc -l
find . -name '*.md' -exec grep -l install {} +
find . -type f -size +1M -mtime -7
tree -L 2
tree -I 'node_modules|dist' -L 3 src
du -sh *
du -h --max-depth=1 . | sort -h
df -h .
stat Cargo.lock
file bin/tool
diff -u old.txt new.txt
diff <(sort a.txt) <(sort b.txt)
sha256sum dist/app.tar.gz
jq -r '.dependencies | keys[]' package.json
test -f .env.example && echo exists
[ -d node_modules ] && echo installed || echo missing
which python3 node
command -v cargo
node --version && npm --version
python3 --version
cargo --version
uname -a
date +%Y-%m-%d
cd src && ls
cd packages/core && cat package.json | head -30
git status
git status --short --branch
git status --porcelain | wc -l
git diff
git diff --stat HEAD~1
git diff --cached --name-only
git diff main...HEAD -- src/
git --no-pager diff -U5 src/lib.rs
git log --oneline -10
git log --oneline --graph --decorate --all | head -30
git log -n 5 --pretty=format:'%h %an %s'
git log -p -S 'retry' -- src/client.rs
git log --since="2 weeks ago" --author=alice --stat
git show HEAD
git show HEAD~2:src/main.rs | head -40
git branch -a
git branch --show-current
git rev-parse --abbrev-ref HEAD
git remote -v
git ls-files | grep -E '\.tsx?$' | wc -l
git blame -L 10,30 src/main.rs
git -C backend status -sb; git stash list
for f in src/*.rs; do echo "== $f"; head -5 "$f"; done"#;

pub fn is_read_only(script: &str) -> bool {
    let analysis = analyze(script);
    analysis.doubts.is_empty()
        && !analysis.expands_environment
        && analysis.commands.iter().all(|command| matches!(command.effect, Effect::ReadOnly | Effect::Transparent))
        && analysis.redirections.iter().all(|file| file.kind != FileUseKind::Write)
}

#[test]
fn nine_in_ten_everyday_commands_run_without_asking() {
    let case = Case::new();
    ["src/main.rs", "src/lib.rs", "tests/a.py", "backend/a", "packages/core/package.json"]
        .iter()
        .for_each(|name| drop(case.write(name, "")));
    assert_eq!(run(case.program("git").args(["init", "-q"]), b"").code, 0);
    let policy = case.parts(json!({})).policy;
    let asking: Vec<_> =
        COMMANDS.lines().filter(|script| case.judge(&policy, script).behavior != Behavior::Allow).collect();
    assert_eq!(COMMANDS.lines().count(), 100);
    println!("{} ask: {asking:#?}", asking.len());
    assert!(asking.len() <= 10);
}
