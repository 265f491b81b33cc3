//! Goals, on real Pi.
