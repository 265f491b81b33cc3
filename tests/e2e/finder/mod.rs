//! The loop finder, on histories that the real Pi writes during the test.

use crate::support::*;

const HABIT: [&str; 3] =
    ["Run the tests and fix what fails", "please fix the failing tests, with token=abc123xyz", "运行测试，修复失败的"];

fn chat(text: &str) -> String {
    format!("{}\n", json!({ "role": "user", "content": text }))
}

#[tokio::test]
async fn find_reads_what_pi_wrote_and_leaves_out_forks_wakes_and_subagents() {
    let world = World::new(|request| match request.latest().as_str() {
        "delegate" => Reply::call("agent", json!({ "description": "test", "prompt": HABIT[0] })),
        _ => Reply::text("Done."),
    })
    .await;
    let mut pi =
        world.embed(reins_pi::Options { modules: pi_reins::Modules::default().all(), ..Default::default() }).await;
    for text in [HABIT[0], "delegate", HABIT[1]] {
        pi.prompt(text).await;
    }
    pi.say(&format!("/loop --max 1 1m {}", HABIT[0])).await;
    pi.harness().clock().skip(std::time::Duration::from_mins(1));
    world.wait_for_requests(1, |request| request.latest().contains("pi-loop-poke")).await;
    let file = pi.session_file().await;
    pi.exit().await;
    world.run(&["pi", "--fork", &file, "-p", HABIT[2]]).await.exits(0);

    let (before, requests) = (world.read(&file), world.requests().len());
    let report = world.run(&["find", "--json"]).await.exits(0).json();
    assert_eq!([&report["sessions"], &report["messages"], &report["copied_messages"]], [2, 4, 3]);
    let [habit] = &report["candidates"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&habit["signal"], &habit["count"]), (&json!("repeated_instruction"), &json!(3)));
    let whole_folder = world.run(&["find", "PI", "~/.pi"]).await.exits(0).stdout;
    assert_has(&whole_folder, &["Scan complete: 4 messages in 2 sessions", "3 times in 2 sessions", "token=[masked]"]);
    assert_eq!((world.read(&file), world.requests().len()), (before, requests));
}

#[tokio::test]
async fn find_looks_where_the_settings_point_and_lists_those_places_if_they_are_empty() {
    let world = World::new(|_| Reply::text("Done.")).await;
    world.config("[finder]\npaths = [\"~/exports\"]");
    world.settings(json!({ "sessionDir": "~/by-setting" }));
    let variables = ["PI_CODING_AGENT_SESSION_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "KIMI_CODE_HOME"];
    let find = async || {
        let mut command = world.reins(&["find"]);
        command.envs(variables.map(|name| (name, world.home.join(name))));
        Running::start(command).finish().await
    };
    let places = [
        "PI_CODING_AGENT_SESSION_DIR",
        "by-setting",
        ".pi/agent/sessions",
        "CLAUDE_CONFIG_DIR/projects",
        "CODEX_HOME/sessions",
        "KIMI_CODE_HOME/sessions",
        "exports",
    ];
    assert_has(&find().await.exits(1).stderr, &places);
    places.iter().for_each(|place| world.write(world.home.join(place).join("a.jsonl"), chat("deploy")));
    assert_has(&find().await.exits(0).stdout, &["7 times in 7 sessions"]);
    assert_has(&world.run(&["find", "claud"]).await.exits(2).stderr, &["\"claud\"", "pi, claude, codex and kimi"]);
}

const RUNNERS: [(&str, &str); 3] = [("loop", "30m"), ("cron", "0 9 * * mon-fri"), ("goal", "test 'a' = a")];

/// Asks one question about each pick, then saves it with the next runner.
fn interviewer(request: &Request) -> Reply {
    let calls = request.tool_results().len();
    match RUNNERS.get(calls / 2).filter(|_| request.tools().contains(&"finder_ask")) {
        None => Reply::text("Done."),
        Some(_) if calls.is_multiple_of(2) => {
            Reply::call("finder_ask", json!({ "question": "How often?", "recommended": "Every morning" }))
        }
        Some((runner, setting)) => Reply::call(
            "finder_save",
            json!({ "name": format!("by-{runner}"), "spec": "# Steps", "notes": "Red means failing.",
                "rules": "Never skip a test.", "runner": runner, "setting": setting }),
        ),
    }
}

#[tokio::test]
async fn an_interview_ends_in_files_and_a_line_that_works() {
    let world = World::new(interviewer).await;
    world.config("[permission]\nmode = \"manual\"");
    for (number, text) in HABIT.into_iter().chain(["deploy", "lint"].repeat(3)).chain(["a private one-off"]).enumerate()
    {
        world.write(format!("old chats/{number}.jsonl"), chat(text));
    }
    let mut pi = world.rpc().await;
    pi.prompt("Hello").await;
    assert!(world.requests()[0].tools().iter().all(|tool| !tool.starts_with("finder")));

    pi.send(json!({ "type": "prompt", "message": "/loop-finder codex" })).await;
    assert_has(&pi.notice("No chat history").await, &[".codex/sessions"]);
    let place = pi.dialog().await;
    pi.answer(&place, json!({ "value": "old chats" })).await;
    let mut reply = async |title: &str, option: &str| {
        let dialog = pi.dialog().await;
        assert_has(dialog["title"].as_str().unwrap(), &[title]);
        pi.choose(&dialog, option).await;
    };
    reply("Which should become a workflow?", "All").await;
    for _ in RUNNERS {
        reply("Recommended: Every morning", "Take").await;
        reply("# Steps", "Save").await;
        reply("Never skip a test.", "Add it").await;
    }
    pi.settled().await;
    let sent: String = world.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(sent.contains("token=[masked]") && !sent.contains("abc123xyz") && !sent.contains("private one-off"));
    assert_eq!(world.read("workflows/by-cron.md"), "# Steps\n");
    assert_eq!(world.read("NOTES.md").matches("Red means failing.").count(), 3);
    assert_eq!(world.read(world.agent_dir.join("AGENTS.md")).matches("Never skip a test.").count(), 3);
    assert_eq!(world.requests().len(), 7, "nothing has started");

    world.config("");
    for ((runner, _), setting) in RUNNERS.into_iter().zip(["Every 30m", "At 09:00, on Monday", "test 'a' = a"]) {
        let outcome = pi.notice(&format!("workflows/by-{runner}.md\nAdded notes")).await;
        pi.say(outcome.lines().last().unwrap()).await;
        let is_receipt =
            |text: &str| text.contains(setting) && !text.contains("Nothing has been") && !text.contains("help:");
        pi.wait_for("its receipt", |record| record["message"].as_str().is_some_and(is_receipt)).await;
    }
    world.wait_for_requests(1, |request| request.latest().contains("workflows/by-goal.md")).await;
}
