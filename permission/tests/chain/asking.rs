//! Dialogs, approvals, timeouts, the mode commands and the card.

use std::time::Duration;

use reins_core::services::{Departure, Mode};
use reins_core::{Agent, Question, Seat, SessionEvent, StartReason};

use super::{Scene, parse, worker};

const SESSION: &str = "Allow this exact call for this session";
const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn an_ask_names_the_agent_the_level_and_the_whole_command() {
    let scene = Scene::with_user("").await;
    scene.will_answer(&["Reject, and say why", "use the staging target"]);
    let refusal = scene.refusal(worker("coder"), "$ make deploy \x1b[2K\rls").await.unwrap();
    assert_eq!(refusal, "Not run (fallback-ask): the user rejected it, and said: use the staging target");
    let title = scene.asked().remove(0);
    assert!(
        title.starts_with("agent-7 (coder: src/parser.rs) wants to use bash:\n\nmake deploy \\u{1b}[2K\\rls\n\n"),
        "{title}"
    );
    assert!(title.ends_with("[fallback-ask]"), "{title}");
}

#[tokio::test]
async fn a_session_approval_covers_that_call_until_the_session_ends() {
    let mut scene = Scene::with_user("").await;
    let long = |end| format!("$ make {} {end}", "x".repeat(2000));
    scene.will_answer(&[SESSION, SESSION, "Allow once"]);
    scene.expect(&[(&long("a"), "allow"), ("read .env", "allow"), ("$ make", "allow")]).await;
    scene.fake.record().has_ui = false;
    scene.reopen(StartReason::Restarted).await;
    scene
        .expect(&[
            (&long("a"), "allow"),
            (&long("b"), "ask 19"),
            ("read .env", "allow"),
            ("$ cat .env", "ask 6"),
            ("$ make", "ask 19"),
        ])
        .await;
    assert_eq!(scene.outcome(worker("coder"), "read .env").await, "allow");
    scene.reopen(StartReason::Opened).await;
    scene.expect(&[("read .env", "ask 6")]).await;
}

#[tokio::test]
async fn a_destructive_command_is_asked_about_every_time() {
    let scene = Scene::with_user("mode = 'auto'").await;
    scene.will_answer(&["Allow once", "Reject"]);
    scene.expect(&[("$ git reset --hard", "allow"), ("$ git reset --hard", "deny 5")]).await;
    assert!(
        matches!(&scene.fake.record().questions[0], Question::Select { options, .. } if !options.contains(&SESSION.into()))
    );
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_ask_becomes_a_refusal_and_later_ones_do_not_wait_until_the_user_is_back() {
    let scene = Scene::with_user("").await;
    let clock = scene.harness.clock();
    let seat = Seat::new(&scene.harness, worker("coder"));
    let make = parse("$ make");
    let (_, second) = tokio::join!(seat.check_call(&make), scene.outcome(worker("coder"), "$ make"));
    assert_eq!((second.as_str(), scene.asked().len(), clock.uptime().as_secs()), ("ask 19", 1, 300));
    assert!(seat.activity().worked(clock.uptime()) < MINUTE, "the wait was counted as work");

    scene.harness.observe(&SessionEvent::RunStarted { automatic: true });
    scene.expect(&[("$ npm test", "ask 19"), ("ask_user_question", "ask 2"), ("$ ls", "allow")]).await;
    assert_eq!((scene.asked().len(), clock.uptime().as_secs()), (0, 300));
    let keys = unanswered(&scene);
    assert!(keys.len() == 4 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");

    scene.harness.run_command("mode", "").await.unwrap();
    assert!(scene.fake.record().notices.iter().any(|notice| notice.starts_with("reins refused 4 calls")));
    scene.will_answer(&["Allow once"]);
    scene.expect(&[("$ npm test", "allow")]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ask_in_a_typed_run_waits_for_as_long_as_it_takes() {
    let scene = Scene::with_user("ask_timeout = '10s'").await;
    assert!(tokio::time::timeout(600 * MINUTE, scene.refusal(Agent::main(), "$ make")).await.is_err());
    assert!(scene.refusal(worker("coder"), "$ make").await.unwrap().contains("nobody answered within 10s"));
}

#[tokio::test]
async fn loosening_the_mode_needs_a_yes_and_what_it_let_through_is_no_approval() {
    let mut scene = Scene::with_user("").await;
    let mode = |scene: &Scene| scene.harness.permissions().unwrap().mode(&scene.harness);
    scene.will_answer(&["No", "Yes, switch to auto"]);
    scene.harness.run_command("yolo", "").await.unwrap();
    assert_eq!(mode(&scene), Mode::Manual);
    scene.harness.run_command("mode", "Auto").await.unwrap();
    scene.fake.record().has_ui = false;
    scene.reopen(StartReason::Opened).await;
    scene.harness.run_command("yolo", "off").await.unwrap();
    assert_eq!((mode(&scene), scene.fake.record().status["mode"].clone()), (Mode::Auto, "auto".into()));
    scene.expect(&[("$ make", "allow")]).await;
    scene.harness.run_command("auto", "off").await.unwrap();
    scene.expect(&[("$ make", "ask 19")]).await;
    assert!(scene.harness.run_command("auto", "on").await.unwrap_err().to_string().contains("REINS_MODE=auto"));
    assert_eq!(
        scene.harness.run_command("mode", "atuo").await.unwrap_err().remedy.unwrap(),
        "use manual, yolo or auto"
    );
}

async fn leave(scene: &Scene, paths: &[&str]) -> bool {
    let departure = Departure {
        title: "Goal: ship".into(),
        limits: vec!["Budget: $5".into()],
        paths: paths.iter().map(|&path| path.into()).collect(),
    };
    scene.harness.permissions().unwrap().before_leaving(&scene.harness, departure).await.unwrap()
}

#[tokio::test]
async fn the_card_settles_once_how_the_night_is_approved() {
    let scene = Scene::with_user("").await;
    scene.fake.record().answers.push_back(None);
    assert!(!leave(&scene, &[]).await);
    scene.will_answer(&["Allow the commands that I list", "cargo test\r\n\r\ngit push\nrm -rf build", "Grant them"]);
    assert!(leave(&scene, &[".env", "README.md"]).await);
    assert!(scene.asked()[0].starts_with("Goal: ship\nBudget: $5\nMode: manual"));
    assert!(leave(&scene, &[".env"]).await && scene.asked().is_empty());
    scene.fake.record().has_ui = false;
    scene
        .expect(&[
            ("$ cargo test -p a", "allow"),
            ("$ git push", "allow"),
            ("$ git push --force", "ask 5"),
            ("$ rm -rf build", "allow"),
            ("$ rm -rf build src", "ask 5"),
            ("read .env", "allow"),
            ("$ make", "ask 19"),
        ])
        .await;
}

#[tokio::test]
async fn with_nobody_to_ask_the_card_warns_that_manual_will_refuse() {
    let scene = Scene::new("").await;
    assert!(leave(&scene, &[]).await);
    assert!(scene.fake.record().notices.last().unwrap().contains("will be refused"));
}

#[tokio::test]
async fn only_the_first_start_says_that_reins_asks() {
    let mut scene = Scene::with_user("").await;
    scene.reopen(StartReason::Opened).await;
    scene.reopen(StartReason::Opened).await;
    assert!(matches!(scene.fake.record().notices.as_slice(), [greeting] if greeting.lines().count() == 2));
}

fn unanswered(scene: &Scene) -> Vec<String> {
    let mut facts = scene.harness.bus().read_after(0);
    let key = |fact| if let reins_core::bus::Fact::AskUnanswered { key, .. } = fact { Some(key) } else { None };
    std::iter::from_fn(|| facts.try_next().unwrap()).filter_map(|event| key(event.fact)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_late_approval_lets_that_exact_call_through_once_and_lapses_in_a_day() {
    let scene = Scene::with_user("").await;
    scene.fake.record().has_ui = false;
    scene.expect(&[("$ git reset --hard", "ask 5")]).await;
    let approve = |answer| {
        scene.harness.permissions().unwrap().approve_once(&scene.harness, &unanswered(&scene)[0], answer).unwrap();
    };
    approve(1);
    scene.expect(&[("$ git reset --hard HEAD~", "ask 5"), ("$ git reset --hard", "allow")]).await;
    approve(1);
    scene.expect(&[("$ git reset --hard", "ask 5")]).await;
    approve(2);
    scene.harness.clock().sleep(MINUTE * 60 * 25).await;
    scene.expect(&[("$ git reset --hard", "ask 5")]).await;
}

#[tokio::test(start_paused = true)]
async fn even_in_auto_mode_an_agent_cannot_speak_for_the_user_by_command_socket_or_store() {
    let scene = Scene::with_user("mode = 'auto'").await;
    scene.fake.record().has_ui = false;
    let state = scene.harness.state_dir().display().to_string();
    let stopped = [
        "reins inbox approve 3".into(),
        "reins inbox --json approve 3".into(),
        "reins inbox resume 3 --cost 500".into(),
        "env -i reins resume".into(),
        "reins goal --resume x --cost 500".into(),
        format!("reins brief --html {state}/store.db"),
        format!("nc -U {state}/live/a.sock < request"),
        format!("cd {state}/live && nc -U a.sock < request"),
        format!("socat - UNIX-CONNECT:{state}/daemon.sock"),
        format!("sqlite3 {state}/store.db 'insert into passes values (1, 2, 3, 4)'"),
        "sqlite3 $PI_CODING_AGENT_DIR/reins/store.db < answer.sql".into(),
        format!("python3 -c \"import sqlite3; sqlite3.connect('{state}/store.db')\""),
    ];
    for command in stopped {
        let outcome = scene.outcome(reins_core::Agent::main(), &format!("$ {command}")).await;
        assert!(outcome.starts_with("ask"), "{command}: {outcome}");
    }
    for command in ["reins status", "reins inbox --json", "reins inbox show 3", "reins brief --since 2h"] {
        scene.expect(&[(&format!("$ {command}"), "allow")]).await;
    }
}
