//! `reins cron` and `reins daemon` as commands.

use std::io::{Read, Write};

use super::*;

async fn quiet() -> Machine {
    Machine::new(|_| Reply::text("Fine.")).await
}

#[tokio::test]
async fn next_prints_a_time_a_line_and_bad_input_exits_2_with_an_example() {
    let machine = quiet().await;
    let next = async |arguments: &[&str]| machine.run(&[&["cron", "next"], arguments].concat()).await;
    let spring = ["30 2 * * *", "--tz", "Europe/Berlin", "--from", "2027-03-27T12:00:00+01:00", "--count", "2"];
    assert_eq!(next(&spring).await.exits(0).stdout, "2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00\n");
    let mut local = machine.reins(&["cron", "next", "@daily", "--from", "2027-01-01", "--count", "1", "--json"]);
    local.env("TZ", "Asia/Tokyo");
    assert_eq!(Running::start(local).finish().await.json()["next"], json!(["2027-01-02T00:00:00+09:00"]));
    assert_has(&next(&["0 25 * * *"]).await.exits(2).stderr, &["hour 25", "0 1 * * *"]);
    assert_has(&next(&["@daily", "--tz", "Mars"]).await.exits(2).stderr, &["Mars", "Europe/Berlin"]);
    assert_has(&next(&["@daily", "--from", "soon"]).await.exits(2).stderr, &["--from 2027"]);
}

#[tokio::test]
async fn jobs_are_added_listed_and_deleted_with_no_model_and_a_warning_that_no_daemon_runs() {
    let machine = quiet().await;
    for bad in [["--cwd", "missing"], ["--cost", "lots"], ["--mode", "fast"]] {
        assert_has(
            &machine.run(&[&["cron", "add", "@daily", "Go."][..], &bad].concat()).await.exits(2).stderr,
            &[bad[1]],
        );
    }
    let added = machine.run(&["cron", "add", "@daily", "Go.", "--mode", "manual", "--cost", "2"]).await.exits(0);
    assert_has(&added.stderr, &["Each fire: $2.00", "Mode: manual", "will be refused", "reins daemon install"]);
    let listed = machine.run(&["cron", "list", "--json"]).await.exits(0);
    assert_has(&listed.stderr, &["daemon is not running"]);
    let job = listed.json()["jobs"][0].clone();
    assert_eq!(
        [&job["mode"], &job["cwd"], &job["detached"]],
        [&json!("manual"), &json!(machine.project), &json!(true)]
    );
    let id = job["id"].as_str().unwrap();
    assert_has(&added.stdout, &[id, job["next"].as_str().unwrap()]);
    assert_has(&machine.run(&["cron", "delete", &id[1..]]).await.exits(2).stderr, &[id]);
    machine.run(&["cron", "delete", id]).await.exits(0);
    assert_eq!(machine.run(&["cron", "list"]).await.stdout, "No cron jobs.\n");
    assert!(machine.requests().is_empty());
}

#[tokio::test]
async fn every_command_has_an_example() {
    let machine = quiet().await;
    let commands = [("cron", "add list delete next"), ("daemon", "install uninstall status stop detach")];
    for (command, subcommands) in commands {
        assert_has(&machine.run(&[command, "--help"]).await.exits(0).stdout, &["Example"]);
        for subcommand in subcommands.split(' ') {
            assert_has(&machine.run(&[command, subcommand, "--help"]).await.exits(0).stdout, &["Example"]);
        }
    }
}

#[tokio::test]
async fn there_is_one_daemon_whose_socket_is_private_and_survives_nonsense() {
    let machine = quiet().await;
    let daemon = machine.daemon().await;
    assert_has(&machine.run(&["daemon"]).await.exits(1).stderr, &["already running"]);
    let socket = machine.agent_dir.join("reins/daemon.sock");
    let modes = [&socket, socket.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);
    let [_silent, mut garbled] = [(); 2].map(|()| std::os::unix::net::UnixStream::connect(&socket).unwrap());
    garbled.write_all(b"hello\n").unwrap();
    let mut said = String::new();
    garbled.read_to_string(&mut said).unwrap();
    assert_has(&said, &["not a request"]);
    assert_has(&machine.run(&["daemon", "detach", "nothing"]).await.exits(2).stderr, &["/detach"]);
    machine.run(&["daemon", "stop"]).await.exits(0);
    daemon.finish().await.exits(0);
    machine.run(&["daemon", "status"]).await.exits(1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn installing_writes_and_starts_a_unit_that_holds_no_key() {
    let machine = quiet().await;
    let mut install = machine.reins(&["daemon", "install"]);
    install.env("OPENAI_API_KEY", "made-up-key");
    Running::start(install).finish().await.exits(0);
    let unit = machine.home.join(".config/systemd/user/reins.service");
    assert!(machine.read(&unit).contains("PI_CODING_AGENT_DIR") && !machine.read(&unit).contains("made-up-key"));
    machine.run(&["daemon", "status"]).await.exits(0);
    machine.run(&["daemon", "uninstall"]).await.exits(0);
    assert_has(&machine.read(machine.home.join("systemctl.log")), &["enable reins.service", "disable --now"]);
    assert!(!unit.exists());
}
