//! Glob and Grep.

use crate::support::*;

fn repository() -> Case {
    let case = Case::new();
    case.write(".git/config", "needle");
    case.write(".gitignore", "build/\n");
    case.write("build/out.rs", "needle");
    case.write(".github/ci.yml", "needle\r\n");
    case.write("src/a.rs", "one\nNeedle two\nthree\nneedle needle\n");
    case.write("src/deep/b.py", "start\nneedle\n");
    case.write("app/[id]/page.tsx", "");
    case.write("data.bin", b"\0needle");
    std::os::unix::fs::symlink(case.write("../outside/secret.rs", "needle").parent().unwrap(), case.work.join("out"))
        .unwrap();
    std::os::unix::fs::symlink("../outside/secret.rs", case.work.join("link.txt")).unwrap();
    case
}

#[test]
fn grep_searches_as_ripgrep_does() {
    let case = repository();
    let mut agent = case.start(&[]);
    let content = |mut input: Value| {
        input["output_mode"] = "content".into();
        input
    };
    for (input, expected) in [
        (json!({"pattern": "needle$"}), ".github/ci.yml\nsrc/a.rs\nsrc/deep/b.py"),
        (json!({"pattern": "needle", "type": "py"}), "src/deep/b.py"),
        (json!({"pattern": "needle", "glob": "*.{rs,py} !deep"}), "src/a.rs"),
        (json!({"pattern": "needle", "path": "build"}), "build/out.rs"),
        (
            json!({"pattern": "needle", "path": "src", "-i": true, "output_mode": "count"}),
            "src/a.rs:2\nsrc/deep/b.py:1",
        ),
        (json!({"pattern": "needle", "glob": "*.py,*.yml"}), ".github/ci.yml\nsrc/deep/b.py"),
        (json!({"pattern": "needle", "path": "src", "glob": "src/**/*.py"}), "src/deep/b.py"),
        (json!({"pattern": "needle", "path": "data.bin"}), "data.bin"),
        (
            json!({"pattern": "needle", "glob": "*.java"}),
            "No matches.\n[No file was searched: check path, glob and type.]",
        ),
        (json!({"pattern": "absent"}), "No matches."),
        (content(json!({"pattern": "Needle", "-C": 1})), "src/a.rs-1-one\nsrc/a.rs:2:Needle two\nsrc/a.rs-3-three"),
        (
            content(json!({"pattern": "n..d", "path": "src/a.rs", "-o": true, "-n": false})),
            "src/a.rs:need\nsrc/a.rs:need",
        ),
        (
            content(json!({"pattern": "start.needle", "multiline": true})),
            "src/deep/b.py:1:start\nsrc/deep/b.py:2:needle",
        ),
    ] {
        let [told] = case.tools(&mut agent, [call("Grep", input.clone())]);
        assert_eq!(told.ok(), expected, "{input}");
    }
    let bad =
        [json!({"pattern": "call("}), json!({"pattern": "a", "type": "nope"}), json!({"pattern": "a", "path": "nope"})];
    let [pattern, kind, path] = case.tools(&mut agent, bad.map(|input| call("Grep", input)));
    pattern.failed_with("Escape");
    kind.failed_with("Use glob");
    path.failed_with("does not exist");
}

#[test]
fn long_listings_are_paged_the_same_way_on_every_run() {
    let case = Case::new();
    (100..400).for_each(|number| drop(case.write(format!("d{}/f{number}", number / 10), "x\n")));
    let page = |offset: usize| call("Grep", json!({"pattern": "x", "head_limit": 2, "offset": offset}));
    let [first, last, files] =
        case.tools(&mut case.start(&[]), [page(9), page(298), call("Glob", json!({"pattern": "f*"}))]);
    assert_eq!(first.ok(), "d10/f109\nd11/f110\n[More follows; 300 files match. Narrow the search, or use offset 11.]");
    assert_eq!(last.ok(), "d39/f398\nd39/f399");
    assert_eq!(files.ok().lines().count(), 201);
    assert_has(files.ok(), "200 of 300");
}

#[test]
fn glob_lists_the_newest_first() {
    let case = repository();
    std::fs::File::open(case.work.join("src/a.rs")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut agent = case.start(&[]);
    let absolute = format!("{}/src/*", case.work.display());
    for (input, expected) in [
        (json!({"pattern": "*.{rs,py}"}), "src/deep/b.py\nsrc/a.rs"),
        (json!({"pattern": "app/[id]/*"}), "app/[id]/page.tsx"),
        (json!({"pattern": "src/*"}), "src/a.rs"),
        (json!({"pattern": absolute}), "src/a.rs"),
        (json!({"pattern": "**/*.py", "path": "src"}), "src/deep/b.py"),
        (json!({"pattern": "*.java"}), "No files match. Folders, and files that git ignores, are not listed."),
    ] {
        let [told] = case.tools(&mut agent, [call("Glob", input.clone())]);
        assert_eq!(told.ok(), expected, "{input}");
    }
    for told in
        case.tools(&mut agent, ["../outside/*", "out/*"].map(|pattern| call("Glob", json!({"pattern": pattern}))))
    {
        told.failed_with("outside the workspace");
    }
}
