//! Other programs that the tests need.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use super::world::data_dir;

/// Unpacks the package `$1` and the libraries that it lacks here, and writes `run` to start it.
const FETCH: &str = r#"set -e
mkdir -p lists/partial archives/partial
apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o Dir::Cache::Archives="$PWD/archives" -o Debug::NoLocking=1 "$@"; }
apt update || true
apt install --reinstall --download-only --no-install-recommends "$1"
for package in archives/*.deb; do dpkg -x "$package" .; done
printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$(echo "$PWD"/usr/lib/*-linux-gnu)" "$(ls "$PWD"/usr/*bin/"$1")" >draft
chmod +x draft && mv draft run && rm -r lists archives"#;

/// The program on `PATH`, or else Debian's package of that name, kept beside the tests' Pi. That needs no root, and
/// starts no service.
pub fn program(name: &str) -> PathBuf {
    which::which(name).unwrap_or_else(|_| {
        let folder = data_dir().join(name);
        fs::create_dir_all(&folder).unwrap();
        let _turn = File::create(folder.join("lock")).and_then(|lock| lock.lock().map(|()| lock)).unwrap();
        if !folder.join("run").exists() {
            let fetched = Command::new("sh").args(["-c", FETCH, "sh", name]).current_dir(&folder).output().unwrap();
            let why = String::from_utf8_lossy(&fetched.stderr);
            assert!(
                fetched.status.success(),
                "the tests need {name} on PATH: install it, as with `brew install {name}`\n{why}"
            );
        }
        folder.join("run")
    })
}
