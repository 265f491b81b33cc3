//! Jobs that fire with Pi closed.

use super::*;

#[tokio::test]
async fn the_daemon_fires_a_job_in_its_folder_and_mode_keeps_the_machine_awake_and_closes_pi() {
    let latch = Latch::default();
    let held = latch.clone();
    let machine = Machine::new(move |request| match is_fire(request) {
        true => Reply::call("bash", json!({ "command": "touch made" })).once(&held),
        false => Reply::text("I made it."),
    })
    .await;
    machine.config("[permission]\nmode = 'manual'\n[[hooks]]\nevent = 'Notification'\ncommand = 'cat >> told'");
    machine.write("part/file", "");
    let daemon = machine.daemon().await;
    let file = machine.add(&["--mode", "auto", "--cwd", "part", "--model", "mini"]).await;
    let awake = machine.home.join("awake");
    assert!(!awake.exists());
    machine.make_due();
    machine.until_daemon("to open the session", |status| status["sessions"] != json!([])).await;
    until("the machine to be kept awake", || awake.exists()).await;
    latch.open();
    machine.ended_fire().await;
    machine.until_daemon_is_idle().await;
    until("the daemon to have no children", || !awake.exists() && children(daemon.pid(), |_| true).is_empty()).await;
    assert_has(&machine.run(&["cron", "list"]).await.stdout, &["completed\n  I made it."]);
    assert_has(&machine.run(&["brief"]).await.stdout, &["Cron job complete", "Answer: I made it."]);
    assert_has(&machine.read("part/told"), &["cron.finished", "I made it."]);
    assert_eq!(
        (machine.exists("part/made"), machine.fires_in(&file), machine.requests()[0].model()),
        (true, 1, "mini")
    );
}

#[tokio::test]
async fn a_job_fires_though_new_sessions_start_in_plan_mode() {
    let machine = Machine::new(|_| Reply::text("Done.")).await;
    machine.config("[plan]\ndefault = true");
    machine.add(&[]).await;
    machine.make_due();
    let _daemon = machine.daemon().await;
    assert_eq!(machine.ended_fire().await.outcome, "completed");
}

#[tokio::test]
async fn a_fire_that_never_ends_is_stopped_by_its_cost() {
    let machine = Machine::new(|_| Reply::call("bash", json!({ "command": "true" }))).await;
    machine.add(&["--cost", "0.000001"]).await;
    machine.make_due();
    let _daemon = machine.daemon().await;
    let fire = machine.ended_fire().await;
    assert_eq!((fire.outcome.as_str(), machine.requests().len()), ("stopped", 1));
    assert_has(&fire.answer, &["spent its budget"]);
}

#[tokio::test]
async fn the_model_needs_the_users_word_even_in_yolo_and_its_ordinary_jobs_wait_for_the_user() {
    let machine = Machine::new(|request| match request.latest().as_str() {
        "Detach it." => Reply::call("cron_create", json!({ "cron": far_off(), "prompt": "Away.", "detached": true })),
        _ => Reply::text("Done."),
    })
    .await;
    machine.print("Detach it.").await.exits(0);
    assert_has(&machine.requests()[1].latest(), &["nobody can be asked"]);
    let mut pi = machine.pi(&[]).await;
    for (choices, result) in [(&["Refuse"][..], "the user refused"), (&["Allow", "Start it"], "detached in yolo mode")]
    {
        pi.say("Detach it.").await;
        for choice in choices {
            let dialog = pi.dialog().await;
            pi.choose(&dialog, choice).await;
        }
        assert_has(&pi.tool_result("cron_create").await.text, &[result]);
        pi.settled().await;
    }
    pi.say(&format!("/cron add {} At home.", far_off())).await;
    let file = pi.session_file().await;
    pi.exit().await;
    machine.make_due();
    machine.until_daemon("to open the session", |_| machine.fires_in(&file) > 0).await;
    machine.until_daemon_is_idle().await;
    assert!(!machine.read(&file).contains("At home."));
    let mut pi = machine.pi(&["--session", &file]).await;
    pi.settled().await;
    assert_eq!(machine.fires_in(&file), 2);
    pi.exit().await;
}

#[tokio::test]
async fn a_job_is_refused_if_the_daemon_lacks_the_key_that_the_shell_has() {
    let machine = Machine::new(|_| Reply::text("Done.")).await;
    let models = machine.agent_dir.join("models.json");
    machine.write(&models, machine.read(&models).replace("\"none\"", "\"$SCRIPTED_KEY\""));
    let _daemon = machine.daemon().await;
    let mut add = machine.reins(&["cron", "add", "@daily", "Go."]);
    add.env("SCRIPTED_KEY", "made-up");
    assert_has(&Running::start(add).finish().await.exits(1).stderr, &["daemon cannot use scripted/model", "/login"]);
    assert!(machine.jobs().is_empty());
}

#[tokio::test]
async fn a_job_whose_folder_is_gone_is_reported_and_fires_once_it_is_back() {
    let machine = Machine::new(|_| Reply::text("Done.")).await;
    let folder = machine.project.join("part");
    std::fs::create_dir(&folder).unwrap();
    machine.add(&["--cwd", "part"]).await;
    std::fs::remove_dir(&folder).unwrap();
    machine.make_due();
    let _daemon = machine.daemon().await;
    machine.until_daemon("to meet the fault", |status| status["troubles"] != json!([])).await;
    assert_has(&machine.run(&["cron", "list"]).await.stderr, &["part is gone"]);
    std::fs::create_dir(&folder).unwrap();
    assert_eq!(machine.ended_fire().await.outcome, "completed");
}
