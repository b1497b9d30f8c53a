//! What must stay true of the repository itself.

use std::{fs, path::Path};

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn sources(folder: &str) -> Vec<(String, String)> {
    let files = ignore::Walk::new(Path::new(ROOT).join(folder)).flatten().map(ignore::DirEntry::into_path);
    let rust = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    rust.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(format!("{ROOT}/protocol/schema.json")).unwrap();
    assert!(Case::new().run(&["schema"]).stdout == committed, "run: cargo run -- schema > protocol/schema.json");
}

#[test]
fn a_module_imports_only_from_those_below_it() {
    let library = fs::read_to_string(format!("{ROOT}/src/lib.rs")).unwrap();
    let modules: Vec<&str> =
        library.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    assert_eq!(modules.first(), Some(&"cli"));
    for (position, module) in modules.iter().enumerate() {
        for (path, source) in sources(&format!("src/{module}")) {
            for above in &modules[..position] {
                let imports = [format!("crate::{above}"), format!("\n    {above}::")];
                let from_crate = source.split("use crate::{").skip(1).filter_map(|rest| rest.split("\n};").next());
                assert!(!source.contains(&imports[0]), "{path} imports {above}");
                assert!(!from_crate.into_iter().any(|list| list.contains(&imports[1])), "{path} imports {above}");
            }
        }
    }
}

#[test]
fn the_tests_that_the_architecture_page_names_exist() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let named: Vec<(&str, &str)> = page.split('`').filter_map(|code| code.split_once(".rs::")).collect();
    assert!(named.len() >= 8);
    for (file, test) in named {
        assert_has(&fs::read_to_string(format!("{ROOT}/tests/suite/{file}.rs")).unwrap(), &format!("fn {test}("));
    }
}
