//! A worker, the server or the controller goes away in mid-swarm.

use super::*;

/// Adds a line, waits for `latch`, and adds another.
fn two_steps(latch: &Latch) -> impl Fn(&str, &Request) -> Reply + Send + Sync + use<> {
    let latch = latch.clone();
    move |item, request| match request.tool_results().len() {
        0 => bash(&format!("echo first >> {item}.txt")),
        1 => bash(&format!("echo second >> {item}.txt")).once(&latch),
        _ => answer(item, request),
    }
}

async fn first_step_is_with_the_controller(world: &World) {
    let pattern = world.agent_dir.join("reins/sessions/*/agent-1.jsonl");
    let transcripts = || glob::glob(pattern.to_str().unwrap()).unwrap().flatten();
    until("a checkpoint", || transcripts().any(|path| world.read(path).contains("toolResult"))).await;
}

#[tokio::test]
async fn another_worker_takes_over_from_one_that_is_killed_and_the_change_is_applied_once() {
    let (nats, world, open) = (Nats::start().await, controller().await, Latch::default());
    open.open();
    let doomed = Machine::start(&nats, two_steps(&Latch::default())).await;
    let swarm = launch(&world, "a", &["--nats", &nats.url]).await.finish();
    let (ran, heir) = tokio::join!(swarm, async {
        first_step_is_with_the_controller(&world).await;
        let heir = Machine::start(&nats, two_steps(&open)).await;
        signal(doomed.process.id(), Signal::KILL);
        heir
    });

    assert_eq!(answers(&ran.exits(0)), ["a answered"]);
    assert_eq!(world.read("a.txt"), "first\nsecond\n");
    let taken_over = &heir.world.requests()[0];
    assert_eq!((taken_over.prompts().len(), taken_over.tool_results().len()), (2, 1));
    assert_eq!(doomed.copies().len(), 1);
    let mut next = doomed.world.reins(&["worker", "--nats", &nats.url, "--dir"]);
    next.arg(doomed.world.home.join("work"));
    let _next = Running::start(next);
    until("the next worker to clear up", || doomed.copies().is_empty()).await;
}

#[tokio::test]
async fn a_worker_that_is_told_to_stop_ends_its_processes_and_hands_its_member_back() {
    let (nats, world) = (Nats::start().await, controller().await);
    let mut leaving = Machine::start(&nats, |_, _| linger()).await;
    let swarm = launch(&world, "a", &["--nats", &nats.url]).await.finish();
    let (ran, _heir) = tokio::join!(swarm, async {
        let processes = leaving.lingering().await;
        signal(leaving.process.id(), Signal::TERM);
        all_end(&[processes, vec![leaving.process.id()]].concat()).await;
        Machine::start(&nats, answer).await
    });

    assert_eq!(answers(&ran.exits(0)), ["a answered"]);
    assert!(leaving.process.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(leaving.world.home.join("work")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_restart_of_the_server_loses_nothing() {
    let (mut nats, world, latch) = (Nats::start().await, controller().await, Latch::default());
    let machine = World::new(cast(two_steps(&latch))).await;
    let mut machine = Machine::in_world(machine, &["--nats", &nats.url, "--slots", "1"]).await;
    let swarm = launch(&world, "a\nb\nc", &["--nats", &nats.url]).await.finish();
    let (ran, ()) = tokio::join!(swarm, async {
        machine.world.wait_for_requests(1, |request| request.tool_results().len() == 1).await;
        nats.kill();
        machine.says("cannot be reached").await;
        latch.open();
        let is_answered = |log: &[Exchange]| log.iter().any(|exchange| exchange.request.tool_results().len() == 1);
        within("the reply", machine.world.server.wait_for(is_answered)).await;
        nats.resume().await;
    });

    assert_eq!(answers(&ran.exits(0)), ["a answered", "b answered", "c answered"]);
    assert_eq!(["a", "b", "c"].map(|item| world.read(format!("{item}.txt"))), ["first\nsecond\n"; 3]);
    assert_eq!(machine.world.requests().len(), 9, "no request was made twice");
}

#[tokio::test]
async fn with_the_controller_gone_a_worker_stops_acting() {
    let (nats, world, gone) = (Nats::start().await, controller().await, Latch::default());
    let latch = gone.clone();
    let mut machine = Machine::start(&nats, move |item, request| match item {
        "runs" => linger(),
        "asks" => bash("touch ~/acted").once(&latch),
        _ => answer(item, request),
    })
    .await;
    let swarm = launch(&world, "runs\nasks", &["--nats", &nats.url]).await;
    let pid = swarm.pid();
    let (_, processes) = tokio::join!(swarm.finish(), async {
        let processes = machine.lingering().await;
        machine.world.wait_for_requests(2, |_| true).await;
        signal(pid, Signal::KILL);
        processes
    });

    gone.open();
    all_end(&processes).await;
    machine.says("member-1 has left").await;
    machine.says("member-2 has left").await;

    assert_eq!((machine.world.exists(machine.world.home.join("acted")), machine.world.requests().len()), (false, 2));
    assert_eq!(answers(&spread(&world, "next", &["--nats", &nats.url]).await.exits(0)), ["next answered"]);
}
