//! Hooks on real Pi.
