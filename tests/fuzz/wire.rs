//! The engine's end of the pipe, with the test as a bridge that has gone wrong.

use std::sync::Arc;

use pi_reins::pi::{Options, TESTED_VERSION, bridge, serve};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use crate::fuzzer::Fuzzer;

const LAST_CALL: u64 = 77_777;

fn reports() -> Vec<Value> {
    let usage = json!({ "input": 9, "output": 2, "cache_read": 0, "cache_write": 0, "cost": 0.5, "estimated": false });
    let fault = |message: &str| json!({ "message": message, "status": 429, "retry_after": "2", "retry_after_ms": null, "retryable": true });
    let mut worded = fault("429 try again in 1h2m3.5s, or regain access on 2031-01-01 at 00:00 UTC");
    worded["retry_after"].take();
    let model = json!({ "provider": "p", "id": "m" });
    let call = json!({ "id": "c", "tool": "read", "input": { "path": "a/../b" } });
    vec![
        json!({ "op": "check_call", "agent": "main", "call": call }),
        json!({ "op": "call_ended", "agent": "main", "call_id": "c", "succeeded": true, "output": "1 line" }),
        json!({ "op": "begin_run", "automatic": true }),
        json!({ "op": "responded", "text": "t", "calls": [call] }),
        json!({ "op": "request", "ticket": 1, "agent": "main", "model": model, "purpose": "turn" }),
        json!({ "op": "retry", "ticket": 1, "usage": usage, "fault": worded }),
        json!({ "op": "finish", "ticket": 1, "usage": usage, "fault": fault("quota") }),
        json!({ "op": "warmed", "model": model, "usage": usage }),
        json!({ "op": "settled", "ending": { "kind": "completed" }, "context_used": 0.5 }),
        json!({ "op": "settled", "ending": { "kind": "failed", "fault": worded, "overflow": false }, "context_used": 1 }),
        json!({ "op": "branch_changed", "pointers": { "goal": "r1" } }),
        json!({ "op": "run_tool", "key": "k", "call": { "id": "c", "tool": "get_goal", "input": {} } }),
        json!({ "op": "run_command", "name": "goal", "arguments": "replace --tokens 80k it" }),
    ]
}

struct Bridge {
    to_engine: DuplexStream,
    from_engine: Lines<BufReader<DuplexStream>>,
}

impl Bridge {
    async fn send(&mut self, line: impl std::fmt::Display) {
        self.to_engine.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    /// Reads up to the answer to our call `id`. The engine's own calls get an answer that fits some of them.
    async fn answer_to(&mut self, id: u64) -> Value {
        loop {
            let line = self.from_engine.next_line().await.unwrap().expect("the engine hung up");
            let frame: Value = serde_json::from_str(&line).unwrap();
            if let Some(theirs) = frame["call"][0].as_u64() {
                let catalog = json!({ "primary": { "model": { "provider": "p", "id": "m" } }, "available": [] });
                self.send(json!({ "reply": [theirs, catalog] })).await;
            } else if frame["reply"][0] == id || frame["fail"][0] == id {
                return frame;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_engine_answers_every_call_and_outlasts_every_frame() {
    let (mut fuzzer, reports) = (Fuzzer::new(1500), reports());
    while fuzzer.goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = bridge::unpack(folder.path(), None).unwrap().with_file_name("reins.json");
        let manifest: Value = serde_json::from_slice(&std::fs::read(manifest).unwrap()).unwrap();
        let ((to_engine, input), (output, from_engine)) = (tokio::io::duplex(1 << 20), tokio::io::duplex(1 << 20));
        let modules = pi_reins::Modules::default();
        let modules = vec![Arc::new(modules.goals) as _, Arc::new(modules.pacemaker) as _];
        let engine = serve(input, output, Options { modules, ..Options::default() });
        let mut bridge = Bridge { to_engine, from_engine: BufReader::new(from_engine).lines() };
        let start = json!({
            "op": "start", "bridge": manifest["build"], "pi_version": TESTED_VERSION.to_string(), "session": "fuzz",
            "cwd": folder.path(), "agent_dir": folder.path(), "reason": "opened", "is_new": true, "title": "",
            "has_ui": false, "trust": { "flag": false, "has_protected_files": false, "approve_given": false },
            "main": pi_reins::core::MainState::default(), "pointers": {},
        });
        bridge.send(json!({ "call": [0, start] })).await;
        let hello = bridge.answer_to(0).await;
        assert!(hello["reply"].is_array(), "{hello}");
        for id in 1..=300 {
            let mut report = reports[fuzzer.dice.usize(..reports.len())].clone();
            if fuzzer.dice.u8(..4) == 0 {
                let frames = [json!({ "note": report }), json!({ "reply": [id, report] }), json!({ "cancel": id })];
                let frames = frames.map(|frame| frame.to_string());
                bridge.send(fuzzer.case(&frames.each_ref().map(String::as_str))).await;
                continue;
            }
            if fuzzer.dice.bool() {
                crate::tools::mutate(&mut fuzzer, &mut report);
            }
            fuzzer.begin(&report.to_string());
            bridge.send(json!({ "call": [id, report] })).await;
            bridge.send(json!({ "cancel": id })).await;
            bridge.answer_to(id).await;
        }
        bridge.send(json!({ "call": [LAST_CALL, reports[0]] })).await;
        assert_eq!(bridge.answer_to(LAST_CALL).await["reply"][1]["verdict"], "allow");
        drop(bridge);
        engine.ended().await;
    }
}
