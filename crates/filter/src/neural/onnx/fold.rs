//! Arithmetic on short lists of constants, with which exporters work out sizes. A graph is imported
//! for one size of input, so every tensor's shape is such a list.

use anyhow::{Context, Result, bail, ensure};

use super::Array;
use super::call::{Call, Value};
use crate::neural::graph::MAX_CHANNELS;
use crate::neural::operator::Function;

/// Returns the inputs if they are all constants.
pub fn constants(call: &Call) -> Option<Vec<Array>> {
    let array = |input: &Value| match input {
        Value::Constant(array) => Some(array.clone()),
        _ => None,
    };
    call.inputs.iter().flatten().map(array).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
}

/// A list of these values, with the type of `like`.
fn list(like: &Array, values: impl IntoIterator<Item = f32>) -> Array {
    Array { is_integer: like.is_integer, ..Array::list(values) }
}

fn check_lists(call: &mut Call, arrays: &[Array]) -> Result<()> {
    let values: usize = arrays.iter().map(|it| it.values.len()).sum();
    let are_lists = arrays.iter().all(|it| it.dims.len() <= 1) && values <= MAX_CHANNELS;
    ensure!(
        are_lists && matches!(call.int("axis", 0), -1 | 0),
        "its constants must be short lists"
    );
    Ok(())
}

/// A position in a list of this length. A negative one counts from the end.
pub fn position(index: i64, length: usize) -> usize {
    if index < 0 { index.saturating_add(length as i64) } else { index }.clamp(0, length as i64)
        as usize
}

pub fn shape(call: &mut Call) -> Result<Vec<Value>> {
    let dims = call.input(0)?.dims(call.graph);
    let [start, end] = [("start", 0), ("end", i64::MAX)]
        .map(|(name, default)| position(call.int(name, default), dims.len()));
    let values = dims[start..end.max(start)].iter().map(|&it| it as f32);
    Ok(vec![Value::Constant(Array { is_integer: true, ..Array::list(values) })])
}

pub fn gather(call: &mut Call) -> Result<Vec<Value>> {
    let arrays = constants(call).unwrap_or_default();
    let [from, indices] = &arrays[..] else { bail!("it is supported only on shapes") };
    check_lists(call, &arrays)?;
    let values = indices
        .ints()
        .into_iter()
        .map(|it| from.values.get(position(it, from.values.len())).copied());
    let values = values.collect::<Option<Vec<_>>>().context("an index is out of range")?;
    Ok(vec![Value::Constant(Array { dims: indices.dims.clone(), ..list(from, values) })])
}

pub fn concat(call: &mut Call, arrays: &[Array]) -> Result<Vec<Value>> {
    check_lists(call, arrays)?;
    Ok(vec![Value::Constant(list(
        &arrays[0],
        arrays.iter().flat_map(|it| it.values.iter().copied()),
    ))])
}

pub fn slice(call: &mut Call, array: &Array, [start, end]: [i64; 2]) -> Result<Vec<Value>> {
    check_lists(call, std::slice::from_ref(array))?;
    let [start, end] = [start, end].map(|it| position(it, array.values.len()));
    Ok(vec![Value::Constant(list(array, array.values[start..end.max(start)].iter().copied()))])
}

pub fn cast(array: &Array, is_integer: bool) -> Array {
    let values = if is_integer {
        array.values.iter().map(|it| it.trunc()).collect()
    } else {
        array.values.clone()
    };
    Array { dims: array.dims.clone(), values, is_integer }
}

/// One of two inputs may be a single value.
pub fn function(call: &mut Call, function: &Function, arrays: &[Array]) -> Result<Vec<Value>> {
    let (first, last) = (&arrays[0], &arrays[arrays.len() - 1]);
    let size = |it: &Array| (it.values.len(), it.dims.len());
    let larger = if size(last) > size(first) { last } else { first };
    let fits = |it: &Array| it.dims == larger.dims || it.values.len() == 1;
    ensure!(
        arrays.len() == function.inputs && fits(first) && fits(last),
        "its constants do not match"
    );
    call.graph.reserve(larger.values.len())?;
    let operand = |it: &Array, index: usize| it.values[index % it.values.len()];
    let values = (0..larger.values.len())
        .map(|it| (function.reference)(operand(first, it), operand(last, it)));
    Ok(vec![Value::Constant(cast(
        &Array { values: values.collect(), ..larger.clone() },
        first.is_integer,
    ))])
}
