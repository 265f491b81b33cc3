//! TLS, credentials, and the permissions that the manual gives.

use nkeys::KeyPair;

use super::*;

#[tokio::test]
async fn the_server_in_the_manual_runs_a_swarm_over_tls_and_lets_no_worker_send_members() {
    let (world, there) = (controller().await, World::new(cast(runs("cat ~/plain.txt"))).await);
    let certified = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let [cert, key, users_seed] =
        ["cert.pem", "key.pem", "seed"].map(|name| world.home.join(name).display().to_string());
    let (user, worker, workers_seed) = (KeyPair::new_user(), KeyPair::new_user(), there.home.join("seed"));
    world.write(&cert, certified.cert.pem());
    world.write(&key, certified.signing_key.serialize_pem());
    world.write(&users_seed, format!("\u{feff}{}\r\n", user.seed().unwrap()));
    there.write(&workers_seed, worker.seed().unwrap());
    // Large enough that the server asks the worker to confirm as it goes.
    let mut state = 1u64;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    });
    world.write("large.bin", noise.take(1 << 20).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let manual = include_str!("../../../../docs/remote.md");
    let config = manual.split_once("```hocon\n").unwrap().1.split_once("```").unwrap().0;
    let config = config.replace("CONTROLLER_KEY", &user.public_key()).replace("WORKER_KEY", &worker.public_key());
    let nats = Nats::with(&config.replace("cert.pem", &cert).replace("key.pem", &key)).await;
    let url = nats.url.replace("nats:", "tls:");
    let as_worker = ["--nats", &url, "--tls-ca", &cert, "--creds", workers_seed.to_str().unwrap()];
    std::os::unix::fs::symlink(&workers_seed, there.home.join("plain.txt")).unwrap();
    let _machine = Machine::in_world(there, &as_worker).await;

    assert_has(&spread(&world, "a", &["--nats", &url]).await.exits(1).stderr, &["certificate", "--tls-ca"]);
    assert_has(&spread(&world, "a", &["--nats", &url, "--tls-ca", &cert]).await.exits(1).stderr, &["--creds"]);
    world.config(&format!("[swarm]\nnats = '{url}'\n[nats]\ncreds = '~/seed'\ntls_ca = '{cert}'"));
    let ran = spread(&world, "a", &[]).await.exits(0);

    assert_has(&answers(&ran)[0], &["Not run (sensitive"]);
    assert!(!nats.log().contains("Violation - User \"") && !nats.log().contains("Violation - Nkey"), "{}", nats.log());
    assert_has(&spread(&world, "a", &as_worker).await.exits(1).stderr, &["Permissions Violation", "docs/remote.md"]);
}

#[tokio::test]
async fn a_password_in_the_address_is_used_and_never_shown() {
    let nats = Nats::with("jetstream {}\nauthorization { user: me, password: \"p@ss word\" }").await;
    let [right, wrong] = ["p%40ss%20word", "not-it"].map(|word| nats.url.replace("//", &format!("//me:{word}@")));
    let (world, there) = (controller().await, World::new(cast(answer)).await);
    let machine = Machine::in_world(there, &["--nats", &right]).await;

    let refused = spread(&world, "a", &["--nats", &wrong]).await.exits(1);
    let ran = spread(&world, "a", &["--nats", &right]).await.exits(0);

    assert_has(&refused.stderr, &["check the credentials"]);
    let said = [refused.stderr, ran.stderr, ran.stdout, machine.log()].concat();
    assert!(!said.contains("not-it") && !said.contains("ss%20word"), "{said}");
}
