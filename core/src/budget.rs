//! Limits on what unattended work may spend.
