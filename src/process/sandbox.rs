//! Confining a command: Landlock for files and signals, seccomp for the network. Both bind one thread and what it
//! starts, so a keeper starts the command from a thread that then ends, and stays free itself.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use serde::{Deserialize, Serialize};

use super::files;
use crate::{config::Environment, support::text};

/// The first that can stop `truncate`. It came with Linux 6.2.
const NEEDED_ABI: ABI = ABI::V3;
const BEST_ABI: ABI = ABI::V9;

const MAX_POINTER_BYTES: usize = 8 << 10;

const SYSTEM: [&str; 13] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/snap",
    "/proc",
    "/sys",
    "/home/linuxbrew",
];
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// In the user's home folder. Only the parts of a toolchain that hold no tokens.
const IN_HOME: [&str; 19] = [
    ".rustup",
    ".pyenv",
    ".nvm",
    ".volta",
    ".bun",
    ".deno",
    ".rbenv",
    ".asdf",
    ".sdkman",
    "go",
    ".m2/repository",
    ".local/bin",
    ".local/lib",
    ".local/share/uv/python",
    ".local/share/mise",
    ".gitconfig",
    ".config/git/config",
    ".config/git/ignore",
    ".config/git/attributes",
];
const IN_CARGO_HOME: [&str; 5] = ["bin", "registry", "git", "config.toml", ".package-cache"];
const TOOLCHAIN_VARIABLES: [&str; 8] =
    ["RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "GOMODCACHE", "NVM_DIR"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    writable: Vec<OsString>,
    readable: Vec<OsString>,
}

impl Sandbox {
    /// Commands may write below `folders`, and also read the system, the toolchains that `env` points at, and a
    /// worktree's repository.
    pub fn new<'a>(folders: impl Iterator<Item = &'a Path>, env: &Environment) -> Self {
        let home = env.expand_home("~".as_ref());
        let cargo_home = env.get("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
        let programs: Vec<PathBuf> = std::env::split_paths(env.get("PATH").unwrap_or_default()).collect();
        let libraries =
            programs.iter().filter(|folder| folder.ends_with("bin")).map(|folder| folder.with_file_name("lib"));
        let toolchains = (IN_HOME.iter().map(|name| home.join(name)))
            .chain(IN_CARGO_HOME.iter().map(|name| cargo_home.join(name)))
            .chain(TOOLCHAIN_VARIABLES.iter().filter_map(|name| env.get(name)).map(PathBuf::from))
            .chain(programs.iter().cloned().chain(libraries));
        // A link in the workspace, which a command can make, must not open what it points at.
        let folders: Vec<&Path> = folders.collect();
        let is_nested = |folder: &Path| folders.iter().any(|other| folder != *other && folder.starts_with(other));
        let writable: Vec<&Path> =
            folders.iter().copied().filter(|folder| !is_nested(folder) && !folder.is_symlink()).collect();
        let is_safe = |path: &PathBuf| {
            path.is_absolute() && !home.starts_with(path) && !writable.iter().any(|folder| path.starts_with(folder))
        };
        let repositories = writable.iter().filter_map(|folder| repository_of_worktree(folder, &writable));
        let readable = SYSTEM
            .iter()
            .map(PathBuf::from)
            .chain(toolchains.chain(repositories).filter(is_safe))
            .map(Into::into)
            .collect();
        Self { writable: writable.into_iter().map(Into::into).collect(), readable }
    }

    /// Fails where the sandbox cannot be enforced.
    pub fn probe() -> io::Result<()> {
        Self::default().run(|| Ok(()))
    }

    /// Runs `start` on a confined thread.
    pub(super) fn run<T: Send>(&self, start: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        let confined = || {
            self.restrict_files()
                .map_err(|error| io::Error::other(format!("Landlock, from Linux 6.2, is needed: {error}")))?;
            restrict_system_calls().map_err(|error| io::Error::other(format!("seccomp is needed: {error}")))?;
            drop_capabilities()?;
            start()
        };
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, confined)?.join().map_err(|_| io::ErrorKind::Other)?
        })
    }

    fn restrict_files(&self) -> Result<(), landlock::RulesetError> {
        let all = AccessFs::from_all(BEST_ABI);
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(NEEDED_ABI))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(all)?
            .scope(Scope::from_all(BEST_ABI))?
            .create()?
            .add_rules(path_beneath_rules(&self.readable, AccessFs::from_read(BEST_ABI)))?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::from_file(BEST_ABI)))?
            // A device node would open the whole disk.
            .add_rules(path_beneath_rules(&self.writable, all & !(AccessFs::MakeBlock | AccessFs::MakeChar)))?
            .restrict_self()
            .map(drop)
    }
}

fn restrict_system_calls() -> Result<(), seccompiler::Error> {
    let argument = |index, operator, value: i32| {
        SeccompRule::new(vec![SeccompCondition::new(
            index,
            SeccompCmpArgLen::Dword,
            operator,
            value.cast_unsigned().into(),
        )?])
    };
    // io_uring can open sockets of its own, and the key rings hold the user's secrets.
    let always = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = always.into_iter().map(|call| (call, Vec::new())).collect();
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if strict.handle_access(AccessFs::ResolveUnix).is_ok() {
        refused.insert(libc::SYS_socket, vec![argument(0, SeccompCmpOp::Ne, libc::AF_UNIX)?]);
    } else {
        // This kernel cannot keep a local socket from reaching one outside, such as Docker's. Nor a datagram pair.
        let of_type = |kind| argument(1, SeccompCmpOp::MaskedEq(0xf), kind);
        refused.insert(libc::SYS_socket, Vec::new());
        refused.insert(libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);
    }
    if cfg!(target_arch = "x86_64") {
        const X32_CALL: i64 = 0x4000_0000;
        refused.extend(refused.clone().into_keys().map(|call| (call | X32_CALL, Vec::new())));
    }
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

/// Root keeps only what it needs to work on files that others own, as in a container's mounted workspace.
fn drop_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    let kept = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    (sets.effective, sets.permitted, sets.inheritable) =
        (sets.effective & kept, sets.permitted & kept, sets.inheritable & kept);
    Ok(set_capabilities(None, sets)?)
}

/// A command can rewrite `.git`, so the repository must name the worktree too, in a file that no command can write.
fn repository_of_worktree(root: &Path, writable: &[&Path]) -> Option<PathBuf> {
    let follow = |file: &Path| {
        let line = text::read_at_most(files::open_regular(file).ok()?.0, MAX_POINTER_BYTES).ok()?;
        file.parent()?.join(text::decode(&line).trim_start_matches("gitdir:").trim()).canonicalize().ok()
    };
    let own = follow(&root.join(".git")).filter(|own| writable.iter().all(|folder| !own.starts_with(folder)))?;
    let all = own.parent().filter(|all| all.ends_with("worktrees"))?;
    (follow(&own.join("gitdir"))? == root.join(".git")).then_some(all.parent()?.into())
}
