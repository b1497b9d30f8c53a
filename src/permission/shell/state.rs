//! What is known at one point of a script: the folders that it may be in, and the variables that it has set.

use std::rc::Rc;

use super::argument::{Argument, Shape, push_escaped};
use super::{FileUse, FileUseKind, Word};

const MAX_FOLDERS: usize = 8;
/// A folder is copied into every path below it.
pub const MAX_FOLDER_BYTES: usize = 512;
const MAX_VARIABLES: usize = 64;
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Default, PartialEq)]
struct Folder {
    /// Empty for the starting folder, or for the home folder.
    path: String,
    from_home: bool,
}

#[derive(Clone)]
pub struct State {
    folders: Rc<Vec<Folder>>,
    /// Set to a literal on every way to this point.
    literal_variables: Rc<Vec<String>>,
    /// There were more possible folders than we keep.
    pub is_lost: bool,
}

/// The states after a command, which `&&` and `||` choose between.
pub struct Outcome {
    pub success: State,
    pub failure: State,
}

impl Outcome {
    pub fn either_way(state: &State) -> Self {
        Self { success: state.clone(), failure: state.clone() }
    }

    pub fn merged(self) -> State {
        self.success.or(&self.failure)
    }
}

impl State {
    pub fn start() -> Self {
        Self { folders: Rc::new(vec![Folder::default()]), literal_variables: Rc::default(), is_lost: false }
    }

    /// A new shell inherits the folder, but not the variables.
    pub fn for_new_shell(&self) -> Self {
        Self { literal_variables: Rc::default(), ..self.clone() }
    }

    /// The state where two ways through the script meet.
    pub fn or(mut self, other: &Self) -> Self {
        self.is_lost |= other.is_lost;
        for folder in other.folders.iter() {
            self.add_folder(folder);
        }
        if self.literal_variables != other.literal_variables {
            Rc::make_mut(&mut self.literal_variables).retain(|name| other.is_literal(name));
        }
        self
    }

    pub fn is_literal(&self, variable: &str) -> bool {
        self.literal_variables.iter().any(|name| name == variable)
    }

    pub fn assign(&mut self, variable: &str, is_literal: bool) {
        let names = Rc::make_mut(&mut self.literal_variables);
        names.retain(|name| name != variable);
        if is_literal && names.len() < MAX_VARIABLES && variable.len() <= MAX_NAME_BYTES {
            names.push(variable.to_owned());
        }
    }

    /// The state after a successful `cd` to a literal target. Bash drops `name/..` from the text first, and leaves it
    /// to the kernel if that fails; the two differ where `name` is a link, so both count.
    pub fn entered(&self, target: &Argument) -> Self {
        let mut next = Self { folders: Rc::default(), ..self.clone() };
        for (base, path) in self.bases(target) {
            for is_logical in [true, false] {
                let mut folder = base.clone();
                path.split('/').for_each(|part| folder.step(part, is_logical));
                next.add_folder(&folder);
            }
        }
        next
    }

    fn add_folder(&mut self, folder: &Folder) {
        if self.folders.contains(folder) {
            return;
        }
        if self.folders.len() < MAX_FOLDERS && folder.path.len() <= MAX_FOLDER_BYTES {
            Rc::make_mut(&mut self.folders).push(folder.clone());
        } else {
            self.is_lost = true;
        }
    }

    /// Each folder that `path` may start from, with the rest of the path.
    fn bases<'a>(&self, path: &'a Argument) -> Vec<(Folder, &'a str)> {
        let text = path.text();
        if path.shape == Shape::Home {
            vec![(Folder { path: String::new(), from_home: true }, text[1..].trim_start_matches('/'))]
        } else if let Some(rest) = text.strip_prefix('/') {
            vec![(Folder { path: "/".to_owned(), from_home: false }, rest)]
        } else {
            self.folders.iter().map(|folder| (folder.clone(), text)).collect()
        }
    }

    /// One use for each folder that the script may be in. A dynamic path gives none.
    pub fn locate(&self, path: &Argument, kind: FileUseKind, uses: &mut Vec<FileUse>) {
        if path.is_dynamic() {
            return;
        }
        for (folder, rest) in self.bases(path) {
            let path = if path.is_glob() {
                let mut prefix = String::new();
                folder.path.chars().for_each(|c| push_escaped(&mut prefix, c));
                Word::Glob(join(prefix, rest))
            } else {
                Word::Literal(join(folder.path, rest))
            };
            uses.push(FileUse { path, from_home: folder.from_home, kind });
        }
    }
}

impl Folder {
    fn step(&mut self, part: &str, is_logical: bool) {
        let last_start = self.path.rfind('/').map_or(0, |slash| slash + 1);
        match part {
            "" | "." => {}
            ".." if is_logical && !matches!(&self.path[last_start..], "" | "..") => {
                self.path.truncate(if last_start > 1 { last_start - 1 } else { last_start });
            }
            _ => self.path = join(std::mem::take(&mut self.path), part),
        }
    }
}

pub fn join(mut folder: String, rest: &str) -> String {
    match rest {
        "" | "." if folder.is_empty() => folder.push('.'),
        "" | "." => {}
        _ if folder.is_empty() || folder.ends_with('/') => folder.push_str(rest),
        _ => folder.extend(["/", rest]),
    }
    folder
}
