//! The permission chain, on real Pi.
