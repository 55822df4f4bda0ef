//! Changing values, with the ties among siblings kept.

use crate::*;

const INT: Number = Number::Int { bits: 32, signed: true };
const SIZE: Number = Number::Int { bits: 64, signed: false };

fn add(unit: &mut Unit, size: usize, form: Form) -> ShapeId {
    unit.types.push(Type { spelling: String::new(), size, align: 1, kind: TypeKind::Opaque });
    unit.shapes.push(Shape { ty: TypeId::new(unit.types.len() - 1), form, doubtful: false });
    ShapeId::new(unit.shapes.len() - 1)
}

fn number(unit: &mut Unit, domain: Domain) -> ShapeId {
    add(unit, domain.number.bits() as usize / 8, Form::Number(domain))
}

#[test]
fn a_length_within_a_negative_capacity_is_zero() {
    let mut unit = Unit::default();
    let capacity = number(&mut unit, Domain { low: -1, ..Domain::full(INT) });
    let length = number(&mut unit, Domain { at_most: Some(0), ..Domain::full(SIZE) });
    let mut values = [Value::Number(INT.at_rank(-1)), Value::Number(5)];
    unit.mend_siblings(&[capacity, length], &mut values, None);
    assert_eq!(values[1], Value::Number(0));
}

#[test]
fn huge_dimensions_leave_a_changed_buffer_empty() {
    let mut unit = Unit::default();
    let element = number(&mut unit, Domain::full(Number::BYTE));
    let side = number(&mut unit, Domain::full(SIZE));
    let extent = Extent::Tied { lengths: vec![1, 2, 3], in_bytes: false };
    let cube = add(&mut unit, 0, Form::Array(Buffer { element, extent, terminated: false, output: false }));
    for huge in [1 << 32, SIZE.mask()] {
        let with = |bytes| [Value::packed(bytes), Value::Number(0), Value::Number(huge), Value::Number(huge)];
        let mut values = with(vec![7]);
        unit.mend_siblings(&[cube, side, side, side], &mut values, Some(0));
        assert_eq!(values, with(Vec::new()));
    }
}
