//! The terminal interface on real Pi.

mod dialogs;
mod editor;
mod gallery;
mod renders;
mod swarm;
mod tmux;

use crate::support::*;

/// A model whose main agent answers "begin" with `call`. `worker` plays the other agents.
async fn world(call: Reply, worker: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> World {
    World::new(move |request| match request.prompts()[0].as_str() {
        "begin" if request.latest() == "begin" => call.clone(),
        "begin" => Reply::text("That is all."),
        _ => worker(request),
    })
    .await
}

#[tokio::test]
async fn the_engine_learns_what_other_extensions_offer() {
    let world = World::new(|_| Reply::text("Hello.")).await;
    let source = r#"export default (pi) => {
        pi.registerCommand("goal", { handler() {} });
        pi.registerTool({ name: "theirs", description: "", parameters: { type: "object" }, execute() {} });
    };"#;
    world.write(world.agent_dir.join("extensions/other.js"), source);
    let pi = world.embed(reins_pi::Options { modules: pi_reins::Modules::default().all(), ..Default::default() }).await;
    let mut others = pi.harness().frontend().other_extensions().await.unwrap();
    others.retain(|other| !other.path.ends_with("reload.js"));
    let [other] = &others[..] else { panic!("{others:?}") };
    assert_eq!((other.tools.concat(), other.commands.concat()), ("theirs".into(), "goal".into()));
}
