//! Shell scripts, which are analysed and never run. No script hides its neighbour without raising a doubt.
#![no_main]

use helmline::permission::shell::{MayHide, Word, analyze};

fn lists_or_doubts(script: &str, program: &str) -> bool {
    let analysis = analyze(script);
    !analysis.doubts.is_empty() || analysis.commands.iter().any(|command| command.program() == program)
}

libfuzzer_sys::fuzz_target!(|script: &str| {
    let analysis = analyze(script);
    assert!(analysis.commands.iter().all(|command| !command.words.is_empty()));
    let mut files = analysis.commands.iter().flat_map(|command| &command.files).chain(&analysis.redirections);
    assert!(files.all(|file| !matches!(file.path, Word::Dynamic(_))));
    if !analysis.doubts.is_empty() {
        return;
    }
    assert_eq!(analysis.may_hide, MayHide::default(), "something is hidden with no doubt");
    assert!(lists_or_doubts(&format!("marker\n{script}"), "marker"), "the command before is hidden");
    // The blank line ends one that a backslash continues.
    assert!(lists_or_doubts(&format!("{script}\n\nmarker"), "marker"), "the command after is hidden");
    if let Some(last) = analysis.commands.last() {
        let wrapped = format!("bash -c '{}'", script.replace('\'', r"'\''"));
        assert!(lists_or_doubts(&wrapped, last.program()), "a wrapper hides a command");
    }
});
