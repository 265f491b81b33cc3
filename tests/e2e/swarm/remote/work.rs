//! What a member gets, what comes back, and who has the say meanwhile.

use super::*;

#[tokio::test]
async fn members_start_from_the_users_tree_and_their_changes_and_transcripts_come_back() {
    let (nats, world) = (Nats::start().await, controller().await);
    let member =
        runs("ls -A | xargs; cat notes.txt; git log --all --format=%s; echo ITEM > ITEM.txt; echo ITEM >> notes.txt");
    let machine = Machine::start(&nats, member).await;
    world.write("server.pem", "tracked secret");
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "Second"]);
    world.write("notes.txt", "one\nuncommitted\n");
    world.write(".env", "untracked secret");
    world.write("large.bin", (0..200_000u64).flat_map(|n| (n * n * n).to_le_bytes()).collect::<Vec<_>>());

    let ran = spread(&world, "a\nb", &["--nats", &nats.url]).await.exits(1);

    assert_eq!(answers(&ran)[0].trim(), ".git large.bin notes.txt\none\nuncommitted\nThe working tree");
    assert_eq!([world.read("a.txt"), world.read("notes.txt")], ["a\n", "one\nuncommitted\na\n"]);
    assert_eq!(world.read("server.pem"), "tracked secret");
    let branch = world.git(&["branch", "--list", "reins/*", "--format=%(refname:short)"]);
    assert!(!world.exists("b.txt"), "a change that conflicts is not applied in part");
    assert_has(&world.git(&["show", branch.trim()]), &["b.txt", "+b"]);
    let transcripts = PathBuf::from(ran.json()["transcripts"].as_str().unwrap());
    assert_has(&world.read(transcripts.join("agent-1.jsonl")), &["job a", "The working tree"]);
    let served: u64 = machine.world.server.log().iter().map(|exchange| exchange.usage.0 + exchange.usage.1).sum();
    assert_eq!((ran.json()["tokens"].as_u64(), world.requests().len()), (Some(served), 0));
    assert_eq!(machine.copies(), Vec::<PathBuf>::new());
    assert!(nats.stored_bytes().await < 2000, "the tree is still on the server");
}

#[tokio::test]
async fn set_up_and_checks_run_on_the_worker_and_what_cannot_travel_is_kept_there() {
    let (nats, world) = (Nats::start().await, controller().await);
    world.write("sub/.gitignore", "*.log\n");
    world.config("[swarm]\nworktree_setup = 'echo made > by-setup'");
    let machine = Machine::start(&nats, |_, request| match request.tool_results().len() {
        _ if request.latest().contains("not done yet") => write("wanted", "yes"),
        0 => write("findings.log", "ignored by git"),
        _ => Reply::text("Done."),
    })
    .await;
    let mut command = world.reins(&["swarm", "--template", TEMPLATE, "--items", "-", "--nats", &nats.url]);
    command.args(["--check", "cat by-setup wanted"]).current_dir(world.project.join("sub"));

    let ran = Running::start(command).feed("a").await.finish().await.exits(0);

    assert_eq!((world.read("sub/wanted"), world.exists("sub/by-setup")), ("yes".into(), false));
    let kept = ran.stdout.split_once("its copy is kept in ").expect(&ran.stdout).1.split_once(": ").unwrap().0;
    assert_eq!(machine.world.read(format!("{kept}/sub/findings.log")), "ignored by git");
}

#[tokio::test]
async fn a_destructive_command_is_refused_just_as_a_local_one_is() {
    let member = runs("rm -r notes.txt");
    let (nats, world) = (Nats::start().await, World::new(cast(member.clone())).await);
    world.write("notes.txt", "one\n");
    let _machine = Machine::start(&nats, member).await;

    let local = answers(&spread(&world, "a", &[]).await.exits(0));
    let remote = answers(&spread(&world, "a", &["--nats", &nats.url]).await.exits(0));

    assert_has(&local[0], &["Not run (destructive"]);
    assert_eq!((remote, world.read("notes.txt")), (local, "one\n".into()));
}

#[tokio::test]
async fn paths_are_judged_as_they_resolve_on_the_worker() {
    let (nats, world) = (Nats::start().await, controller().await);
    world.config("[permission]\nmode = 'yolo'\ndeny = ['read(~/vault/**)', 'write(notes.txt)']");
    let machine = Machine::start(&nats, |item, request| match (item, request.latest_tool_result()) {
        (_, Some(result)) => Reply::text(result),
        ("notes.txt", None) => write("./sub/../notes.txt", "changed"),
        (path, None) => Reply::call("read", json!({ "path": path })),
    })
    .await;
    let (home, there) = (&machine.world.home, &machine.world);
    for (link, file) in [
        ("to-key", ".ssh/id_rsa"),
        ("to-vault", "vault/plans"),
        ("to-login", ".pi/agent/auth.json"),
        ("to-plain", "plain"),
    ] {
        there.write(home.join(file), "{}");
        std::os::unix::fs::symlink(home.join(file), home.join(link)).unwrap();
    }

    let ran = spread(&world, "~/to-key\n~/to-vault\n~/to-login\nnotes.txt\n~/to-plain", &["--nats", &nats.url]).await;

    let refused: Vec<_> = answers(&ran).iter().map(|answer| answer.starts_with("Not run")).collect();
    assert_eq!(refused, [true, true, true, true, false], "{}", ran.stdout);
}

#[tokio::test]
async fn one_limiter_serves_every_machine() {
    let (nats, world) = (Nats::start().await, controller().await);
    world.config("[limits.scripted]\nconcurrent = 1");
    let slow = |item: &str, _: &Request| Reply::text(item).after(std::time::Duration::from_millis(300));
    let first = World::new(cast(slow)).await;
    let second = World::new(cast(slow)).await;
    first.server.configure_pi(&second.agent_dir).unwrap();
    let flags = ["--nats", &nats.url, "--slots", "2"];
    let (first, second) = tokio::join!(Machine::in_world(first, &flags), Machine::in_world(second, &flags));

    assert_eq!(answers(&spread(&world, "a\nb\nc\nd", &["--nats", &nats.url]).await.exits(0)), ["a", "b", "c", "d"]);

    assert_eq!(first.world.server.most_at_once(), 1);
    [first, second].iter().for_each(|machine| assert_has(&machine.log(), &["has started"]));
}

#[tokio::test]
async fn in_pi_a_remote_member_shows_progress_can_be_cancelled_resumed_and_steered_and_is_in_the_brief() {
    let (nats, world, steered) = (Nats::start().await, controller().await, Latch::default());
    world.config(&format!("[swarm]\nnats = '{}'", nats.url));
    let latch = steered.clone();
    let machine = Machine::start(&nats, move |item, request| match (item, request.tool_results().len()) {
        ("quick", _) => answer(item, request),
        (_, 0) => linger(),
        (_, 1) => write("made.txt", "afar").once(&latch),
        _ => Reply::text(request.latest()),
    })
    .await;
    let mut pi = world.rpc().await;
    pi.say(&swarm(&["quick", "slow"], json!({}))).await;
    progress(&mut pi, "1/2 done").await;
    let processes = machine.lingering().await;

    pi.abort().await;
    all_end(&processes).await;
    pi.say("/swarm-resume").await;
    machine.world.wait_for_requests(1, |request| request.latest().contains("Carry on")).await;
    let steer = json!(["agent_steer", { "agent_id": "agent-2", "message": "Use tabs." }]).to_string();
    assert!(!call(&mut pi, &steer).await.is_error);
    steered.open();
    world
        .wait_for_requests(1, |request| request.latest().contains("</swarm>") && request.latest().contains("tabs"))
        .await;

    assert_eq!(world.read("made.txt"), "afar");
    assert_has(&world.run(&["brief"]).await.exits(0).stdout, &["made.txt", "agent-2"]);
    pi.exit().await;
}
