//! `ask_later`: a question that does not stop the work.

use reins_core::bus::Fact;
use reins_core::text::body;
use reins_core::{AgentId, Error, Harness, Result, ToolCall, ToolSpec};
use schemars::JsonSchema;

use crate::inbox::{Answer, question_key};
use crate::{Records, recall};

const TOOL: &str = "ask_later";
const LONGEST_TEXT: usize = 4000;
/// More than anyone would read in the morning.
const MOST_OPEN: usize = 200;

#[derive(JsonSchema)]
struct Input {
    question: String,
    assumption: String,
}

pub(crate) fn spec() -> ToolSpec {
    ToolSpec::new::<Input>(
        TOOL,
        "Instead of stopping for a decision or credential, leave the user a question and go on with your assumption. \
         Returns what they already said about it.",
    )
}

pub(crate) fn ask(harness: &Harness, agent: &AgentId, call: &ToolCall) -> Result<String> {
    let Input { question, assumption } = read(call)?;
    let (records, key) = (Records::of(harness), question_key(&question));
    let latest = || Ok::<_, Error>(records.items("session = ? AND key = ?", (harness.session(), &key))?.pop());
    let quote = |text: &str| format!("<user_message>\n{}\n</user_message>", body(text, &["user_message"]));
    let earlier = latest()?;
    match earlier.as_ref().map(|item| (item, item.answer.as_ref())) {
        Some((_, Some(Answer::Reply { text }))) => return Ok(format!("The user has answered that:\n{}", quote(text))),
        Some((item, Some(Answer::Accept))) => return Ok(format!("The user has accepted this. {}", item.detail())),
        None if records.count_open(Some(harness.session()))? >= MOST_OPEN => {
            return Err(Error::refused(format!("the user's inbox has {MOST_OPEN} open items, so this was not filed"))
                .help("go on with your assumption, and state it in your final message"));
        }
        _ => {}
    }
    let quotes: Vec<_> = recall::bearing_on(harness, &question, &assumption)?.iter().map(|text| quote(text)).collect();
    harness.bus().publish(&Fact::QuestionAsked { agent: agent.clone(), question, assumption })?;
    records.file_new_items()?;
    let filed = format!("Filed as item {} of the user's inbox.", latest()?.map_or(0, |item| item.number));
    Ok(if quotes.is_empty() {
        format!("{filed} Nothing that they have said bears on it. Go on with your assumption; do not wait.")
    } else {
        format!(
            "{filed} They said this earlier:\n{}\nIf that answers it, follow it, and repeat the question with that as \
             your assumption. Otherwise go on with your assumption; do not wait.",
            quotes.join("\n")
        )
    })
}

fn read(call: &ToolCall) -> Result<Input> {
    let field = |name: &str| match call.text(name).map(str::trim) {
        None | Some("") => Err(Error::usage(format!("{TOOL} needs a {name:?} in words"))
            .help("give the question, and what you will assume until it is answered")),
        Some(text) if text.chars().nth(LONGEST_TEXT).is_some() => {
            Err(Error::usage(format!("the {name} is over {LONGEST_TEXT} characters")).help("make it shorter"))
        }
        Some(text) => Ok(text.to_owned()),
    };
    Ok(Input { question: field("question")?, assumption: field("assumption")? })
}
