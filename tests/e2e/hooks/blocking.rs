//! Blocks, their limits, and whose hooks may run.

use super::*;

#[tokio::test]
async fn a_blocked_prompt_reaches_no_model_and_context_follows_the_others() {
    let block = hook("UserPromptSubmit", "password", "echo no secrets >&2; exit 2");
    let world = world(&(block + &hook("UserPromptSubmit", "", "echo on branch main"))).await;
    let mut pi = world.rpc().await;
    pi.say("my password").await;
    assert_has(&pi.notice("was not sent").await, &["no secrets", "reins.toml:"]);
    pi.prompt("hello").await;
    let [request] = &world.requests()[..] else { panic!("one request was expected") };
    assert_eq!(request.prompts()[0], "hello");
    assert_has(&request.prompts()[1], &["on branch main"]);
    assert_has(&world.print("my password").await.exits(1).stderr, &["no secrets"]);
}

#[tokio::test]
async fn context_follows_a_queued_prompt_too() {
    let world = world(&hook("UserPromptSubmit", "also", "echo on branch main")).await;
    let mut pi = world.rpc().await;
    pi.say(&bash("until [ -e go ]; do sleep 0.02; done")).await;
    fired(&world, "PreToolUse", json!({})).await;
    pi.command(json!({ "type": "prompt", "message": "also this", "streamingBehavior": "steer" })).await;
    world.write("go", "");
    pi.settled().await;
    assert_has(&world.requests().pop().unwrap().prompts().concat(), &["also this", "on branch main"]);
}

#[tokio::test]
async fn a_hook_that_blocks_every_stop_is_named_and_switched_off() {
    let world = world(&hook("Stop", "", "echo run the tests >&2; exit 2")).await;
    let ran = world.print("hello").await.exits(0);
    assert_has(&ran.stderr, &["echo run the tests", "blocked 3 stops in a row"]);
    let nagged: Vec<_> = world.requests().iter().map(|request| request.latest().contains("run the tests")).collect();
    assert_eq!(nagged, [false, true, true, true]);
}

#[tokio::test]
async fn a_stop_block_joins_a_goals_continuation_and_ends_with_its_budget() {
    let world = world(&hook("Stop", "", "echo run the tests >&2; exit 2")).await;
    let budgeted = ["goal", "--turns", "2", "tidy up"];
    let nagged = world.run(&budgeted).await;
    let requests = world.requests();
    assert_has(&requests[1].latest(), &["run the tests"]);
    assert_has(&nagged.stderr, &["cannot make the agent go on"]);
    world.config("");
    assert_eq!(world.run(&budgeted).await.code, nagged.code);
    assert_eq!(world.requests().len(), 2 * requests.len());
}

#[tokio::test]
async fn a_hook_that_will_not_let_a_goal_end_is_named_and_the_goal_is_paused() {
    let claim = json!({ "status": "complete", "verified": true, "reason": "all done" });
    let world = World::new(move |_| Reply::call("update_goal", claim.clone())).await;
    world.config(&(recorders() + &hook("PreToolUse", "UpdateGoal", "echo never >&2; exit 2")));
    let ran = world.run(&["goal", "tidy up"]).await;
    assert_has(&ran.stderr, &["echo never", "blocked update_goal 3 times"]);
    assert_has(&(ran.stdout + &ran.stderr), &["paused", "a hook keeps blocking"]);
    assert_eq!((world.requests().len(), recorded(&world, "Interrupt").len()), (3, 0));
}

#[tokio::test]
async fn esc_ends_a_hook_that_hangs() {
    let world = world(&(hook("PreToolUse", "", "sleep 1000 & echo $! > pid; wait") + "timeout = 600")).await;
    let mut pi = world.rpc().await;
    pi.say(&bash("touch made")).await;
    until("the hook", || world.exists("pid") && world.read("pid").ends_with('\n')).await;
    pi.abort().await;
    until("its child to end", || !is_alive(world.read("pid").trim().parse().unwrap())).await;
    assert!(!world.exists("made"));
}

#[tokio::test]
async fn a_cloned_project_runs_no_hook_until_it_is_trusted() {
    let world = World::new(script).await;
    world.write(".pi/reins.toml", hook("SessionStart", "", "touch ours"));
    world.write(".kimi-code/config.toml", hook("UserPromptSubmit", "", "touch kimis"));
    assert_has(&world.print("hello").await.exits(0).stderr, &["not trusted", ".kimi-code/config.toml"]);
    assert!(!world.exists("ours") && !world.exists("kimis"));
    world.run(&["pi", "--approve", "-p", "hello"]).await.exits(0);
    assert!(world.exists("ours") && world.exists("kimis"));
}

#[tokio::test]
async fn the_environment_moves_kimis_file_or_replaces_all_files() {
    let world = World::new(script).await;
    let note = |name: &str| hook("UserPromptSubmit", "", &format!("echo from-{name}"));
    world.config(&note("user"));
    for (path, name) in [(".kimi-code/config.toml", "usual"), ("moved/config.toml", "moved"), ("only.toml", "only")] {
        world.write(world.home.join(path), note(name));
    }
    for (variable, value, said, warning) in [
        ("KIMI_CODE_HOME", "moved", ">\nfrom-user\nfrom-moved\n<", ""),
        ("KIMI_CODE_HOOKS_CONFIG", "only.toml", ">\nfrom-only\n<", ""),
        ("KIMI_CODE_HOOKS_CONFIG", "missing.toml", "hello", "missing.toml, which does not exist"),
    ] {
        let mut command = world.reins(&["pi", "-p", "hello"]);
        command.env(variable, world.home.join(value));
        assert_has(&Running::start(command).finish().await.exits(0).stderr, &[warning]);
        assert_has(&world.requests().pop().unwrap().latest(), &[said]);
    }
}

#[tokio::test]
async fn the_users_own_kimi_file_above_the_project_needs_no_trust() {
    let world = World::new(script).await;
    world.write(world.home.join(".kimi-code/config.toml"), hook("UserPromptSubmit", "", "echo mine"));
    world.write(world.home.join("work/file"), "");
    let mut command = world.reins(&["pi", "-p", "hello"]);
    command.current_dir(world.home.join("work"));
    assert_eq!(Running::start(command).finish().await.exits(0).stderr, "");
    assert_has(&world.requests()[0].latest(), &["mine"]);
}

#[tokio::test]
async fn a_guard_on_bash_also_meets_a_background_command() {
    let world = world(&hook("PreToolUse", "^Bash$", "echo no shell >&2; exit 2")).await;
    world.print(&json!(["run_background", { "command": "touch made" }]).to_string()).await.exits(0);
    assert_has(&world.requests()[1].latest(), &["no shell"]);
    assert!(!world.exists("made"));
}
