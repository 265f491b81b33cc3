use super::*;

const FILES: [&str; 5] =
    ["~/.pi/agent/AGENTS.md", "AGENTS.md", ".kimi-code/AGENTS.md", "~/.kimi-code/AGENTS.md", "~/.agents/AGENTS.md"];

#[tokio::test]
async fn each_file_reaches_every_agent_once_and_in_order_with_no_trust() {
    let world = world().await;
    for (at, file) in FILES.iter().enumerate() {
        save(&world, file, "", &format!("Rule number {at}"));
    }
    world.print(&delegate("explore", "Work")).await.exits(0);
    swarm(&world, "Do {{item}}", &[]).await.exits(0);
    assert_eq!(world.requests().len(), 4);
    for request in world.requests() {
        let order: String = request.system().split("Rule number ").skip(1).map(|rest| &rest[..1]).collect();
        assert_eq!(order, "01234");
    }
}

#[tokio::test]
async fn the_strict_word_in_one_of_kimis_files_refuses_a_destructive_command() {
    for file in &FILES[2..] {
        let world = world().await;
        save(&world, file, "", "# @destructive-ask-always");
        world.write("scratch/kept", "");
        let mut pi = world.rpc().await;
        let answer = pi.prompt(&json!(["bash", { "command": "rm -rf scratch" }]).to_string()).await;
        assert_has(&answer, &["AGENTS.md"]);
        assert!(world.exists("scratch/kept"));
        pi.exit().await;
    }
}
