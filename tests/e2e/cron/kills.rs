//! With the daemon and a Pi both alive, and either killed at any step of a fire, the job reaches the conversation once.

use super::*;

/// Pi's events from before the message is in the session's file to after it is answered.
const STEPS: [&str; 6] =
    ["before_agent_start", "message_start", "message_end", "before_provider_request", "turn_end", "agent_end"];

/// Kills `victim` the first time that `step` comes in a turn. Pi is started by the daemon, or by the test.
fn arm(machine: &Machine, step: &str, victim: &str) -> std::path::PathBuf {
    let fuse = machine.home.join("fuse");
    machine.write(&fuse, "");
    let extension = format!(
        r#"import {{ unlinkSync }} from "node:fs";
        export default (pi) => pi.on("session_start", () => pi.on("{step}", async (event) => {{
          if (event.message?.role === "system") return;
          // Lets the engine hear whatever Pi has told it so far.
          await new Promise((resolve) => setTimeout(resolve, 100));
          try {{ unlinkSync({fuse:?}); }} catch {{ return; }}
          process.kill({victim}, "SIGKILL");
        }}));"#
    );
    machine.write(machine.agent_dir.join("extensions/kill.js"), extension);
    fuse
}

async fn due_job() -> (Machine, String) {
    let machine = Machine::new(|_| Reply::text("Done.")).await;
    let file = machine.add(&[]).await;
    (machine, file)
}

async fn assert_fired_once(machine: &Machine, file: &str, step: &str) {
    machine.until_daemon("or Pi to move the job on", |_| machine.jobs()[0].next > Timestamp::now()).await;
    machine.until_daemon_is_idle().await;
    let recorded = machine.book().fires(None, None).unwrap().len();
    assert_eq!((machine.fires_in(file), recorded), (1, 1), "killed at {step}");
}

#[tokio::test]
async fn when_the_users_pi_is_killed_the_daemon_finishes_the_fire() {
    for step in STEPS {
        let (machine, file) = due_job().await;
        let _daemon = machine.daemon().await;
        let mut pi = machine.pi(&["--session", &file]).await;
        let fuse = arm(&machine, step, "process.pid");
        machine.make_due();
        machine.until_daemon("to leave the open session alone", |status| status["sessions"] == json!([])).await;
        // Opening it afresh loads the extension, and finds the job due.
        pi.send(json!({ "type": "switch_session", "sessionPath": file })).await;
        until("the kill", || !fuse.exists()).await;
        assert_fired_once(&machine, &file, step).await;
    }
}

#[tokio::test]
async fn when_the_daemon_is_killed_the_users_pi_finishes_the_fire() {
    for step in STEPS {
        let (machine, file) = due_job().await;
        let daemon = machine.daemon().await;
        let fuse = arm(&machine, step, &daemon.pid().to_string());
        machine.make_due();
        machine.run(&["daemon", "status"]).await;
        daemon.finish().await.exits(137);
        assert!(!fuse.exists());
        let pi = machine.pi(&["--session", &file]).await;
        let _daemon = machine.daemon().await;
        assert_fired_once(&machine, &file, step).await;
        pi.exit().await;
    }
}
