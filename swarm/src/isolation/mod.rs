//! Members that work in copies of the user's tree, each with a branch for its change.

mod apply;
mod change;
pub(crate) mod fence;
mod worktrees;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reins_core::files::normalise;
use reins_core::workplace::{Posting, Workplace};
use reins_core::{Error, Harness, Host, Result};
use reins_git::Repo;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

pub use self::change::{Change, Fate};
use self::worktrees::Worktrees;
use crate::attempt::transcript;
use crate::settings::Settings;
use crate::{Launch, Member, State, Swarm, Work, records};

const BRANCH_PREFIX: &str = "reins/";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    #[default]
    None,
    Worktree,
}

/// Gives a branch to each member that is to be isolated, or fails the launch.
/// A resumed member comes with the change that it had, and stays isolated.
pub(crate) async fn plan(harness: &Harness, swarm: &mut Swarm, launch: &Launch) -> Result<()> {
    // One agent may need the conversation or the tools of this session.
    if matches!(launch.work, Work::Items { .. }) {
        swarm.elsewhere = harness.workplace().await?.is_some();
        if !swarm.elsewhere && Settings::of(harness)?.nats.is_some() {
            return Err(Error::config("swarm.nats is set, but this program cannot send members to other machines")
                .help("use a build with the `remote` feature and its module, or take swarm.nats out of reins.toml"));
        }
    }
    // An agent that ran on another machine carries on there.
    if let Some((agent, _)) = launch.resumes.first().filter(|_| matches!(launch.work, Work::None))
        && let Some((earlier, _)) = records::latest_of(harness, agent)?
    {
        swarm.elsewhere = records::numbered(harness, earlier)?.elsewhere && harness.workplace().await?.is_some();
    }
    let isolates_all = swarm.elsewhere || launch.isolation == Isolation::Worktree;
    if !isolates_all && !swarm.is_isolated() {
        return Ok(());
    }
    let repo = find_repo(harness).await?;
    included(harness, &repo)?;
    let base = repo.with(|repo| repo.commit_working_tree()).await?;
    for member in swarm.members.iter_mut().filter(|member| isolates_all || member.change.is_some()) {
        // A new member's branch is named once it has an id.
        let mut branch = String::new();
        match member.change.take() {
            Some(earlier) if earlier.fate == Fate::Waiting => {
                member.change = Some(earlier);
                continue;
            }
            Some(earlier) => {
                if earlier.fate == Fate::Conflicted {
                    member.prompt += &format!(
                        "\n\nYour earlier change conflicted, and was not applied. You now have a new copy of the user's tree, \
                         which lacks it; `git show {}` has it. Redo what is still needed.",
                        earlier.branch
                    );
                }
                let first = branch_for(harness, member);
                branch = repo.with(move |repo| unused_branch(repo, &first)).await?;
            }
            None => {}
        }
        member.change = Some(Change { branch, base: base.clone(), tip: base.clone(), ..Change::default() });
    }
    Ok(())
}

pub(crate) fn branch_for(harness: &Harness, member: &Member) -> String {
    let session: String = Sha256::digest(&harness.session().0)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{BRANCH_PREFIX}{session}/{}", member.agent)
}

/// A branch lasts as long as its worktree does, so a name that is free has a folder that is free.
fn unused_branch(repo: &Repo, first: &str) -> Result<String> {
    let (mut branch, mut round) = (first.to_owned(), 1);
    while repo.tip(&branch)?.is_some() {
        round += 1;
        branch = format!("{first}-{round}");
    }
    Ok(branch)
}

async fn find_repo(harness: &Harness) -> Result<Repo> {
    let cwd = harness.cwd().to_owned();
    reins_git::blocking(move || {
        let unfit = |why: &str, remedy: &str| {
            Error::refused(format!("members cannot be isolated: {} {why}", cwd.display()))
                .help(format!("{remedy}, or leave out isolation"))
        };
        let repo = Repo::find(&cwd)?.ok_or_else(|| unfit("is not in a git repository", "run git init there"))?;
        if repo.prefix() != Path::new("") && repo.ignores(repo.prefix())? {
            return Err(unfit("is ignored by the git repository around it", "run git init there"));
        }
        repo.require_merging().map(|()| repo)
    })
    .await
}

/// What `swarm.worktree_include` matches, from the repository's root.
fn included(harness: &Harness, repo: &Repo) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let (root, cwd) = (repo.root(), repo.root().join(repo.prefix()));
    let escaped = PathBuf::from(glob::Pattern::escape(&cwd.to_string_lossy()));
    for pattern in &Settings::of(harness)?.worktree_include {
        let fault = |why: String| {
            Error::config(format!("swarm.worktree_include has {pattern:?}, which {why}"))
                .help("name files or folders inside the project, such as \"node_modules\" or \".env*\"")
        };
        let plain = normalise(&cwd.join(pattern));
        if !plain.starts_with(root) || plain == root {
            return Err(fault("is not inside the repository".into()));
        }
        let matches = glob::glob(&normalise(&escaped.join(pattern)).to_string_lossy());
        for path in matches.map_err(|error| fault(format!("is not a pattern: {}", error.msg)))?.flatten() {
            let is_ours =
                |path: &&Path| path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
            found.extend(path.strip_prefix(root).ok().filter(is_ours).map(PathBuf::from));
        }
    }
    Ok(found)
}

/// What one run of a swarm needs for its isolated members.
pub(crate) struct Isolator {
    harness: Harness,
    repo: Repo,
    workplace: Arc<dyn Workplace>,
    include: Vec<PathBuf>,
    setup: Option<String>,
    setup_limit: Option<Duration>,
}

impl Isolator {
    /// `None` if no member is isolated.
    pub(crate) async fn of(harness: &Harness, swarm: &Swarm) -> Result<Option<Self>> {
        if !swarm.is_isolated() {
            return Ok(None);
        }
        let repo = find_repo(harness).await?;
        let (include, settings) = (included(harness, &repo)?, Settings::of(harness)?);
        let (setup, setup_limit) = (settings.worktree_setup.clone(), settings.timeout()?);
        let workplace = if swarm.elsewhere {
            harness.workplace().await?.ok_or_else(|| {
                Error::config(format!("{} was launched on other machines, and none is configured now", swarm.id()))
                    .help("configure them as they were, and resume it again")
            })?
        } else {
            Arc::new(Worktrees::new(repo.clone()))
        };
        Ok(Some(Self { harness: harness.clone(), repo, workplace, include, setup, setup_limit }))
    }

    pub(crate) fn users_tree(&self) -> &Path {
        self.repo.root()
    }

    /// For the member's system prompt. Its task and its instruction files may well name the user's paths.
    pub(crate) fn instructions(&self) -> String {
        format!(
            "\n\nYour working folder is in a private copy of {}. Use the copy for every path below that one, and name \
             files by relative path. Your changes are merged back for you: do not commit, stash or switch branches.",
            self.users_tree().display()
        )
    }

    pub(crate) fn posting(&self, member: &Member, change: &Change) -> Posting {
        Posting {
            agent: member.agent.clone(),
            label: records::label(member),
            model: member.model.model.clone(),
            transcript: transcript(&self.harness, member),
            base: change.base.clone(),
            branch: change.branch.clone(),
            include: self.include.clone(),
            setup: self.setup.clone(),
            setup_limit: self.setup_limit,
        }
    }

    pub(crate) async fn enter(&self, posting: &Posting) -> Result<Arc<dyn Host>> {
        let (branch, base) = (posting.branch.clone(), posting.base.clone());
        self.repo.with(move |repo| repo.ensure_branch(&branch, &base)).await?;
        self.workplace.enter(&self.harness, posting).await
    }

    pub(crate) async fn leave(&self, posting: &Posting) -> Result<()> {
        self.workplace.leave(&self.harness, posting).await
    }

    pub(crate) async fn close(&self) {
        self.workplace.close().await;
    }

    /// Notes what the branch of a member that has stopped holds. If nothing, it is cleared away.
    pub(crate) async fn review(&self, member: &mut Member) -> Result<()> {
        let Some(change) = &mut member.change else { return Ok(()) };
        let (branch, base) = (change.branch.clone(), change.base.clone());
        let held = move |repo: &Repo| {
            let tip = repo.tip(&branch)?.unwrap_or_else(|| base.clone());
            Ok((names(repo.changes(&base, &tip)?.into_iter().map(|change| change.path)), tip))
        };
        (change.files, change.tip) = self.repo.with(held).await?;
        change.worktree = self.workplace.folder(&self.harness, &change.branch);
        if change.files.is_empty() {
            self.clear(member).await;
            // What only its worktree has is still to be carried on.
            let is_over = |change: &&mut Change| change.worktree.is_none() || member.state == State::Done;
            member.change.iter_mut().filter(is_over).for_each(|change| change.fate = Fate::Empty);
        }
        Ok(())
    }

    async fn clear(&self, member: &mut Member) {
        let Some(change) = &mut member.change else { return };
        let cleared = self.workplace.clear(&self.harness, &change.branch, &member.written).await;
        change.worktree = self.workplace.folder(&self.harness, &change.branch);
        change.hindrance = cleared.err().map(|error| error.cause);
        if change.hindrance.is_none() {
            let (branch, tip) = (change.branch.clone(), change.tip.clone());
            self.harness.warn_once(self.repo.with(move |repo| repo.delete_branch(&branch, &tip)).await);
        }
    }
}

fn names(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into()).collect()
}
