//! What is made of the files on disk. The test plays Pi.

mod agents;
mod instructions;
mod skills;

use std::path::PathBuf;
use std::sync::Arc;

use reins_core::resources::{Known, Resources};
use reins_core::testing::Fake;
use reins_core::{Harness, StartReason};
use reins_skills::Skills;

struct Scene {
    fake: Arc<Fake>,
    harness: Harness,
    known: Known,
}

impl Scene {
    /// A project whose user says "Trust" when asked.
    async fn new() -> Self {
        let fake = Fake::new();
        std::fs::create_dir(fake.cwd().join(".git")).unwrap();
        fake.record().answers.push_back(Some("Trust".into()));
        let harness = fake.open("one", StartReason::Opened, vec![Arc::new(Skills::default())]).await;
        Self { fake, harness, known: Known { skills_enabled: true, instruction_files: Some(vec![]), skills: vec![] } }
    }

    /// `~` is the fake's home, and `../agent` is Pi's own folder.
    fn path(&self, path: &str) -> PathBuf {
        self.harness.host().resolve(path)
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        reins_core::files::write_atomically(&self.path(path), contents.as_ref()).unwrap();
    }

    fn save(&self, path: &str, frontmatter: &str) {
        self.write(path, format!("---\n{frontmatter}\n---\nBody\n"));
    }

    fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    fn resources(&self) -> Resources {
        self.harness.resources(&self.known)
    }

    /// What `/skills` shows.
    async fn overview(&self) -> String {
        self.harness.run_command("skills", "").await.unwrap();
        self.fake.record().notices.pop().unwrap()
    }

    fn warnings(&self) -> String {
        self.fake.record().notices.join("\n")
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}
