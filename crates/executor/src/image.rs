//! Links the built object in memory.
//!
//! The object is one position-independent file, so linking it is a short job. Doing that job here
//! puts the code at addresses of our choosing: runs repeat exactly, and a second copy elsewhere
//! shows which results depend on where things lie.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use casewright_instrument::{Built, abi};
use casewright_model::Unit;
use object::elf::{self, FileHeader64};
use object::read::elf::ElfFile;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags,
};

use crate::memory::space::{self, PAGE};
use crate::runtime;

type Elf<'a> = ElfFile<'a, FileHeader64<Endianness>>;

/// `jmp *offset(%rip)`, padded.
const JUMP: [u8; 8] = [0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc];

/// The unit's code and data, ready to be mapped by any number of workers.
pub struct Image {
    /// Code, constants, and then the variables that do not start as zero.
    bytes: Vec<u8>,
    constants: Range<usize>,
    size: usize,
    /// The words to which the load address is added.
    pointers: Vec<usize>,
    pub(crate) exports: Exports,
    pub(crate) uses_errno: bool,
    pub(crate) uses_float_environment: bool,
}

/// Offsets into the image.
pub(crate) struct Exports {
    /// By function.
    pub calls: Vec<usize>,
    pub callees: usize,
    pub globals: usize,
    pub poison_globals: usize,
    pub construct: usize,
    pub writable: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Code,
    Constants,
    Variables,
    Zeros,
}

#[derive(Clone, Copy)]
enum Target {
    Inside(usize),
    Outside(usize),
}

impl Image {
    pub fn link(unit: &Unit, built: &Built) -> Result<Self> {
        Self::from_object(unit, &built.object).context("the compiled code could not be linked")
    }

    /// Like [`Self::link`], for another object of the same program.
    pub fn from_object(unit: &Unit, object: &[u8]) -> Result<Self> {
        let file = Elf::parse(object)?;
        let mut linker = Linker::arrange(&file)?;
        linker.resolve(&file)?;
        linker.relocate(&file)?;
        let defined: HashMap<&str, usize> = file
            .symbols()
            .filter_map(|symbol| match linker.targets[symbol.index().0] {
                Target::Inside(offset) => Some((symbol.name().ok()?, offset)),
                Target::Outside(_) => None,
            })
            .collect();
        let export = |name: &str| defined.get(name).copied().with_context(|| format!("it lacks {name}"));
        let calls = (0..unit.functions.len()).map(|index| export(&format!("casewright_call_{index}")));
        let exports = Exports {
            calls: calls.collect::<Result<_>>()?,
            callees: export("casewright_callees")?,
            globals: export("casewright_globals")?,
            poison_globals: export(abi::POISON_GLOBALS)?,
            construct: export(abi::CONSTRUCT)?,
            writable: export(abi::WRITABLE)?,
        };
        let imports =
            || file.symbols().filter(|symbol| symbol.is_undefined()).flat_map(|symbol| symbol.name());
        Ok(Self {
            bytes: linker.bytes,
            constants: linker.constants,
            size: linker.size,
            pointers: linker.pointers,
            exports,
            uses_errno: imports().any(|name| name == "__errno_location"),
            uses_float_environment: imports().any(|name| {
                ["fes", "fec", "fer", "fet", "feg", "feh", "feu", "fee"]
                    .iter()
                    .any(|start| name.starts_with(start))
            }),
        })
    }

    /// Maps a copy at `base`, and returns its extent.
    pub(crate) fn load(&self, base: usize) -> Result<Range<usize>> {
        space::map_with_shadow(base..base + self.size)?;
        // SAFETY: the mapping is new, and the linker checked that each pointer lies within it.
        unsafe {
            space::bytes(base, self.bytes.len()).copy_from_slice(&self.bytes);
            for &offset in &self.pointers {
                space::write(base + offset, space::read::<usize>(base + offset).wrapping_add(base));
            }
        }
        space::protect(base..base + self.constants.start, libc::PROT_READ | libc::PROT_EXEC)?;
        space::protect(base + self.constants.start..base + self.constants.end, libc::PROT_READ)?;
        Ok(base..base + self.size)
    }
}

/// Every symbol has a jump and a word of the global offset table; most go unused, and cost nothing.
#[derive(Default)]
struct Linker {
    bytes: Vec<u8>,
    size: usize,
    constants: Range<usize>,
    jumps: usize,
    table: usize,
    /// The offsets of the sections that are loaded.
    sections: HashMap<usize, usize>,
    /// By symbol.
    targets: Vec<Target>,
    pointers: Vec<usize>,
}

impl Linker {
    fn arrange(file: &Elf) -> Result<Self> {
        let symbols = file.elf_symbol_table().len();
        let mut linker = Self { targets: vec![Target::Outside(0); symbols], ..Self::default() };
        linker.jumps = linker.reserve(symbols * JUMP.len(), PAGE);
        linker.place(file, Part::Code)?;
        linker.table = linker.reserve(symbols * 8, PAGE);
        linker.place(file, Part::Constants)?;
        linker.constants = linker.table..linker.reserve(0, PAGE);
        linker.bytes.resize(linker.size, 0);
        linker.place(file, Part::Variables)?;
        linker.place(file, Part::Zeros)?;
        linker.reserve(0, PAGE);
        Ok(linker)
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let start = self.size.next_multiple_of(align.max(1));
        self.size = start + size;
        start
    }

    fn place(&mut self, file: &Elf, wanted: Part) -> Result<()> {
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
            let has = |flag: u32| sh_flags & u64::from(flag) != 0;
            let (name, data) = (section.name()?, section.data()?);
            let part = match () {
                _ if !has(elf::SHF_ALLOC) || name == ".eh_frame" => continue,
                _ if has(elf::SHF_EXECINSTR) => Part::Code,
                _ if !has(elf::SHF_WRITE) || name.contains("data.rel.ro") => Part::Constants,
                _ if data.is_empty() => Part::Zeros,
                _ => Part::Variables,
            };
            if part == wanted {
                let start = self.reserve(section.size() as usize, section.align() as usize);
                self.sections.insert(section.index().0, start);
                if part != Part::Zeros {
                    self.bytes.resize(start, 0);
                    self.bytes.extend_from_slice(data);
                }
            }
        }
        Ok(())
    }

    fn resolve(&mut self, file: &Elf) -> Result<()> {
        for symbol in file.symbols() {
            let index = symbol.index().0;
            let section = symbol.section_index().and_then(|section| self.sections.get(&section.0));
            let target = match (section, symbol.name()?) {
                (Some(start), _) => Target::Inside(start + symbol.address() as usize),
                (None, "_GLOBAL_OFFSET_TABLE_") => Target::Inside(self.table),
                (None, name) if symbol.is_undefined() => {
                    let missing = if symbol.is_weak() { 0 } else { runtime::missing_function() };
                    Target::Outside(runtime::find(name).unwrap_or(missing))
                }
                _ => Target::Outside(symbol.address() as usize),
            };
            self.targets[index] = target;
            let (jump, word) = (self.jumps + index * JUMP.len(), self.table + index * 8);
            self.write_address(word, target, 0)?;
            self.write(jump, &JUMP)?;
            self.write(jump + 2, &((word - (jump + 6)) as u32).to_le_bytes())?;
        }
        Ok(())
    }

    fn relocate(&mut self, file: &Elf) -> Result<()> {
        for section in file.sections() {
            let Some(&start) = self.sections.get(&section.index().0) else { continue };
            for (offset, relocation) in section.relocations() {
                let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
                    (relocation.flags(), relocation.target())
                else {
                    continue;
                };
                self.apply(r_type, start + offset as usize, symbol.0, relocation.addend())?;
            }
        }
        Ok(())
    }

    /// Follows the table of relocation types in the System V x86-64 ABI.
    fn apply(&mut self, kind: u32, at: usize, symbol: usize, addend: i64) -> Result<()> {
        let target = *self.targets.get(symbol).context("a relocation names no symbol")?;
        let near = match target {
            Target::Inside(offset) => offset,
            Target::Outside(_) => self.jumps + symbol * JUMP.len(),
        };
        let word = self.table + symbol * 8;
        let (to, from, wide) = match kind {
            elf::R_X86_64_NONE => return Ok(()),
            elf::R_X86_64_64 => return self.write_address(at, target, addend),
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (near, at, false),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                (word, at, false)
            }
            elf::R_X86_64_GOTPC32 => (self.table, at, false),
            elf::R_X86_64_PC64 => (near, at, true),
            elf::R_X86_64_GOTPC64 => (self.table, at, true),
            elf::R_X86_64_GOTOFF64 | elf::R_X86_64_PLTOFF64 => (near, self.table, true),
            elf::R_X86_64_GOT64 => (word, self.table, true),
            _ => bail!("it is not position-independent (relocation type {kind}), perhaps in its assembly"),
        };
        let distance = to as i64 - from as i64 + addend;
        if wide {
            return self.write(at, &distance.to_le_bytes());
        }
        self.write(at, &i32::try_from(distance).context("its variables take more than 2 GiB")?.to_le_bytes())
    }

    fn write_address(&mut self, at: usize, target: Target, addend: i64) -> Result<()> {
        let (Target::Inside(address) | Target::Outside(address)) = target;
        if matches!(target, Target::Inside(_)) {
            self.pointers.push(at);
        }
        self.write(at, &(address as i64).wrapping_add(addend).to_le_bytes())
    }

    fn write(&mut self, at: usize, bytes: &[u8]) -> Result<()> {
        let place = self.bytes.get_mut(at..at + bytes.len()).context("a relocation lies outside it")?;
        place.copy_from_slice(bytes);
        Ok(())
    }
}
