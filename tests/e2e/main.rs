//! End-to-end tests on real Pi. Only the model is scripted.
