//! Rules, grants, the files that they come from, and trust.

use reins_core::bus::Fact;
use reins_core::{Agent, Prompt, StartReason};

use super::Scene;

#[tokio::test]
async fn allow_must_cover_every_part_and_redirect_but_deny_needs_only_one() {
    let rules =
        "allow = ['bash(cargo test*)', 'Bash(npx jest*)', 'bash(git add*)', 'write(logs/**)']\ndeny = ['bash(curl *)']";
    let scene = Scene::new(rules).await;
    scene
        .expect(&[
            ("$ RUST_LOG=debug timeout 60 cargo test -p a 2>&1 | tail", "allow"),
            ("$ npx jest src", "allow"),
            ("$ cargo test > logs/run.txt", "allow"),
            ("$ cargo test > src/main.rs", "ask 19"),
            ("$ git add . && ./deploy", "ask 19"),
            ("$ cargo test touch a; touch a", "ask 19"),
            ("$ cargo test $(touch a)", "ask 19"),
            ("$ ls && sh -c '/usr/bin/curl example.test'", "deny 4"),
            ("$ echo 'curl it'", "allow"),
        ])
        .await;
}

#[tokio::test]
async fn a_path_rule_holds_for_links_other_tools_and_the_shell() {
    let scene = Scene::new("mode = 'yolo'\ndeny = ['Read(vault/**)', 'edit(*.{lock,sum})']").await;
    scene.write("vault/a", "");
    scene.link("way-in", "vault");
    scene
        .expect(&[
            ("read vault/a", "deny 4"),
            ("read ./src/../way-in/a", "deny 4"),
            ("grep vault", "deny 4"),
            ("$ cd vault && head a", "deny 4"),
            ("$ cat va*/a", "deny 4"),
            ("edit web/yarn.lock", "deny 4"),
            ("$ sed -i s/a/b/ go.sum", "deny 4"),
            ("read vaulted/a", "allow"),
            ("read yarn.lock", "allow"),
        ])
        .await;
}

#[tokio::test]
async fn the_peers_forms_merge_with_ours_and_level_order_decides() {
    let scene = Scene::new("allow = ['bash']\n[[permission.rules]]\ndecision = 'ask'\npattern = 'Bash(npm publish*)'\nreason = 'releases are manual'\nscope = 'user'").await;
    scene.write("../agent/permissions.json", "\u{feff}{\r\n\"deny\": [\"edit:\\\\.LOCK$\", \"(?<!docs/)private/\", \"WebSearch\"], \"ask\": [\"bash:^docker\"]}");
    scene
        .expect(&[
            ("$ make", "allow"),
            ("$ npm publish", "ask 10"),
            ("$ ls; docker ps", "ask 10"),
            ("edit Cargo.lock", "deny 4"),
            ("read private/a", "deny 4"),
            ("read docs/private/a", "allow"),
            ("web_search", "deny 4"),
        ])
        .await;
    assert!(scene.refusal(Agent::main(), "$ npm publish").await.unwrap().contains("releases are manual"));
}

#[tokio::test]
async fn a_broken_file_is_reported_by_line_and_never_opens_the_gate() {
    let mut scene = Scene::new("mode = 'auto'").await;
    scene.write(".pi/reins.toml", "[permission]\ndeny = ['bash(make*)']");
    scene.expect(&[("$ make", "deny 4"), ("$ cargo build", "allow")]).await;
    for (broken, line) in
        [("[permission]\n\ndeny = ['bash(make*']", 3), ("[permission]\ndney = []", 2), ("\n\n\n[Permissions]", 4)]
    {
        scene.write(".pi/reins.toml", broken);
        scene.expect(&[("$ make", "deny 4"), ("$ cargo build", "allow")]).await;
        assert!(scene.fake.record().notices.last().unwrap().contains(&format!(".pi/reins.toml:{line}: ")), "{broken}");
    }
    scene.reopen(StartReason::Restarted).await;
    scene.expect(&[("$ make", "ask 19"), ("$ cargo build", "ask 19")]).await;
    assert_eq!(scene.fake.record().status["mode"], "manual");
}

#[tokio::test]
async fn a_project_loosens_nothing_until_the_user_trusts_it_and_can_never_grant() {
    let mut scene = Scene::with_user("").await;
    scene.write(".pi/reins.toml", "[permission]\nmode = 'auto'\ndeny = ['bash(make)']\ngrant = ['.env']");
    scene.write(".pi/permissions.json", r#"{"allow": ["bash"]}"#);
    let speak = async |scene: &Scene| {
        scene.fake.record().has_ui = true;
        scene.harness.receive(Prompt::typed("hello")).await;
        scene.fake.record().has_ui = false;
    };
    scene.fake.record().answers.push_back(None);
    speak(&scene).await;
    speak(&scene).await;
    assert!(matches!(scene.asked().as_slice(), [title] if title.contains(".pi/permissions.json, .pi/reins.toml")));
    scene.expect(&[("$ cargo build", "ask 19"), ("$ make", "deny 4")]).await;

    scene.reopen(StartReason::Opened).await;
    scene.will_answer(&["Trust"]);
    speak(&scene).await;
    scene.reopen(StartReason::Opened).await;
    speak(&scene).await;
    assert_eq!(scene.asked().len(), 1);
    scene.expect(&[("mcp__mail__send", "allow"), ("$ make", "deny 4"), ("read .env", "ask 6")]).await;
}

#[tokio::test]
async fn a_grant_covers_what_it_names_and_nothing_beside_it() {
    let scene = Scene::new("grant = ['.env', 'bash(rm -rf build)', 'bash(source deploy/prod.env)']").await;
    scene
        .expect(&[
            ("$ rm -rf build", "allow"),
            ("$ ls && rm -rf 'build'", "allow"),
            ("$ rm -rf build src", "ask 5"),
            ("$ rm -rf build; git clean -fd", "ask 5"),
            ("$ cd / && rm -rf build", "ask 5"),
            ("$ rm -rf build > /dev/sda", "ask 5"),
            ("$ rm -rf build && make", "ask 19"),
            ("read .env", "allow"),
            ("$ grep KEY .env", "allow"),
            ("edit .env", "allow"),
            ("$ source deploy/prod.env", "allow"),
            ("$ cat deploy/prod.env", "ask 6"),
            ("read .env.local", "ask 6"),
            ("read /elsewhere/.env", "ask 6"),
        ])
        .await;
    let first = scene.harness.bus().read_after(0).try_next().unwrap().unwrap().fact;
    assert_eq!(
        first,
        Fact::GrantUsed { agent: Agent::main().id, tool: "bash".into(), grant: "bash(rm -rf build)".into() }
    );
}

#[tokio::test]
async fn the_remedy_that_a_refusal_names_does_allow_the_call() {
    let calls = [
        "$ cargo test 'a[0]' > out.txt",
        "$ PAGER=x git log",
        "write /elsewhere/{a}",
        "mcp__x__y",
        "$ rm -rf 'a*'",
        "$ cd web && git clean -fd",
        "read tls/a.key",
        "create_goal",
    ];
    for call in calls {
        let refusal = Scene::new("").await.refusal(Agent::main(), call).await.unwrap();
        let (before, after) = refusal.split_once(" = [").expect(&refusal);
        let setting =
            format!("{} = [{}", before.rsplit(' ').next().unwrap(), after.split(" under [permission]").next().unwrap());
        assert_eq!(Scene::new(&setting).await.refusal(Agent::main(), call).await, None, "{setting}");
    }
}
