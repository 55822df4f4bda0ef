//! A thin wrapper over LLVM's C API.
//!
//! Handles are plain pointers into a [`Module`]. Two rules are left to the rest of the crate: a
//! handle is not used once its module is dropped or the thing itself erased, and a method that is
//! meant for one kind of value or type is called on that kind only.
#![allow(unsafe_code)]

mod api;
mod builder;
mod codes;
mod module;
mod types;
mod value;

use std::ffi::{CString, c_char, c_void};
use std::ptr::NonNull;

pub use builder::Builder;
pub use codes::*;
pub use module::{Context, Module};

macro_rules! handle {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<c_void>);
    )*};
}

handle!(Value, Type, Block, Handle);

/// Defines methods that pass `self` and their arguments straight to a function of the API.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? = $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $($parameter: $type),*) $(-> $result)? {
            // SAFETY: see the rules at the top of `llvm`.
            unsafe { super::api::$function(self, $($parameter),*) }
        }
    )*};
}
use forward;

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// Copies what a function of the API returns as a pointer and a length.
fn bytes_from(get: impl FnOnce(&mut usize) -> *const c_char) -> Vec<u8> {
    let mut length = 0;
    let start = get(&mut length);
    // SAFETY: LLVM gives that many bytes, or null.
    if start.is_null() {
        Vec::new()
    } else {
        unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
    }
}

fn text_from(get: impl FnOnce(&mut usize) -> *const c_char) -> String {
    String::from_utf8_lossy(&bytes_from(get)).into_owned()
}

/// Copies and frees a message that LLVM allocated.
fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: a message is a C string that the caller owns.
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        api::LLVMDisposeMessage(message);
        text
    }
}
