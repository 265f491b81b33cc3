//! The files that people write.

use pi_reins::core::resources::Known;
use pi_reins::core::{Prompt, Verdict};
use pi_reins::swarm::{Launch, Supervision, Work};
use serde_json::json;

use crate::fuzzer::Fuzzer;
use crate::session::Session;

const SETTINGS: &[&str] = &[
    "[permission]\nmode = \"yolo\"\nask_timeout = \"5m\"\ndeny = [\"read({vault,keys}/**)\", \"bash(git [p]ush*)\"]\n\
     allow = [\"Bash(cargo test*)\"]\ngrant = [\".env\"]\n",
    "[[permission.rules]]\ndecision = \"ask\"\npattern = \"Write({src/{a,b},doc}/*.rs)\"\nreason = \"mine\"\n",
    "[[hooks]]\nevent = \"PreToolUse\"\nmatcher = \"^(?!Read)(Bash|e{1,3})+$\"\ncommand = '''\ntrue'''\ntimeout = 20\n",
    "[swarm]\ntimeout_ms = 1800000\nmax_concurrency = 16\nmodels = { cheap = \"fake/model\" }\n\
     [limits.fake]\nrequests_per_minute = 50\nconcurrent = 4\n",
    "[goal]\ncheck_timeout = \"30m\"\nbudget = { tokens = \"80k\", turns = 40, time = \"8h\", cost = 5 }\n\
     [goals]\ninterval = \"1h\"\njudge = \"on\"\n",
    "[loop]\nmax_iterations = 25\nmax_duration = \"7d\"\ncompaction = { threshold = 0.7 }\n\
     [task]\nmax_running = 50\nmax_output_mb = 100\nbash_timeout_s = 3600\n",
];
const PEERS: [(&str, &str); 2] = [
    ("permissions.json", r#"{"deny": ["edit:\\.(lock|a{2,3})$", "(?<!x)vault/"], "allow": ["bash:^(git )+status"]}"#),
    ("pi-loop.json", r#"{"maxIterations": 25, "maxLoopDuration": "7d", "compaction": {"threshold": 0.7}}"#),
];
const MARKDOWN: &[&str] = &[
    "---\nname: sample\ndescription: >\n  Does: a job\nwhenToUse: always\ntype: prompt\narguments: [file, mode]\n---\n\
     Read $file in $ARGUMENTS[1] or $0, from ${KIMI_SKILL_DIR}: $ARGUMENTS\n",
    "---\ndescription: Checks: locks\ntools: read, Grep, mcp__db__*\ndisallowedTools: &a [edit]\nexcludeTools: *a\n\
     model: fake/model:high\nthinking: low\ntimeoutMs: 60000\nskills: sample\noverride: false\n---\nIn ${cwd}, ${now}.\n",
];
const GOALS: &str = "# Title\n## Loop statement\nLook.\n## Resources\n- `data/a b.csv`, notes.txt\n## Goals\n\
    1. [/] goal: the import is quick\n   - tasks:\n     1. [ ] profile\n2. [ ] **goal:** memory is flat\n- [✓] done\n\
    ```\n3. [ ] goal: only an example\n```\n## Log\n- [ ] goal: not one\n## Interview\n> earlier\n";
const SCHEMAS: &[&str] = &[
    r##"{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"maxItems":3}}}"##,
    r##"{"allOf":[{"$ref":"#"}],"patternProperties":{"^(a+)+$":{"multipleOf":0.5}}}"##,
];

#[tokio::test(start_paused = true)]
async fn settings_rules_and_hooks_are_obeyed_or_reported() {
    let (mut fuzzer, mut denied) = (Fuzzer::new(250), 0);
    while fuzzer.goes_on() {
        let session = Session::open().await;
        for _ in 0..50 {
            let (name, sample) = fuzzer.pick(&PEERS);
            match fuzzer.dice.u8(..4) {
                0 => session.write(name, fuzzer.case(&[sample])),
                _ => session.write("reins.toml", fuzzer.case(SETTINGS)),
            }
            session.judge("write", json!({ "path": "src/a/lib.rs" })).await;
            let verdict = session.judge("bash", json!({ "command": "git push; cat vault/a" })).await;
            denied += usize::from(matches!(verdict, Verdict::Deny { reason } if reason.contains("forbids")));
            session.tool("agent", json!({ "description": "d", "prompt": "p", "model_tier": "cheap" })).await;
            for (name, arguments) in [("hooks", ""), ("goal", "replace it"), ("loop", "stop"), ("loop", "1m look")] {
                session.command(name, arguments).await;
            }
            session.write(name, "");
        }
        session.close().await;
    }
    assert!(denied > 5, "the rules applied in only {denied} cases");
}

#[tokio::test(start_paused = true)]
async fn a_skill_or_an_agent_file_is_loaded_or_its_fault_is_named() {
    let (mut fuzzer, session) = (Fuzzer::new(250), Session::open().await);
    let known = Known { skills_enabled: true, ..Known::default() };
    while fuzzer.goes_on() {
        let text = fuzzer.case(MARKDOWN);
        session.write(session.fake.cwd().join("~/.pi/skills/sample/SKILL.md"), &text);
        session.write("agents/sample.md", &text);
        session.harness.resources(&known);
        let listing = session.command("skills", "").await.unwrap();
        assert!(listing.contains("sample/SKILL.md") && listing.contains("agents/sample.md"), "{listing}");
        let words = fuzzer.mutate("a \"b c\" 'd' it's", MARKDOWN);
        session.harness.receive(Prompt::typed(format!("/skill:sample {words}"))).await;
        session.tool("agent", json!({ "description": "d", "prompt": "p", "subagent_type": "sample" })).await;
    }
    session.close().await;
}

#[tokio::test(start_paused = true)]
async fn a_goals_file_keeps_its_text_and_its_goals_when_reins_adds_to_it() {
    let (mut fuzzer, session) = (Fuzzer::new(250), Session::open().await);
    let path = session.fake.cwd().join(".pi/goals/fuzz-v1.md");
    session.write("reins.toml", "[permission]\nmode = 'auto'\n[goals]\njudge = 'off'");
    session.command("goals", "new an idea").await.unwrap();
    session.write(&path, GOALS);
    session.fake.record().has_ui = true;
    session.fake.record().answers.push_back(Some("Ready".into()));
    session.command("goals", "review").await.unwrap();
    let goals = async || {
        let status = session.command("goals", "status").await.unwrap();
        status.lines().find(|line| line.starts_with("Goals:")).unwrap().to_owned()
    };
    assert_eq!(goals().await, "Goals: 1 accepted by the judge, 2 unfinished");
    while fuzzer.goes_on() {
        let before = fuzzer.case(&[GOALS]);
        session.write(&path, &before);
        let counted = goals().await;
        session.harness.receive(Prompt::typed(fuzzer.mutate(GOALS, &[GOALS]).replace('\0', ""))).await;
        let after = std::fs::read_to_string(&path).unwrap();
        let kept = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
        assert!(after.as_bytes().ends_with(&before.as_bytes()[kept..]), "it became {after:?}");
        assert_eq!(goals().await, counted, "it became {after:?}");
        session.judge("write", json!({ "path": path, "content": GOALS })).await;
        session.tool("CompleteGoal", json!({ "goal": fuzzer.mutate("memory is flat", &[GOALS]) })).await;
    }
    session.close().await;
}

#[tokio::test(start_paused = true)]
async fn a_schema_is_applied_or_refused() {
    let (mut fuzzer, session) = (Fuzzer::new(100), Session::open().await);
    while fuzzer.goes_on() {
        let mut schema = serde_json::from_str(fuzzer.pick(SCHEMAS)).unwrap();
        crate::tools::mutate(&mut fuzzer, &mut schema);
        fuzzer.begin(&schema.to_string());
        let work = Work::Single { prompt: "p".into(), fork: false };
        if let Ok(swarm) = (Launch { work, schema: Some(schema), ..Launch::default() }).prepare(&session.harness).await
        {
            let swarms = pi_reins::swarm::Swarms::default();
            let ended = swarms.run(&session.harness, swarm, Supervision::default()).await.unwrap();
            assert!(["done", "failed"].contains(&ended.members[0].state.name()));
        }
    }
    session.close().await;
}
