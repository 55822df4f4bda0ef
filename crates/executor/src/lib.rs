//! Runs tests against the compiled unit, in a sandboxed worker. See `docs/sandbox.md`.
//!
//! [`Image::link`] links the object and [`Image::spawn`] forks a [`Worker`], in which a closure gets
//! a [`Machine`] to run tests on and a [`Link`] to its parent. [`confine`] sandboxes any other
//! program that runs the user's code.

// Running foreign machine code in our own process is this crate's one job.
#![allow(unsafe_code)]

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")))]
compile_error!("`gen` needs x86-64 Linux with glibc; the other commands build without it");

mod calls;
mod context;
mod ending;
mod growth;
mod image;
mod link;
mod machine;
mod memory;
mod mutants;
mod objects;
mod observe;
mod paths;
mod runtime;
mod sandbox;
mod scripts;
mod signals;
mod varargs;
mod worker;
mod world;

pub use image::Image;
pub use link::Link;
pub use machine::Machine;
pub use mutants::Switches;
pub use sandbox::confine;
pub use worker::{Heard, Worker, next_message};
