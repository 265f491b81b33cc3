//! Isolated members that are carried on.

use super::*;

#[tokio::test]
async fn a_member_whose_engine_is_killed_carries_on_in_its_worktree_and_is_applied_once() {
    let script = |request: &Request| match request.latest() {
        latest if latest.starts_with("You were interrupted") => {
            Reply::call("bash", json!({ "command": "echo 11 >> lines" }))
        }
        latest if latest.trim() == "stall" => Reply::text("…").once(&Latch::default()),
        _ => obey(request),
    };
    let world = with_commit(World::new(script).await);
    let mut pi = world.rpc().await;
    let arguments = json!({ "description": "test", "prompt": "echo 10 >> lines; echo stall", "isolation": "worktree" });
    pi.say(&json!(["agent", arguments]).to_string()).await;
    world.wait_for_requests(1, |request| request.latest().trim() == "stall").await;
    assert_eq!(world.read("lines"), LINES);
    signal(pi.engine_pid(), Signal::KILL);
    assert_has(&pi.tool_result("agent").await.text, &["change=\"applied\""]);
    assert_eq!(world.read("lines"), format!("{LINES}10\n11\n"));
    assert_tidy(&world);
    pi.exit().await;
}

#[tokio::test]
async fn a_resumed_agent_stays_isolated_with_its_unapplied_work_or_else_in_a_fresh_copy() {
    let world = project().await;
    let mut pi = world.rpc().await;
    let first = json!({ "prompt": "echo half > work", "isolation": "worktree", "check": "false" });
    assert_has(&call(&mut pi, "agent", first).await.text, &["check_failed", "change=\"waiting\"", "worktree is kept"]);
    assert!(!world.exists("work"));
    let mut resume =
        async |prompt: &str| call(&mut pi, "agent", json!({ "prompt": prompt, "resume": "agent-1" })).await.text;
    assert_has(&resume("echo whole >> work").await, &["change=\"applied\""]);
    assert_eq!(world.read("work"), "half\nwhole\n");
    assert_tidy(&world);

    world.write("work", "the user's\n");
    assert_has(
        &resume("cat work; pwd; echo more >> work").await,
        &["got: the user's\n", "/worktrees/", "Applied: work."],
    );

    // A script stands in for the user, who edits the same line meanwhile.
    world.write(world.home.join("user.sh"), format!("echo mine > {:?}", world.project.join("work")));
    assert_has(&resume("echo theirs > work; sh ~/user.sh").await, &["change=\"conflicted\""]);
    assert_has(&resume("echo theirs >> work").await, &["change=\"applied\""]);
    let told = world.requests().iter().rfind(|request| is_worker(request)).unwrap().prompts().pop().unwrap();
    let branch = told.split_once("`git show ").unwrap().1.split('`').next().unwrap();
    assert_has(&world.git(&["show", branch]), &["+theirs"]);
    assert_eq!(world.read("work"), "mine\ntheirs\n");
    pi.exit().await;
}

#[tokio::test]
async fn a_failed_set_up_or_application_changes_nothing_and_a_resume_finishes_the_job() {
    let world = project().await;
    sh(
        &world,
        "echo '*.x filter=x' > .gitattributes; git config filter.x.required true; git config filter.x.clean cat",
    );
    world.config("[swarm]\nworktree_setup = \"echo no network; false\"");
    let ran = isolated(&world, &["echo new | tee lines > a.x"]).await.exits(1);
    assert_has(member(&ran, 0)["error"].as_str().unwrap(), &["worktree_setup", "no network"]);
    assert_eq!(world.requests().len(), 0);
    assert_tidy(&world);

    world.config("");
    let id = ran.json()["id"].as_str().unwrap().to_owned();
    let resume = ["swarm", "--resume", &id];
    let unapplied = world.run(&resume).await.exits(1);
    assert_has(&unapplied.stdout, &["Not applied", "smudge filter x failed"]);
    assert_eq!((world.read("lines").as_str(), world.exists("a.x")), (LINES, false));

    world.git(&["config", "filter.x.smudge", "cat"]);
    world.run(&resume).await.exits(0);
    assert_eq!(sh(&world, "cat lines a.x"), "new\nnew\n");
    assert_eq!(world.requests().len(), 2);
    assert_tidy(&world);
}

#[tokio::test]
async fn a_change_that_is_ready_during_plan_mode_waits_for_a_resume() {
    let latch = Latch::default();
    let held = latch.clone();
    let script = move |request: &Request| match is_worker(request) && request.ends_with_tool_result() {
        true => obey(request).once(&held),
        false => obey(request),
    };
    let world = with_commit(World::new(script).await);
    let mut pi = world.rpc().await;
    let arguments = json!({ "prompt": "echo x > new", "isolation": "worktree", "run_in_background": true });
    call(&mut pi, "agent", arguments).await;
    world.wait_for_requests(2, is_worker).await;
    pi.say("/plan").await;
    latch.open();
    world.wait_for_requests(1, |request| request.prompts().concat().contains("while a plan is being made")).await;
    pi.settled().await;
    assert!(!world.exists("new"));
    pi.say("/plan off").await;
    pi.say("/swarm-resume").await;
    world.wait_for_requests(1, |request| request.prompts().concat().contains("Applied: new.")).await;
    assert_eq!(world.read("new"), "x\n");
    assert_tidy(&world);
    pi.exit().await;
}
