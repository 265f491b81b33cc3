//! `reins doctor`.

use crate::support::*;

async fn world() -> World {
    World::new(|_| Reply::text("")).await
}

fn causes(report: &Value, kind: &str) -> Vec<String> {
    report[kind].as_array().unwrap().iter().map(|finding| finding["cause"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn a_sound_set_up_passes_and_no_hook_or_request_is_made() {
    let world = world().await;
    let hooks =
        ["SessionStart", "SessionEnd"].map(|event| format!("[[hooks]]\nevent = '{event}'\ncommand = 'touch ran'\n"));
    world.config(&hooks.concat());

    assert_has(
        &world.run(&["doctor"]).await.exits(0).stdout,
        &["Pi:    1.12.0", "scripted/model", "0 faults, 0 warnings"],
    );

    assert_eq!((world.exists("ran"), world.requests().len()), (false, 0));
}

#[tokio::test]
async fn each_fault_is_named_once_with_its_file_and_line() {
    let world = world().await;
    let config = [
        "[swarm]",
        "max_concurency = 4",
        "timeout_ms = 'long'",
        "[gaol]",
        "[permission]",
        "mode = 'auto'",
        "deny = ['bsah(rm *)', 'lookup', 'mcp__shop__order']",
        "[[hooks]]",
        "event = 'PreToolUse'",
        "matcher = '^Bsah$'",
        "command = 'true'",
        "[[hooks]]",
        "event = 'Stopp'",
        "command = 'true'",
    ];
    world.config(&config.join("\r\n"));
    world.write(".pi/reins.toml", "[permission]\ndeny = [\n'a b',\n'c d']\n[task]\nmax_running = 0");
    world.write(world.agent_dir.join("skills/odd/SKILL.md"), "---\nname: odd\ndescription: Odd\ntype: odder\n---\n");
    world.write(world.agent_dir.join("agents/clerk.md"), "---\ndescription: Files\nskills: [absent]\n---\nFile.");
    let tool = |name| {
        format!(
            "pi.registerTool({{ name: '{name}', description: 'x', parameters: {{ type: 'object' }}, execute() {{}} }})"
        )
    };
    let rival = format!("export default (pi) => {{ {}; {} }}", tool("lookup"), tool("agent_swarm"));
    world.write(world.agent_dir.join("extensions/rival.js"), rival);

    let report = world.run(&["doctor", "--json"]).await.exits(1).json();

    let faults = causes(&report, "faults").join("\n");
    for fault in [
        "agent/reins.toml:2: unknown field `max_concurency`",
        "agent/reins.toml:3: invalid type",
        "agent/reins.toml:4: `gaol` is not a table",
        "agent/reins.toml:7: the rule \"bsah(rm *)\" names no tool",
        "agent/reins.toml:8: the matcher \"^Bsah$\" matches no tool",
        "agent/reins.toml:13: there is no event",
        "project/.pi/reins.toml:3: \"a b\" is not",
        "project/.pi/reins.toml:4: \"c d\" is not",
        "project/.pi/reins.toml:6: invalid value",
        "odd/SKILL.md:4: skipped",
        "clerk.md:3: there is no skill",
        "rival.js uses names",
    ] {
        assert_eq!(faults.matches(fault).count(), 1, "{fault}, in:\n{faults}");
    }
    assert!(!faults.contains("lookup") && !faults.contains("mcp__"), "{faults}");
    assert_has(&causes(&report, "warnings").concat(), &["not trusted"]);
}

#[tokio::test]
async fn a_mode_that_would_stall_and_a_folder_without_git_are_warned_of() {
    let world = world().await;
    world.config("[permission]");
    std::fs::remove_dir_all(world.project.join(".git")).unwrap();
    assert_has(&world.run(&["doctor"]).await.exits(0).stdout, &["the mode is manual", "git init", "2 warnings"]);
    assert_has(&world.run(&["doctor", "--mode", "auto"]).await.exits(0).stdout, &["1 warning"]);
}

#[tokio::test]
async fn a_missing_model_or_pi_is_a_fault_and_the_settings_are_still_checked() {
    let world = world().await;
    world.config("[swarm.models]\ncheap = 'absent'\n[plan]\ndefualt = true");
    assert_has(&world.run(&["doctor"]).await.exits(1).stdout, &["swarm.models.cheap", "absent"]);
    std::fs::remove_file(world.agent_dir.join("models.json")).unwrap();
    assert_has(&world.run(&["doctor"]).await.exits(1).stdout, &["no model with credentials", "/login"]);
    let mut doctor = world.reins(&["doctor"]);
    doctor.env("REINS_PI", "absent");
    assert_has(&Running::start(doctor).finish().await.exits(1).stdout, &["REINS_PI is absent", "reins.toml:4"]);
}
