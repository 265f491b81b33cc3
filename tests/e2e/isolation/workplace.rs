//! A workplace that a module supplies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use reins_core::site::Site;
use reins_core::workplace::{Posting, Workplace};
use reins_core::{Error, ErrorKind, Harness, Host, Module, Result};
use reins_git::{Repo, Secrets};
use reins_pi::Options;

use super::*;

/// Gives each stay a new folder with an exported tree, and loses the first few as they end.
#[derive(Clone, Default)]
struct Flaky {
    losses: Arc<AtomicUsize>,
    stays: Arc<AtomicUsize>,
}

impl Flaky {
    fn folder(&self, harness: &Harness) -> std::path::PathBuf {
        harness.state_dir().join(format!("stay-{}", self.stays.load(Ordering::Relaxed)))
    }
}

#[async_trait]
impl Module for Flaky {
    fn name(&self) -> &'static str {
        "flaky"
    }

    async fn workplace(&self, harness: &Harness) -> Result<Option<Arc<dyn Workplace>>> {
        if harness.cwd().join("offline").exists() {
            return Err(Error::config("no machine answers"));
        }
        Ok(Some(Arc::new(self.clone())))
    }
}

#[async_trait]
impl Workplace for Flaky {
    async fn enter(&self, harness: &Harness, posting: &Posting) -> Result<Arc<dyn Host>> {
        self.stays.fetch_add(1, Ordering::Relaxed);
        let (repo, root) = (Repo::find(harness.cwd())?.unwrap(), self.folder(harness));
        repo.add_worktree(&root, &repo.export(&posting.branch)?)?;
        harness.host().site(Site { cwd: root.clone(), root, origin: repo.root().into() })
    }

    async fn leave(&self, harness: &Harness, posting: &Posting) -> Result<()> {
        if self.stays.load(Ordering::Relaxed) <= self.losses.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Lost, "the machine went away"));
        }
        let copy = Repo::find(&self.folder(harness))?.unwrap();
        let changes = copy.changes("HEAD", &copy.capture(Secrets::KnownTo("HEAD"))?.tree)?;
        copy.put_on_branch(&posting.branch, &posting.base, &copy.overlay(&posting.branch, &changes)?, &posting.title())
    }
}

#[tokio::test]
async fn a_supplied_workplace_isolates_unasked_can_fail_the_launch_and_is_entered_again_three_times_at_most() {
    const WORK: &str = "echo 10 >> lines; ls -A; git rev-list --count HEAD";
    let script = |request: &Request| match request.latest().starts_with("Your machine was lost") {
        true => Reply::call("bash", json!({ "command": WORK })),
        false => obey(request),
    };
    let world = with_commit(World::new(script).await);
    world.write(".npmrc", "tracked");
    commit(&world);
    let (flaky, mut modules) = (Flaky::default(), pi_reins::Modules::default().all());
    modules.push(Arc::new(flaky.clone()));
    let mut pi = world.embed(Options { modules, ..Options::default() }).await;

    let swarm = json!({ "prompt_template": "{{item}}", "items": [WORK] });
    flaky.losses.store(3, Ordering::Relaxed);
    let report = call(&mut pi, "agent_swarm", swarm.clone()).await.text;
    assert_has(&report, &["got: .git\n.gitignore\nlines\n1\n", "Applied: lines."]);
    assert_eq!((world.read("lines"), world.read(".npmrc")), (format!("{LINES}10\n"), "tracked".into()));

    flaky.losses.store(usize::MAX, Ordering::Relaxed);
    assert_has(&call(&mut pi, "agent_swarm", swarm.clone()).await.text, &["host_error", "the machine went away"]);
    assert_eq!(flaky.stays.load(Ordering::Relaxed), 8);

    world.write("offline", "");
    assert_has(&call(&mut pi, "agent_swarm", swarm.clone()).await.text, &["no machine answers"]);
    assert_has(&call(&mut pi, "agent", json!({ "prompt": "pwd" })).await.text, &[world.project.to_str().unwrap()]);
    assert_eq!((flaky.stays.load(Ordering::Relaxed), world.read("lines")), (8, format!("{LINES}10\n")));
    pi.exit().await;
}
