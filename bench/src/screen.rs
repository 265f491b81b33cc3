//! How quickly the terminal answers a key while a swarm streams, what a frame costs, and what runs when nothing does.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use pi_reins::core::glance::{MemberGlance, Phase, SwarmGlance};
use pi_reins::core::terminal::Viewport;
use pi_reins::core::{AgentId, Usage};
use pi_reins::tui::TICK;
use pi_reins::tui::swarm::Board;
use pty_process::blocking::Pty;
use reins_scripted::{Latch, Limits, Reply, Server};
use serde_json::json;

use crate::case::Case;
use crate::rig::{Common, Rig};
use crate::table::Table;
use crate::workload::PARENT_PROMPT;

const COLUMNS: u16 = 160;
const ROWS: u16 = 50;
const PATIENCE: Duration = Duration::from_secs(120);
/// A quick typist's pace, and no multiple of any timer's.
const BETWEEN_KEYS: Duration = Duration::from_millis(67);
const KEYS_IN_A_LINE: usize = 100;
const WORDS_IN_A_REPLY: usize = 200;
const FRAMES: u32 = 2000;
const IDLE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
    #[arg(long, default_value = "128")]
    workers: usize,
    /// Keys typed in each run
    #[arg(long, default_value = "300")]
    keys: std::num::NonZeroUsize,
    /// Words that each worker is sent in a second
    #[arg(long, default_value = "50")]
    words_per_second: std::num::NonZeroU32,
}

#[derive(Default)]
struct Run {
    idle_keys: Vec<Duration>,
    busy_keys: Vec<Duration>,
    /// While nothing went on: bytes sent to the terminal, and times that the engine woke.
    idle: [u64; 2],
}

pub async fn run(Arguments { common, workers, keys, words_per_second }: Arguments) -> Result<()> {
    let rig = Rig::new(common, &[Case::Pi])?;
    let word_interval = Duration::from_secs(1) / words_per_second.get();
    let runs = rig.sample(async |_| measure(&rig, workers, keys.get(), word_interval).await).await?;
    let runs: Vec<_> = runs.into_iter().flat_map(|(_, runs)| runs).collect();
    let table = Table::start(&["what, over all the runs together", "samples", "P50, ms", "P99, ms", "max, ms"]);
    for (what, mut times) in [
        ("key to screen, idle".into(), runs.iter().flat_map(|run| run.idle_keys.clone()).collect()),
        (format!("key to screen, {workers} workers"), runs.iter().flat_map(|run| run.busy_keys.clone()).collect()),
        (format!("frame of {workers}, built and encoded"), frame_times(workers)?),
    ] {
        times.sort();
        let at = |rank: usize| format!("{:.3}", times[(times.len() * rank).div_ceil(100) - 1].as_secs_f64() * 1000.0);
        table.row([what, times.len().to_string(), at(50), at(99), at(100)]);
    }
    let [bytes, wakings] = [0, 1].map(|at| runs.iter().map(|run| run.idle[at]).max().unwrap_or(0));
    println!("\nIn {IDLE:?} idle, at most: {bytes} bytes to the terminal, and the engine woke {wakings} times");
    Ok(())
}

/// Each worker streams a reply, reads a file, and does so again until the keys have been typed.
async fn measure(rig: &Rig, workers: usize, keys: usize, word_interval: Duration) -> Result<Run> {
    let (typed, launch) = (Latch::default(), Case::Pi.launch(workers).context("the case has no parent")?);
    let is_over = typed.clone();
    let server = Server::start(Limits::default(), move |request| match request.prompts()[0] == PARENT_PROMPT {
        true if !request.ends_with_tool_result() => launch.clone(),
        _ if is_over.is_open() => Reply::text("Finished."),
        _ => {
            // So that the workers do not all end their turns in the same instant.
            let words = WORDS_IN_A_REPLY / 2
                + request.prompts()[0].bytes().fold(0, |hash, byte| (hash * 37 + usize::from(byte)) % WORDS_IN_A_REPLY);
            Reply { word_interval, ..Reply::text("word ".repeat(words)) }
                .and_call("read", json!({ "path": format!("{}.txt", request.tool_results().len() % 30) }))
        }
    });
    let server = server.await?;
    let scratch = rig.scratch(Case::Pi, &server)?;
    (0..30).try_for_each(|file| scratch.write(format!("{file}.txt"), &format!("File {file}.\n").repeat(80)))?;
    let mut command = scratch.enter(Command::new(&rig.reins));
    command.arg("pi").env("REINS_MODE", "yolo");
    tokio::task::block_in_place(|| {
        let pi = Terminal::start(&command)?;
        pi.wait_for("\nyolo")?;
        let mut run = Run { idle_keys: pi.time_keys(keys.min(KEYS_IN_A_LINE))?, ..Run::default() };
        std::thread::sleep(IDLE / 2);
        let before = pi.activity()?;
        std::thread::sleep(IDLE);
        let after = pi.activity()?;
        run.idle = [0, 1].map(|at| after[at].saturating_sub(before[at]));
        pi.press(&format!("{PARENT_PROMPT}\r"))?;
        pi.wait_for(&format!(" {workers} working"))?;
        run.busy_keys = pi.time_keys(keys)?;
        pi.wait_for(&format!(" {workers} working")).context("some workers stopped while the keys were typed")?;
        typed.open();
        pi.wait_for(&format!(" {workers} done"))?;
        Ok(run)
    })
}

/// From the swarm's state to the bytes for the pipe.
fn frame_times(workers: usize) -> Result<Vec<Duration>> {
    let viewport = Viewport { columns: COLUMNS.into(), rows: ROWS.into(), ..Viewport::default() };
    let mut board = Board::default();
    let frame = |tick: u32| {
        let member = |at: usize| MemberGlance {
            agent: AgentId(format!("agent-{}", at + 1)),
            kind: "coder".into(),
            label: format!("src/module_{at}.rs"),
            model: "scripted/model".into(),
            phase: if (at as u32) < tick / 20 { Phase::Done } else { Phase::Running },
            detail: None,
            started: None,
            ended: None,
            tool_calls: (tick + at as u32) / 50,
            usage: Usage::default(),
            answer: String::new(),
            transcript: Default::default(),
        };
        let swarm = SwarmGlance { is_running: true, members: (0..workers).map(member).collect(), ..Default::default() };
        let started = Instant::now();
        board.follow(swarm, TICK * tick);
        std::hint::black_box(board.fingerprint(&viewport, TICK * tick));
        std::hint::black_box(serde_json::to_vec(&board.frame(&viewport, TICK * tick))?);
        Ok(started.elapsed())
    };
    (0..FRAMES).map(frame).collect()
}

/// What the program has drawn, and how many bytes that took.
type Drawn = (vt100::Parser, u64);

struct Terminal {
    pty: Arc<Pty>,
    drawn: Arc<(Mutex<Drawn>, Condvar)>,
    program: Child,
}

impl Terminal {
    fn start(command: &Command) -> Result<Self> {
        let (pty, other_end) = pty_process::blocking::open()?;
        pty.resize(pty_process::Size::new(ROWS, COLUMNS))?;
        let environment = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let inside = pty_process::blocking::Command::new(command.get_program()).args(command.get_args());
        let inside = inside.current_dir(command.get_current_dir().context("no folder")?).env_clear().envs(environment);
        let program = inside.env("TERM", "xterm-256color").spawn(other_end)?;
        let parser = vt100::Parser::new(ROWS.try_into()?, COLUMNS.try_into()?, 0);
        let terminal = Self { pty: Arc::new(pty), drawn: Arc::new((Mutex::new((parser, 0)), Condvar::new())), program };
        let (pty, drawn) = (terminal.pty.clone(), terminal.drawn.clone());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let (Ok(read @ 1..), Ok(mut seen)) = ((&*pty).read(&mut chunk), drawn.0.lock()) {
                seen.0.process(&chunk[..read]);
                seen.1 += read as u64;
                drawn.1.notify_all();
            }
        });
        Ok(terminal)
    }

    fn press(&self, keys: &str) -> Result<()> {
        Ok((&*self.pty).write_all(keys.as_bytes())?)
    }

    fn wait_for(&self, text: &str) -> Result<()> {
        let is_missing = |drawn: &mut Drawn| !drawn.0.screen().contents().contains(text);
        let waited = self
            .drawn
            .0
            .lock()
            .ok()
            .and_then(|drawn| self.drawn.1.wait_timeout_while(drawn, PATIENCE, is_missing).ok());
        let (drawn, wait) = waited.context("the terminal's reader failed")?;
        ensure!(!wait.timed_out(), "the screen never showed {text:?}:\n{}", drawn.0.screen().contents());
        Ok(())
    }

    /// Types into the editor, and leaves it empty.
    fn time_keys(&self, keys: usize) -> Result<Vec<Duration>> {
        let key = |count: usize| {
            std::thread::sleep(BETWEEN_KEYS);
            let (started, length) = (Instant::now(), (count - 1) % KEYS_IN_A_LINE + 1);
            self.press("z").and_then(|()| self.wait_for(&format!("│ {}", "z".repeat(length))))?;
            let took = started.elapsed();
            if length == KEYS_IN_A_LINE || count == keys {
                self.press("\x15").and_then(|()| self.wait_for("│   "))?;
            }
            Ok(took)
        };
        (1..=keys).map(key).collect()
    }

    /// The bytes drawn so far, and how often the engine's threads have gone to sleep.
    fn activity(&self) -> Result<[u64; 2]> {
        let mut system = sysinfo::System::new()?;
        system.refresh_processes(sysinfo::ProcessesToUpdate::All, true);
        let is_engine = |process: &&sysinfo::Process| {
            process.thread_kind().is_none() && process.parent().map(sysinfo::Pid::as_u32) == Some(self.program.id())
        };
        let engine = system.processes().values().find(is_engine).context("Pi has no engine")?.pid();
        let sleeps = |thread: std::fs::DirEntry| {
            let status = std::fs::read_to_string(thread.path().join("status")).ok()?;
            status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?.trim().parse::<u64>().ok()
        };
        let sleeps = std::fs::read_dir(format!("/proc/{engine}/task"))?.flatten().filter_map(sleeps).sum();
        Ok([self.drawn.0.lock().map_err(|_| anyhow!("the terminal's reader failed"))?.1, sleeps])
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.program.kill().and_then(|()| self.program.wait());
    }
}
