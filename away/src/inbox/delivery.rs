//! Carrying out the user's answers, and telling the agent of each, once.

use reins_core::control::{Direction, Driver};
use reins_core::text::{body, one_line};
use reins_core::wake::{Delivery, Wake};
use reins_core::{Error, Harness, Message, Result};

use super::{Answer, Item, Stage, Subject};
use crate::{Away, NAME, Records, recall};

const TAGS: [&str; 3] = ["inbox_item", "user_answer", "call"];
/// A larger call is not repeated to the agent, which has it in its conversation.
const LONGEST_CALL: usize = 8 * 1024;

fn at_stage(harness: &Harness, stage: Stage) -> Result<Vec<Item>> {
    Records::of(harness).items("stage = ? AND session = ?", (stage, harness.session()))
}

impl Away {
    pub(crate) async fn carry_out_answers(&self, harness: &Harness) -> Result<()> {
        let (records, _turn) = (Records::of(harness), self.turn.lock().await);
        for item in at_stage(harness, Stage::Answered)? {
            match carry_out(harness, &item).await {
                Ok(stage) => records.set_stage(item.number, stage)?,
                Err(error) => {
                    let sql = "UPDATE inbox SET stage = 'open', answer = NULL, trouble = ? WHERE number = ?";
                    records.store.insist_on(sql, (error.to_string(), item.number))?;
                }
            }
        }
        // A wake that is asked for again gets a new id, and would be delivered again.
        let pending = harness.wakes().pending();
        for Item { number, .. } in at_stage(harness, Stage::Owed)? {
            let wake = Wake::soon(number.to_string(), format!("your answer to item {number}"));
            if !pending.iter().any(|other| other.module == NAME && other.wake.key == wake.key) {
                harness.wakes().request(NAME, wake)?;
            }
        }
        self.show_count(harness)
    }
}

/// Harmless to repeat, as it is after a crash. Returns the stage that the item has reached.
async fn carry_out(harness: &Harness, item: &Item) -> Result<Stage> {
    let direct = async |direction| {
        // A session that was opened for a cron job has no goal or loop. The answer waits for one that has.
        Ok::<_, Error>(if harness.direct(&direction).await? { Stage::Done } else { Stage::Answered })
    };
    match (&item.subject, item.answer.as_ref().unwrap_or(&Answer::Dismiss)) {
        (Subject::Stop(stop), Answer::Resume { limits }) => {
            return direct(Direction::Resume { driver: stop.driver, id: stop.id.clone(), limits: *limits }).await;
        }
        (Subject::Stop(stop), Answer::Cancel) => {
            return direct(Direction::Cancel { driver: stop.driver, id: stop.id.clone() }).await;
        }
        // Words alone cannot raise a budget, but are otherwise meant to get the work going.
        (subject @ Subject::Stop(stop), Answer::Reply { text }) => {
            recall::remember(harness, text)?;
            if subject.is_out_of_budget() || stop.driver == Driver::Loop {
                return Ok(Stage::Aside);
            }
            let resume = Direction::Resume { driver: stop.driver, id: stop.id.clone(), limits: Default::default() };
            return direct(resume).await.map(|stage| if stage == Stage::Done { Stage::Owed } else { stage });
        }
        (Subject::Refusal { key, .. }, Answer::Approve) => {
            let missing = || Error::refused("this session has no permission chain to take the approval");
            harness.permissions().ok_or_else(missing)?.approve_once(harness, key, item.number)?;
        }
        (_, Answer::Reply { text }) => {
            recall::remember(harness, &format!("(On \"{}\") {text}", one_line(item.headline().1, 300)))?;
        }
        _ => return Ok(Stage::Aside),
    }
    // A worker that is still at it can use the answer now. The main agent hears of it with no turn of its own.
    if let Some((workers, agent)) = harness.workers().zip(item.subject.agent().filter(|agent| !agent.is_main()))
        && workers.steer(agent, &message(item)).await.is_ok()
    {
        return Ok(Stage::Aside);
    }
    harness.warn_once(harness.direct(&Direction::Answered).await);
    Ok(Stage::Owed)
}

fn item_of(harness: &Harness, wake: &Wake) -> Result<Option<Item>> {
    Ok(at_stage(harness, Stage::Owed)?.into_iter().find(|item| item.number.to_string() == wake.key))
}

pub(crate) fn compose(harness: &Harness, wake: &Wake) -> Result<Delivery> {
    Ok(item_of(harness, wake)?.map_or(Delivery::Drop, |item| Delivery::Turn(Message::visible(NAME, message(&item)))))
}

pub(crate) fn delivered(harness: &Harness, wake: &Wake) -> Result<()> {
    item_of(harness, wake)?.map_or(Ok(()), |item| Records::of(harness).set_stage(item.number, Stage::Done))
}

/// The answers that are worth no turn of their own.
pub(crate) fn take_asides(harness: &Harness) -> Result<Option<String>> {
    let items = at_stage(harness, Stage::Aside)?;
    items.iter().try_for_each(|item| Records::of(harness).set_stage(item.number, Stage::Done))?;
    Ok(items.iter().map(message).reduce(|all, next| format!("{all}\n\n{next}")))
}

fn message(item: &Item) -> String {
    let enclose = |tag: &str, text: &str| format!("<{tag}>\n{}\n</{tag}>", body(text, &TAGS));
    let about = enclose("inbox_item", &format!("{}\n{}", item.summary(2000), one_line(&item.detail(), 2000)));
    let verdict = match (&item.subject, item.answer.as_ref().unwrap_or(&Answer::Dismiss)) {
        (Subject::Refusal { agent, tool, input, in_copy, .. }, Answer::Approve) => {
            let whose =
                if *in_copy { format!(" Only {agent} may make it, so resume that agent.") } else { String::new() };
            let call = Some(format!("{tool} {input}")).filter(|call| call.len() <= LONGEST_CALL);
            let call = call.map(|call| format!("\n{}", enclose("call", &call))).unwrap_or_default();
            format!("They approve that exact call, once. If it is still needed, make it again unchanged.{whose}{call}")
        }
        (Subject::Refusal { .. }, Answer::Reply { text }) => {
            format!("They have not approved it, and say:\n{}", enclose("user_answer", text))
        }
        (_, Answer::Reply { text }) => {
            format!("{}\nAct on that, and put right any work that assumed otherwise.", enclose("user_answer", text))
        }
        (_, Answer::Accept) => "They accept the assumption.".into(),
        _ => "They do not approve it. Do not try it again.".into(),
    };
    format!("The user has answered item {} of their inbox.\n{about}\n{verdict}", item.number)
}
