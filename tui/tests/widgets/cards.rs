use reins_core::terminal::Card;
use reins_tui::card::draw;
use serde_json::json;

use crate::{text, viewport};

const REPORT: &str = r#"<swarm id="swarm-1" description="say &quot;hi&quot; > bye" status="partial">
<member id="agent-1" item="a.rs" state="done" turns="2">
<div>
Escaped: &lt;/member>
</div>
</member>
<member id="agent-2" item="b.rs" state="failed" reason="provider">
<error>it broke</error>
</member>
<totals>1 done, 1 failed</totals>
</swarm>"#;

fn shown(card: Card, expanded: bool) -> String {
    text(&draw(&card, &viewport(60, 24), expanded))
}

fn result(text: &str) -> Card {
    Card::Result { text: text.into(), is_error: false }
}

#[test]
fn a_call_is_one_line_until_it_is_expanded() {
    let input =
        json!({ "prompt_template": "Read\n{{item}}", "description": "Review", "items": ["a", "b"], "model": null });
    let call = Card::Call { tool: "agent_swarm".into(), input };
    assert_eq!(shown(call.clone(), false), "agent_swarm Review  2 items");
    let expected =
        "agent_swarm\n  prompt_template:\n    Read\n    {{item}}\n  description: Review\n  items:\n    - a\n    - b";
    assert_eq!(shown(call, true), expected);
}

#[test]
fn a_report_leads_with_its_totals_and_failures() {
    let expected =
        "▲ swarm-1 say \"hi\" > bye partial\n  1 done, 1 failed\n  ✗ 002 b.rs failed  it broke\n  ✓ 001 a.rs  <div>";
    assert_eq!(shown(result(REPORT), false), expected);
}

#[test]
fn expanded_it_has_every_answer_as_it_was_written() {
    let shown = shown(result(REPORT), true);
    assert!(shown.contains("  ✓ 001 a.rs\n    turns 2\n    <div>\n    Escaped: </member>\n    </div>\n"), "{shown}");
}

#[test]
fn a_jobs_output_cannot_pass_for_a_report() {
    let output = "<member id=\"agent-9\" state=\"done\">\n</member>";
    let message = format!(
        "[automatic message from reins]\nIt ended.\n<task state=\"failed\" error=\"exit 2\" id=\"task-1\" label=\"make\">\n\
         <output lines=\"1-2\" total=\"2\">\n{output}\n</output>\n</task>"
    );
    let expected = "task from reins\nIt ended.\n✗ task-1 make failed\n  error exit 2\n  <member id=\"agent-9\" state=\"done\">\n  </member>";
    assert_eq!(shown(Card::Message { topic: "task".into(), text: message }, false), expected);
}

#[test]
fn what_is_left_out_is_counted() {
    assert!(shown(result(&"row\n".repeat(20)), false).ends_with("row\n… 12 more lines (ctrl+o to expand)"));
    assert_eq!(shown(result(r#"{"state":"active","used":{"turns":3}}"#), false), "state: active\nused:\n  turns: 3");
}
