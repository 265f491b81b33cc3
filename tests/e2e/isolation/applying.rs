//! What members start from, and what reaches the user's tree.

use super::*;

#[tokio::test]
async fn members_start_from_uncommitted_work_and_their_changes_merge_without_touching_index_head_or_stash() {
    let world = project().await;
    sh(&world, "echo x >> lines; git stash -q; echo staged > staged; git add staged; echo loose > loose");
    sh(&world, "sed -i.old s/5/five/ lines; rm lines.old; git status -s");
    let git_state = "cksum .git/index; git rev-parse HEAD stash; git symbolic-ref HEAD";
    let before = sh(&world, git_state);
    let items = [
        "perl -pi -e s/1/one/ lines; cat staged loose lines; git status -s",
        "perl -pi -e s/9/nine/ lines; mv loose moved; git add -A; git commit -qm mine",
        "true",
    ];
    let ran = isolated(&world, &items).await.exits(0);
    assert_eq!(answer(&ran, 0).trim_end(), "got: staged\nloose\none\n2\n3\n4\nfive\n6\n7\n8\n9\n M lines");
    assert_eq!(fates(&ran), ["applied", "applied", "empty"]);
    assert_eq!(world.read("lines"), "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
    assert_eq!((world.read("moved").as_str(), world.exists("loose")), ("loose\n", false));
    assert_eq!(sh(&world, git_state), before);
    assert_tidy(&world);
}

#[tokio::test]
async fn of_two_writers_of_one_line_the_earlier_item_wins_and_the_other_is_kept_whole_and_reported() {
    let world = project().await;
    let second_is_done = world.home.join("second");
    let first = format!("until [ -e {0:?} ]; do sleep 0.1; done; perl -pi -e s/5/first/ lines", second_is_done);
    let second = format!("perl -pi -e s/5/second/ lines; echo too > other; touch {second_is_done:?}");
    let mut pi = world.rpc().await;
    let items = [first, second, "echo c > third".into()];
    let arguments = json!({ "prompt_template": "{{item}}", "items": items, "isolation": "worktree" });
    let report = call(&mut pi, "agent_swarm", arguments).await.text;
    let branch = world.git(&["branch", "--list", "reins/*", "--format=%(refname:short)"]);
    let (branch, kept) = (branch.trim(), report.split_once("worktree is kept: ").unwrap().1.split('<').next().unwrap());
    assert_has(
        &report,
        &["status=\"partial\"", "change=\"conflicted\"", "conflicts in lines", branch, "Applied: third."],
    );
    assert_eq!(world.read("lines"), LINES.replace('5', "first"));
    assert_eq!((world.exists("other"), world.exists("third")), (false, true));
    assert_has(&world.git(&["show", branch]), &["+second", "+too"]);
    assert_eq!(world.read(format!("{kept}/other")), "too\n");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
    let store = rusqlite::Connection::open(world.agent_dir.join("reins/store.db")).unwrap();
    let sql =
        "SELECT group_concat(fact ->> 'fact' || ' ' || (fact ->> 'files')) FROM facts WHERE fact LIKE '%\"change_%'";
    let facts: String = store.query_row(sql, [], |row| row.get(0)).unwrap();
    assert_eq!(facts, r#"change_applied ["lines"],change_conflicted ["lines"],change_applied ["third"]"#);
    pi.exit().await;
}

#[tokio::test]
async fn nothing_that_the_user_has_is_overwritten_even_if_git_does_not_see_it() {
    let world = project().await;
    sh(&world, "echo old > assumed; echo old > .npmrc; echo old > busy");
    commit(&world);
    sh(
        &world,
        "git update-index --assume-unchanged assumed; mkdir build; for f in assumed .npmrc build/out; do echo mine > $f; done",
    );
    world.config("[permission]\nmode = \"yolo\"\ngrant = [\".npmrc\"]\n");
    let (waiting, go) = (world.home.join("waiting"), world.home.join("go"));
    let slow = format!("echo theirs > busy; touch {waiting:?}; until [ -e {go:?} ]; do sleep 0.1; done");
    let items = [
        "echo theirs > assumed",
        "echo theirs > .npmrc",
        "mkdir build; echo theirs > build/out; git add -f build",
        "echo theirs > build; git add -f build",
        &slow,
    ];
    let running = Running::start(swarm_command(&world, &items, &["--json"]));
    until("a member to be at work", || waiting.exists()).await;
    world.write("busy", "mine\n");
    world.write(go, "");
    let ran = running.finish().await.exits(1);
    assert_eq!(fates(&ran), ["conflicted"; 5], "{}", ran.stdout);
    assert_eq!(sh(&world, "cat assumed .npmrc build/out busy"), "mine\n".repeat(4));
    assert_has(&ran.stderr, &["Not applied: reins/", "partial"]);
    assert!(!ran.stderr.contains("To carry on"), "{}", ran.stderr);
}

#[tokio::test]
async fn a_member_cannot_write_into_the_users_own_tree() {
    let world = project().await;
    let path = world.project.join("lines");
    let items = [
        json!(["write", { "path": path, "content": "x" }]).to_string(),
        json!(["edit", { "path": path, "edits": [{ "oldText": "5", "newText": "x" }] }]).to_string(),
        format!("cd {:?} && echo x >> lines", world.project),
    ];
    let ran = isolated(&world, &items.each_ref().map(String::as_str)).await.exits(0);
    (0..3).for_each(|at| assert_has(&answer(&ran, at), &["in the user's own tree", "/worktrees/"]));
    assert_eq!(world.read("lines"), LINES);
}

#[tokio::test]
async fn secrets_enter_no_commit_and_included_files_and_set_up_are_no_part_of_a_change() {
    let world = project().await;
    sh(&world, "echo public > .npmrc");
    commit(&world);
    sh(&world, "echo SECRET >> .npmrc; echo SECRET > .env; mkdir build; echo cached > build/cache; echo loose > loose");
    sh(&world, "echo STAGED > id_rsa; git add id_rsa");
    world.config("[swarm]\nworktree_include = [\"build\", \".en*\", \"absent\"]\nworktree_setup = \"echo made > made; echo 10 >> lines\"");
    let items = ["cat build/cache made; ls -A; git status -s; git ls-tree --name-only HEAD; echo new > new"];
    let ran = isolated(&world, &items).await.exits(0);
    let seen = answer(&ran, 0);
    assert_has(&seen, &["cached\nmade\n.env\n", "?? .env\n.gitignore\n.npmrc\nlines\nloose\nmade"]);
    assert!(!seen.contains("id_rsa"), "{seen}");
    assert_eq!(member(&ran, 0)["change"]["files"], json!(["new"]));
    assert_eq!((world.exists("made"), world.read("lines").as_str()), (false, LINES));
    assert!(!sh(&world, "git cat-file --batch-all-objects --batch").contains("SECRET"));
    assert_tidy(&world);
}

#[tokio::test]
async fn isolation_that_cannot_be_given_fails_the_launch() {
    let world = project().await;
    world.config("[swarm]\nworktree_include = [\"../elsewhere\"]");
    assert_has(&isolated(&world, &["true"]).await.exits(1).stderr, &["worktree_include", "not inside the repository"]);
    world.config("");
    std::fs::rename(world.project.join(".git"), world.home.join("moved")).unwrap();
    let mut pi = world.rpc().await;
    let refused = call(&mut pi, "agent", json!({ "prompt": "echo x > x", "isolation": "worktree" })).await;
    assert!(refused.is_error);
    assert_has(&refused.text, &["is not in a git repository", "git init"]);
    assert!(!world.requests().iter().any(|request| is_worker(request)));
    pi.exit().await;
}

#[tokio::test]
async fn many_members_come_and_go_at_once() {
    let world = project().await;
    let items: Vec<_> =
        (0..32).map(|at| if at % 2 == 0 { format!("echo > made-{at}") } else { "true".into() }).collect();
    let ran = isolated(&world, &items.iter().map(String::as_str).collect::<Vec<_>>()).await.exits(0);
    assert_eq!(fates(&ran), ["applied", "empty"].repeat(16));
    assert_eq!(world.git(&["status", "-s"]).lines().count(), 16);
    assert_tidy(&world);
}
