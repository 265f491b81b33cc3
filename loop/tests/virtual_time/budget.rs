//! One budget for all that a loop sets going.

use super::*;

impl Rig {
    /// Makes one request, of 100 tokens and a dollar.
    async fn spend(&self, agent: &str) -> Result<(), Refusal> {
        let seat = Seat::new(&self.harness, Agent { id: AgentId(agent.into()), ..Agent::main() });
        let request = Seat::request(&seat, Fake::model(), Purpose::Turn).await?;
        request.finish(Usage { input: 100, cost: 1.0, ..Usage::default() }, None);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_refuses_the_rest_of_the_run_and_ends_the_loop() {
    for (flag, limit) in [("--tokens 300", "300 tokens"), ("--cost 3", "$3.00"), ("--turns 2", "2 turns")] {
        let rig = Rig::new().await;
        rig.spend("main").await.unwrap();
        assert_has(&rig.run(&format!("{flag} 5m go")).await, &[&format!("Budget: {limit}")]);
        rig.fake.next_turn().await;
        for agent in ["main", "agent-1", "main"] {
            rig.spend(agent).await.unwrap();
        }
        assert!(rig.spend("agent-1").await.is_err() && rig.spend("main").await.is_err(), "{flag}");
        assert_has(&rig.notice(), &[&format!("it reached its budget of {limit}")]);
        rig.settle(0.1);
        assert_eq!((rig.pass(30).await.len(), rig.harness.quiet().await), (0, Some(3)));
        rig.start_typed_run();
        rig.spend("main").await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_the_user_typed_ends_the_loop_but_is_not_cut_short() {
    let rig = Rig::looping("--tokens 100 5m go").await;
    rig.start_typed_run();
    rig.spend("main").await.unwrap();
    rig.spend("main").await.unwrap();
    assert_has(&rig.notice(), &["reached its budget"]);
}

#[tokio::test(start_paused = true)]
async fn spend_outlasts_restarts_and_rewinds_and_leaves_out_pauses() {
    let rig = Rig::looping("--tokens 1k --time 1h 5m go").await;
    let start = rig.fake.record().pointers.clone();
    rig.spend("main").await.unwrap();
    rig.pass(10).await;
    rig.run("pause").await;
    rig.spend("main").await.unwrap();
    rig.pass(120).await;
    rig.run("resume").await;
    let rig = rig.reopen("one", MINUTE * 600).await;
    rig.spend("agent-1").await.unwrap();
    rig.harness.branch_changed(start);
    assert_has(&rig.run("status").await, &["200 tokens of 1k tokens, 1 turn, 10m 5s of 1h"]);
}

#[tokio::test(start_paused = true)]
async fn time_running_out_interrupts_a_run_that_makes_no_request() {
    let rig = Rig::looping("--time 20m 5m go").await;
    rig.fake.next_turn().await;
    rig.pass(14).await;
    assert_eq!(rig.fake.record().interrupts, 0);
    rig.pass(1).await;
    assert_eq!(rig.fake.record().interrupts, 1);
    assert_has(&rig.notice(), &["budget of 20m"]);
}

#[tokio::test(start_paused = true)]
async fn a_cost_budget_admits_no_model_without_a_price() {
    let rig = Rig::looping("--cost 5 5m go").await;
    rig.fake.next_turn().await;
    let unpriced = ModelId { provider: "local".into(), id: "free".into() };
    let refusal = Seat::new(&rig.harness, Agent::main()).request(unpriced, Purpose::Turn).await.err().unwrap();
    assert_has(&refusal.to_string(), &["local/free has no price"]);
}

#[tokio::test(start_paused = true)]
async fn the_budget_binds_agents_that_work_on_between_runs() {
    let rig = Rig::looping("--tokens 200 5m go").await;
    rig.start_typed_run();
    rig.settle(0.1);
    rig.spend("agent-1").await.unwrap();
    rig.spend("agent-1").await.unwrap();
    assert!(rig.spend("agent-1").await.is_err() && rig.spend("agent-2").await.is_err());
}
