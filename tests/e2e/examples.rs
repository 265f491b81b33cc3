//! The programs in `examples/`, which `cargo test` builds beside the tests.

use std::path::Path;
use std::process::Command;

use crate::support::*;

async fn run(example: &str) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_reins")).with_file_name("examples").join(example);
    assert!(program.exists(), "run `cargo test --workspace` whole, or `cargo build --examples` first");
    let world = World::new(|_| Reply::text("")).await;
    let ran = Running::start(world.enter(Command::new(program))).finish().await.exits(0);
    assert_eq!(world.requests().len(), 0, "the example used the user's model");
    assert_eq!(world.git(&["status", "--short"]), "", "the example wrote in the user's folder");
    ran.stdout
}

#[tokio::test]
async fn a_swarm_runs_from_rust() {
    assert_has(&run("swarm").await, &["is done: I wrote rain.txt", "3/3 done"]);
}

#[tokio::test]
async fn a_goal_stops_at_its_budget_and_the_bus_tells_of_it() {
    assert_has(&run("goal").await, &["main spent $0.00", "denied: read .env", "budget_limited"]);
}

#[tokio::test]
async fn a_module_of_ones_own_brings_a_tool_and_a_policy() {
    assert_has(&run("module").await, &["migrations are not yours to change", "Filed: index users.email"]);
}

#[tokio::test]
async fn a_session_that_is_not_pi_passes_the_same_gate() {
    assert_has(&run("session").await, &["notes.txt is done: 3 words", ".env is failed", "grant"]);
}
