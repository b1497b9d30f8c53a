//! Glob: find files by name.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
    ffi::OsString,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use ignore::types::Types;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for,
    walk::{PathFilter, Walk},
};
use crate::{
    permission::{Access, path::Target},
    process::files::ChangeTimes,
    provider::ToolSpec,
    support::task::blocking,
};

const MAX_FILES: usize = 200;

const DESCRIPTION: &str = "Find files by glob, such as src/**/*.rs, newest first. A pattern with no slash matches at \
    any depth. Files that git ignores are skipped, unless path points into their folder.";

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
struct Input {
    pattern: String,
    /// Folder to search; the workspace by default
    path: Option<String>,
}

#[async_trait]
impl Tool for Glob {
    fn name(&self) -> &str {
        "Glob"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Glob.name(), DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Search(parse_input::<Input>(input)?.root_and_pattern(context)?.0))
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input = parse_input(&input)?;
        blocking(move || glob(&input, &context)).await
    }
}

impl Input {
    /// The pattern's leading folders belong to the root, which is what permission is judged on.
    fn root_and_pattern(&self, context: &ToolContext) -> Result<(Target, String), ToolError> {
        let literal = &self.pattern[..self.pattern.find(['*', '?', '[', '{', '\\', '!']).unwrap_or(self.pattern.len())];
        let (folders, rest) = self.pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let root = std::path::Path::new(self.path.as_deref().unwrap_or_default()).join(folders);
        let anchor = if folders.is_empty() { "" } else { "./" };
        Ok((context.locate(&root.to_string_lossy())?, format!("{anchor}{}", if rest.is_empty() { "**" } else { rest })))
    }
}

fn glob(input: &Input, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let (root, pattern) = input.root_and_pattern(context)?;
    let walk = Walk {
        root: &root.real,
        filter: PathFilter::new([pattern.as_str()])?,
        loose_globs: false,
        types: Types::empty(),
        context,
    };
    // Each thread has its own, as they would contend for one at every file.
    let shares = Mutex::new(Vec::new());
    let notes = walk.run(|| {
        let (share, mut times) = (Arc::new(Mutex::new((0, BinaryHeap::new()))), ChangeTimes::default());
        shares.lock().push(share.clone());
        move |entry: &ignore::DirEntry| {
            let (time, path) = (Reverse(times.of(entry.path())), entry.path().as_os_str());
            let (count, newest) = &mut *share.lock();
            *count += 1;
            let is_newer = |oldest: &(_, OsString)| (&time, path) < (&oldest.0, &oldest.1);
            if newest.len() < MAX_FILES || newest.peek().is_some_and(is_newer) {
                newest.push((time, path.to_owned()));
            }
            if newest.len() > MAX_FILES {
                newest.pop();
            }
            true
        }
    })?;
    let (counts, newest): (Vec<usize>, Vec<_>) =
        shares.lock().iter().map(|share| std::mem::take(&mut *share.lock())).unzip();
    let (total, newest) = (counts.into_iter().sum(), BTreeSet::from_iter(newest.into_iter().flatten()));
    let display = |(_, path): (_, OsString)| context.workspace.display(path.as_ref()).to_string();
    let names: Vec<String> = newest.into_iter().take(MAX_FILES).map(display).collect();
    let listing = match total {
        0 => "No files match. Folders, and files that git ignores, are not listed.".into(),
        1..=MAX_FILES => names.join("\n"),
        _ => format!("{}\n[The newest {MAX_FILES} of {total} files. Narrow the pattern.]", names.join("\n")),
    };
    Ok(ToolOutput::text(
        listing + &notes,
        json!({"filenames": names, "numFiles": total, "truncated": total > MAX_FILES}),
    ))
}
