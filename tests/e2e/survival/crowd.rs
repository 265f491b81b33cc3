//! Many Pis of one user.

use futures::future::join_all;

use super::workload::ROUND;
use super::*;

#[tokio::test]
async fn eight_pis_make_one_store_and_each_finishes_its_goal() {
    let work = Workload::new(ROUND).await;
    let mut pis = join_all((0..8).map(|_| work.rpc())).await;
    let work = &work;
    let sessions = pis.iter_mut().enumerate().map(|(number, pi)| async move {
        let records = work.start(pi, number).await;
        finish(pi, &records).await;
        records.assert_nothing_lost_or_doubled();
        assert!(!pi.notices().iter().any(|notice| notice.contains("store")), "{:?}", pi.notices());
        records
    });
    let records = join_all(sessions).await;
    join_all(pis.into_iter().map(Rpc::exit)).await;
    assert_eq!(records.iter().map(Records::tokens).sum::<u64>(), tokens_served(work));
    until("every process to end", || processes_of(work).is_empty()).await;
}
