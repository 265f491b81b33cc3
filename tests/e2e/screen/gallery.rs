//! Every state of every view that the engine draws, filled with awkward text.

use std::time::Duration;

use jiff::Timestamp;
use pi_reins::tui::browser::{Browser, Entry};
use pi_reins::tui::swarm::Board;
use pi_reins::tui::{Chooser, Spinner, TICK, card, footer};
use reins_core::glance::{MemberGlance, Phase, SwarmGlance};
use reins_core::terminal::{Card, Choice, Key, Viewport};
use reins_core::view::{Line, Role};
use reins_core::{AgentId, Usage};
use serde_json::json;

const PHASES: [Phase; 6] = [Phase::Running, Phase::Done, Phase::Failed, Phase::Pending, Phase::Parked, Phase::Aborted];

fn awkward() -> String {
    format!("日本語 cafe\u{301} 👨‍👩‍👧\t\x1b[31mred\x1b]8;;https://example.com\x07 link\r\n{}", "long".repeat(60))
}

/// Each frame has the name of its state.
pub fn frames(viewport: &Viewport) -> Vec<(String, Vec<Line>)> {
    let items =
        ["mode", "plan", "goal", "loop", "tasks", "inbox"].map(|key| (key.to_owned(), format!("{key} {}", awkward())));
    let frames = vec![("footer".into(), footer(&items.into(), viewport))];
    [frames, swarms(viewport), browsers(viewport), choosers(viewport), cards(viewport)].concat()
}

fn swarm(number: u32, size: usize, phase: impl Fn(usize) -> Phase) -> SwarmGlance {
    let member = |at: usize| MemberGlance {
        agent: AgentId(format!("agent-{}", at + 1)),
        kind: "coder".into(),
        label: awkward(),
        model: "scripted/model".into(),
        phase: phase(at),
        detail: None,
        started: None,
        ended: None,
        tool_calls: at as u32 % 9,
        usage: Usage::default(),
        answer: String::new(),
        transcript: Default::default(),
    };
    let members = (0..size).map(member).collect();
    SwarmGlance { number, description: awkward(), is_running: true, in_background: false, members }
}

fn swarms(viewport: &Viewport) -> Vec<(String, Vec<Line>)> {
    let mut frames = Vec::new();
    let mut shoot = |name: String, board: &Board, tick: u32| frames.push((name, board.frame(viewport, TICK * tick)));
    for size in [1, 12, 40, 128] {
        let mut board = Board::default();
        board.goal = Some(awkward());
        board.follow(swarm(1, size, |at| PHASES[at % 6]), Duration::ZERO);
        shoot(format!("swarm of {size}"), &board, 0);
        board.follow(swarm(2, 3, |_| Phase::Pending), Duration::ZERO);
        shoot(format!("swarm of {size} and another"), &board, 0);
    }
    for phase in PHASES {
        let mut board = Board::default();
        board.follow(swarm(1, 2, |_| Phase::Running), Duration::ZERO);
        board.follow(SwarmGlance { is_running: phase == Phase::Parked, ..swarm(1, 2, |_| phase) }, Duration::ZERO);
        (0..3).for_each(|tick| shoot(format!("swarm ending {phase:?}, frame {tick}"), &board, tick));
    }
    for (name, spinner) in Spinner::NAMED {
        let mut board = Board::default();
        board.spinner = spinner;
        board.follow(swarm(1, 1, |_| Phase::Running), Duration::ZERO);
        (0..spinner.frames().count() as u32)
            .for_each(|tick| shoot(format!("{name} spinner, frame {tick}"), &board, tick));
    }
    frames
}

fn browsers(viewport: &Viewport) -> Vec<(String, Vec<Line>)> {
    let now = Timestamp::from_second(90_000).unwrap();
    let entry = |at: usize| Entry {
        id: format!("agent-{at}"),
        label: awkward(),
        phase: PHASES[at % 6],
        started: Timestamp::from_second(at as i64).ok(),
        ended: None,
        is_live: at.is_multiple_of(6),
        is_agent: at != 1,
        detail: Some(awkward()),
        facts: vec![("swarm", awkward()), ("used", "3 tool calls".into())],
    };
    let mut frames = vec![("empty browser".into(), Browser::default().frame(viewport, now, Some(5)))];
    for (size, keys) in
        [(6, ""), (60, ""), (60, "G"), (6, "j"), (6, "\t"), (6, "s"), (6, "Gs"), (6, "Gm"), (6, "o"), (6, "og")]
    {
        let mut browser = Browser::default();
        browser.set_entries((0..size).map(entry).collect());
        browser.set_output(Line::all(&awkward().repeat(12), Role::ToolOutput));
        for key in keys.chars() {
            browser.frame(viewport, now, None);
            browser.press(if key == '\t' { Key::Tab } else { Key::Char(key) }, TICK);
        }
        frames.push((format!("browser of {size} after {keys:?}"), browser.frame(viewport, now, Some(60))));
    }
    frames
}

fn choosers(viewport: &Viewport) -> Vec<(String, Vec<Line>)> {
    let short = Choice { title: "Which?".into(), options: vec!["one".into(), "二".into()], ..Choice::default() };
    let long = Choice { title: awkward().repeat(5), options: vec![awkward(); 30], ..Choice::default() };
    let document = Some(format!("# Plan\n```\ncode\n```\n{}", awkward().repeat(20)));
    let choices = [
        ("picker", short.clone()),
        ("picker of several", Choice { several: true, ..short.clone() }),
        ("long picker", Choice { several: true, ..long.clone() }),
        ("review", Choice { document: document.clone(), ..short }),
        ("long review", Choice { document, ..long }),
    ];
    let mut frames = Vec::new();
    for (name, choice) in choices {
        let mut chooser = Chooser::new(choice);
        for (key, left) in [(Key::Char(' '), None), (Key::Down, Some(60)), (Key::End, Some(3))] {
            chooser.press(key);
            frames.push((format!("{name} after {key:?}"), chooser.frame(viewport, left).1));
        }
    }
    frames
}

/// An expanded card is as long as its text, and scrolls with the transcript.
fn cards(viewport: &Viewport) -> Vec<(String, Vec<Line>)> {
    let (text, item) = (awkward(), awkward().replace(['\r', '\n'], ""));
    let member = |state| {
        format!(
            "<member id=\"agent-1\" item=\"{item}\" state=\"{state}\" turns=\"2\">\n<error>{text}</error>\n</member>\n"
        )
    };
    let report = format!(
        "<swarm id=\"swarm-1\" status=\"partial\">\n{}<totals>2</totals>\n</swarm>",
        ["done", "failed"].map(member).concat()
    );
    let cards = [
        Card::Call {
            tool: "agent_swarm".into(),
            input: json!({ "description": text, "items": [text, "b"], "run_in_background": true }),
        },
        Card::Call { tool: "get_goal".into(), input: json!(null) },
        Card::Result { text: report.clone(), is_error: false },
        Card::Result { text: json!({ "goal": { "objective": text } }).to_string(), is_error: false },
        Card::Result { text: text.repeat(5), is_error: true },
        Card::Message {
            topic: "task".into(),
            text: format!("<task state=\"completed\" id=\"task-1\">\n{report}\n</task>"),
        },
        Card::Message { topic: "goal".into(), text },
    ];
    let states = cards.iter().enumerate().flat_map(|card| [(card, "collapsed"), (card, "expanded")]);
    states
        .map(|((at, it), state)| (format!("{state} card {at}"), card::draw(it, viewport, state == "expanded")))
        .collect()
}
