//! A long run over many channels, in which everything goes wrong at random. `docs/testing.md` has the full form.

mod deck;
mod host;
mod model;

use std::{env, fs, time::Instant};

use host::Host;

use crate::support::*;

const CHANNELS: usize = 50;
const MEMORY_SAMPLES: usize = 20;
const IDLE_KEEPERS: usize = 4;
const OUTCOMES: [&str; 7] =
    ["success", "interrupted", "retry: 429", "retry: null", "error", "dead server", "compact_boundary"];
const FLAGS: [&str; 6] = [
    "--idle-timeout=1",
    "--max-retries=2",
    "--system-prompt=Be brief.",
    "--tools=Read,Write,Bash",
    "--allowed-tools=Bash,mcp__*",
    "--permission-prompt-tool=stdio",
];

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The ids of the processes for which this file of `/proc` holds `words`.
fn processes_with(file: &str, words: &str) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| fs::read_to_string(format!("/proc/{pid}/{file}")).is_ok_and(|text| text.contains(words)))
        .collect()
}

#[test]
fn each_prompt_is_settled_once_and_nothing_hangs_leaks_or_is_left() {
    let (turns, seed) = (setting("HELMLINE_SOAK_TURNS", 600), setting("HELMLINE_SOAK_SEED", 1));
    let binary = env::var_os("HELMLINE_SOAK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_helmline").into());
    let (case, marker, started) = (Case::new(), new_id(), Instant::now());
    case.write("notes", "some notes\n");
    model::play(&case.model, seed);
    let agent = Agent::spawn(case.program(binary).args(PROCESS_MODE).args(FLAGS).env("MARKER", &marker));
    let mut host = Host::open(agent, seed, &marker);

    let mut memory = Vec::new();
    for sample in 1..=MEMORY_SAMPLES {
        while host.settled < turns * sample / MEMORY_SAMPLES {
            host.take_frame();
            case.model.forget();
        }
        memory.push(host.agent.memory_mb("RssAnon"));
    }
    // On a loaded machine, the channels that wait for their servers get few of a short run's turns.
    while let Some(outcome) = OUTCOMES.iter().find(|outcome| !host.seen.contains_key(**outcome)) {
        assert!(host.settled < turns + 5000, "the run never met: {outcome}");
        host.take_frame();
    }
    host.end_sessions();
    let Host { mut agent, settled, seen, .. } = host;
    println!("seed {seed}: {settled} prompts in {:.0?}\n{seen:#?}\nprivate memory, MB: {memory:?}", started.elapsed());

    eventually("commands and servers to end with their sessions", || processes_with("cmdline", &marker).is_empty());
    let children = || processes_with("status", &format!("\nPPid:\t{}\n", agent.pid()));
    eventually("spare keepers to end", || children().len() <= IDLE_KEEPERS);
    let keepers = children();
    agent.frames.clear();
    agent.control("close", json!({}));
    agent.finish();
    assert_eq!(agent.kinds(), ["control_response"], "frames came after their sessions had ended");
    eventually("the keepers to end", || !keepers.iter().copied().any(is_alive));

    // The first quarter warms up. A leak raises the least sample, which a large reply does not.
    let least: Vec<u64> = memory.chunks(MEMORY_SAMPLES / 4).map(|quarter| *quarter.iter().min().unwrap()).collect();
    assert!(least[3] <= least[1] + least[1] / 10 + 6, "memory grew: {memory:?} MB");
}
