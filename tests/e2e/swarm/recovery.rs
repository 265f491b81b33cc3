//! Stopping a swarm in every way there is, and carrying on afterwards.

use super::*;

pub(super) const ITEMS: [&str; 4] = ["finished", "in a shell", "thinking", "waiting"];

/// A swarm, two at a time, that sticks with a member in each of the situations in [`ITEMS`].
pub(super) struct Stuck {
    pub(super) world: World,
    pub(super) thought: Latch,
}

impl Stuck {
    pub(super) async fn new() -> Self {
        let thought = Latch::default();
        let latch = thought.clone();
        let world = World::new(cast(move |item, request| match item {
            "in a shell" if request.tool_results().is_empty() => bash(LINGER),
            "thinking" => answer(item, request).once(&latch),
            _ => answer(item, request),
        }));
        Self { world: world.await, thought }
    }

    /// Returns the Pi that runs it, and the workers' processes.
    pub(super) async fn start(&self) -> (Rpc, Vec<u32>) {
        let mut pi = self.world.rpc().await;
        pi.say(&swarm(&ITEMS, json!({ "max_concurrency": 2 }))).await;
        (pi, self.reached().await)
    }

    pub(super) async fn reached(&self) -> Vec<u32> {
        self.world.wait_for_requests(1, |request| item_of(request) == "thinking").await;
        self.world.listed_processes().await
    }

    #[track_caller]
    pub(super) fn expect_nothing_repeated(&self) {
        assert_eq!(requests_for(&self.world, "finished").len(), 1, "a finished member ran again");
        assert_eq!(self.world.read("pids").lines().count(), 1, "a command ran again");
        for request in worker_requests(&self.world) {
            let prompts = request.prompts();
            assert_eq!(prompts.iter().filter(|prompt| prompt.starts_with("job ")).count(), 1, "{prompts:?}");
        }
    }

    #[track_caller]
    fn expect_completed(&self, report: &Report) {
        report.expect("body", &["finished answered", "in a shell answered", "thinking answered", "waiting answered"]);
        self.expect_nothing_repeated();
    }

    pub(super) async fn resume(&self, mut pi: Rpc) {
        self.thought.open();
        self.expect_completed(&resume(&self.world, &mut pi).await);
        pi.exit().await;
    }

    /// A reopened session says what was interrupted, and waits for the user.
    async fn reopen(&self, session: &str) -> Rpc {
        let asked = self.world.requests().len();
        let mut pi = self.world.reopen(session).await;
        assert_has(&pi.notice("was interrupted").await, &["1/4 done", "/swarm-resume"]);
        pi.say("/swarm-status").await;
        assert!(!pi.notice("Swarm is on").await.contains("running"));
        assert_eq!(self.world.requests().len(), asked);
        pi
    }
}

#[tokio::test]
async fn esc_ends_every_process_and_keeps_finished_answers() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    pi.abort().await;
    let report = outcome(&mut pi).await;
    report.expect("state", &["done", "aborted", "aborted", "aborted"]);
    report.expect("reason", &["", "interrupted", "interrupted", "interrupted"]);
    assert_eq!(report.all("body")[0], "finished answered");
    all_end(&pids).await;
    stuck.resume(pi).await;
}

#[tokio::test]
async fn a_cancel_during_launch_admits_no_more_ends_every_process_and_restarts_nothing() {
    let world = World::new(cast(|_, _| bash(LINGER))).await;
    let mut pi = world.rpc().await;
    pi.say(&swarm(&numbers(128), json!({ "max_concurrency": 100 }))).await;
    progress(&mut pi, "running").await;
    world.wait_for_requests(1, is_worker).await;
    pi.say("/cancel --force").await;
    outcome(&mut pi).await.expect("reason", &["cancelled"; 128]);
    let listed = || if world.exists("pids") { world.read("pids") } else { String::new() };
    all_end(&listed().split_whitespace().map(|pid| pid.parse().unwrap()).collect::<Vec<_>>()).await;
    assert_eq!(children(pi.pid(), |word| word == "-c"), [0; 0], "a shell is still running");
    pi.exit().await;

    let items: Vec<usize> = worker_requests(&world).iter().map(|request| item_of(request).parse().unwrap()).collect();
    assert!(items.iter().all(|&item| item < 100), "a member started after the cancel: {items:?}");
    assert_eq!(world.requests().iter().filter(|request| !is_worker(request)).count(), 1, "the parent was restarted");
}

async fn carries_on_unasked_after(blow: Signal) {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    let engine = pi.engine_pid();
    signal(engine, blow);
    all_end(&[pids, vec![engine]].concat()).await;
    stuck.thought.open();
    stuck.expect_completed(&outcome(&mut pi).await);
    pi.exit().await;
}

#[tokio::test]
async fn a_killed_engine_is_replaced_and_the_swarm_carries_on_unasked() {
    carries_on_unasked_after(Signal::KILL).await;
}

#[tokio::test]
async fn a_hung_engine_is_replaced_and_the_swarm_carries_on_unasked() {
    carries_on_unasked_after(Signal::STOP).await;
}

#[tokio::test]
async fn esc_works_while_the_engine_hangs() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    let engine = pi.engine_pid();
    signal(engine, Signal::STOP);
    pi.abort().await;
    outcome(&mut pi).await.expect("state", &["done", "aborted", "aborted", "aborted"]);
    all_end(&[pids, vec![engine]].concat()).await;
    stuck.resume(pi).await;
}

#[tokio::test]
async fn when_pi_is_killed_no_process_remains_and_the_reopened_session_resumes() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    let (session, engine) = (pi.session_file().await, pi.engine_pid());
    signal(pi.pid(), Signal::KILL);
    all_end(&[pids, vec![engine]].concat()).await;
    stuck.resume(stuck.reopen(&session).await).await;
}

#[tokio::test]
async fn when_both_are_killed_reopening_ends_what_was_left_and_resumes() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    let (session, both) = (pi.session_file().await, [pi.pid(), pi.engine_pid()]);
    // Stopped first, so that neither sees the other die.
    for blow in [Signal::STOP, Signal::KILL] {
        both.iter().rev().for_each(|&pid| signal(pid, blow));
    }
    all_end(&both).await;
    let pi = stuck.reopen(&session).await;
    all_end(&pids).await;
    stuck.resume(pi).await;
}

#[tokio::test]
async fn quitting_pi_stops_the_swarm_and_the_reopened_session_resumes() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    let (session, engine) = (pi.session_file().await, pi.engine_pid());
    pi.exit().await;
    all_end(&[pids, vec![engine]].concat()).await;
    stuck.resume(stuck.world.reopen(&session).await).await;
}

#[tokio::test]
async fn a_resumed_swarm_carries_on_unasked_after_a_reload() {
    let stuck = Stuck::new().await;
    let (mut pi, _) = stuck.start().await;
    pi.abort().await;
    pi.settled().await;
    pi.say("/swarm-resume").await;
    stuck.world.wait_for_requests(2, |request| item_of(request) == "thinking").await;
    pi.reload().await;
    stuck.thought.open();
    pi.settled().await;
    stuck.expect_completed(&Report::of(&stuck.world.requests().last().unwrap().latest()));
    pi.exit().await;
}

#[tokio::test]
async fn leaving_the_session_asks_first_while_a_swarm_runs() {
    let stuck = Stuck::new().await;
    let (mut pi, pids) = stuck.start().await;
    for (choice, stays) in [("Stay", true), ("leave", false)] {
        assert!(pids.iter().all(|&pid| is_alive(pid)));
        let id = pi.send(json!({ "type": "new_session" })).await;
        let dialog = pi.dialog().await;
        pi.choose(&dialog, choice).await;
        assert_eq!(pi.response(&id).await["data"]["cancelled"], stays);
    }
    all_end(&pids).await;
    run(&mut pi, &agent("job new", json!({}))).await.expect("id", &["agent-1"]);
    pi.exit().await;
}

#[tokio::test]
async fn a_second_opener_runs_no_agents_and_disturbs_none_until_the_first_has_gone() {
    let stuck = Stuck::new().await;
    let (mut first, pids) = stuck.start().await;
    let session = first.session_file().await;
    let mut second = stuck.world.reopen(&session).await;
    second.notice("open in another process").await;
    second.say("/swarm-resume").await;
    second.notice("open in another process").await;
    assert_has(&call(&mut second, &agent("job second", json!({}))).await.text, &["open in another process"]);
    second.exit().await;
    assert!(pids.iter().all(|&pid| is_alive(pid)));

    let third = stuck.world.reopen(&session).await;
    first.exit().await;
    stuck.resume(third).await;
}

#[tokio::test]
async fn a_command_that_clears_its_environment_does_not_outlive_a_killed_pi() {
    let world = World::new(cast(|_, _| bash("env -i /bin/sh -c 'echo $$ > pids; exec /bin/sleep 200'"))).await;
    let mut pi = world.rpc().await;
    pi.say(&agent("job a", json!({}))).await;
    let pids = world.listed_processes().await;
    signal(pi.pid(), Signal::KILL);
    all_end(&pids).await;
}

#[tokio::test]
async fn a_fork_or_a_resumed_agent_gets_its_prompt_once_when_the_engine_dies() {
    for more in [json!({ "context": "fork" }), json!({ "resume": "agent-1" })] {
        let replaced = Latch::default();
        let latch = replaced.clone();
        let world = World::new(cast(move |_, request| {
            let sent = request.prompts().iter().filter(|prompt| *prompt == "second").count();
            if sent == 0 { Reply::text("an old answer") } else { Reply::text(format!("sent {sent}")).once(&latch) }
        }))
        .await;
        let mut pi = world.rpc().await;
        run(&mut pi, &agent("first", json!({}))).await;
        pi.say(&agent("second", more)).await;
        world.wait_for_requests(2, is_worker).await;
        signal(pi.engine_pid(), Signal::KILL);
        world.wait_for_requests(3, is_worker).await;
        replaced.open();
        Report::of(&pi.tool_result("agent").await.text).expect("body", &["sent 1"]);
        pi.exit().await;
    }
}

#[tokio::test]
async fn a_transcript_torn_by_a_kill_keeps_its_history_and_takes_more() {
    let world = World::new(cast(|_, request| Reply::text(request.prompts().join(", ")))).await;
    let mut pi = world.embed(on(&Clock::default())).await;
    run(&mut pi, &agent("one", json!({}))).await;
    let transcript = pi.harness().transcripts().join("agent-1.jsonl");
    world.write(&transcript, world.read(&transcript) + r#"{"type":"message","id":"ab"#);
    for (prompt, history) in [("two", "one, two"), ("three", "one, two, three")] {
        run(&mut pi, &agent(prompt, json!({ "resume": "agent-1" }))).await.expect("body", &[history]);
    }
    pi.exit().await;
}
