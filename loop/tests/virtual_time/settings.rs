//! `pi-loop.json` and `[loop]`.

use serde_json::{Value, json};

use super::*;

const PEERS: &str = r#"{
  "maxIterations": null, "maxLoopDuration": "2D", "pokePreamble": "Once more:", "theme": "dark",

  "compaction": {"threshold": 0.5, "instructions": "Be brief", "theirs": 1}
}"#;

impl Rig {
    async fn settings(&self) -> String {
        self.fake.record().has_ui = false;
        let shown = self.run("settings").await;
        self.fake.record().has_ui = true;
        shown
    }

    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.fake.agent_dir().join(name)).ok()
    }
}

#[tokio::test(start_paused = true)]
async fn the_peers_file_reads_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", PEERS.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [PEERS.as_bytes(), windows.as_bytes(), &utf16] {
        let rig = Rig::new().await;
        rig.write("pi-loop.json", bytes);
        assert_has(&rig.settings().await, &["Cap on wakes: unlimited", "Expire after: 2d", "threshold: 50%"]);
        rig.run("5m go").await;
        assert!(rig.pass_with_context(5, 0.5).await[0].starts_with("Loop iteration 1, every 5m. Once more:\n\ngo"));
        assert_eq!(rig.fake.record().compactions, ["Be brief"]);
    }
}

#[tokio::test(start_paused = true)]
async fn our_table_overrides_the_peers_file_key_by_key() {
    let rig = Rig::new().await;
    rig.write("pi-loop.json", PEERS);
    rig.write("reins.toml", "[loop]\nmax_iterations = 4\npoke_preamble = ''\ncompaction.continuation = false");
    let shown = ["Cap on wakes: 4", "Expire after: 2d", "preamble: built in", "threshold: 50%", "a compaction: off"];
    assert_has(&rig.settings().await, &shown);
}

#[tokio::test(start_paused = true)]
async fn a_broken_file_is_named_by_line_and_starts_no_loop_but_stops_none() {
    let table = [
        ("pi-loop.json", "{\n\"maxIterations\": 0}", "pi-loop.json:2: \"0\" is not a number of wakes"),
        ("pi-loop.json", "{\n\n\"compaction\": {\"threshold\": 70}}", "pi-loop.json:3: \"70\" is not a threshold"),
        ("pi-loop.json", "{", "pi-loop.json:1: "),
        ("reins.toml", "[loop]\nmax_duration = '7'", "reins.toml:2: \"7\" is not a length of time"),
        ("reins.toml", "[loop]\nmax_iteration = 3", "reins.toml:2: unknown field"),
    ];
    for (name, contents, fault) in table {
        let rig = Rig::looping("5m go").await;
        rig.write(name, contents);
        assert_eq!(rig.pass(5).await.len(), 1);
        assert_has(&rig.notice(), &[fault]);
        rig.run("stop").await;
        assert_has(&rig.harness.run_command("loop", "5m go").await.unwrap_err().cause, &[fault]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_file_is_made_until_a_setting_is_saved() {
    let rig = Rig::looping("5m go").await;
    rig.will_answer(&["Done"]);
    rig.run("settings").await;
    assert_eq!([rig.read("reins.toml"), rig.read("pi-loop.json")], [None, None]);
    rig.will_answer(&["Cap on wakes: 25", "lots", "unlimited", "Compaction threshold: 70%", "65%"]);
    rig.will_answer(&["Inline /loop: on", "Expire after: 7d", "36h", "Wake preamble: built in", "Again", "Done"]);
    assert_has(&rig.run("settings").await, &["Saved in"]);
    let shown = ["wakes: unlimited", "threshold: 65%", "/loop: off", "after: 36h", "preamble: Again"];
    assert_has(&rig.settings().await, &shown);
    assert_eq!(rig.read("pi-loop.json"), None);
}

#[tokio::test(start_paused = true)]
async fn a_setting_is_saved_where_it_counts_and_unknown_fields_stay() {
    let rig = Rig::new().await;
    rig.write("pi-loop.json", PEERS);
    rig.write("reins.toml", "[loop] # mine\nmax_iterations = 4\n");
    rig.will_answer(&["Cap on wakes: 4", "6", "Summary instructions: Be brief", "", "Compact early: on", "Done"]);
    rig.run("settings").await;
    assert_eq!(rig.read("reins.toml").unwrap(), "[loop] # mine\nmax_iterations = 6\n");
    let mut expected: Value = serde_json::from_str(PEERS).unwrap();
    expected["compaction"] = json!({ "threshold": 0.5, "instructions": null, "theirs": 1, "enabled": false });
    assert_eq!(serde_json::from_str::<Value>(&rig.read("pi-loop.json").unwrap()).unwrap(), expected);
}
