// SPDX-License-Identifier: MIT
//! The jobs on .eh_frame.

use crate::{fold, Bench, Slice};
use gimli::*;
use std::hint::black_box;

/// As small as x86-64 allows, and not on the heap.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 32];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

type Context = UnwindContext<usize, OnStack>;
type Fde = FrameDescriptionEntry<Slice>;

struct Frames {
    section: EhFrame<Slice>,
    bases: BaseAddresses,
}

impl Frames {
    /// Keeps CIEs, instead of parsing one again for each FDE.
    #[inline(always)]
    fn each_fde(&self, mut visit: impl FnMut(u64, &Fde) -> u64) -> u64 {
        let (mut sum, mut entries) = (0, self.section.entries(&self.bases));
        let mut cache = [const { None::<CommonInformationEntry<Slice>> }; 32];
        while let Some(entry) = entries.next().unwrap() {
            match entry {
                CieOrFde::Cie(cie) => {
                    let slot = cie.offset() / 8 % 32;
                    cache[slot] = Some(cie);
                }
                CieOrFde::Fde(partial) => {
                    let fde = partial.parse(|section, bases, at| match &mut cache[at.0 / 8 % 32] {
                        Some(cie) if cie.offset() == at.0 => Ok(cie.clone()),
                        slot => Ok(slot.insert(section.cie_from_offset(bases, at)?).clone()),
                    });
                    sum = visit(sum, fde.as_ref().unwrap());
                }
            }
        }
        sum
    }

    #[inline(always)]
    fn entries(&self) -> u64 {
        let (mut sum, mut entries) = (0, self.section.entries(&self.bases));
        while let Some(entry) = entries.next().unwrap() {
            let item = match entry {
                CieOrFde::Cie(cie) => cie.offset() as u64 + cie.code_alignment_factor(),
                CieOrFde::Fde(partial) => (partial.offset() + partial.cie_offset().0) as u64,
            };
            sum = fold(sum, item);
        }
        sum
    }

    #[inline(always)]
    fn instructions(&self, mut sum: u64, fde: &Fde) -> u64 {
        use CallFrameInstruction::*;
        let code = fde.cie().code_alignment_factor();
        let data = fde.cie().data_alignment_factor() as u64;
        let mut it = fde.instructions(&self.section, &self.bases);
        while let Some(instruction) = it.next().unwrap() {
            let (column, operand) = match instruction {
                AdvanceLoc { delta } => (0, u64::from(delta) * code),
                DefCfa { register, offset } => (register.0, offset),
                DefCfaOffset { offset: n } | ArgsSize { size: n } => (0, n),
                Offset {
                    register,
                    factored_offset,
                } => (register.0, factored_offset.wrapping_mul(data)),
                DefCfaRegister { register }
                | Restore { register }
                | Undefined { register }
                | Expression { register, .. } => (register.0, 0),
                _ => (0, 0),
            };
            sum = fold(sum, operand.wrapping_add(column.into()));
        }
        sum
    }

    #[inline(always)]
    fn rows(&self, mut sum: u64, fde: &Fde, context: &mut Context) -> u64 {
        let mut table = fde.rows(&self.section, &self.bases, context).unwrap();
        while let Some(row) = table.next_row().unwrap() {
            let row = black_box(row);
            let cfa = match *row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    (offset as u64).wrapping_add(register.0.into())
                }
                CfaRule::Expression(_) => 0,
            };
            if row.start_address() < row.end_address() {
                sum = fold(
                    sum,
                    (row.start_address() ^ row.end_address() << 1).wrapping_add(cfa),
                );
            }
        }
        sum
    }
}

pub fn run(bench: &Bench) {
    let mut section = EhFrame::from(bench.section("eh_frame"));
    section.set_address_size(8);
    let frames = Frames {
        section,
        bases: BaseAddresses::default().set_eh_frame(1 << 32),
    };
    let mut context = Context::new_in();
    bench.run("cfi-entries", &mut || frames.entries());
    bench.run("cfi-fdes", &mut || {
        frames.each_fde(|sum, fde| {
            fold(
                sum,
                fde.initial_address() + fde.len() + fde.lsda().map_or(0, Pointer::pointer),
            )
        })
    });
    bench.run("cfi-instructions", &mut || {
        frames.each_fde(|sum, fde| frames.instructions(sum, fde))
    });
    bench.run("cfi-rows", &mut || {
        frames.each_fde(|sum, fde| frames.rows(sum, fde, &mut context))
    });

    let mut longest = None;
    frames.each_fde(|most, fde| {
        let count = fde.instructions(&frames.section, &frames.bases).count() as u64;
        if count > most {
            longest = Some(fde.clone());
        }
        count.max(most)
    });
    let longest = longest.unwrap();
    bench.run("longest-fde-parse", &mut || {
        frames.instructions(0, &longest)
    });
    bench.run("longest-fde-new-context", &mut || {
        frames.rows(0, &longest, &mut Context::new_in())
    });
    bench.run("longest-fde-reused-context", &mut || {
        frames.rows(0, &longest, &mut context)
    });
}
