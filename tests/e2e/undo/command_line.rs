//! `reins undo`, which starts no Pi and asks no model.

use super::*;

#[tokio::test]
async fn a_restore_can_itself_be_taken_back_whatever_took_the_files_places() {
    let world = project().await;
    let (first, id) = (files(&world), save(&world).await);
    sh(
        &world,
        "mv src/deep ../elsewhere; ln -s ../../elsewhere src/deep; rm notes src/link; mkdir -p notes/in; echo x > notes/in/new
        echo file > src/link; chmod -x src/tool; printf 'A\\r\\nb\\nc\\r' > src/mixed; git commit -qm moved",
    );
    let second = files(&world);
    let said = world.run(&["undo", "restore", &id.to_uppercase()]).await.exits(0).stdout;
    assert_eq!(files(&world), first);
    assert!(world.exists("../elsewhere/binary"));
    assert_has(&said, &["HEAD has moved", &world.git(&["rev-parse", "HEAD~"])[..8]]);
    let way_back = said.split_once("reins undo restore ").unwrap().1.lines().next().unwrap();
    world.run(&["undo", "restore", way_back]).await.exits(0);
    assert_eq!((files(&world), world.requests().len()), (second, 0));
}

#[tokio::test]
async fn a_restore_never_deletes_or_overwrites_what_the_snapshot_of_the_present_lacks() {
    let world = project().await;
    sh(&world, "echo small > grown; echo old > hidden; echo same > same; echo file > blocked");
    let id = save(&world).await;
    sh(
        &world,
        "printf 'hidden\\nsame\\n' > .gitignore; echo new > hidden; echo NEW > .env; echo x > src/id_rsa; echo new > build/out
        rm blocked; mkdir blocked; echo x > blocked/server.key; echo gone > later",
    );
    std::fs::File::options().write(true).open(world.project.join("grown")).unwrap().set_len(101 << 20).unwrap();
    let restored = world.run(&["undo", "restore", &id, "--json"]).await.exits(1).json();
    assert_eq!(restored["skipped"], json!(["blocked", "grown", "hidden"]));
    assert_eq!((&restored["written"], &restored["removed"]), (&json!([".gitignore"]), &json!(["later"])));
    assert_eq!(sh(&world, "cat hidden .env src/id_rsa build/out blocked/server.key"), "new\nNEW\nx\nnew\nx\n");
    assert_eq!(world.project.join("grown").metadata().unwrap().len(), 101 << 20);
}

#[tokio::test]
async fn paths_narrow_a_diff_and_a_restore_from_the_working_folder() {
    let world = project().await;
    save(&world).await;
    sh(&world, "printf '\\033]0;title\\007later\\n' | tee notes src/untracked > src/x.txt");
    let in_src = async |arguments: &[&str]| {
        let mut command = world.reins(&[&["undo"], arguments].concat());
        command.current_dir(world.project.join("src"));
        Running::start(command).finish().await
    };
    let diff = in_src(&["diff", "last", "."]).await.exits(0).stdout;
    assert_has(&diff, &["src/untracked", "-loose\n+later\n", "2 files changed"]);
    assert_has(&in_src(&["restore", "last", "../notes", "x.txt"]).await.exits(0).stdout, &["Wrote 2 files"]);
    assert_eq!((world.read("src/x.txt").as_str(), world.read("src/untracked").contains("later")), ("lower\n", true));
    let taken = snapshots(&world).await.len();
    for (arguments, fault) in [
        (&["restore", "0000beef"][..], "names no snapshot"),
        (&["restore", "last", "../.."], "is outside"),
        (&["restore", "last", "typo"], "has src/typo"),
    ] {
        assert_has(&in_src(arguments).await.exits(2).stderr, &[fault]);
    }
    assert_eq!(snapshots(&world).await.len(), taken);
}

#[tokio::test]
async fn snapshots_are_kept_for_fourteen_days_and_survive_gc_and_a_damaged_cache() {
    let world = project().await;
    let id = save(&world).await;
    let name = world.git(&["for-each-ref", "--format=%(refname)", "refs/reins"]);
    let (folder, now) = name.rsplit_once('-').unwrap().0.rsplit_once('/').unwrap();
    let aged = |hours: i64| format!("{folder}/{}-{id}", now.parse::<i64>().unwrap() - hours * 3_600_000_000);
    for hours in [14 * 24 - 1, 14 * 24 + 1] {
        world.git(&["update-ref", &aged(hours), &id]);
    }
    // A diff leaves objects that only the cache knows of.
    world.write("notes", "for the cache\n");
    world.run(&["undo", "diff"]).await.exits(0);
    world.git(&["gc", "-q", "--prune=now"]);
    let (expected, latest) = (files(&world), save(&world).await);
    let kept = world.git(&["for-each-ref", "refs/reins"]);
    assert!(kept.contains(&aged(14 * 24 - 1)) && !kept.contains(&aged(14 * 24 + 1)), "{kept}");
    sh(&world, "rm -r notes src; echo junk > .git/reins/exact/last");
    world.run(&["undo", "restore", &latest]).await.exits(0);
    assert_eq!(files(&world), expected);
}

#[tokio::test]
async fn submodules_are_covered_and_each_worktree_has_its_own_snapshots() {
    let world = project().await;
    sh(&world, "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib");
    sh(&world, "echo uncommitted > lib/notes; echo loose > lib/new; git worktree add -q ../other");
    let (before, id) = (files(&world), save(&world).await);
    sh(&world, "rm -r lib/*");
    world.run(&["undo", "restore", &id]).await.exits(0);
    assert_eq!(files(&world), before);
    let mut elsewhere = world.reins(&["undo"]);
    elsewhere.current_dir(world.project.join("../other"));
    assert_has(&Running::start(elsewhere).finish().await.exits(0).stdout, &["No snapshots yet"]);
}

#[tokio::test]
async fn too_much_untracked_data_or_no_repository_is_refused_with_the_remedy() {
    let world = World::new(obey).await;
    for number in 0..21 {
        std::fs::File::create(world.project.join(format!("{number}.dat"))).unwrap().set_len(100 << 20).unwrap();
    }
    assert_has(&world.run(&["undo", "save"]).await.exits(1).stderr, &["over 2 GiB", ".gitignore"]);
    std::fs::rename(world.project.join(".git"), world.home.join("moved")).unwrap();
    assert_has(&world.run(&["undo"]).await.exits(2).stderr, &["not in a git repository", "git init"]);
}
