//! The one error type. People and models both read it, so it names the cause and the remedy.

use std::fmt;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who can put an error right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument or input is wrong, and nothing was started.
    Usage,
    /// A settings file or environment variable is wrong.
    Config,
    /// The request is sound but not allowed now.
    Refused,
    /// The store or another file could not be read or written.
    Storage,
    /// The agent program is missing, unusable or gone.
    Host,
    /// The machine that ran a worker is gone. Opening the worker again carries it on elsewhere.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub remedy: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), remedy: None }
    }

    pub fn usage(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, cause)
    }

    pub fn config(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, cause)
    }

    pub fn refused(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, cause)
    }

    pub fn host(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Host, cause)
    }

    /// For `map_err`: `Error::file("read", path)` gives `cannot read <path>: <why>`.
    pub fn file(verb: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| {
            Self::new(ErrorKind::Storage, format!("cannot {verb} {}: {error}", path.display()))
                .help("check the path, its permissions and the free space on the disk")
        }
    }

    #[must_use]
    pub fn help(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n help: {remedy}"))
    }
}
