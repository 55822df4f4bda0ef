//! Finds LLVM 22, and loads its libraries on demand.
//!
//! Nothing links to LLVM. The build therefore needs none, the commands that do without it start
//! at once, and a missing LLVM is a message rather than a loader error.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use libloading::Library;

const HOW_TO_INSTALL: &str = "install LLVM 22 (on Debian: apt install clang-22 llvm-22 libclang1-22 \
    libclang-rt-22-dev), or set CASEWRIGHT_LLVM to the folder that holds its bin and lib";

fn prefix() -> Result<PathBuf> {
    if let Some(folder) = std::env::var_os("CASEWRIGHT_LLVM") {
        return Ok(std::path::absolute(folder)?);
    }
    let clang =
        which::which("clang-22").ok().with_context(|| format!("clang-22 was not found: {HOW_TO_INSTALL}"))?;
    let installed = clang.canonicalize()?;
    Ok(installed.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned())
}

fn part(relative: &str) -> Result<PathBuf> {
    let path = prefix()?.join(relative);
    ensure!(path.exists(), "{} was not found: {HOW_TO_INSTALL}", path.display());
    Ok(path)
}

/// The path of one of LLVM's programs, such as `clang` or `llvm-cov`.
pub fn llvm_tool(name: &str) -> Result<PathBuf> {
    part(&format!("bin/{name}"))
}

/// The path of a program that must be on `PATH`, and that Debian has in `package`.
pub fn system_tool(name: &str, package: &str) -> Result<PathBuf> {
    which::which(name)
        .ok()
        .with_context(|| format!("{name} was not found: install it (on Debian: apt install {package})"))
}

/// Loads LLVM's own library. Debian keeps it among the system's.
pub fn load_llvm() -> Result<Library> {
    const NAME: &str = "libLLVM.so.22.1";
    let own = prefix()?.join("lib").join(NAME);
    load(if own.exists() { &own } else { Path::new(NAME) })
}

/// Loads libclang, which Debian and LLVM's own builds name differently.
pub fn load_libclang() -> Result<Library> {
    load(
        &part("lib/libclang-22.so.1")
            .or_else(|_| part("lib/libclang.so.13"))
            .or_else(|_| part("lib/libclang.so"))?,
    )
}

#[allow(unsafe_code)]
fn load(path: &Path) -> Result<Library> {
    // SAFETY: the initialisers that run are those of LLVM's libraries, which any process may load.
    unsafe { Library::new(path) }
        .with_context(|| format!("{} could not be loaded: {HOW_TO_INSTALL}", path.display()))
}

/// Declares C functions of a library that is loaded at run time.
///
/// Defines `load()`, which must succeed first and may be called often, and one unsafe function
/// for each declaration.
#[macro_export]
macro_rules! dynamic_api {
    (from $loader:path; $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }

        static API: std::sync::OnceLock<Api> = std::sync::OnceLock::new();

        pub fn load() -> anyhow::Result<()> {
            if API.get().is_none() {
                let library: &'static $crate::Library = Box::leak(Box::new($loader()?));
                // SAFETY: each declaration repeats the prototype in the library's header.
                let api = Api { $($name: *unsafe { library.get(stringify!($name)) }?,)* };
                API.get_or_init(|| api);
            }
            Ok(())
        }

        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub unsafe fn $name($($parameter: $type),*) $(-> $result)? {
                // SAFETY: the caller keeps the C function's own contract.
                unsafe { (API.get().expect("the library is loaded before use").$name)($($parameter),*) }
            }
        )*
    };
}
