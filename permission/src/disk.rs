//! The disk on which a call would act. It may hold a copy of the user's tree, and be on another machine.

use std::path::{Path, PathBuf};

use reins_core::Host;
use reins_core::site::Look;

pub(crate) enum Disk<'a> {
    Of(&'a dyn Host),
    /// This machine's, outside any session.
    Own(crate::place::Resolve<'a>),
}

impl Disk<'_> {
    pub(crate) fn resolve(&self, path: &str) -> PathBuf {
        match self {
            Self::Of(host) => host.resolve(path),
            Self::Own(resolve) => resolve(path),
        }
    }

    pub(crate) fn look(&self, look: &Look) -> Vec<PathBuf> {
        match self {
            Self::Of(host) => host.look(look),
            Self::Own(_) => look.here(),
        }
    }

    /// See [`Host::counterpart`].
    pub(crate) fn counterpart(&self, path: &Path) -> PathBuf {
        match self {
            Self::Of(host) => host.counterpart(path),
            Self::Own(_) => path.into(),
        }
    }

    /// The path as it was written, made absolute but with its links left alone.
    pub(crate) fn as_written(&self, path: &str) -> PathBuf {
        let (base, rest) = Path::new(path).strip_prefix("~").map_or((".", Path::new(path)), |rest| ("~", rest));
        reins_core::files::normalise(&self.resolve(base).join(rest))
    }
}
