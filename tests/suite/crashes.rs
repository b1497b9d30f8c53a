//! `kill -9` at seeded random moments of turns that use tools. `HELMLINE_KILLS` sets how many.

use std::time::Duration;

use proptest::prelude::*;

use crate::support::*;

/// Each call leaves a mark of its own, and the turn goes on until it is killed.
fn busy(request: &Value) -> Step {
    if request["messages"].as_array().unwrap().last().unwrap().to_string().contains("wrap up") {
        return text("done");
    }
    let [command, file] = [new_id(), new_id()];
    Step { calls: calls([bash(&format!("echo {command} >> ran")), write(&file, "x")]).calls, ..text("working on it") }
}

#[test]
fn nothing_that_was_shown_is_lost_no_call_runs_twice_and_the_session_always_resumes() {
    let kills = std::env::var("HELMLINE_KILLS").map_or(20, |kills| kills.parse::<u32>().unwrap());
    const KILLS_A_SESSION: usize = 10;
    let moments = prop::collection::vec((0..12_usize, 0..4000_u64), KILLS_A_SESSION);
    proptest!(ProptestConfig { max_shrink_iters: 0, ..seeded(kills.div_ceil(KILLS_A_SESSION as u32)) }, |(moments in moments)| {
        let case = Case::new();
        case.model.otherwise(busy);
        assert_eq!(case.run(&["-p", "wrap up", "--name", "work"]).code, 0);
        let (flags, mut shown) = (["--resume", "work", "--dangerously-skip-permissions"], Vec::new());
        for (frames, microseconds) in moments {
            let mut agent = case.start(&flags);
            agent.prompt("go");
            (0..frames).for_each(|_| assert_ne!(agent.next().unwrap()["type"], "result"));
            // The point of this pause is to be arbitrary.
            std::thread::sleep(Duration::from_micros(microseconds));
            agent.kill();
            while agent.next().is_some() {}
            shown.extend(agent.frames.iter().filter(|frame| frame["message"].is_object()).cloned());
        }
        let mut agent = case.start(&flags);
        let stored = agent.control("get_session_messages", json!({"limit": 500}))["response"]["messages"].take();
        let stored: Vec<&Value> = stored.as_array().unwrap().iter().collect();
        agent.prompt("wrap up");
        assert_eq!(agent.result()["result"], "done");
        let request = case.model.last().raw;
        for frame in &shown {
            assert!(stored.iter().any(|message| message["uuid"] == frame["uuid"] && message["message"] == frame["message"]));
            frame["message"]["content"][0]["id"].as_str().iter().for_each(|id| assert_eq!(request.matches(id).count(), 2));
        }
        let ran = std::fs::read_to_string(case.work.join("ran")).unwrap_or_default();
        ran.lines().for_each(|mark| assert_eq!((ran.matches(mark).count(), request.matches(mark).count()), (1, 1)));
    });
}
