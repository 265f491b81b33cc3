//! Swarms, on real Pi.
