//! `/inbox` with nothing after it: dialogs that go through the session's open items.

use reins_core::budget::Budget;
use reins_core::{Harness, Level, Result};

use super::{Answer, Item, Subject};
use crate::{Away, Records};

const APPROVE: &str = "Approve this exact call, once";
const REPLY: &str = "Answer";
const TELL: &str = "Tell the agent something";
const ACCEPT: &str = "Accept the assumption";
const OPEN: &str = "Open its branch";
const RESUME: &str = "Resume";
const RAISE: &str = "Raise the budget and resume";
const CANCEL: &str = "Cancel it";
const DISMISS: &str = "Dismiss";
/// First, so that a stray Enter approves nothing.
const LATER: &str = "Leave it for later";
const TITLE_LINES: usize = 12;
const TITLE_BYTES: usize = 800;

pub(crate) async fn run(away: &Away, harness: &Harness) -> Result<()> {
    let records = Records::of(harness);
    loop {
        let items = records.open_items(Some(harness.session()))?;
        if items.is_empty() {
            harness.frontend().notify(Level::Lasting, &emptiness(&records)?);
            return Ok(());
        }
        let lines: Vec<_> = items.iter().map(|item| format!("{}. {}", item.number, item.summary(70))).collect();
        let options: Vec<_> = lines.iter().map(String::as_str).collect();
        let Some(chosen) = harness.dialog().await.pick("Inbox", &options).await? else { return Ok(()) };
        match attend(away, harness, &items[chosen]).await {
            Ok(said) => said.iter().for_each(|said| harness.frontend().notify(Level::Lasting, said)),
            Err(error) => harness.frontend().notify(Level::Error, &error.to_string()),
        }
    }
}

pub(crate) fn emptiness(records: &Records) -> Result<String> {
    Ok(match records.count_open(None)? {
        0 => "The inbox is empty.".into(),
        others => format!("This session's inbox is empty. Other sessions have {others} open: /inbox all lists them."),
    })
}

async fn attend(away: &Away, harness: &Harness, item: &Item) -> Result<Option<String>> {
    let options: &[&str] = match &item.subject {
        Subject::Refusal { .. } => &[LATER, APPROVE, TELL, DISMISS],
        Subject::Question { assumption: Some(_), .. } => &[REPLY, ACCEPT, LATER],
        Subject::Question { .. } => &[REPLY, DISMISS, LATER],
        Subject::Conflict { .. } => &[OPEN, TELL, DISMISS, LATER],
        stop if stop.is_out_of_budget() => &[RAISE, CANCEL, DISMISS, LATER],
        Subject::Stop(_) => &[RESUME, TELL, RAISE, CANCEL, DISMISS, LATER],
    };
    let (dialog, text) = (harness.dialog().await, item.in_full("", harness.clock().now()));
    let chosen = if text.lines().count() <= TITLE_LINES && text.len() <= TITLE_BYTES {
        dialog.select(&text, options).await?
    } else {
        dialog.review(&format!("Item {}, as shown in full above", item.number), &as_code(&text), options).await?
    };
    let answer = match chosen.map(|at| options[at]) {
        Some(APPROVE) => Some(Answer::Approve),
        Some(ACCEPT) => Some(Answer::Accept),
        Some(RESUME) => Some(Answer::Resume { limits: Budget::default() }),
        Some(CANCEL) => Some(Answer::Cancel),
        Some(DISMISS) => Some(Answer::Dismiss),
        Some(REPLY | TELL) => dialog.line(&item.summary(200)).await?.map(|text| Answer::Reply { text }),
        Some(RAISE) => {
            let typed = dialog.line("New limits in all, such as --cost 10 --time 12h").await?;
            typed.map(|typed| resume_with(&typed)).transpose()?
        }
        Some(OPEN) => {
            let change = Records::of(harness).conflicting_change(item).await?;
            dialog.review(&item.detail(), &as_code(&change), &["Back"]).await.map(|_| None)?
        }
        _ => None,
    };
    drop(dialog);
    match answer {
        Some(answer) => away.answer(harness, item.number, &answer).await.map(Some),
        None => Ok(None),
    }
}

fn as_code(text: &str) -> String {
    text.lines().flat_map(|line| ["    ", line, "\n"]).collect()
}

pub(crate) fn resume_with(typed: &str) -> Result<Answer> {
    Ok(Answer::Resume { limits: Budget::for_resume(typed)? })
}
