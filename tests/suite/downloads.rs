//! `--file`.

use crate::support::*;

#[test]
fn files_are_fetched_before_the_model_is_asked_and_replace_nothing() {
    for api in [APIS[0], APIS[2]] {
        let case = Case::new();
        let flags = [api, &["-p", "--file", "file_1:in/a.txt", "file_2:b.txt", "go"]].concat();
        for _ in 0..2 {
            case.model.script([Step::raw("one"), status(503, "busy"), Step::raw("two"), text("fine")]);
            assert_eq!(case.run(&flags).stdout, "fine\n");
            assert_eq!([case.read("in/a.txt"), case.read("b.txt")], ["one", "two"]);
        }
        assert_eq!(case.model.seen()[0].path, "/v1/files/file_1/content");
        for (step, cause) in [(Step::raw("changed"), "a different file"), (status(404, "no such file"), "no such file")]
        {
            case.model.script([step]);
            assert_has(&case.run(&flags).stderr, cause);
            assert_eq!((case.read("in/a.txt"), case.work.join("in").read_dir().unwrap().count()), ("one".into(), 1));
        }
    }
}

#[test]
fn a_file_cannot_land_outside_the_workspace() {
    let case = Case::new();
    std::os::unix::fs::symlink(&case.home, case.work.join("link")).unwrap();
    for given in ["file_1:../a", "file_1:/a", "../x:a", "file_1:link/new/a"] {
        let run = case.run(&["-p", "go", "--file", given]);
        assert_eq!((run.code, case.model.count()), (2, 0), "{given}: {}", run.stderr);
    }
}

#[test]
fn a_resumed_session_keeps_the_file_as_it_has_changed_it() {
    let case = Case::new();
    let flags = ["call", "a", "go", "--file", "file_1:a.txt"];
    case.model.script([Step::raw("first"), text("fine"), text("fine"), Step::raw("again"), text("fine")]);
    case.run(&flags);
    case.write("a.txt", "changed");
    assert_eq!((case.run(&flags).code, case.read("a.txt")), (0, "changed".into()));
    std::fs::remove_file(case.work.join("a.txt")).unwrap();
    assert_eq!((case.run(&flags).code, case.read("a.txt")), (0, "again".into()));
}
