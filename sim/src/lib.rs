//! A seeded simulation of reins on a virtual clock.
