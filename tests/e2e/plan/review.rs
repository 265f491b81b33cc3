//! Entering plan mode, and leaving it through the review.

use super::*;

const PLAN: &str = "# Steps\n\n1. Rename the parser";

async fn under_review(world: &World, last: Value) -> (Rpc, String, Value) {
    let mut pi = world.rpc().await;
    let plan = turn_on(&mut pi).await;
    pi.say(&json!([[write("PLAN", PLAN)], last, [write("work.txt", "x")]]).to_string()).await;
    let dialog = pi.dialog().await;
    (pi, plan, dialog)
}

#[tokio::test]
async fn the_model_enters_plans_and_carries_out_the_chosen_option_in_one_run() {
    let world = World::new(obedient).await;
    // The review is the only thing that it asks.
    world.config("[permission]\nmode = \"manual\"\n");
    let mut pi = world.rpc().await;
    let options = json!([{ "label": "Fast (Recommended)", "description": "one pass" }, { "label": "Safe", "description": "two" }]);
    let exit = json!(["exit_plan_mode", { "options": options, "plan_file": "PLAN" }]);
    pi.say(&calls(&[json!(["enter_plan_mode", {}]), write("PLAN", PLAN), exit, write("work.txt", "x")])).await;
    let dialog = pi.dialog().await;
    assert_has(dialog["title"].as_str().unwrap(), &[PLAN, "one pass"]);
    assert_eq!(
        dialog["options"],
        json!(["Approve", "Fast (Recommended)", "Safe", "Revise", "Reject", "Reject and Exit"])
    );
    pi.choose(&dialog, "Safe").await;
    assert_has(&pi.tool_result("exit_plan_mode").await.text, &[PLAN, "chose the option \"Safe\""]);
    pi.settled().await;
    assert!(world.exists("work.txt"));
    let footer = pi.records().filter(|record| record["statusKey"] == "reins-plan");
    let mut footer: Vec<_> = footer.map(|record| record["statusText"].as_str()).skip_while(Option::is_none).collect();
    footer.dedup();
    assert_eq!(footer, [Some("plan"), None]);
}

#[tokio::test]
async fn a_new_conversation_pays_only_for_the_way_in() {
    let world = World::new(obedient).await;
    let mut pi = world.rpc().await;
    pi.prompt("hello").await;
    let plan = turn_on(&mut pi).await;
    pi.prompt("look around").await;
    pi.prompt("and again").await;
    pi.say("/plan off").await;
    pi.prompt("thanks").await;
    let [before, first, second, after] = &world.requests()[..] else { panic!("four requests were due") };
    let declared =
        before.body["tools"].as_array().unwrap().iter().filter(|tool| tool.to_string().contains("plan_mode"));
    let declared: Vec<_> = declared.map(Value::to_string).collect();
    assert!(matches!(&declared[..], [only] if only.contains("enter_plan_mode") && only.len() <= 280), "{declared:?}");
    assert_eq!(plan_path(first), Some(plan));
    assert!(second.messages().starts_with(first.messages()));
    assert_eq!([plan_path(before), plan_path(after)], [None, None]);
    assert!(first.tools().contains(&"exit_plan_mode") && after.tools() == first.tools());
}

#[tokio::test]
async fn revise_passes_on_the_feedback_and_keeps_the_draft_and_the_lock() {
    let world = World::new(obedient).await;
    let (mut pi, plan, dialog) = under_review(&world, json!([exit()])).await;
    pi.choose(&dialog, "Revise").await;
    let feedback = pi.dialog().await;
    pi.answer(&feedback, json!({ "value": "keep the old name" })).await;
    assert_has(&pi.tool_result("exit_plan_mode").await.text, &["keep the old name"]);
    pi.settled().await;
    assert_eq!((world.read(plan), world.exists("work.txt")), (PLAN.into(), false));
}

#[tokio::test]
async fn reject_ends_the_run_and_leaves_writes_locked() {
    let world = World::new(obedient).await;
    let (mut pi, plan, dialog) = under_review(&world, json!([exit()])).await;
    pi.choose(&dialog, "Reject").await;
    pi.settled().await;
    assert_eq!(world.requests().len(), 2);
    pi.tool_result("write").await;
    assert_locked(&world, &mut pi, &plan).await;
}

#[tokio::test]
async fn reject_and_exit_ends_the_run_even_beside_another_call() {
    let world = World::new(obedient).await;
    let (mut pi, _, dialog) = under_review(&world, json!([exit(), ["read", { "path": "PLAN" }]])).await;
    pi.choose(&dialog, "Reject and Exit").await;
    pi.settled().await;
    assert_eq!((world.requests().len(), world.exists("work.txt")), (2, false));
    pi.tool_result("write").await;
    assert_open(&mut pi).await;
}

#[tokio::test]
async fn neither_closing_the_review_nor_interrupting_the_run_approves() {
    let world = World::new(obedient).await;
    let (mut pi, _, dialog) = under_review(&world, json!([exit()])).await;
    pi.answer(&dialog, json!({ "cancelled": true })).await;
    pi.settled().await;
    pi.say(&calls(&[exit(), write("work.txt", "x")])).await;
    pi.dialog().await;
    pi.abort().await;
    pi.say("/plan status").await;
    pi.notice("Plan mode is on (writing)").await;
    assert!(!world.exists("work.txt"));
}

#[tokio::test]
async fn a_plan_that_changes_under_review_is_shown_again() {
    let world = World::new(obedient).await;
    let (mut pi, plan, dialog) = under_review(&world, json!([exit()])).await;
    world.write(&plan, "1. Something else");
    pi.choose(&dialog, "Approve").await;
    let again = pi.dialog().await;
    assert_has(again["title"].as_str().unwrap(), &["changed", "1. Something else"]);
    pi.choose(&again, "Approve").await;
    assert_has(&pi.tool_result("exit_plan_mode").await.text, &["<plan>\n1. Something else\n</plan>"]);
}

#[tokio::test]
async fn print_mode_prints_the_plan_and_changes_nothing_unless_the_mode_is_auto() {
    let world = World::new(obedient).await;
    let prompt = calls(&[write("PLAN", PLAN), exit(), write("work.txt", "x")]);
    world.config("[plan]\ndefault = true\n");
    assert_has(&world.print(&prompt).await.stderr, &[PLAN, "Nobody can approve"]);
    assert!(!world.exists("work.txt"));
    world.config("[plan]\ndefault = true\n[permission]\nmode = \"auto\"\n");
    world.print(&prompt).await.exits(0);
    assert_has(&world.requests().last().unwrap().tool_results()[1], &["Nobody read it", PLAN]);
    assert!(world.exists("work.txt"));
}

#[tokio::test]
async fn turning_plan_mode_on_in_mid_run_tells_the_model_and_binds_its_next_call() {
    let latch = Latch::default();
    let held = latch.clone();
    let world = World::new(move |request| obedient(request).once(&held)).await;
    let mut pi = world.rpc().await;
    pi.say(&calls(&[write("work.txt", "x")])).await;
    world.wait_for_requests(1, |_| true).await;
    let plan = turn_on(&mut pi).await;
    latch.open();
    pi.settled().await;
    assert!(!world.exists("work.txt"));
    assert_has(&world.requests()[1].latest(), &["Plan mode is on", &plan]);
    assert!(world.requests()[1].tools().contains(&"exit_plan_mode"));
}

#[tokio::test]
async fn a_goal_waits_out_plan_mode_and_cannot_enter_it_itself() {
    let world = World::new(|request| match request.ends_with_tool_result() {
        false => Reply::call("enter_plan_mode", json!({})),
        true => Reply::call("goal_wait", json!({ "reason": "nothing to do" })),
    })
    .await;
    let modules = pi_reins::Modules::default().all();
    let mut pi = world.embed(reins_pi::Options { modules, ..Default::default() }).await;
    turn_on(&mut pi).await;
    pi.say("/goal tidy the parser").await;
    until("the goal to be held", || pi.harness().wakes().pending().iter().any(|pending| pending.held)).await;
    assert!(world.requests().is_empty());
    pi.say("/plan off").await;
    assert_has(&pi.tool_result("enter_plan_mode").await.text, &["nobody may be there to review"]);
}
