//! The mode and the path come back, whatever happens to the session.

use super::*;

async fn drafted(world: &World) -> (Rpc, String) {
    let mut pi = world.rpc().await;
    pi.prompt("hello").await;
    let plan = turn_on(&mut pi).await;
    attempt(&mut pi, write("PLAN", "1. Rename the parser")).await;
    (pi, plan)
}

async fn assert_planning(world: &World, pi: &mut Rpc, plan: &str) {
    assert_locked(world, pi, plan).await;
    let request = world.requests().pop().unwrap();
    assert_eq!(plan_path(&request).unwrap(), plan);
    assert!(request.tools().contains(&"exit_plan_mode"));
}

#[tokio::test]
async fn plan_mode_outlasts_a_reload_a_dead_engine_and_a_restart_and_binds_a_second_opener() {
    let world = World::new(obedient).await;
    let (mut pi, plan) = drafted(&world).await;
    pi.reload().await;
    assert_planning(&world, &mut pi, &plan).await;
    let engine = pi.engine_pid();
    signal(engine, Signal::KILL);
    until("a new engine", || children(pi.pid(), |word| word == "engine").iter().any(|&other| other != engine)).await;
    assert_planning(&world, &mut pi, &plan).await;
    let session = pi.session_file().await;
    pi.exit().await;
    let mut first = world.reopen(&session).await;
    assert_planning(&world, &mut first, &plan).await;
    assert_planning(&world, &mut world.reopen(&session).await, &plan).await;
}

#[tokio::test]
async fn a_review_that_loses_its_engine_is_asked_again() {
    let world = World::new(obedient).await;
    let (mut pi, _) = drafted(&world).await;
    pi.say(&calls(&[exit(), write("work.txt", "x")])).await;
    pi.dialog().await;
    signal(pi.engine_pid(), Signal::KILL);
    let again = pi.dialog().await;
    pi.choose(&again, "Approve").await;
    pi.settled().await;
    assert!(world.exists("work.txt"));
}

#[tokio::test]
async fn a_fork_plans_on_its_own_copy() {
    let world = World::new(obedient).await;
    let (mut pi, original) = drafted(&world).await;
    pi.command(json!({ "type": "clone" })).await;
    pi.prompt("carry on").await;
    let copy = plan_path(&world.requests().pop().unwrap()).unwrap();
    assert_eq!(world.read(&copy), "1. Rename the parser");
    assert_planning(&world, &mut pi, &copy).await;
    assert!(attempt(&mut pi, write(&original, "the fork's")).await.is_error);
    attempt(&mut pi, write("PLAN", "the fork's")).await;
    assert_eq!([world.read(original), world.read(copy)], ["1. Rename the parser", "the fork's"]);
}

#[tokio::test]
async fn each_branch_of_the_tree_has_its_own_mode() {
    let world = World::new(obedient).await;
    crate::pacemaker::allow_navigation(&world);
    let mut pi = world.rpc().await;
    pi.prompt("hello").await;
    pi.say("/mark before").await;
    let plan = turn_on(&mut pi).await;
    pi.prompt("look around").await;
    pi.say("/mark planning").await;
    pi.say("/go before").await;
    assert_open(&mut pi).await;
    assert_eq!(plan_path(&world.requests().pop().unwrap()), None);
    pi.say("/go planning").await;
    assert_planning(&world, &mut pi, &plan).await;
}

#[tokio::test]
async fn the_mode_and_the_plan_return_after_each_of_five_compactions() {
    let world = World::new(obedient).await;
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let (mut pi, plan) = drafted(&world).await;
    for _ in 0..5 {
        pi.command(json!({ "type": "compact" })).await;
        pi.prompt("carry on").await;
        let told = world.requests().pop().unwrap().prompts().join("\n");
        assert_has(&told, &["Plan mode is on", &plan]);
        assert_eq!(told.matches("<plan>\n1. Rename the parser\n</plan>").count(), 1, "{told}");
    }
    assert_planning(&world, &mut pi, &plan).await;
}

#[tokio::test]
async fn the_default_applies_to_new_sessions_only_and_off_stays_off() {
    let world = World::new(obedient).await;
    let mut pi = world.rpc().await;
    pi.prompt("hello").await;
    world.config("[plan]\ndefault = true\n");
    pi.reload().await;
    assert_open(&mut pi).await;
    pi.command(json!({ "type": "new_session" })).await;
    pi.prompt("hello").await;
    assert_planning(&world, &mut pi, &plan_path(&world.requests().pop().unwrap()).unwrap()).await;
    pi.command(json!({ "type": "new_session" })).await;
    pi.say("/plan off").await;
    pi.reload().await;
    assert_open(&mut pi).await;
}
