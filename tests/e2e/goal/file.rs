//! `/goals`, from the idea to the last tick.

use super::*;

const DRAFT: &str = "# Import\n## Loop statement\nCount the rows.\n## Resources\n- the key is in `.env`; ask for credentials\n\
    ## Goals\n1. [ ] goal: there are 12 rows\n   - evidence: result.txt\n## Log\n- a private note\n## Interview\n";

/// The file that the drafting message names.
fn file_in(request: &Request) -> String {
    let rules = request.prompts().join(" ");
    rules.split_whitespace().find(|word| word.starts_with(".pi/goals/")).unwrap().into()
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({ "path": path, "content": content }))
}

fn review() -> Reply {
    Reply::call("RequestPlanReview", json!({}))
}

#[tokio::test]
async fn a_file_is_drafted_under_guard_approved_woken_and_judged() {
    let world = World::new(|request| {
        if is_judge(request) {
            return Reply::text("QUOTE result.txt: 12 rows\nVERDICT: accept");
        }
        let file = file_in(request);
        match request.tool_results().len() {
            0 => write("early.txt", "too soon"),
            1 => bash("mkdir tried"),
            2 => write(&file, DRAFT),
            3 => review(),
            4 => write("result.txt", "12 rows"),
            5 => Reply::call("edit", json!({ "path": file, "edits": [{ "oldText": "[ ]", "newText": "[✓]" }] })),
            6 => bash(&format!("sed -i 's/\\[ \\]/[x]/' {file}")),
            7 if request.latest().contains("Count the rows.") => {
                Reply::call("CompleteGoal", json!({ "goal": "12 rows" }))
            }
            _ => Reply::text("That is all for now."),
        }
    });
    let world = world.await;
    world.config("[permission]\nmode = 'auto'");
    let (mut pi, _) = embed(&world).await;
    pi.say("/goals new a faster import").await;
    assert!(pi.tool_result("write").await.is_error);
    let ask = pi.dialog().await;
    assert_has(&ask.to_string(), &["mkdir tried"]);
    pi.answer(&ask, json!({ "value": ask["options"][0] })).await;
    let ready = pi.dialog().await;
    assert_eq!(ready["options"], json!(["Ready", "Refine", "Edit", "Cancel"]));
    assert!(pi.records().any(|record| record["method"].is_string() && record.to_string().contains("a private note")));
    pi.choose(&ready, "Ready").await;
    let grants = pi.dialog().await;
    assert_has(grants["title"].as_str().unwrap(), &[":\n.env\n\n"]);
    pi.choose(&grants, "Grant").await;
    assert_has(&pi.tool_result("edit").await.text, &["Only CompleteGoal"]);
    at_rest(&pi).await;
    assert_has(&world.requests().last().unwrap().latest(), &["took back the ticks"]);
    pi.prompt("keep memory flat").await;

    let file = file_in(&world.requests()[0]);
    let id = pi.state().await["sessionId"].as_str().unwrap().to_owned();
    assert_eq!(file, format!(".pi/goals/{}-v1.md", &id[id.len() - 6..]));
    world.write(&file, world.read(&file).replace("# Import", "# Edited by hand").replace('\n', "\r\n"));
    pi.harness().clock().skip(HOUR);
    pi.notice("is finished").await;
    assert_eq!(at_rest(&pi).await, None);
    assert!(world.requests().iter().any(|request| request.latest().contains("# Edited by hand")));
    assert_has(
        &world.read(&file),
        &["1. [✓] goal: there are 12 rows\r\n", "> a faster import\r\n", "> keep memory flat\r\n"],
    );
    assert!(world.exists("tried") && !world.exists("early.txt"));
    assert!(!world.git(&["status", "--short"]).contains(".pi"));
    pi.exit().await;
}

#[tokio::test]
async fn with_nobody_to_say_ready_nothing_starts_even_in_yolo() {
    let world = World::new(|request| match request.tool_results().len() {
        0 => write(&file_in(request), DRAFT),
        1 => review(),
        2 => write("result.txt", "12 rows"),
        _ => Reply::text(request.tool_results()[1].clone()),
    });
    let world = world.await;
    assert_has(&world.print("/goals new a faster import").await.exits(0).stdout, &["/goals review"]);
    assert!(!world.exists("result.txt"));
}
