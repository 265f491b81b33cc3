//! One skill's file.

use std::path::{Path, PathBuf};

use reins_core::text;

use crate::disk::{is_directory_form, name_from};
use crate::front::Document;
use crate::notes::Fault;

const DEFAULT_DESCRIPTION_WIDTH: usize = 240;

pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// All that the model chooses by.
    pub(crate) description: String,
    pub(crate) hidden: bool,
    pub(crate) parameters: Vec<String>,
    /// Pi's stricter reader accepts the file, and gives it the same name.
    pub(crate) suits_pi: bool,
}

impl Skill {
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, Fault> {
        let document = Document::parse(text)?;
        let is_flow = match document.text("type")?.map(|kind| kind.to_lowercase()).as_deref() {
            None | Some("prompt" | "inline") => false,
            Some("flow") => true,
            Some(other) => {
                return Err(document.fault("type", format!("the type {other:?} is not prompt, inline or flow")));
            }
        };
        let (named, described) = (document.text("name")?, document.text("description")?);
        let written = |key| document.keys().any(|own| own == key);
        let suits_pi = document.is_strict
            && (described.is_some() && written("description"))
            && (named.is_some() && written("name") || is_directory_form(path));
        let first_line = || document.body.lines().next().map(|line| text::one_line(line, DEFAULT_DESCRIPTION_WIDTH));
        let description =
            described.or_else(first_line).ok_or_else(|| Fault::new(1, "it has no description and no text"))?;
        let mut description = document.listing(description)?;
        // A model that reads the file itself gets it unexpanded.
        if document.body.contains("${KIMI_SKILL_DIR}") {
            description.push_str(" (In its file, ${KIMI_SKILL_DIR} stands for its directory.)");
        }
        let name = text::for_terminal(&named.unwrap_or_else(|| name_from(path)));
        Ok(Self {
            // The name has to be one word of a command.
            name: name.split_whitespace().collect::<Vec<_>>().join("-"),
            path: path.into(),
            description: text::for_terminal(&description),
            hidden: document.flag("disableModelInvocation")? || is_flow,
            parameters: document.words("arguments")?.unwrap_or_default(),
            suits_pi,
        })
    }
}
