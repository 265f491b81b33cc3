//! Snapshots and undo. Destructive commands run only on the scratch project that each test makes.

mod command_line;
mod session;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::isolation::{commit, obey, sh};
use crate::support::*;

/// A project with the kinds of file that git would not give back as they were, and with work staged and stashed.
async fn project() -> World {
    let world = World::new(obey).await;
    sh(
        &world,
        r#"git config core.autocrlf input; git config filter.lossy.clean 'tr a-z A-Z'
        printf '* text=auto\n*.bat eol=crlf\n*.id ident\n' > .gitattributes; echo '*.txt filter=lossy' > .git/info/attributes
        echo build > .gitignore; mkdir -p src/deep build; echo forced > build/forced; git add -f build/forced
        printf 'a\r\nb\nc\r' > src/mixed; printf 'lf\n' > src/run.bat; echo '$Id: mine $' > src/x.id; echo lower > src/x.txt
        printf '\0\377\r\n' > src/deep/binary; echo x > src/tool; chmod +x src/tool; ln -s ../nowhere src/link; : > src/empty
        for name in $'new\nline' -rf ':(top)*' 'é "q"'; do echo odd > "src/$name"; done; echo one > notes"#,
    );
    commit(&world);
    sh(
        &world,
        r#"echo stashed >> notes; git stash -q; echo staged >> notes; git add notes; printf 'unstaged\r\n' >> notes
        echo edited >> build/forced; echo loose > src/untracked; echo ignored > build/out; echo SECRET > .env"#,
    );
    world
}

/// Every file and link outside `.git`, with its kind, its executable bit and its bytes.
fn files(world: &World) -> BTreeMap<PathBuf, (u32, String)> {
    let (mut folders, mut found) = (vec![world.project.clone()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"))
        {
            let entry = path.symlink_metadata().unwrap();
            let bytes = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if entry.is_dir() => {
                    folders.push(path);
                    continue;
                }
                Err(_) => std::fs::read(&path).unwrap(),
            };
            found.insert(path, (entry.mode() & 0o170100, bytes.escape_ascii().to_string()));
        }
    }
    found
}

fn git_state(world: &World) -> String {
    sh(world, "cksum .git/index .git/HEAD .git/logs/refs/stash; git rev-parse HEAD stash")
}

async fn save(world: &World) -> String {
    world.run(&["undo", "save", "--json"]).await.exits(0).json()["id"].as_str().unwrap().into()
}

async fn snapshots(world: &World) -> Vec<Value> {
    world.run(&["undo", "--json"]).await.exits(0).json().as_array().unwrap().clone()
}
