//! A store that is damaged while Pi is closed.

use std::fs;

use super::workload::ROUND;
use super::*;

const PAGE: usize = 4096;

#[tokio::test]
async fn a_damaged_store_shuts_the_gate_and_is_left_alone_until_it_is_moved_aside() {
    let work = Workload::new(ROUND).await;
    let mut pi = work.rpc().await;
    let records = work.start(&mut pi, 1).await;
    finish(&mut pi, &records).await;
    pi.exit().await;
    let (sound, served) = (fs::read(&records.store).unwrap(), work.server.log().len());
    let scribbled = |from: usize| [&sound[..from], &vec![0xAB; sound.len() - from]].concat();
    let (cut_short, mut last) = (sound[..sound.len() / 2].to_vec(), None::<Rpc>);
    for damaged in [scribbled(0), cut_short, scribbled(2 * PAGE)] {
        if let Some(pi) = last.take() {
            pi.exit().await;
        }
        fs::write(&records.store, &damaged).unwrap();
        let pi = last.insert(records.reopen(&work).await);
        pi.prompt("Go on.").await;
        assert_has(&pi.notice("The request was not sent").await, &["store.db", "move the file aside"]);
        assert_eq!(work.server.log().len(), served);
        assert!(fs::read(&records.store).unwrap() == damaged, "the file was changed");
    }
    fs::rename(&records.store, work.home.join("damaged.db")).unwrap();
    let mut pi = last.unwrap();
    assert_eq!(pi.prompt("Again.").await, "Noted.");
    work.start(&mut pi, 2).await;
    finish(&mut pi, &records).await;
    records.assert_nothing_lost_or_doubled();
    pi.exit().await;
}
