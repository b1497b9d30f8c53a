//! Finding the git repository that a folder is in.

use std::path::Path;

pub fn root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|root| root.join(".git").exists())
}
