//! What keeps a swarm from other machines is said, and the swarm never runs here instead.

use futures::StreamExt;

use super::*;

async fn fails(world: &World, url: &str, parts: &[&str]) {
    assert_has(&spread(world, "a", &["--nats", url]).await.exits(1).stderr, parts);
    assert_eq!(world.requests().len(), 0);
}

#[tokio::test]
async fn a_server_that_is_down_or_has_no_jetstream_is_named_with_the_remedy() {
    let (mut nats, world) = (Nats::with("").await, controller().await);
    let url = nats.url.clone();
    for parts in [["JetStream is turned off", "nats-server --jetstream"], ["cannot connect to NATS", "start a server"]]
    {
        fails(&world, &url, &parts).await;
        assert_has(&world.run(&["worker", "--nats", &url]).await.exits(1).stderr, &parts);
        nats.kill();
    }
}

#[tokio::test]
async fn no_worker_or_one_of_another_version_fails_the_launch() {
    let (nats, world) = (Nats::start().await, controller().await);
    fails(&world, &nats.url, &["no worker answers", &format!("reins worker --nats {}", nats.url)]).await;

    let client = async_nats::connect(&nats.url).await.unwrap();
    let mut calls = client.subscribe("reins.roll").await.unwrap();
    client.flush().await.unwrap();
    tokio::spawn(async move {
        while let Some(call) = calls.next().await {
            let presence = r#"{"worker": "old-box", "version": "0.0.1", "has_model": true}"#;
            client.publish(call.reply.unwrap(), presence.into()).await.unwrap();
        }
    });
    fails(&world, &nats.url, &["old-box runs reins 0.0.1", "install the same version"]).await;
}

#[tokio::test]
async fn a_member_goes_only_to_a_worker_that_has_its_model() {
    let (nats, world, lacking) = (Nats::start().await, controller().await, World::new(cast(answer)).await);
    let models = lacking.agent_dir.join("models.json");
    lacking.write(&models, lacking.read(&models).replace("\"mini\"", "\"other\""));
    let lacking = Machine::in_world(lacking, &["--nats", &nats.url]).await;
    let flags = ["--nats", &nats.url, "--model", "mini"];
    assert_has(&spread(&world, "a", &flags).await.exits(1).stdout, &["no worker has credentials for scripted/mini"]);

    let _able = Machine::start(&nats, answer).await;
    assert_eq!(answers(&spread(&world, "a\nb", &flags).await.exits(0)), ["a answered", "b answered"]);
    assert_eq!(lacking.world.requests().len(), 0);
}

#[tokio::test]
async fn a_project_cannot_say_where_the_users_code_is_sent() {
    let (nats, world) = (Nats::start().await, controller().await);
    world.write(".pi/reins.toml", format!("[swarm]\nnats = '{}'", nats.url));
    assert_has(
        &spread(&world, "a", &["--approve"]).await.exits(1).stderr,
        &["only you may say where your code is sent"],
    );
    assert_eq!(world.requests().len(), 0);
}
