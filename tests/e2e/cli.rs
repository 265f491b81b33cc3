//! The `reins` program, run as a user would.

use crate::support::*;

#[tokio::test]
async fn print_mode_passes_through() {
    let world = World::new(|request| Reply::text(format!("You said {}", request.latest()))).await;
    assert_eq!(world.print("hello").await.exits(0).stdout, "You said hello\n");
}

#[tokio::test]
async fn a_conversation_survives_a_reload_and_reopening() {
    let world = World::new(|request| Reply::text(request.prompts().join(" "))).await;
    let mut pi = world.rpc().await;
    assert_eq!(pi.prompt("one").await, "one");
    let engine = pi.engine_pid();
    pi.reload().await;
    assert_eq!(pi.prompt("two").await, "one two");
    assert!(!is_alive(engine) && is_alive(pi.engine_pid()));
    let session = pi.session_file().await;
    pi.exit().await;

    let options = reins_pi::Options { modules: pi_reins::Modules::default().all(), ..Default::default() };
    let mut pi = world.embed_with(options, &["--session", &session]).await;
    assert_eq!(pi.prompt("three").await, "one two three");
    pi.exit().await;
}
