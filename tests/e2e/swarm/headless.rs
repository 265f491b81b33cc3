//! `reins swarm`.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::faults::out_of_quota;
use super::recovery::{ITEMS, Stuck};
use super::*;

/// Starts `reins swarm` with `items` in a file.
fn start(world: &World, items: impl AsRef<[u8]>, more: &[&str]) -> Running {
    world.write("items", items);
    Running::start(world.reins(&[&["swarm", "--template", TEMPLATE, "--items", "items"], more].concat()))
}

/// One field of every member in the output of `--json`.
fn all(ran: &Ran, field: &str) -> Value {
    ran.json()["members"].as_array().unwrap().iter().map(|member| member[field].clone()).collect()
}

/// Runs the command that `earlier` printed for carrying on.
async fn carry_on(world: &World, earlier: &Ran) -> Ran {
    let rest = earlier.stderr.split_once("reins swarm --resume ").unwrap().1.lines().next().unwrap();
    let rest = shlex::split(rest).unwrap();
    world.run(&[vec!["swarm", "--json", "--resume"], rest.iter().map(String::as_str).collect()].concat()).await
}

#[tokio::test]
async fn items_from_stdin_get_plain_answers_with_no_parent_call_and_no_control_codes() {
    let world = World::new(cast(|item, _| Reply::text(format!("\x1b]0;title\x07\x1b[31m{item} answered")))).await;
    let command = world.reins(&["swarm", "--template", TEMPLATE, "--items", "-"]);
    let ran = Running::start(command).feed("a\nb").await.finish().await.exits(0);
    assert_eq!(ran.stdout, "== a [done]\na answered\n\n== b [done]\nb answered\n");
    assert_has(&ran.stderr, &["2 members", "completed"]);
    assert_eq!(world.requests().len(), 2);
}

#[tokio::test]
async fn items_read_the_same_however_the_file_was_saved() {
    let world = World::new(cast(answer)).await;
    let text = "\u{feff}café\r\n\r\n  two words \r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for saved in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let ran = start(&world, saved, &["--json"]).finish().await.exits(0);
        assert_eq!(all(&ran, "item"), json!(["café", "two words"]));
    }
}

#[tokio::test]
async fn the_options_reach_the_members_and_one_failure_makes_the_exit_status_one() {
    let world = World::new(cast(answer)).await;
    let options =
        ["--json", "--type", "explore", "--model", "mini", "--max-concurrency", "1", "--check", "[ {{item}} = a ]"];
    let ran = start(&world, "a\nb\n", &options).finish().await.exits(1);
    assert_eq!(ran.json()["status"], "partial");
    assert_eq!(all(&ran, "state"), json!(["done", "failed"]));
    assert_eq!(all(&ran, "answer"), json!(["a answered", "b answered"]));
    assert_eq!(all(&ran, "reason"), json!([null, "check_failed"]));
    assert!(world.requests().iter().all(|request| request.model() == "mini" && !request.tools().contains(&"write")));
    let transcript = world.read(format!("{}/agent-1.jsonl", ran.json()["transcripts"].as_str().unwrap()));
    assert_has(&transcript, &["job a", "a answered"]);
}

#[tokio::test]
async fn a_swarm_from_the_command_line_may_have_more_than_128_members() {
    let world = World::new(cast(answer)).await;
    let ran = start(&world, numbers(130).join("\n"), &["--json"]).finish().await.exits(0);
    assert_eq!(all(&ran, "item"), json!(numbers(130)));
}

#[tokio::test]
async fn with_a_schema_each_answer_is_json_that_fits_it() {
    let world = World::new(cast(|item, request| match item {
        "fenced" => Reply::text("```json\n{\"score\": 1}\n```"),
        "corrected" if request.latest().contains("\"score\" is a required property") => Reply::text("{\"score\": 2}"),
        _ => Reply::text("{}"),
    }))
    .await;
    world.write("schema.json", "\u{feff}{\"type\": \"object\", \"required\": [\"score\"]}\r\n");
    let ran =
        start(&world, "fenced\ncorrected\nhopeless", &["--json", "--schema", "schema.json"]).finish().await.exits(1);
    assert_eq!(all(&ran, "state"), json!(["done", "done", "failed"]));
    assert_eq!(all(&ran, "answer"), json!([{ "score": 1 }, { "score": 2 }, "{}"]));
}

#[tokio::test]
async fn bad_usage_exits_two_with_a_remedy_before_any_request() {
    let world = World::new(cast(answer)).await;
    world.write("one", "a");
    world.write("blank", "\n \n");
    world.write("latin1", b"caf\xe9");
    world.write("many", numbers(10_001).join("\n"));
    world.write("schema", r#"{"type": 7}"#);
    let with = |items, more: &[&'static str]| [&["swarm", "--template", TEMPLATE, "--items", items], more].concat();
    for (arguments, named) in [
        (vec!["swarm", "--template", "job", "--items", "one"], "{{item}}"),
        (vec!["swarm", "--resume", "no-such-run"], "no-such-run"),
        (vec!["swarm", "--resume", "../up"], "not a session id"),
        (with("absent", &[]), "absent"),
        (with("blank", &[]), "at least one item"),
        (with("latin1", &[]), "UTF-8"),
        (with("many", &[]), "10001"),
        (with("one", &["--type", "wizard"]), "explore"),
        (with("one", &["--model", "gpt-none"]), "scripted/mini"),
        (with("one", &["--max-concurrency", "0"]), "1 to 128"),
        (with("one", &["--schema", "one"]), "not JSON"),
        (with("one", &["--schema", "schema"]), "JSON Schema"),
    ] {
        let ran = world.run(&arguments).await.exits(2);
        assert_has(&ran.stderr, &[named, "help:"]);
        assert_eq!(ran.stdout, "");
    }
    assert_eq!(world.requests().len(), 0);
}

#[tokio::test]
async fn a_logged_out_pi_gets_a_message_that_names_login() {
    let world = World::new(cast(answer)).await;
    std::fs::remove_file(world.agent_dir.join("models.json")).unwrap();
    let ran = start(&world, "a", &[]).finish().await;
    assert_ne!(ran.code, 0);
    assert_has(&ran.stderr, &["/login"]);
}

#[tokio::test]
async fn a_spent_quota_exits_three_and_resume_finishes_the_rest() {
    let refilled = Latch::default();
    let latch = refilled.clone();
    let world = World::new(cast(move |item, request| match item == "0" || latch.is_open() {
        true => answer(item, request),
        false => out_of_quota(Some(3600)),
    }))
    .await;
    let ran = start(&world, numbers(10).join("\n"), &["--json", "--max-concurrency", "1"]).finish().await.exits(3);
    assert_eq!(all(&ran, "state"), json!([&["done"][..], &["parked"; 9]].concat()));
    assert!(all(&ran, "resets_at")[9].is_string());
    assert!(world.requests().len() < 10, "every member asked a provider that had said no");

    refilled.open();
    assert_eq!(all(&carry_on(&world, &ran).await.exits(0), "state"), json!(vec!["done"; 10]));
    assert_eq!(requests_for(&world, "0").len(), 1);
    assert_has(&carry_on(&world, &ran).await.exits(2).stderr, &["no unfinished swarm"]);
}

#[tokio::test]
async fn with_wait_a_spent_quota_is_waited_out() {
    let asked = AtomicUsize::new(0);
    let world = World::new(cast(move |item, request| match asked.fetch_add(1, Ordering::Relaxed) {
        0 => out_of_quota(Some(1)),
        _ => answer(item, request),
    }))
    .await;
    let ran = start(&world, "a", &["--wait"]).finish().await.exits(0);
    assert_has(&ran.stderr, &["out of quota", "parked until"]);
    assert_has(&ran.stdout, &["a answered"]);
}

/// Sends `blow` to `reins swarm` or its Pi. Returns how it ended, having checked that it can then be finished.
async fn stopped_by(blow: Signal, to_pi: bool) -> Ran {
    let stuck = Stuck::new().await;
    let running = start(&stuck.world, ITEMS.join("\n"), &["--json", "--max-concurrency", "2"]);
    let pids = stuck.reached().await;
    let pi = children(running.pid(), |_| true)[0];
    signal(if to_pi { pi } else { running.pid() }, blow);
    let ran = running.finish().await;
    all_end(&[pids, vec![pi]].concat()).await;
    stuck.thought.open();
    let answers = all(&carry_on(&stuck.world, &ran).await.exits(0), "answer");
    assert_eq!(answers, json!(ITEMS.map(|item| format!("{item} answered"))));
    stuck.expect_nothing_repeated();
    ran
}

#[tokio::test]
async fn ctrl_c_prints_what_is_finished_and_leaves_no_process() {
    let ran = stopped_by(Signal::INT, false).await.exits(130);
    assert_eq!(all(&ran, "state"), json!(["done", "aborted", "aborted", "aborted"]));
}

#[tokio::test]
async fn a_killed_run_leaves_no_process_and_can_be_resumed() {
    stopped_by(Signal::KILL, false).await.exits(137);
}

#[tokio::test]
async fn a_run_whose_pi_is_killed_says_so_and_can_be_resumed() {
    let ran = stopped_by(Signal::KILL, true).await.exits(1);
    assert_has(&ran.stderr, &["Pi exited"]);
    assert_eq!(all(&ran, "state"), json!(["done", "parked", "parked", "parked"]));
}

#[tokio::test]
async fn several_runs_can_start_together_in_a_new_home() {
    let world = World::new(cast(answer)).await;
    world.write("items", "a\nb");
    let arguments = ["swarm", "--template", TEMPLATE, "--items", "items", "--json"];
    for ran in futures::future::join_all([(); 4].map(|()| world.run(&arguments))).await {
        assert_eq!(all(&ran.exits(0), "answer"), json!(["a answered", "b answered"]));
    }
    assert_eq!(world.requests().len(), 8);
}

#[tokio::test]
async fn a_spent_budget_stops_the_swarm_and_the_hint_repeats_the_permissions() {
    let world = World::new(cast(answer)).await;
    let options =
        ["--json", "--max-concurrency", "1", "--turns", "2", "--mode", "auto", "--grant", "bash(rm -rf it's)"];
    let ran = start(&world, "a\nb\nc\nd\n", &options).finish().await.exits(3);
    assert_eq!((all(&ran, "state"), world.requests().len()), (json!(["done", "done", "aborted", "aborted"]), 2));
    assert_has(&ran.stderr, &["The budget is spent", r#" --mode auto --grant "bash(rm -rf it's)""#]);
    assert_eq!(all(&carry_on(&world, &ran).await.exits(0), "state"), json!(vec!["done"; 4]));
}

#[tokio::test]
async fn time_running_out_stops_a_member_that_makes_no_request() {
    let world = World::new(cast(|_, _| Reply::call("bash", json!({ "command": "sleep 600" })))).await;
    let ran = start(&world, "a\n", &["--json", "--mode", "auto", "--time", "2s"]).finish().await.exits(3);
    assert_eq!(all(&ran, "reason"), json!(["refused"]));
}
