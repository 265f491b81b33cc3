//! Where the session stands on disk, and which files there are secret or control the agent.

use std::path::{Path, PathBuf};

use reins_core::text;

/// The real file that a tool would open for a path.
pub(crate) type Resolve<'a> = &'a (dyn Fn(&str) -> PathBuf + Sync);

const STRICT_WORD: &str = "destructive-ask-always";
const MOST_INSTRUCTION_MIB: u64 = 8;
const INSTRUCTION_FILES: [&str; 4] = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", ".kimi-code/AGENTS.md"];
/// What, in any `.pi` or `.kimi-code` folder, decides what an agent may do or runs with its rights.
const CONTROL_NAMES: [&str; 10] = [
    "settings.json",
    "mcp.json",
    "reins.toml",
    "permissions.json",
    "trust.json",
    "config.toml",
    "extensions",
    "hooks",
    "agent",
    "npm",
];

/// In the folder `reins`: the store and the control sockets, through which the user answers and sets limits.
const USERS_CHANNELS: [&str; 3] = ["reins/store.db", "reins/daemon.sock", "reins/live/"];

/// All paths are real: links are resolved.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) cwd: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) agent_dir: PathBuf,
    pub(crate) kimi_home: PathBuf,
    session_dir: Option<PathBuf>,
}

impl Place {
    pub(crate) fn new(agent_dir: &Path, session_dir: Option<&Path>, resolve: Resolve) -> Self {
        let real = |path: &Path| resolve(&path.to_string_lossy());
        Self {
            cwd: resolve("."),
            home: resolve("~"),
            agent_dir: real(agent_dir),
            kimi_home: resolve(&reins_core::config::kimi_home()),
            session_dir: session_dir.map(real),
        }
    }

    /// Inside the project, the folders above it say nothing about a file: it may be checked out under `secrets/`.
    pub(crate) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.cwd).unwrap_or(path)
    }

    pub(crate) fn is_sensitive(&self, path: &Path) -> bool {
        reins_shell::is_sensitive(&self.shorten(path).to_string_lossy()) || path == self.agent_dir.join("auth.json")
    }

    pub(crate) fn is_control(&self, path: &Path) -> bool {
        let names: Vec<_> = self.shorten(path).iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
        let in_config_folder = names.iter().enumerate().any(|(at, name)| {
            matches!(name.as_str(), ".pi" | ".kimi-code")
                && names.get(at + 1).is_none_or(|next| CONTROL_NAMES.contains(&next.as_str()))
        });
        // Sessions may be kept beside the user's own files.
        let is_session = self.session_dir.as_deref().is_some_and(|folder| path.parent() == Some(folder))
            && path.extension().is_some_and(|extension| extension == "jsonl");
        in_config_folder
            || is_session
            || path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || path.starts_with(&self.agent_dir)
            || path.starts_with(&self.kimi_home)
    }

    /// Whether `text` names the store or a control socket, even inside an address or a line of code.
    pub(crate) fn names_users_channel(text: &str) -> bool {
        USERS_CHANNELS.iter().any(|name| text.contains(name))
    }

    pub(crate) fn is_in_git_work_tree(&self, path: &Path) -> bool {
        path.starts_with(&self.cwd) && self.cwd.ancestors().any(|folder| folder.join(".git").exists())
    }

    /// The instruction file, if any, that turns asking about destructive commands into refusing them.
    pub(crate) fn strict_instructions(&self) -> Option<PathBuf> {
        let users = [self.agent_dir.as_path(), &self.kimi_home, &self.home.join(".agents")].map(Path::to_path_buf);
        let folders = self.cwd.ancestors().map(Path::to_path_buf).chain(users);
        let mut files = folders.flat_map(|folder| INSTRUCTION_FILES.map(|name| folder.join(name)));
        // A file in an encoding that we cannot read may still hold the word.
        let has_word = |bytes: Vec<u8>| {
            let text = text::decode(&bytes, "").unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            text.to_lowercase().contains(STRICT_WORD)
        };
        // So may one that is too large to read.
        let is_too_large = |path: &Path| path.metadata().is_ok_and(|file| file.len() > MOST_INSTRUCTION_MIB << 20);
        files.find(|path| is_too_large(path) || text::read_bytes(path, MOST_INSTRUCTION_MIB).is_ok_and(has_word))
    }
}
