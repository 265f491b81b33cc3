//! What reins asks of git.
