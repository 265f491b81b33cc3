//! Terminal widgets for reins.
