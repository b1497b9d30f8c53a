//! Ending every descendant of this process. As a subreaper it stays their ancestor, even after `setsid`.

use std::{
    collections::HashMap,
    fs,
    time::{Duration, Instant},
};

use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, wait},
};

/// Time between SIGTERM and SIGKILL, in which programs such as git remove their lock files.
const GRACE: Duration = Duration::from_millis(400);
/// A process that we may not signal, or that is stuck in the kernel, is left after this long.
pub(super) const KILL_LIMIT: Duration = Duration::from_secs(2);

pub(super) fn kill_descendants() {
    let started = Instant::now();
    let mut asked = false;
    while reap(|_, _| {}) && started.elapsed() < KILL_LIMIT {
        if !asked {
            signal_all(Signal::TERM);
            asked = true;
        } else if started.elapsed() > GRACE {
            signal_all(Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Collects the children that have ended, and says whether any still run.
pub(super) fn reap(mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => ended(pid, status),
            Ok(None) => return true,
            Err(Errno::INTR) => {}
            Err(_) => return false,
        }
    }
}

fn signal_all(signal: Signal) {
    let mut children = children_by_parent();
    let mut parents = vec![getpid()];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            // It may have ended since the scan.
            let _ = kill_process(child, signal);
            parents.push(child);
        }
    }
}

fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let parent_and_child = |entry: fs::DirEntry| {
        let child = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name, in parentheses, may hold any byte. The state and the parent follow it.
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        Some((Pid::from_raw(after_name.split_whitespace().nth(1)?.parse().ok()?)?, child))
    };
    let mut children = HashMap::<_, Vec<_>>::new();
    for (parent, child) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_and_child) {
        children.entry(parent).or_default().push(child);
    }
    children
}
