//! Repositories as users have them.

use super::*;

#[tokio::test]
async fn a_repository_with_no_commit_and_no_identity_works_from_a_subfolder() {
    let world = World::new(obey).await;
    world.write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    world.write("top", "top\n");
    std::fs::create_dir_all(world.project.join("deep/empty")).unwrap();
    let mut command = swarm_command(&world, &["cat ../../top > copy"], &[]);
    command.current_dir(world.project.join("deep/empty"));
    assert_has(&Running::start(command).finish().await.exits(0).stdout, &["-- Applied: deep/empty/copy."]);
    assert_eq!(world.read("deep/empty/copy"), "top\n");
    assert_eq!(world.git(&["status", "-sb", "-uno"]).matches("No commits yet").count(), 1);
    assert_tidy(&world);
}

#[tokio::test]
async fn links_modes_binaries_odd_names_line_ends_and_filters_arrive_with_no_hook_run_and_nothing_signed() {
    let world = project().await;
    sh(
        &world,
        r#"git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        printf '*.bat eol=crlf\n*.rot filter=rot\n' > .gitattributes
        printf 'a\r\n' > run.bat; printf 'a\r\n' > plain; echo hello > x.rot; echo x > tool; echo x > private; chmod 600 private
        echo x > was-file; mkdir was-folder; echo x > was-folder/x"#,
    );
    commit(&world);
    sh(
        &world,
        r#"git config commit.gpgSign true; git config gpg.program false; git config core.safecrlf true
        for hook in pre-commit post-checkout reference-transaction post-index-change; do
            printf '#!/bin/sh\ntouch ~/hooked; exit 1\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done"#,
    );
    let script = r#"printf 'b\r\n' | tee -a run.bat >> plain; echo world >> x.rot; chmod +x tool; echo y >> private
        ln -s nowhere link; printf '\0\377\r\n' > binary; for name in $'new\nline' -rf ':(top)*' 'é "q"'; do echo odd > "./$name"; done
        rm was-file was-folder/x; rmdir was-folder; mkdir was-file; echo y | tee was-file/y > was-folder"#;
    world.write(world.home.join("work.sh"), script);
    sh(&world, "cp -a . ../expected; cd ../expected; bash ~/work.sh");
    isolated(&world, &["bash ~/work.sh"]).await.exits(0);
    sh(&world, "diff -r --no-dereference -x .git . ../expected >&2; test -x tool");
    assert_has(&sh(&world, "ls -l private"), &["-rw-------"]);
    assert!(!world.exists(world.home.join("hooked")));
    assert_tidy(&world);
}

#[tokio::test]
async fn submodules_are_there_as_the_user_has_them_and_work_inside_one_is_kept() {
    let world = project().await;
    sh(&world, "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib");
    commit(&world);
    world.write("lib/lines", "uncommitted\n");
    let ran = isolated(&world, &["cat lib/lines > copy", "echo more >> lib/lines; echo b > b"]).await.exits(0);
    assert_eq!(sh(&world, "cat copy lib/lines b"), "uncommitted\nuncommitted\nb\n");
    assert_eq!(member(&ran, 0)["change"]["worktree"], Value::Null, "{}", ran.stdout);
    assert_has(&change(&ran, 1, "hindrance"), &["lib/lines"]);
    assert_eq!(world.read(change(&ran, 1, "worktree") + "/lib/lines"), "uncommitted\nmore\n");
    assert_eq!(world.git(&["-C", "lib", "worktree", "list"]).lines().count(), 2);
}
