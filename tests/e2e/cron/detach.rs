//! Handing a goal or a loop to the daemon, and taking it back.

use std::time::Duration;

use super::*;

/// Pi with a goal that takes a step each turn, and is met once `finish` is open.
async fn pursuing(finish: &Latch, config: &str) -> (Machine, Rpc, String) {
    let finish = finish.clone();
    let machine = Machine::new(move |request| match request.ends_with_tool_result() {
        true => Reply::text("Step taken.").after(Duration::from_millis(300)),
        false if finish.is_open() => {
            Reply::call("update_goal", json!({ "status": "complete", "verified": true, "reason": "see the steps" }))
        }
        false => Reply::call("write", json!({ "path": format!("step-{}", request.messages().len()), "content": "" })),
    })
    .await;
    machine.config(config);
    let mut pi = machine.pi(&[]).await;
    pi.prompt("/goal --check true Take steps").await;
    let file = pi.session_file().await;
    (machine, pi, file)
}

async fn until_gone(pi: &Rpc) {
    until("Pi to exit", || !is_alive(pi.pid())).await;
}

async fn until_daemon_works(machine: &Machine) {
    machine.until_daemon("to open the session", |status| status["sessions"][0].is_string()).await;
    machine.wait_for_requests(machine.requests().len() + 2, |_| true).await;
}

async fn assert_daemon_completes(machine: &Machine, finish: &Latch, file: &str) {
    until_daemon_works(machine).await;
    finish.open();
    machine.until_daemon_is_idle().await;
    let mut pi = machine.pi(&["--session", file]).await;
    pi.say("/goal").await;
    pi.notice("omplete").await;
    pi.exit().await;
}

#[tokio::test]
async fn detaching_starts_the_daemon_which_carries_the_goal_to_its_end() {
    let finish = Latch::default();
    let (machine, mut pi, file) = pursuing(&finish, "").await;
    pi.say("/detach").await;
    assert_has(&pi.notice("carries on").await, &["Take steps", "yolo"]);
    until_gone(&pi).await;
    assert_daemon_completes(&machine, &finish, &file).await;
}

#[tokio::test]
async fn a_goal_that_waits_in_a_reopened_session_can_be_detached() {
    let finish = Latch::default();
    let (machine, pi, file) = pursuing(&finish, "").await;
    pi.exit().await;
    let mut pi = machine.pi(&["--session", &file]).await;
    pi.say("/detach").await;
    until_gone(&pi).await;
    assert_daemon_completes(&machine, &finish, &file).await;
}

#[tokio::test]
async fn a_stopped_or_killed_daemon_takes_the_goal_up_when_it_next_starts() {
    let finish = Latch::default();
    let (machine, mut pi, file) = pursuing(&finish, "").await;
    let mut daemon = machine.daemon().await;
    pi.say("/detach").await;
    until_gone(&pi).await;
    for ending in [Signal::TERM, Signal::KILL] {
        until_daemon_works(&machine).await;
        let theirs = children(daemon.pid(), |word| word == "pi");
        signal(daemon.pid(), ending);
        daemon.finish().await;
        until("its Pi to exit", || !is_alive(theirs[0])).await;
        daemon = machine.daemon().await;
    }
    assert_daemon_completes(&machine, &finish, &file).await;
}

#[tokio::test]
async fn losing_the_terminal_only_offers_a_command_that_carries_on() {
    let finish = Latch::default();
    let (machine, mut pi, file) = pursuing(&finish, "").await;
    signal(pi.pid(), Signal::HUP);
    let offer = pi.notice("Unfinished: the goal").await;
    until_gone(&pi).await;
    machine.run(&["daemon", "status"]).await.exits(1);
    machine.run(&offer.lines().last().unwrap().split(' ').skip(1).collect::<Vec<_>>()).await.exits(0);
    assert_daemon_completes(&machine, &finish, &file).await;
}

#[tokio::test]
async fn losing_the_terminal_detaches_if_the_user_has_asked_for_that() {
    let finish = Latch::default();
    let (machine, pi, file) = pursuing(&finish, "[away]\ndetach_on_hangup = true").await;
    signal(pi.pid(), Signal::HUP);
    until_gone(&pi).await;
    assert_daemon_completes(&machine, &finish, &file).await;
}

#[tokio::test]
async fn a_detached_jobs_fire_does_not_restart_a_goal_that_was_not_handed_over() {
    let (machine, mut pi, file) = pursuing(&Latch::default(), "").await;
    let _daemon = machine.daemon().await;
    pi.say(&format!("/cron add --detached {} Look.", far_off())).await;
    pi.exit().await;
    machine.make_due();
    let before = machine.requests().len();
    machine.until_daemon("to fire the job", |_| machine.fires_in(&file) == 1).await;
    machine.until_daemon_is_idle().await;
    assert_eq!(machine.requests().len(), before + 2, "the fire makes one call, and then answers");
}

#[tokio::test]
async fn opening_the_session_takes_it_back_with_all_that_the_daemon_did() {
    let (machine, mut pi, file) = pursuing(&Latch::default(), "").await;
    pi.say("/detach").await;
    until_gone(&pi).await;
    until_daemon_works(&machine).await;
    let mut pi = machine.pi(&["--session", &file]).await;
    let offer = pi.dialog().await;
    until_daemon_works(&machine).await;
    pi.choose(&offer, "Take it back").await;
    machine.until_daemon_is_idle().await;
    let steps = machine.read(&file).matches("Step taken.").count();
    within("the session to be read afresh", async {
        while pi.command(json!({ "type": "get_messages" })).await.to_string().matches("Step taken.").count() < steps {}
        // Pi shows the messages before its extensions have started.
        while !pi.command(json!({ "type": "get_commands" })).await.to_string().contains("\"detach\"") {}
    })
    .await;
    // Only the session's owner may add a job.
    pi.say("/cron add @daily Look.").await;
    pi.notice("Next fire").await;
    pi.say("/detach").await;
    until_daemon_works(&machine).await;
    machine.run(&["daemon", "stop"]).await.exits(0);
}

#[tokio::test]
async fn a_detached_loop_ticks_in_the_daemon_and_an_idle_session_has_nothing_to_detach() {
    let machine = Machine::new(|_| Reply::text("Done.")).await;
    let mut pi = machine.pi(&[]).await;
    pi.prompt("Hello.").await;
    pi.say("/detach").await;
    pi.notice("nothing is under way").await;
    pi.say("/loop 1m Look around").await;
    pi.say("/detach").await;
    until_gone(&pi).await;
    let before = machine.requests().len();
    machine.wait_for_requests(before + 1, |_| true).await;
    assert_has(&machine.requests()[before].latest(), &["Loop iteration"]);
    machine.run(&["daemon", "stop"]).await.exits(0);
}
