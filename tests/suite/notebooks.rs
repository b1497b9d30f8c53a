//! NotebookEdit.

use crate::support::*;

const NOTEBOOK: &str = r#"{
 "cells": [
  {
   "cell_type": "code",
   "execution_count": 3,
   "id": "one",
   "metadata": {},
   "outputs": [{"output_type": "stream", "name": "stdout", "text": ["1"]}],
   "source": ["print(1)"]
  },
  {"cell_type": "markdown", "id": "two", "metadata": {"big": 123456789012345678901234567890, "small": 1e-05}, "source": "é"}
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"#;

fn change(mut input: Value) -> Step {
    input["notebook_path"] = "n.ipynb".into();
    call("NotebookEdit", input)
}

#[test]
fn one_cell_changes_and_every_other_byte_stays() {
    let case = Case::new();
    case.write("n.ipynb", NOTEBOOK.replace('\n', "\r\n"));
    let replace = || change(json!({"cell_id": "one", "new_source": "a\nb"}));
    let steps = [
        replace(),
        read("n.ipynb"),
        replace(),
        change(json!({"cell_id": "cell-1", "edit_mode": "insert", "cell_type": "markdown", "new_source": "end"})),
        change(json!({"edit_mode": "insert", "new_source": "start"})),
        change(json!({"cell_id": "cell-0", "edit_mode": "delete"})),
        change(json!({"cell_id": "nine", "new_source": ""})),
        change(json!({"cell_id": "one"})),
    ];
    let [unread, .., missing, empty] = case.tools(&mut case.start(&EDITS), steps);
    assert!(unread.is_error);
    missing.failed_with("None of the 3 cells");
    empty.failed_with("new_source is missing");
    let saved = case.read("n.ipynb");
    assert_has(&saved, NOTEBOOK.lines().nth(10).unwrap());
    assert_has(&saved, "   \"outputs\": [],\r\n   \"source\": [\r\n    \"a\\n\",\r\n    \"b\"\r\n   ]\r\n  },");
    assert_fields(
        &saved.parse::<Value>().unwrap()["cells"][2],
        json!({"cell_type": "markdown", "source": ["end"], "outputs": null}),
    );
}

#[test]
fn the_last_cell_can_go_and_a_rule_on_edit_covers_it() {
    let case = Case::new();
    case.write("n.ipynb", NOTEBOOK);
    let delete = |id: &str| change(json!({"cell_id": id, "edit_mode": "delete"}));
    let mut denied = case.start(&[EDITS[0], EDITS[1], "--disallowed-tools", "Edit(*.ipynb)"]);
    case.tools(&mut denied, [read("n.ipynb"), delete("two")])[1].failed_with("denied");
    let insert = change(json!({"edit_mode": "insert", "new_source": "x"}));
    case.tools(&mut case.start(&EDITS), [read("n.ipynb"), delete("two"), delete("one"), insert]);
    assert_eq!(case.read("n.ipynb").parse::<Value>().unwrap()["cells"].as_array().unwrap().len(), 1);
}
