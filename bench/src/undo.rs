//! What a snapshot of a large repository costs, beside `git status`. Each is a whole process, start-up included.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::table::{Table, median};

const FILES_IN_A_FOLDER: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value = "50000")]
    files: usize,
    /// Runs behind each median
    #[arg(long, default_value = "15")]
    runs: NonZeroUsize,
}

pub async fn run(Arguments { files, runs }: Arguments) -> Result<()> {
    let reins = std::env::var_os("REINS").map_or(std::env::current_exe()?.with_file_name("reins"), Into::into);
    let reins =
        reins.canonicalize().context("cannot find reins: run `cargo build --release --workspace`, or set REINS")?;
    let home = tempfile::Builder::new().prefix("reins-bench").tempdir()?;
    let project = home.path().join("project");
    let time = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&project).env_clear().env("HOME", home.path());
        let started = Instant::now();
        let output = command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).output()?;
        ensure!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    };
    let git = |arguments: &[&str]| time(Path::new("git"), arguments);
    let write = |number: usize, version: usize| {
        let folder = number / FILES_IN_A_FOLDER;
        let folder = project.join(format!("package-{}/src/module-{}", folder / 50, folder % 50));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file-{number}.rs")), format!("// file {number}, version {version}\n").repeat(40))
    };
    (0..files).try_for_each(|number| write(number, 0))?;
    // Git reads a file again for as long as its index is from the same second.
    let settle = async || tokio::time::sleep(Duration::from_millis(1100)).await;
    settle().await;
    fs::write(home.path().join(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n")?;
    for arguments in [&["init"][..], &["add", "-A"], &["commit", "-qm", "files"], &["repack", "-adq"]] {
        git(arguments)?;
    }
    println!("{files} files. The first snapshot: {:.0} ms\n", time(&reins, &["undo", "save"])?);
    let table = Table::start(&["files changed since", "git status, ms", "snapshot, ms", "ratio"]);
    for changed in [0, 10, 100] {
        let mut samples = Vec::new();
        for run in 0..runs.get() {
            (0..changed).try_for_each(|at| write(at * files / changed, changed * runs.get() + run))?;
            settle().await;
            samples.push([git(&["status", "--porcelain"])?, time(&reins, &["undo", "save"])?]);
        }
        let [status, snapshot] = [0, 1].map(|at| median(&samples, |sample| sample[at]));
        table.row([
            changed.to_string(),
            format!("{status:.0}"),
            format!("{snapshot:.0}"),
            format!("{:.2}", snapshot / status),
        ]);
    }
    Ok(())
}
