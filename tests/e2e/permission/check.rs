//! `reins check`. These commands are classified, never run.

use super::world;
use crate::support::*;

#[tokio::test]
async fn every_sample_command_gets_its_class_in_order() {
    let samples = include_str!("../../../shell/tests/cases/samples.jsonl");
    let ran = Running::start(world("").await.reins(&["check", "--json"])).feed(samples).await.finish().await.exits(0);
    let classes = |lines: &str| {
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["class"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(classes(&ran.stdout), classes(samples));
}

#[tokio::test]
async fn it_gives_the_verdict_and_why_under_the_users_rules() {
    let world = world("deny = ['bash(git push*)']").await;
    assert_has(
        &world.run(&["check", "git push"]).await.exits(0).stdout,
        &["ordinary", "deny in manual mode", "bash(git push*)"],
    );
    assert_eq!(world.run(&["check", "--json", "--mode", "yolo", "make"]).await.exits(0).json()["verdict"], "allow");
    world.run(&["check"]).await.exits(2);
}

#[tokio::test]
async fn a_bad_or_monstrous_line_is_opaque_and_the_rest_are_answered() {
    let nested = json!({ "command": format!("{}ls{}", "$(".repeat(100_000), ")".repeat(100_000)) });
    let huge = json!({ "command": "ls ".repeat(1 << 20) });
    let lines = format!("\u{feff}{{\"command\": \"ls\"}}\r\n\r\nls\n{nested}\n{huge}\n{{\"command\": \"pwd\"}}");
    let world = world("").await;
    world.write("lines", lines);
    let mut command = world.enter(std::process::Command::new("sh"));
    command.args(["-c", "\"$0\" check --json < lines", env!("CARGO_BIN_EXE_reins")]);
    let ran = Running::start(command).finish().await.exits(2);
    let answers: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        answers.iter().map(|answer| &answer["class"]).collect::<Vec<_>>(),
        ["read_only", "opaque", "opaque", "opaque", "read_only"]
    );
    assert_has(answers[1]["error"].as_str().unwrap(), &["line 3"]);
}
