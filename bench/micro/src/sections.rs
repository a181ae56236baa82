// SPDX-License-Identifier: MIT
//! The jobs that parse whole sections.

use crate::{fold, Bench, Slice};
use gimli::*;
use std::rc::Rc;

#[derive(Default)]
pub struct Expressions {
    pub in_entries: Vec<(Expression<Slice>, Encoding)>,
    pub in_lists: Vec<(Expression<Slice>, Encoding)>,
}

/// Units that follow each other and share a table parse it once, as whet's do.
#[inline(always)]
fn each_unit<R: Reader>(
    info: &DebugInfo<R>,
    abbrev: &DebugAbbrev<R>,
    mut visit: impl FnMut(u64, &UnitHeader<R>, &Abbreviations) -> u64,
) -> u64 {
    let (mut sum, mut last, mut units) = (0, None, info.units());
    while let Some(unit) = units.next().unwrap() {
        let offset = unit.debug_abbrev_offset();
        if !matches!(last, Some((at, _)) if at == offset) {
            last = Some((offset, unit.abbreviations(abbrev).unwrap()));
        }
        sum = visit(sum, &unit, &last.as_ref().unwrap().1);
    }
    sum
}

#[inline(always)]
fn fold_attribute<R: Reader<Offset = usize>>(sum: u64, attribute: &Attribute<R>) -> u64 {
    use AttributeValue::*;
    let number = match attribute.raw_value() {
        Addr(n) | Data8(n) | Udata(n) => n,
        Data1(n) => n.into(),
        Data2(n) => n.into(),
        Data4(n) => n.into(),
        Data16(_) => 16,
        Sdata(n) => n as u64,
        Flag(n) => n.into(),
        Block(bytes) | String(bytes) | Exprloc(Expression(bytes)) => bytes.len() as u64,
        SecOffset(n)
        | UnitRef(UnitOffset(n))
        | DebugInfoRef(DebugInfoOffset(n))
        | DebugInfoRefSup(DebugInfoOffset(n))
        | DebugLineStrRef(DebugLineStrOffset(n))
        | DebugStrRefSup(DebugStrOffset(n))
        | DebugStrRef(DebugStrOffset(n)) => n as u64,
        _ => 0,
    };
    fold(sum, number.wrapping_add(attribute.name().0.into()))
}

#[inline(always)]
fn fold_entry<R: Reader<Offset = usize>>(sum: u64, entry: &DebuggingInformationEntry<R>) -> u64 {
    entry
        .attrs()
        .iter()
        .fold(fold(sum, entry.tag().0.into()), fold_attribute)
}

fn by_cursor<R: Reader<Offset = usize>>(info: &DebugInfo<R>, abbrev: &DebugAbbrev<R>) -> u64 {
    each_unit(info, abbrev, |mut sum, unit, table| {
        let mut cursor = unit.entries(table);
        while let Some(entry) = cursor.next_dfs().unwrap() {
            sum = fold_entry(sum, entry);
        }
        sum
    })
}

fn raw(mut sum: u64, unit: &UnitHeader<Slice>, table: &Abbreviations) -> u64 {
    let mut entries = unit.entries_raw(table, None).unwrap();
    while !entries.is_empty() {
        if let Some(abbrev) = entries.read_abbreviation().unwrap() {
            sum = fold(sum, abbrev.tag().0.into());
            for &spec in abbrev.attributes() {
                sum = fold_attribute(sum, &entries.read_attribute_inline(spec).unwrap());
            }
        }
    }
    sum
}

fn subtree(mut sum: u64, node: EntriesTreeNode<Slice>) -> u64 {
    sum = fold_entry(sum, node.entry());
    let mut children = node.children();
    while let Some(child) = children.next().unwrap() {
        sum = subtree(sum, child);
    }
    sum
}

fn entries(bench: &Bench, info: DebugInfo<Slice>, abbrev: DebugAbbrev<Slice>) {
    bench.run("abbrev", &mut || {
        let unit = info.units().next().unwrap().unwrap();
        let table = unit.abbreviations(&abbrev).unwrap();
        (1..).map_while(|code| table.get(code)).fold(0, |sum, a| {
            fold(sum, u64::from(a.tag().0) + u64::from(a.has_children()))
        })
    });
    bench.run("info-cursor", &mut || by_cursor(&info, &abbrev));
    bench.run("info-raw", &mut || each_unit(&info, &abbrev, raw));
    bench.run("info-tree", &mut || {
        each_unit(&info, &abbrev, |sum, unit, table| {
            subtree(sum, unit.entries_tree(table, None).unwrap().root().unwrap())
        })
    });
    let share = |bytes: &Slice| EndianRcSlice::new(Rc::from(bytes.slice()), LittleEndian);
    let info = DebugInfo::from(share(info.reader()));
    let abbrev = DebugAbbrev::from(share(abbrev.reader()));
    bench.run("info-shared", &mut || {
        by_cursor(&info.clone(), &abbrev.clone())
    });
}

#[inline(always)]
fn fold_range(sum: u64, range: Range, more: usize) -> u64 {
    fold(
        sum,
        (range.begin ^ range.end << 1).wrapping_add(more as u64),
    )
}

fn tables(bench: &Bench) {
    let aranges = DebugAranges::from(bench.section("debug_aranges"));
    bench.run("aranges", &mut || {
        let (mut sum, mut sets) = (0, aranges.headers());
        while let Some(set) = sets.next().unwrap() {
            let mut ranges = set.entries();
            while let Some(range) = ranges.next().unwrap() {
                sum = fold_range(sum, range.range(), 0);
            }
        }
        sum
    });
    macro_rules! names {
        ($job:literal, $section:ty) => {
            let section = <$section>::from(bench.section(concat!("debug_", $job)));
            bench.run($job, &mut || {
                let (mut sum, mut sets) = (0, section.sets());
                while let Some(set) = sets.next().unwrap() {
                    let mut names = set.items();
                    while let Some(name) = names.next().unwrap() {
                        sum = fold(sum, (name.die_offset().0 + name.name().len()) as u64);
                    }
                }
                sum
            });
        };
    }
    if !bench.section("debug_pubnames").is_empty() {
        names!("pubnames", DebugPubNames<Slice>);
        names!("pubtypes", DebugPubTypes<Slice>);
    }
}

#[inline(always)]
fn each_program(
    bytes: Slice,
    mut visit: impl FnMut(u64, IncompleteLineProgram<Slice>) -> u64,
) -> u64 {
    let (mut sum, mut at) = (0, 0);
    while at < bytes.len() {
        let program = DebugLine::from(bytes)
            .program(DebugLineOffset(at), 8, None, None)
            .unwrap();
        at += program.header().unit_length()
            + usize::from(program.header().format().initial_length_size());
        sum = visit(sum, program);
    }
    sum
}

fn lines(bench: &Bench) {
    use LineInstruction::*;
    let bytes = bench.section("debug_line");
    bench.run("line-opcodes", &mut || {
        each_program(bytes, |mut sum, program| {
            let mut opcodes = program.header().instructions();
            while let Some(opcode) = opcodes.next_instruction(program.header()).unwrap() {
                let (code, operand) = match opcode {
                    Special(code) => (code, 0),
                    Copy => (1, 0),
                    AdvancePc(n) => (2, n),
                    AdvanceLine(n) => (3, n as u64),
                    SetFile(n) => (4, n),
                    SetColumn(n) => (5, n),
                    NegateStatement => (6, 0),
                    SetBasicBlock => (7, 0),
                    ConstAddPc => (8, 0),
                    FixedAddPc(n) => (9, n.into()),
                    SetPrologueEnd => (10, 0),
                    SetEpilogueBegin => (11, 0),
                    SetIsa(n) => (12, n),
                    SetAddress(n) | SetDiscriminator(n) => (0, n),
                    _ => (0, 0),
                };
                sum = fold(sum, operand.wrapping_add(code.into()));
            }
            sum
        })
    });
    bench.run("line-rows", &mut || {
        each_program(bytes, |mut sum, program| {
            let mut rows = program.rows();
            while let Some((_, row)) = rows.next_row().unwrap() {
                let column = match row.column() {
                    ColumnType::LeftEdge => 0,
                    ColumnType::Column(n) => n.get(),
                };
                let place = row.file_index() + row.line().map_or(0, |n| n.get()) + column;
                sum = fold(
                    sum,
                    row.address()
                        + place
                        + u64::from(row.is_stmt())
                        + u64::from(row.end_sequence()),
                );
            }
            sum
        })
    });
}

fn lists(bench: &Bench, info: DebugInfo<Slice>, abbrev: DebugAbbrev<Slice>) -> Expressions {
    let empty = EndianSlice::new(&[][..], LittleEndian);
    let (addr, addr_base) = (DebugAddr::from(empty), DebugAddrBase(0));
    let loc = LocationLists::new(
        bench.section("debug_loc").into(),
        bench.section("debug_loclists").into(),
    );
    let ranges = RangeLists::new(
        bench.section("debug_ranges").into(),
        bench.section("debug_rnglists").into(),
    );
    let (mut found, mut loc_lists, mut range_lists) = (Expressions::default(), vec![], vec![]);
    each_unit(&info, &abbrev, |_, unit, table| {
        let (mut cursor, encoding, mut base) = (unit.entries(table), unit.encoding(), 0);
        while let Some(entry) = cursor.next_dfs().unwrap() {
            if let (0, Some(AttributeValue::Addr(low))) =
                (entry.depth(), entry.attr_value(DW_AT_low_pc))
            {
                base = low;
            }
            for attribute in entry.attrs() {
                match attribute.value() {
                    AttributeValue::Exprloc(code) => found.in_entries.push((code, encoding)),
                    AttributeValue::LocationListsRef(at) => loc_lists.push((at, encoding, base)),
                    AttributeValue::RangeListsRef(at) => {
                        range_lists.push((RangeListsOffset(at.0), encoding, base))
                    }
                    _ => {}
                }
            }
        }
        0
    });
    for &(at, encoding, base) in &loc_lists {
        let mut list = loc.locations(at, encoding, base, &addr, addr_base).unwrap();
        while let Some(location) = list.next().unwrap() {
            found.in_lists.push((location.data, encoding));
        }
    }
    bench.run("loc", &mut || {
        let mut sum = 0;
        for &(at, encoding, base) in &loc_lists {
            let mut list = loc.locations(at, encoding, base, &addr, addr_base).unwrap();
            while let Some(location) = list.next().unwrap() {
                sum = fold_range(sum, location.range, location.data.0.len());
            }
        }
        sum
    });
    bench.run("ranges", &mut || {
        let mut sum = 0;
        for &(at, encoding, base) in &range_lists {
            let mut list = ranges.ranges(at, encoding, base, &addr, addr_base).unwrap();
            while let Some(range) = list.next().unwrap() {
                sum = fold_range(sum, range, 0);
            }
        }
        sum
    });
    found
}

pub fn run(bench: &Bench) -> Expressions {
    let info = DebugInfo::from(bench.section("debug_info"));
    let abbrev = DebugAbbrev::from(bench.section("debug_abbrev"));
    entries(bench, info, abbrev);
    tables(bench);
    lines(bench);
    lists(bench, info, abbrev)
}
