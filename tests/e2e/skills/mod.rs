//! Skills on real Pi.
