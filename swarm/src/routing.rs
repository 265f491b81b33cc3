//! Which model a member runs on. It never leaves the session's provider unless a name says so.

use reins_core::{Catalog, Error, ModelChoice, ModelInfo, Result, Thinking};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::settings::TierModels;

const ROOMY_WINDOW: f64 = 100_000.0;
const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Cheap,
    Balanced,
    Premium,
    #[default]
    Auto,
}

pub(crate) struct Router<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) tiers: &'a TierModels,
}

impl Router<'_> {
    pub(crate) fn by_tier(&self, tier: Tier, kind: &str, prompt: &str) -> Result<ModelChoice> {
        let configured = |key: &str, name: &Option<String>| {
            let in_config =
                |error: Error| Error { cause: format!("swarm.models.{key} in reins.toml: {}", error.cause), ..error };
            name.as_ref().map(|name| self.by_name(name).map_err(in_config))
        };
        let routed = match tier {
            Tier::Cheap => configured("cheap", &self.tiers.cheap)
                .or_else(|| self.cheapest(|info| info.context_window >= ROOMY_WINDOW)),
            Tier::Balanced => configured("balanced", &self.tiers.balanced),
            Tier::Premium => configured("premium", &self.tiers.premium),
            Tier::Auto if involves_images(prompt) => {
                let sees = self.catalog.available.iter().any(|info| self.is_primary(info) && info.takes_images);
                if sees { None } else { self.cheapest(|info| info.takes_images) }
            }
            Tier::Auto if kind == "explore" => configured("cheap", &self.tiers.cheap),
            Tier::Auto => None,
        };
        routed.unwrap_or_else(|| self.primary().cloned())
    }

    pub(crate) fn by_name(&self, name: &str) -> Result<ModelChoice> {
        let name = name.trim();
        // Ids may hold colons, so a level is split off only if the whole name means nothing.
        let levelled = name.rsplit_once(':').and_then(|(model, level)| {
            Some((model, serde_json::from_value::<Thinking>(level.to_lowercase().into()).ok()?))
        });
        match levelled.filter(|_| self.exact(name).is_empty()) {
            Some((model, level)) => Ok(ModelChoice { thinking: Some(level), ..self.find(model)? }),
            None => self.find(name),
        }
    }

    /// For a member that already has a model: it must still be there.
    pub(crate) fn confirm(&self, choice: &ModelChoice) -> Result<()> {
        if self.catalog.available.iter().any(|info| info.model == choice.model) {
            return Ok(());
        }
        Err(Error::usage(format!("{} is no longer available, and a resumed agent keeps its model", choice.model))
            .help(format!("log in to {} again with /login, or start a new agent", choice.model.provider)))
    }

    fn find(&self, name: &str) -> Result<ModelChoice> {
        if name.eq_ignore_ascii_case("primary") {
            return self.primary().cloned();
        }
        let mut found = self.exact(name);
        if found.iter().any(|info| self.shares_provider(info)) {
            found.retain(|info| self.shares_provider(info));
        }
        if found.is_empty() {
            let fragment = name.to_lowercase();
            found = self
                .catalog
                .available
                .iter()
                .filter(|info| info.model.to_string().to_lowercase().contains(&fragment))
                .collect();
        }
        match found.as_slice() {
            [only] => Ok(self.choose(only)),
            [] if self.catalog.available.is_empty() => Err(no_model()),
            [] => {
                let mut all: Vec<_> = self.catalog.available.iter().collect();
                all.sort_by_key(|info| (!self.is_primary(info), !self.shares_provider(info)));
                Err(Error::usage(format!("no available model matches {name:?}"))
                    .help(format!("use one of {}, or leave the model out", list(&all))))
            }
            several => Err(Error::usage(format!("{name:?} matches {} models", several.len()))
                .help(format!("name one of {}", list(several)))),
        }
    }

    fn exact(&self, name: &str) -> Vec<&ModelInfo> {
        let in_full = |info: &&ModelInfo| {
            let mut parts = name.split_once('/').into_iter().chain(name.split_once(':'));
            parts.any(|(provider, id)| {
                info.model.provider.eq_ignore_ascii_case(provider) && info.model.id.eq_ignore_ascii_case(id)
            })
        };
        let found: Vec<_> = self.catalog.available.iter().filter(in_full).collect();
        if found.is_empty() {
            self.catalog.available.iter().filter(|info| info.model.id.eq_ignore_ascii_case(name)).collect()
        } else {
            found
        }
    }

    fn cheapest(&self, fits: impl Fn(&ModelInfo) -> bool) -> Option<Result<ModelChoice>> {
        let candidates =
            self.catalog.available.iter().filter(|info| self.shares_provider(info) && info.price >= 0.0 && fits(info));
        let cheapest =
            candidates.min_by(|a, b| a.price.total_cmp(&b.price).then(self.is_primary(b).cmp(&self.is_primary(a))));
        cheapest.map(|info| Ok(self.choose(info)))
    }

    /// The session's thinking level goes with the session's model.
    fn choose(&self, info: &ModelInfo) -> ModelChoice {
        let primary = self.catalog.primary.clone().filter(|_| self.is_primary(info));
        primary.unwrap_or_else(|| ModelChoice { model: info.model.clone(), thinking: None })
    }

    fn primary(&self) -> Result<&ModelChoice> {
        self.catalog.primary.as_ref().ok_or_else(no_model)
    }

    fn is_primary(&self, info: &ModelInfo) -> bool {
        self.catalog.primary.as_ref().is_some_and(|primary| primary.model == info.model)
    }

    fn shares_provider(&self, info: &ModelInfo) -> bool {
        self.catalog.primary.as_ref().is_some_and(|primary| primary.model.provider == info.model.provider)
    }
}

fn no_model() -> Error {
    Error::host("Pi is not logged in to any model that it could use")
        .help("run `reins` and type /login, or set your provider's API key, such as ANTHROPIC_API_KEY")
}

fn list(models: &[&ModelInfo]) -> String {
    let names: Vec<_> = models.iter().take(12).map(|info| info.model.to_string()).collect();
    names.join(", ") + if models.len() > names.len() { ", …" } else { "" }
}

fn involves_images(prompt: &str) -> bool {
    let prompt = prompt.to_lowercase();
    let mut words = prompt.split(|c: char| !c.is_alphanumeric() && c != '.');
    words.any(|word| IMAGE_ENDINGS.iter().any(|ending| word.trim_end_matches('.').ends_with(ending)))
}

#[cfg(test)]
mod tests {
    use reins_core::ModelId;

    use super::*;

    fn catalog() -> Catalog {
        let available = [
            ("acme", "big", 200e3, false, 20.0),
            ("acme", "small", 128e3, false, 1.0),
            ("acme", "tiny", 8e3, false, 0.1),
            ("acme", "eyes", 128e3, true, 3.0),
            ("acme", "router", 1e6, true, -2.0),
            ("other", "big", 1e6, true, 0.0),
            ("other", "lab/coder:7b", 1e6, true, 0.0),
            ("other", "think:high", 1e6, true, 0.0),
        ];
        let available = available.map(|(provider, id, context_window, takes_images, price)| ModelInfo {
            model: ModelId { provider: provider.into(), id: id.into() },
            context_window,
            takes_images,
            price,
        });
        Catalog {
            primary: Some(ModelChoice { model: available[0].model.clone(), thinking: Some(Thinking::Low) }),
            available: available.into(),
        }
    }

    #[test]
    fn every_form_of_name_finds_its_model() {
        let router = Router { catalog: &catalog(), tiers: &TierModels::default() };
        for (name, model, thinking) in [
            ("primary", "acme/big", Some(Thinking::Low)),
            ("big", "acme/big", Some(Thinking::Low)),
            ("Other/Big", "other/big", None),
            ("other:big:high", "other/big", Some(Thinking::High)),
            ("lab/coder:7b", "other/lab/coder:7b", None),
            ("other:lab/coder:7b:off", "other/lab/coder:7b", Some(Thinking::Off)),
            ("think:high", "other/think:high", None),
            ("sma", "acme/small", None),
        ] {
            let choice = router.by_name(name).unwrap();
            assert_eq!((choice.model.to_string().as_str(), choice.thinking), (model, thinking), "{name}");
        }
        assert_eq!(
            router.by_name("bi").unwrap_err().to_string(),
            "\"bi\" matches 2 models\n help: name one of acme/big, other/big"
        );
        assert_eq!(router.by_name("huge").unwrap_err().cause, "no available model matches \"huge\"");
    }

    #[test]
    fn tiers_stay_with_the_sessions_provider_unless_the_user_set_them() {
        let (unset, set) =
            (TierModels::default(), TierModels { cheap: Some("other/big".into()), ..TierModels::default() });
        for (tiers, tier, kind, prompt, model) in [
            (&unset, Tier::Cheap, "coder", "", "acme/small"),
            (&unset, Tier::Premium, "coder", "", "acme/big"),
            (&unset, Tier::Auto, "explore", "", "acme/big"),
            (&unset, Tier::Auto, "coder", "Describe ui/Shot.PNG.", "acme/eyes"),
            (&unset, Tier::Auto, "coder", "Fix the docker image and lib.pngcrush", "acme/big"),
            (&set, Tier::Cheap, "coder", "", "other/big"),
            (&set, Tier::Auto, "explore", "", "other/big"),
            (&set, Tier::Auto, "coder", "", "acme/big"),
        ] {
            let routed = Router { catalog: &catalog(), tiers }.by_tier(tier, kind, prompt).unwrap();
            assert_eq!(routed.model.to_string(), model, "{tier:?} {kind} {prompt}");
        }
    }
}
