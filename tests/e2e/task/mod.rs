//! Task on real Pi.
