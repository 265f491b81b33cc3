//! The `reins` program, run as a user would.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::*;

/// A model that says all the prompts back.
async fn echo() -> World {
    World::new(|request| Reply::text(request.prompts().join(" "))).await
}

fn plain_pi(world: &World, arguments: &[&str]) -> Command {
    let mut command = world.enter(pi().bare());
    command.args(arguments);
    command
}

#[tokio::test]
async fn arguments_stdio_and_the_exit_status_pass_straight_through_to_pi() {
    let world = echo().await;
    let ran = Running::start(world.reins(&["pi", "--model", "mini", "-p", "it's $HOME"])).feed("piped").await;
    assert_has(&ran.finish().await.exits(0).stdout, &["piped", "it's $HOME"]);
    assert_eq!(world.requests()[0].model(), "mini");

    for (arguments, code) in [(&["--version"][..], 0), (&["list"], 0), (&["--model", "absent/none", "-p", "hello"], 1)]
    {
        let plain = Running::start(plain_pi(&world, arguments)).finish().await.exits(code);
        assert_eq!(world.run(&[&["pi"], arguments].concat()).await.exits(code).stdout, plain.stdout);
    }
    assert_has(&world.run(&["pi", "--help"]).await.exits(0).stdout, &["--mode", "--extension"]);
}

#[tokio::test]
async fn a_conversation_survives_a_reload_and_reopening() {
    let world = echo().await;
    let mut pi = world.rpc().await;
    assert_eq!(pi.prompt("one").await, "one");
    let engine = pi.engine_pid();
    pi.reload().await;
    assert_eq!(pi.prompt("two").await, "one two");
    assert!(!is_alive(engine) && is_alive(pi.engine_pid()));
    let session = pi.session_file().await;
    pi.exit().await;

    let options = reins_pi::Options { modules: pi_reins::Modules::default().all(), ..Default::default() };
    let mut pi = world.embed_with(options, &["--session", &session]).await;
    assert_eq!(pi.prompt("three").await, "one two three");
    pi.exit().await;
}

#[tokio::test]
async fn install_makes_plain_pi_load_reins_and_uninstall_undoes_it() {
    let world = echo().await;
    let plain_pi_has_swarms = async || {
        Running::start(plain_pi(&world, &["-p", "hello"])).finish().await.exits(0);
        world.requests().last().unwrap().tools().contains(&"agent_swarm")
    };
    let settings = world.read(world.agent_dir.join("settings.json"));
    for _ in 0..2 {
        world.run(&["install"]).await.exits(0);
    }
    assert!(plain_pi_has_swarms().await);
    assert_has(&world.run(&["uninstall"]).await.exits(0).stdout, &["Removed"]);
    assert!(!plain_pi_has_swarms().await);
    assert_has(&world.run(&["uninstall"]).await.exits(0).stdout, &["not installed"]);
    assert_eq!(world.read(world.agent_dir.join("settings.json")), settings);
}

#[tokio::test]
async fn uninstalling_leaves_the_agent_folder_as_it_was_and_its_sessions_open_in_plain_pi() {
    let world = echo().await;
    let listing = || {
        let entries = fs::read_dir(&world.agent_dir).unwrap().map(|entry| entry.unwrap().path());
        entries.map(|path| (path.clone(), fs::read(path).ok())).collect::<BTreeMap<_, _>>()
    };
    let before = listing();
    world.run(&["install"]).await.exits(0);
    world.run(&["uninstall"]).await.exits(0);
    assert_eq!(listing(), before);

    world.run(&["install"]).await.exits(0);
    Running::start(plain_pi(&world, &["-p", "/plan on", "one"])).finish().await.exits(0);
    assert_has(&world.run(&["uninstall"]).await.exits(0).stdout, &["stored work is kept"]);
    let ran = Running::start(plain_pi(&world, &["--continue", "-p", "two"])).finish().await.exits(0);
    assert_has(&ran.stdout, &["one", "two"]);
    assert_eq!(ran.stderr, "");
}

#[tokio::test]
async fn a_bridge_of_another_version_says_so_even_if_it_speaks_differently() {
    let world = echo().await;
    world.run(&["install"]).await.exits(0);
    let version = env!("CARGO_PKG_VERSION");
    for (file, new, old) in [("reins.json", &*format!("\"{version}+"), "\"0.0.1+"), ("bundle.cjs", "pi_version", "pi")]
    {
        let path = world.agent_dir.join("extensions/reins").join(file);
        assert_has(&world.read(&path), &[new]);
        world.write(&path, world.read(&path).replace(new, old));
        let ran = Running::start(plain_pi(&world, &["-p", "hello"])).finish().await.exits(1);
        assert_has(&ran.stderr, &["is version 0.0.1+", &format!("program is {version}+"), "reins install"]);
    }
    assert_eq!(world.requests().len(), 0);
}

#[tokio::test]
async fn bash_completes_commands_and_flags_but_not_hidden_ones() {
    let world = echo().await;
    world.write("completions", world.run(&["completions", "bash"]).await.exits(0).stdout);
    for (typed, offered) in [("reins sw", "swarm"), ("reins goal --che", "--check"), ("reins en", "")] {
        let script = format!(
            "source completions; COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _reins reins ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let mut bash = world.enter(Command::new("bash"));
        bash.args(["-c", &script]);
        assert_eq!(Running::start(bash).finish().await.exits(0).stdout.trim(), offered);
    }
    assert_has(&world.run(&["completions", "csh"]).await.exits(2).stderr, &["fish", "zsh"]);
}

#[tokio::test]
async fn no_color_turns_colour_off_even_where_it_is_forced() {
    let world = echo().await;
    for no_color in ["", "1"] {
        let mut command = world.reins(&["swram"]);
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        assert_eq!(Running::start(command).finish().await.exits(2).stderr.contains('\x1b'), no_color.is_empty());
    }
}

#[tokio::test]
async fn a_warning_reaches_a_private_log_without_its_secret() {
    let world = echo().await;
    let key = format!("sk-{}", "a1B2c3D4e5".repeat(3));
    world.config(&format!("[limits.scripted]\nconcurrent = \"{key}\""));
    world.print("hello").await.exits(0);
    let log = world.agent_dir.join("reins/engine.log");
    assert_has(&world.read(&log), &["WARN", "reins.toml:2", "[masked]"]);
    assert!(!world.read(&log).contains(&key));
    assert_eq!(log.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn an_extension_of_the_users_own_with_the_same_name_is_left_alone() {
    let world = echo().await;
    let own = world.agent_dir.join("extensions/reins/index.ts");
    world.write(&own, "mine");
    for command in ["install", "uninstall"] {
        assert_has(&world.run(&[command]).await.exits(1).stderr, &["was not made by", "help:"]);
    }
    assert_eq!(world.read(own), "mine");
}

#[tokio::test]
async fn a_bridge_loaded_twice_runs_once() {
    let world = echo().await;
    world.run(&["install"]).await.exits(0);
    let mut pi = world.rpc().await;
    for _ in 0..2 {
        pi.prompt("hello").await;
        assert_eq!(children(pi.pid(), |word| word == "engine").len(), 1);
        assert_eq!(world.requests().last().unwrap().tools().iter().filter(|tool| **tool == "agent_swarm").count(), 1);
        pi.say("/swarm-status").await;
        pi.notice("Swarm is on").await;
        pi.reload().await;
    }
    assert!(!pi.notices().concat().contains("another process"), "{:?}", pi.notices());
    pi.exit().await;
}

#[tokio::test]
async fn with_the_engine_gone_for_good_nothing_is_sent_and_the_remedy_is_named() {
    let world = echo().await;
    world.run(&["install"]).await.exits(0);
    let manifest = world.agent_dir.join("extensions/reins/reins.json");
    let mut moved: Value = serde_json::from_str(&world.read(&manifest)).unwrap();
    moved["engine"] = json!(world.home.join("moved"));
    world.write(manifest, moved.to_string());
    let ran = Running::start(plain_pi(&world, &["-p", "hello"])).finish().await.exits(1);
    assert_has(&ran.stderr, &["reins install", "reins uninstall"]);
    assert_eq!(world.requests().len(), 0);
}

#[tokio::test]
async fn a_missing_or_old_pi_gets_a_message_with_the_remedy() {
    let world = echo().await;
    world.write("old/package.json", r#"{"name": "@earendil-works/pi-coding-agent", "version": "0.70.0"}"#);
    world.write("old/cli.js", "");
    fs::set_permissions(world.project.join("old/cli.js"), fs::Permissions::from_mode(0o755)).unwrap();
    for (program, parts) in [
        ("./absent", ["REINS_PI", "unset it"]),
        ("./old/cli.js", ["0.70.0 is too old", "npm install -g"]),
        ("", ["Pi is not installed", "npm install -g"]),
    ] {
        let mut command = world.reins(&["pi", "-p", "hello"]);
        command.env("REINS_PI", program).env("PATH", &world.home).env("REINS_DATA_DIR", world.home.join("data"));
        assert_has(&Running::start(command).finish().await.exits(1).stderr, &parts);
    }
}

#[tokio::test]
async fn every_command_has_help_with_an_example_and_bad_usage_exits_two() {
    let world = echo().await;
    let help = world.run(&["--help"]).await.exits(0).stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"swarm"), "{help}");
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert_has(&world.run(&["help", command]).await.exits(0).stdout, &["Example"]);
    }
    assert_has(&world.run(&["swram"]).await.exits(2).stderr, &["swarm"]);
}

#[tokio::test]
async fn the_demo_succeeds_and_says_that_its_model_is_scripted() {
    let world = echo().await;
    assert_has(&world.run(&["demo"]).await.exits(0).stdout, &["script", "not an AI"]);
    assert_eq!(world.requests().len(), 0, "the demo used the user's model");
}
