//! Benchmarks of reins on real Pi, beside its peers. Only the model is scripted.
//!
//! A benchmark is a file with `Arguments` and `run`, and a line in each of the two lists below.

mod away;
mod case;
mod daemon;
mod finder;
mod gate;
mod goal;
mod hooks;
mod host;
mod idle;
mod limits;
mod memory;
mod program;
mod remote;
mod rig;
mod screen;
mod skills;
mod swarm;
mod sweep;
mod table;
mod task;
mod trial;
mod undo;
mod workload;

use clap::Parser;

/// Prints tables of medians. Timings are noisy: compare within one run, on an idle machine. Needs Linux.
#[derive(Parser)]
#[command(after_help = "Example:\n  cargo build --release --workspace\n  \
    npm install --prefix peers @earendil-works/pi-coding-agent pi-subagents @moonshot-ai/kimi-code\n  \
    target/release/reins-bench swarm --peers peers --cases pi,floor,subagents --workers 16,128")]
enum Benchmark {
    /// Time and peak memory of a swarm on an instant model, where all the time is overhead
    Swarm(swarm::Arguments),
    /// Time of a swarm under limits that the provider does not state, against the ideal
    Limits(limits::Arguments),
    /// Start-up time, bytes in a request, and idle memory
    Idle(idle::Arguments),
    /// Memory after several swarms in a row in one Pi
    Memory(memory::Arguments),
    /// What the gate adds to a tool call
    Gate(gate::Arguments),
    /// Time from Pi settling to a goal's order to continue, and the engine's memory, over thousands of turns
    Goal(goal::Arguments),
    /// Time to page the end of a large log, and to list many past tasks
    Task(task::Arguments),
    /// What many skills add to start-up and to a swarm
    Skills(skills::Arguments),
    /// Time that a hook adds to its command, and that an event with no hook takes
    Hooks(hooks::Arguments),
    /// Memory, processes and CPU time of a daemon with nothing due
    Daemon(daemon::Arguments),
    /// Time from a key to the screen while a swarm streams, and time to build a frame
    Screen(screen::Arguments),
    /// Time of `reins status`, and of a brief over many events
    Away(away::Arguments),
    /// Time of a repeat snapshot, beside `git status`
    Undo(undo::Arguments),
    /// Speed, memory and accuracy of `reins find`, beside jq and rg
    Finder(finder::Arguments),
    /// Speed-up from more workers on a NATS server, and what a remote tool call adds
    Remote(remote::Arguments),
    /// Time of every command and tool through Pi, the crate and the command line, as the input grows
    Sweep(sweep::Arguments),
    /// Be the program of the `crate` case
    #[command(hide = true)]
    Host,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Swarm(arguments) => swarm::run(arguments).await,
        Benchmark::Limits(arguments) => limits::run(arguments).await,
        Benchmark::Idle(arguments) => idle::run(arguments).await,
        Benchmark::Memory(arguments) => memory::run(arguments).await,
        Benchmark::Gate(arguments) => gate::run(arguments).await,
        Benchmark::Goal(arguments) => goal::run(arguments).await,
        Benchmark::Task(arguments) => task::run(arguments).await,
        Benchmark::Skills(arguments) => skills::run(arguments).await,
        Benchmark::Hooks(arguments) => hooks::run(arguments).await,
        Benchmark::Daemon(arguments) => daemon::run(arguments).await,
        Benchmark::Screen(arguments) => screen::run(arguments).await,
        Benchmark::Away(arguments) => away::run(arguments).await,
        Benchmark::Undo(arguments) => undo::run(arguments).await,
        Benchmark::Finder(arguments) => finder::run(arguments).await,
        Benchmark::Remote(arguments) => remote::run(arguments).await,
        Benchmark::Sweep(arguments) => sweep::run(arguments).await,
        Benchmark::Host => host::run().await,
    }
}
