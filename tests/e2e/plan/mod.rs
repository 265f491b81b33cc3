//! Plan mode, on real Pi.
