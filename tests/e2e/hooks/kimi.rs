//! What Kimi Code 2.12.0 did with one hooks file and a scripted model, which reins must do as well.

use super::*;

const COMMON: &str = "hook_event_name session_id cwd client_type";
/// The other fields that it sent.
const FIELDS: [(&str, &str); 10] = [
    ("SessionStart", "source model profile"),
    ("UserPromptSubmit", "agent_id prompt is_steer"),
    ("TurnStarted", "session_title agent_id turn_id origin_kind origin_name prompt"),
    ("PreToolUse", "session_title agent_id tool_name tool_input tool_call_id"),
    ("PostToolUse", "session_title agent_id tool_name tool_input tool_call_id tool_output"),
    ("PostToolUseFailure", "session_title agent_id tool_name tool_input tool_call_id error"),
    ("SubagentStart", "session_title agent_name prompt"),
    ("SubagentStop", "session_title agent_name response"),
    ("StopFailure", "session_title agent_id error_type error_message"),
    (
        "Stop",
        "session_title agent_id turn_id step first_step_of_turn finish_reason usage response_text transcript_path \
         stop_hook_active",
    ),
];
/// The manual says why.
const LEFT_OUT: [&str; 2] = ["profile", "usage"];

const GUARD: &str = r#"case "$(cat)" in
  *exit-two*) echo no >&2; exit 2;;
  *silent-two*) exit 2;;
  *json-deny*) echo '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"no"}}';;
  *json-allow*) echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}';;
  *exit-one*) exit 1;;
  *deny-one*) echo '{"hookSpecificOutput":{"permissionDecision":"deny"}}'; exit 1;;
  *too-slow*) sleep 100; exit 2;;
esac"#;
const RAN: [(&str, bool); 8] = [
    ("plain", true),
    ("exit-two", false),
    ("silent-two", false),
    ("json-deny", false),
    ("json-allow", true),
    ("exit-one", true),
    ("deny-one", true),
    ("too-slow", true),
];

#[track_caller]
pub(super) fn assert_fields(payload: &Value, fields: &str) {
    let wanted = COMMON.split(' ').chain(fields.split(' ')).filter(|field| !LEFT_OUT.contains(field));
    assert_eq!(wanted.filter(|field| payload.get(field).is_none()).collect::<Vec<_>>(), [""; 0], "{payload}");
}

#[tokio::test]
async fn kimis_file_gets_kimis_fields_and_the_same_blocks() {
    let world = World::new(script).await;
    let rules = recorders() + &hook("PreToolUse", "Bash", GUARD) + "timeout = 3";
    world.write(world.home.join(".kimi-code/config.toml"), rules);
    let mut command = world.reins(&["pi", "-p"]);
    command.args(RAN.map(|(file, _)| bash(&format!("touch {file}")))).args([&agent("true"), "fail"]);
    Running::start(command).finish().await;
    assert_eq!(RAN.map(|(file, _)| (file, world.exists(file))), RAN);
    for (event, fields) in FIELDS {
        assert_fields(&recorded(&world, event)[0], fields);
    }
    let failure = fired(&world, "PostToolUseFailure", json!({ "tool_name": "Bash", "agent_id": "main" })).await;
    assert_eq!(failure["error"], json!({ "code": "internal", "message": "no", "retryable": false }));
}
