//! Nothing that holds unapplied work is deleted.

use super::*;

#[tokio::test]
async fn a_worktree_that_is_unfinished_dirty_locked_or_in_use_is_kept_and_named() {
    let world = project().await;
    sh(&world, "git worktree add -q ../users-own");
    world.config("[permission]\nmode = \"yolo\"\ngrant = [\".env\"]\n");
    let (place, go) = (world.home.join("place"), world.home.join("go"));
    let items = [
        "echo half > unfinished",
        "echo KEY > .env; echo a > a",
        r#"["write", {"path": "build/report", "content": "findings"}]"#,
        "git init -q nested; echo c > c",
        "git worktree lock .; echo d > d",
        &format!("echo e > e; pwd > {place:?}; until [ -e {go:?} ]; do sleep 0.1; done"),
        "mkdir build; echo junk > build/junk; echo f > f; nohup sleep 200 >/dev/null 2>&1 &",
    ];
    let running = Running::start(swarm_command(&world, &items, &["--json", "--check", "[ ! -e unfinished ]"]));
    until("a member to say where it is", || place.exists() && world.read(&place).ends_with('\n')).await;
    let mut users_shell = world.enter(std::process::Command::new("cat"));
    users_shell.current_dir(world.read(&place).trim());
    let users_shell = Running::start(users_shell);
    world.write(go, "");
    let ran = running.finish().await.exits(1);
    assert_eq!(fates(&ran), ["waiting", "applied", "empty", "applied", "applied", "applied", "applied"]);
    for (at, file) in ["unfinished", ".env", "build/report", "nested", "d", "e"].iter().enumerate() {
        assert!(world.exists(format!("{}/{file}", change(&ran, at, "worktree"))), "{file}");
    }
    let in_use = format!("process {} is using it", users_shell.pid());
    for (at, why) in [(1, ".env"), (2, "build/report"), (3, "nested"), (4, "locked"), (5, &in_use)] {
        assert_has(&change(&ran, at, "hindrance"), &[why]);
    }
    assert_eq!(member(&ran, 6)["change"]["worktree"], Value::Null);
    assert_has(&world.git(&["show", &change(&ran, 0, "branch")]), &["+half"]);
    assert!(!world.exists("unfinished") && !world.exists(".env") && world.exists("../users-own/lines"));
    users_shell.finish().await.exits(0);
}
