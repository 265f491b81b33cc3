//! Cron on real Pi.
