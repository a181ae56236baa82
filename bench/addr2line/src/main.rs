// SPDX-License-Identifier: MIT
//! `addr2line -a -f -i -C -e FILE`, as quickly as the crate allows. Its own command is slower: it
//! flushes each line, demangles a name each time, and applies the relocations that a kernel keeps.

use addr2line::gimli::{self, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};
use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error;
use std::io::{stdin, stdout, BufWriter, Write};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// Location lists are large, and lookups never read them.
fn load<'a>(file: &object::File<'a>, id: SectionId) -> Result<Reader<'a>, object::Error> {
    let wanted = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
    let data = match file.section_by_name(id.name()).filter(|_| wanted) {
        Some(section) => section.uncompressed_data()?,
        None => Cow::Borrowed(&[][..]),
    };
    let bytes = match data {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => bytes.leak(),
    };
    Ok(EndianSlice::new(bytes, LittleEndian))
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().next_back().ok_or("no file")?;
    let mapping = unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?)? };
    let file = object::File::parse(&*mapping)?;
    let context = addr2line::Context::from_dwarf(gimli::Dwarf::load(|id| load(&file, id))?)?;
    let mut names = HashMap::new();
    let mut out = BufWriter::with_capacity(1 << 16, stdout().lock());
    for line in stdin().lines() {
        let address = u64::from_str_radix(line?.trim_start_matches("0x"), 16)?;
        writeln!(out, "{address:#018x}")?;
        let mut frames = context.find_frames(address).skip_all_loads()?;
        while let Some(frame) = frames.next()? {
            let name = frame.function.map_or("??", |function| {
                names
                    .entry(function.name.slice())
                    .or_insert_with(|| function.demangle().map(Cow::into_owned).unwrap_or_default())
            });
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            writeln!(
                out,
                "{name}\n{}:{}",
                file.unwrap_or("??"),
                line.unwrap_or(0)
            )?;
        }
    }
    out.flush()?;
    std::process::exit(0) // Without the time that freeing takes.
}
