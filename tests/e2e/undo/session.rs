//! When a session takes snapshots, and `/undo`.

use super::*;

/// Has the agent ask to run `command`. Returns the dialog, once the user has picked `option` and the turn is over.
async fn ask(pi: &mut Rpc, command: &str, option: &str) -> String {
    pi.say(&json!(["bash", { "command": command }]).to_string()).await;
    let dialog = pi.dialog().await;
    pi.choose(&dialog, option).await;
    pi.settled().await;
    dialog["title"].as_str().unwrap().into()
}

#[tokio::test]
async fn undo_restores_every_byte_after_an_approved_reset_and_rm_and_leaves_index_and_stash_alone() {
    let world = project().await;
    let (before, mut pi) = (files(&world), world.rpc().await);

    let untouched = git_state(&world);
    let dialog = ask(&mut pi, "rm -r src", "Allow once").await;
    assert!(!world.exists("src") && !dialog.contains("/undo"), "{dialog}");
    world.run(&["undo", "restore", "last"]).await.exits(0);
    assert_eq!((files(&world), git_state(&world)), (before.clone(), untouched));

    ask(&mut pi, "git reset --hard", "Allow once").await;
    assert_eq!(world.read("notes"), "one\n");
    let as_reset_left_it = git_state(&world);
    let undo = pi.send(json!({ "type": "prompt", "message": "/undo" })).await;
    let list = pi.dialog().await;
    pi.choose(&list, "before `git reset --hard`").await;
    let review = pi.dialog().await;
    assert_has(&review.to_string(), &["-unstaged", "build/forced"]);
    pi.choose(&review, "Restore").await;
    pi.response(&undo).await;
    pi.notice("To take this back").await;
    assert_eq!((files(&world), git_state(&world)), (before, as_reset_left_it));
    assert!(!sh(&world, "git cat-file --batch-all-objects --batch").contains("SECRET"));

    pi.prompt("hello").await;
    assert_has(&world.requests().last().unwrap().prompts().join("\n"), &["The user has put files back", "notes"]);
    pi.exit().await;
}

#[tokio::test]
async fn the_approval_dialog_names_what_no_snapshot_covers_and_a_rejected_command_takes_none() {
    let world = project().await;
    world.write("../outside/file", "x");
    let mut pi = world.rpc().await;
    for (command, lost) in [
        ("rm -r ../outside", "outside/file"),
        ("rm -r b*", "such as build/out"),
        ("cd src && rm -r ../.git", "such as .git/"),
        ("git clean -fd", "such as .env"),
        ("git clean -fdx", "build/out"),
        ("git stash clear", "nothing else that `git stash clear` changes"),
        ("rm -r \"$UNSET\"x", "nothing else that"),
    ] {
        assert_has(&ask(&mut pi, command, "Reject").await, &["/undo", lost]);
    }
    assert_eq!(snapshots(&world).await.len(), 0);
    std::fs::rename(world.project.join(".git"), world.home.join("moved")).unwrap();
    assert_has(&ask(&mut pi, "rm -r src", "Reject").await, &["not in a git repository"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_snapshot_comes_before_a_goal_and_before_members_changes() {
    let script = |request: &Request| match request.tool_results().len() {
        _ if request.system().contains("You are a subagent") => obey(request),
        0 => Reply::call("write", json!({ "path": "by-goal", "content": "x" })),
        1 => {
            Reply::call("agent", json!({ "description": "d", "prompt": "echo x > by-member", "isolation": "worktree" }))
        }
        _ => Reply::text("…").once(&Latch::default()),
    };
    let world = World::new(script).await;
    let running = Running::start(world.reins(&["goal", "make two files"]));
    world.wait_for_requests(1, |request| request.tool_results().len() == 2).await;
    signal(running.pid(), Signal::INT);
    running.finish().await;
    let taken = snapshots(&world).await;
    assert_eq!(json!([taken[0]["before"], taken[1]["before"]]), json!(["applying the changes of swarm-1", "the goal"]));
    for (snapshot, removed) in taken.iter().zip(["by-member", "by-goal"]) {
        let restored = world.run(&["undo", "restore", snapshot["id"].as_str().unwrap(), "--json"]).await.exits(0);
        assert_eq!(restored.json()["removed"], json!([removed]));
    }
    assert_eq!(files(&world).len(), 0);
}
