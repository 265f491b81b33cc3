//! Which model a member runs on.

use super::*;

/// Adds a provider whose one model is the cheapest of all.
fn add_provider(world: &World, name: &str, logged_in: bool) {
    let path = world.agent_dir.join("models.json");
    let mut models: Value = serde_json::from_str(&world.read(&path)).unwrap();
    let cost = json!({ "input": 0.01, "output": 0.01, "cacheRead": 0, "cacheWrite": 0 });
    let model = json!({ "id": "org/bargain:free", "contextWindow": 200_000, "reasoning": true, "cost": cost });
    let key = if logged_in { "none" } else { "$UNSET_KEY" };
    models["providers"][name] =
        json!({ "baseUrl": world.server.url(), "api": "openai-completions", "apiKey": key, "models": [model] });
    world.write(path, models.to_string());
}

#[tokio::test]
async fn a_member_runs_on_the_model_that_the_call_or_the_config_picks() {
    let world = World::new(cast(|_, request| Reply::text(request.model()))).await;
    add_provider(&world, "other", true);
    let mut pi = world.rpc().await;
    let configured = "[swarm.models]\ncheap = 'other/org/bargain:free'\npremium = 'mini'";
    for (config, more, expected) in [
        ("", json!({}), ["model"; 2]),
        ("", json!({ "subagent_type": "explore" }), ["model"; 2]),
        ("", json!({ "model_tier": "cheap" }), ["mini"; 2]),
        ("", json!({ "model_tier": "premium" }), ["model"; 2]),
        ("", json!({ "model": "scripted:mini", "model_tier": "premium" }), ["mini"; 2]),
        ("", json!({ "model": "barg", "model_map": { "1": "primary" } }), ["org/bargain:free", "model"]),
        (configured, json!({}), ["model"; 2]),
        (configured, json!({ "subagent_type": "explore" }), ["org/bargain:free"; 2]),
        (configured, json!({ "model_tier": "premium" }), ["mini"; 2]),
    ] {
        world.config(config);
        run(&mut pi, &swarm(&["a", "b"], more)).await.expect("body", &expected);
    }
    run(&mut pi, &agent("job deep", json!({ "model": "org/bargain:free:high" }))).await;
    assert_eq!(requests_for(&world, "deep")[0].body["reasoning_effort"], "high");
    pi.exit().await;
}

#[tokio::test]
async fn an_unavailable_model_fails_before_launch_and_is_never_swapped_for_another() {
    let world = World::new(cast(answer)).await;
    add_provider(&world, "other", true);
    let mut pi = world.rpc().await;
    run(&mut pi, &agent("job a", json!({ "model": "bargain" }))).await.expect("state", &["done"]);
    let session = pi.session_file().await;
    pi.exit().await;

    add_provider(&world, "other", false);
    world.config("[swarm.models]\ncheap = 'other/org/bargain:free'");
    let mut pi = world.reopen(&session).await;
    for (typed, named) in [
        (swarm(&["b", "c"], json!({ "model_map": { "1": "other/org/bargain:free" } })), "no available model"),
        (swarm(&["b"], json!({ "model_tier": "cheap" })), "swarm.models.cheap"),
        (agent("go on", json!({ "resume": "agent-1" })), "/login"),
    ] {
        let result = call(&mut pi, &typed).await;
        assert!(result.is_error, "{}", result.text);
        assert_has(&result.text, &["other/org/bargain:free", named]);
    }
    assert_eq!(worker_requests(&world).len(), 1);
    pi.exit().await;
}
