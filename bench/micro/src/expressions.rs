// SPDX-License-Identifier: MIT
//! The jobs that parse and evaluate expressions.

use crate::{fold, Bench, Slice};
use gimli::*;

/// Spares each evaluation its allocations.
struct OnStack;

impl EvaluationStorage<Slice> for OnStack {
    type Stack = [Value; 64];
    type ExpressionStack = [(Slice, Slice); 1];
    type Result = [Piece<Slice>; 16];
}

/// The sum of the operands as they are stored.
#[inline(always)]
fn operands(opcode: DwOp, operation: Operation<Slice>) -> u64 {
    use Operation::*;
    match operation {
        Register { register } => register.0.into(),
        RegisterOffset {
            register,
            offset,
            base_type,
        } => (offset as u64).wrapping_add(u64::from(register.0) + base_type.0 as u64),
        FrameOffset { offset: n } | SignedConstant { value: n } => n as u64,
        UnsignedConstant { value: n } | PlusConstant { value: n } | Address { address: n } => n,
        Piece {
            size_in_bits,
            bit_offset,
        } => bit_offset.map_or(size_in_bits / 8, |at| size_in_bits + at),
        Deref {
            base_type, size, ..
        } if opcode != DW_OP_deref => u64::from(size) + base_type.0 as u64,
        Pick { index } if opcode == DW_OP_pick => index.into(),
        Bra { target } | Skip { target } => target as u64,
        ImplicitValue { data: bytes } | EntryValue { expression: bytes } => bytes.len() as u64,
        ImplicitPointer { value, byte_offset } => (byte_offset as u64).wrapping_add(value.0 as u64),
        ParameterRef { offset: at } | Convert { base_type: at } | Reinterpret { base_type: at } => {
            at.0 as u64
        }
        TypedLiteral { base_type, value } => (base_type.0 + value.len()) as u64,
        VariableValue { offset } => offset.0 as u64,
        _ => 0,
    }
}

/// Leaves out what ../expressions.c does.
fn is_evaluated(&(Expression(mut code), encoding): &(Expression<Slice>, Encoding)) -> bool {
    while let Some(&opcode) = code.first() {
        if matches!(opcode, 0xa4..=0xa9 | 0xf0 | 0xfd) {
            return false;
        }
        if let Operation::EntryValue { expression } = Operation::parse(&mut code, encoding).unwrap()
        {
            if !is_evaluated(&(Expression(expression), encoding)) {
                return false;
            }
        }
    }
    true
}

#[inline(always)]
fn evaluate(sum: u64, code: Expression<Slice>, encoding: Encoding) -> Result<u64> {
    use EvaluationResult::*;
    let mut it = Evaluation::<_, OnStack>::new_in(code.0, encoding);
    it.set_initial_value(0);
    let mut need = it.evaluate()?;
    loop {
        need = match need {
            Complete => break,
            RequiresRegister { register, .. } => {
                it.resume_with_register(Value::Generic(u64::from(register.0) + 4096))?
            }
            RequiresMemory { address, .. } => {
                it.resume_with_memory(Value::Generic(address.wrapping_add(4096)))?
            }
            RequiresFrameBase => it.resume_with_frame_base(4096)?,
            RequiresCallFrameCfa => it.resume_with_call_frame_cfa(4096)?,
            RequiresTls(offset) => it.resume_with_tls(offset + 4096)?,
            RequiresRelocatedAddress(address) => it.resume_with_relocated_address(address)?,
            RequiresEntryValue(_) => it.resume_with_entry_value(Value::Generic(4096))?,
            RequiresParameterRef(at) => it.resume_with_parameter_ref(at.0 as u64 + 4096)?,
            _ => return Err(Error::UnsupportedEvaluation),
        };
    }
    Ok(it.as_result().iter().fold(sum, |sum, piece| {
        let (place, value) = match piece.location {
            Location::Address { address } => (1, address),
            Location::Register { register } => (2, register.0.into()),
            Location::Value {
                value: Value::Generic(value),
            } => (3, value),
            Location::Bytes { .. } => (4, 0),
            Location::ImplicitPointer { value, .. } => (5, value.0 as u64),
            _ => (0, 0),
        };
        fold(
            sum,
            value.wrapping_add(place + piece.size_in_bits.unwrap_or(0)),
        )
    }))
}

pub fn run(bench: &Bench, source: &str, expressions: &[(Expression<Slice>, Encoding)]) {
    bench.run(&format!("{source}-expressions-parse"), &mut || {
        let mut sum = 0;
        for &(Expression(mut code), encoding) in expressions {
            while let Some(&opcode) = code.first() {
                sum = fold(
                    sum,
                    operands(DwOp(opcode), Operation::parse(&mut code, encoding).unwrap()),
                );
            }
        }
        sum
    });
    let expressions: Vec<_> = expressions.iter().copied().filter(is_evaluated).collect();
    bench.run(&format!("{source}-expressions-evaluate"), &mut || {
        expressions.iter().fold(0, |sum, &(code, encoding)| {
            evaluate(sum, code, encoding).unwrap()
        })
    });
}
