//! Slash commands' arguments: flags, budgets, intervals and cron expressions.

use pi_reins::core::Prompt;
use pi_reins::cron::Schedule;

use crate::fuzzer::Fuzzer;
use crate::session::Session;

/// Commands that take a path are left out, since a mutated one could lead out of the scratch folder.
const COMMANDS: &[(&str, &[&str])] = &[
    (
        "goal",
        &[
            "--tokens 80k --turns 40 --time 1h30m --cost $5.50 --check 'make test' fix it in 2 hours for $3",
            "replace --criterion=\"it is \\\"done\\\"\" --tokens 1,500 --time 8h -- pause the build",
            "add --high --turns 3 another",
            "budget 40 turns",
            "budget 1.5 hours",
            "resume --cost 9",
            "edit new words",
            "prioritize 1",
            "drop 1",
            "skip",
            "pause",
            "cancel",
        ],
    ),
    ("goals", &["new --time 2h --tokens 1.5m an idea", "every 90m", "judge fake/model", "resume --turns 5", "clear"]),
    ("loop", &["--max 8 --for 8h --compact-at 65% 15m look", "--max=unlimited --time 2d 30s -- 5m", "24d x", "stop"]),
    (
        "cron",
        &[
            "add */15 8-18 1,15 jan-mar mon-fri list the failures",
            "add --once --tz Europe/Berlin --cost 2 '30 2 29 2 *' leap",
            "add @daily tidy",
            "pause 3fa91c07",
            "history 1",
            "list",
        ],
    ),
    ("plan", &["on", "off", "clear"]),
    ("mode", &["manual", "auto", "status"]),
    ("swarm", &["off", "on", "resume", "status"]),
    ("cancel", &["--force"]),
    ("tasks", &["stop bg-12345678", "bg-1"]),
];

#[tokio::test(start_paused = true)]
async fn a_slash_command_is_obeyed_or_refused() {
    let (mut fuzzer, mut obeyed) = (Fuzzer::new(1200), 0);
    while fuzzer.goes_on() {
        let session = Session::open().await;
        for _ in 0..60 {
            let among = fuzzer.pick(&[1, 4, 4, COMMANDS.len()]);
            let (name, samples) = fuzzer.pick(&COMMANDS[..among]);
            let arguments = fuzzer.case(samples);
            if name == "loop" && fuzzer.dice.bool() {
                session.harness.receive(Prompt::typed(format!("tidy `/loop 1m` up /loop {arguments}"))).await;
            } else if session.command(name, &arguments).await.is_some() {
                obeyed += 1;
                session.pass_time().await;
            }
        }
        // Whatever was accepted can be read back.
        let modules = pi_reins::Modules::default().all();
        session.fake.record().notices.clear();
        let reopened = session.fake.open("fuzz", pi_reins::core::StartReason::Restarted, modules).await;
        let complaints = Vec::from_iter(session.fake.record().notices.drain(..).filter(|it| it.starts_with("reins:")));
        assert_eq!(complaints, [""; 0]);
        reopened.shut_down().await;
    }
    assert!(obeyed > 100, "only {obeyed} cases got past the parsers");
}

#[test]
fn a_cron_expression_is_refused_or_has_times_that_rise() {
    let samples = ["*/15 8-18/2 1,15 jan-mar mon-fri", "30 2 29 2 *", "59 23 31 12 7", "* * 30 1-4 sat-sun", "@weekly"];
    let (mut fuzzer, mut scheduled) = (Fuzzer::new(1500), 0);
    while fuzzer.goes_on() {
        let zone = fuzzer.pick(&["UTC", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia"]);
        let Ok(schedule) = Schedule::new(&fuzzer.case(&samples), Some(zone)) else { continue };
        let from = jiff::Timestamp::from_second(fuzzer.dice.i64(0..4_000_000_000)).unwrap();
        let times = Vec::from_iter([from].into_iter().chain(schedule.after(from).take(3)));
        assert!(times.len() == 4 && times.is_sorted_by(|a, b| a < b), "{}: {times:?}", schedule.in_words());
        scheduled += 1;
    }
    assert!(scheduled > 100, "only {scheduled} cases were schedules");
}
