//! Loops and schedules, on real Pi.
