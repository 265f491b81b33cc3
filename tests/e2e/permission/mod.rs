//! The permission chain, on real Pi. The only commands that may run touch nothing but the scratch project.

mod check;

use std::time::Duration;

use pi_reins::Modules;
use reins_core::clock::Clock;
use reins_pi::Options;

use crate::support::*;

/// Every agent makes the calls that its latest prompt lists, one a turn, and then repeats their results.
fn obedient(request: &Request) -> Reply {
    let since_prompt = request.messages().iter().rev().take_while(|message| message["role"] != "user");
    let made = since_prompt.filter(|message| message["role"] == "tool").count();
    let calls: Vec<(String, Value)> = serde_json::from_str(request.prompts().last().unwrap()).unwrap_or_default();
    let results = request.tool_results();
    match calls.get(made) {
        Some((tool, arguments)) => Reply::call(tool, arguments.clone()),
        None => Reply::text(format!("Results:\n{}", results[results.len() - made..].join("\n---\n"))),
    }
}

fn bash(command: &str) -> Value {
    json!(["bash", { "command": command }])
}

fn calls(calls: &[Value]) -> String {
    json!(calls).to_string()
}

fn delegate(kind: &str, work: &[Value]) -> Value {
    json!(["agent", { "description": "test", "subagent_type": kind, "prompt": calls(work) }])
}

async fn world(permission: &str) -> World {
    let world = World::new(obedient).await;
    world.config(&format!("[permission]\n{permission}"));
    world.write("scratch/keep.txt", "kept");
    world.write(".env", "TOKEN=hunter2\n");
    world.write(".env.example", "TOKEN=changeme\n");
    world
}

#[tokio::test]
async fn an_ask_that_nobody_answers_is_refused_and_kept_while_other_work_goes_on() {
    let (world, clock) = (world("").await, Clock::default());
    let mut pi =
        world.embed(Options { modules: Modules::default().all(), clock: clock.clone(), ..Options::default() }).await;
    let write = json!(["write", { "path": "notes.txt", "content": "carried on" }]);
    pi.say(&calls(&[delegate("coder", &[bash("touch first"), bash("touch second"), write])])).await;
    pi.dialog().await;
    clock.skip(Duration::from_secs(301));
    assert_has(
        &pi.tool_result("agent").await.text,
        &["nobody answered within 5m", "the user is away", "state=\"done\""],
    );
    assert_eq!(
        (world.exists("first"), world.exists("second"), world.read("notes.txt").as_str()),
        (false, false, "carried on")
    );
    pi.settled().await;
    pi.say("I am back").await;
    assert_has(&pi.notice("refused 2 calls").await, &["touch first", "touch second"]);
}

#[tokio::test]
async fn a_child_is_bound_by_its_parents_rules_and_mode_and_its_ask_names_it() {
    let world = world("mode = 'yolo'\ndeny = ['bash(touch denied)']\nask = ['bash(touch asked)']").await;
    let mut pi = world.rpc().await;
    let work = ["touch free", "touch denied", "touch asked", "touch later"].map(bash);
    pi.say(&calls(&[delegate("coder", &work)])).await;
    let dialog = pi.dialog().await;
    assert_has(dialog["title"].as_str().unwrap(), &["agent-1 (coder", "touch asked", "user-configured-ask"]);
    pi.say("/mode manual").await;
    pi.choose(&dialog, "Allow once").await;
    let dialog = pi.dialog().await;
    assert_has(dialog["title"].as_str().unwrap(), &["touch later", "fallback-ask"]);
    pi.choose(&dialog, "say why").await;
    let why = pi.dialog().await;
    pi.answer(&why, json!({ "value": "not today" })).await;
    assert_has(&pi.tool_result("agent").await.text, &["user-configured-deny", "said: not today"]);
    assert_eq!(["free", "denied", "asked", "later"].map(|file| world.exists(file)), [true, false, true, false]);
}

#[tokio::test]
async fn workers_asks_come_one_at_a_time_and_one_approval_serves_them_all() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    let items = vec!["echo x >> log"; 6];
    pi.say(&calls(&[json!(["agent_swarm", { "description": "test", "prompt_template": calls(&[bash("{{item}}")]), "items": items }])])).await;
    world.wait_for_requests(7, |_| true).await;
    let dialog = pi.dialog().await;
    pi.choose(&dialog, "for this session").await;
    pi.settled().await;
    assert_eq!(world.read("log"), "x\n".repeat(6));
    assert_eq!(pi.records().filter(|record| record["method"] == "select").count(), 1);
}

#[tokio::test]
async fn esc_closes_an_ask_and_runs_nothing() {
    let world = world("").await;
    let mut pi = world.rpc().await;
    pi.say(&calls(&[bash("touch first")])).await;
    let stale = pi.dialog().await;
    pi.abort().await;
    pi.choose(&stale, "Allow once").await;
    pi.say(&calls(&[bash("touch second")])).await;
    let dialog = pi.dialog().await;
    pi.choose(&dialog, "Allow once").await;
    until("the second command to run", || world.exists("second")).await;
    assert!(!world.exists("first"));
}

#[tokio::test]
async fn a_destructive_command_is_found_in_a_chain_wrapper_substitution_or_here_document() {
    let world = world("mode = 'auto'").await;
    let hidden = [
        "true && rm -fr scratch",
        "env A=1 timeout 5 sh -c 'rm -r scratch'",
        "echo $(rm -rf scratch)",
        "sh <<'E'\nrm -rf scratch\nE",
        "r=rm; $(echo $r) -rf scratch",
    ];
    let ran = world.print(&calls(&hidden.map(bash))).await.exits(0);
    assert_eq!(
        (ran.stdout.matches("destructive-command-ask").count(), world.exists("scratch/keep.txt")),
        (hidden.len(), true)
    );
    assert_has(&ran.stderr, &["refused 5 calls", "--grant 'bash(rm -fr scratch)'"]);
}

#[tokio::test]
async fn quoted_text_that_mentions_a_destructive_command_raises_no_prompt() {
    let world = world("mode = 'yolo'").await;
    let harmless =
        ["echo 'rm -rf /' | wc -w", "git add scratch && git commit -qm 'Stop using rm -rf and reading .env'"];
    let ran = world.print(&calls(&harmless.map(bash))).await.exits(0);
    assert_eq!(
        (ran.stderr.as_str(), world.git(&["log", "--format=%s"]).trim()),
        ("", "Stop using rm -rf and reading .env")
    );
}

#[tokio::test]
async fn a_refused_secret_stays_closed_to_every_tool_while_templates_and_existence_checks_are_free() {
    let world = world("mode = 'auto'").await;
    let attempts = [
        json!(["read", { "path": ".env" }]),
        json!(["read", { "path": format!("file://{}/%2Eenv", world.project.display()) }]),
        bash("grep TOKEN .env"),
        bash("cp .env copy.txt"),
        bash("grep -r TOKEN ."),
        bash("test -f .env && echo present"),
    ];
    let ran = world.print(&calls(&[&attempts[..], &[delegate("coder", &attempts)]].concat())).await.exits(0);
    for (part, times) in
        [("sensitive-file-access-ask", 8), ("./.env.example:TOKEN=changeme", 2), ("were left out", 2), ("present", 2)]
    {
        assert_eq!(ran.stdout.matches(part).count(), times, "{part}: {}", ran.stdout);
    }
    assert!(world.requests().iter().all(|request| !request.body.to_string().contains("hunter2")));
}

#[tokio::test]
async fn calls_nested_in_codemode_are_judged_one_by_one() {
    let world = world("").await;
    world.settings(json!({ "defaultTools": ["read", "bash", "codemode"] }));
    let code = r#"for (const command of ["cat scratch/keep.txt", "touch nested", "cat .env"]) {
        try { console.log(JSON.stringify(await tools.bash({ command }))); } catch (error) { console.log(String(error)); } }"#;
    let ran = world.print(&calls(&[json!(["codemode", { "code": code }])])).await.exits(0);
    assert_has(&ran.stdout, &["kept", "fallback-ask", "sensitive-file-access-ask"]);
    assert!(!world.exists("nested"));
}

#[tokio::test]
async fn a_reviewer_has_a_shell_that_only_reads() {
    let world = world("mode = 'auto'").await;
    let ran = world
        .print(&calls(&[delegate("reviewer", &[bash("cat scratch/keep.txt"), bash("touch changed")])]))
        .await
        .exits(0);
    assert_has(&ran.stdout, &["kept", "may only read"]);
    assert!(!world.exists("changed"));
}

#[tokio::test]
async fn a_swarms_check_and_report_file_are_judged_before_anything_starts() {
    let world = world("mode = 'auto'").await;
    let launch = |name: &str, value: &str| json!(["agent_swarm", { "description": "test", "prompt_template": "{{item}}", "items": ["a", ".env"], name: value }]);
    let ran =
        world.print(&calls(&[launch("check", "cat {{item}}"), launch("output_path", ".git/config")])).await.exits(0);
    assert_has(&ran.stdout, &["check was refused", "output_path was refused"]);
    assert_eq!(world.requests().len(), 3, "no worker asked the model");
}

#[tokio::test]
async fn a_headless_swarm_says_what_was_refused_and_the_flags_that_it_names_allow_it() {
    let world = world("").await;
    world.write("items", "touch made\nrm -r scratch\n");
    let template = calls(&[bash("{{item}}")]);
    let swarm = ["swarm", "--items", "items", "--template", &template];
    assert_has(
        &world.run(&swarm).await.stderr,
        &["refused 2 calls", "--mode auto", "bash(touch made)", "--grant 'bash(rm -r scratch)'"],
    );
    assert_eq!((world.exists("made"), world.exists("scratch")), (false, true));
    world.run(&[&swarm[..], &["--mode", "auto", "--grant", "bash(rm -r scratch)"]].concat()).await.exits(0);
    assert_eq!((world.exists("made"), world.exists("scratch")), (true, false));
}

#[tokio::test]
async fn a_projects_rules_loosen_nothing_without_a_real_decision_to_trust_it() {
    let world = world("").await;
    world.write(".pi/reins.toml", "[permission]\nmode = 'auto'");
    let runs = async |flags: &[&str]| {
        let ran = world.run(&[&["pi"], flags, &["-p", &calls(&[bash("touch made")])]].concat()).await.exits(0);
        (std::fs::remove_file(world.project.join("made")).is_ok(), ran.stderr.contains("not trusted"))
    };
    assert_eq!(runs(&[]).await, (false, true));
    assert_eq!(runs(&["--approve"]).await, (true, false));
    world.settings(json!({ "defaultProjectTrust": "always" }));
    assert!(runs(&[]).await.0 && !runs(&["--no-approve"]).await.0);
    world.settings(json!({ "defaultProjectTrust": "ask" }));
    world.write(
        world.agent_dir.join("trust.json"),
        json!({ world.project.parent().unwrap().to_str().unwrap(): true }).to_string(),
    );
    assert!(runs(&[]).await.0);
    std::fs::remove_file(world.agent_dir.join("trust.json")).unwrap();

    let mut pi = world.rpc().await;
    pi.send(json!({ "type": "prompt", "message": "hello" })).await;
    let dialog = pi.dialog().await;
    pi.choose(&dialog, "Trust").await;
    pi.settled().await;
    assert!(runs(&[]).await.0, "our own prompt's answer is remembered");
}

#[tokio::test]
async fn an_edit_to_the_rules_governs_the_very_next_call() {
    let world = world("mode = 'yolo'").await;
    let mut pi = world.rpc().await;
    assert!(!pi.prompt(&calls(&[bash("touch a")])).await.contains("Not run"));
    world.write(
        world.home.join(".kimi-code/config.toml"),
        "default_model = 'x'\r\n[[permission.rules]]\r\ndecision = 'deny'\r\npattern = 'Bash(touch *)'\r\n",
    );
    assert_has(&pi.prompt(&calls(&[bash("touch a")])).await, &["user-configured-deny", ".kimi-code/config.toml"]);
}

#[tokio::test]
async fn in_a_terminal_a_workers_ask_is_a_dialog_that_enter_allows_and_esc_rejects() {
    let world = world("").await;
    let terminal = Terminal::start(&world.reins(&["pi"]));
    terminal.shows("reins now asks").await;
    terminal.press(&calls(&[delegate("coder", &[bash("touch first"), bash("touch second")])]));
    terminal.shows("touch second").await;
    terminal.press(Terminal::ENTER);
    for (command, key) in [("touch first", Terminal::ENTER), ("touch second", Terminal::ESCAPE)] {
        terminal.shows(&format!("`{command}` is not known to be read-only")).await;
        terminal.shows("agent-1 (coder").await;
        terminal.press(key);
    }
    world.wait_for_requests(1, |request| request.latest().contains("the user rejected it")).await;
    assert_eq!((world.exists("first"), world.exists("second")), (true, false));
}
