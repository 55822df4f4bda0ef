//! Runs small C programs through the frontend, the instrumenter and a real worker.

mod bench;
mod faults;
mod inputs;
mod library;
mod observing;
mod sandbox;
mod surroundings;
