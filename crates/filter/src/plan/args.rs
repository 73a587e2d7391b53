//! The arguments of a kernel, with the types that its parameters must have.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::Pod;

use super::{PerFrame, Plane};

#[derive(Clone)]
pub enum Arg {
    /// A `PLANE(name)` that the kernel reads.
    Input(Plane),
    /// A `PLANE(name)` that the kernel writes.
    Output(Plane),
    /// A `PLANE(name)` that the host makes for each frame. It is uploaded whenever it is another
    /// `Arc` than the last.
    Upload(PerFrame<Result<Arc<Raster>>>),
    /// A `global const` pointer to a constant plane's first element.
    Table(ValueType, Plane),
    /// The bytes of a scalar or vector.
    Value(ValueType, Vec<u8>),
    PerFrame(ValueType, PerFrame<Vec<u8>>),
    /// An `int`: 1 while the state in this slot holds nothing from an earlier frame.
    Fresh(usize),
}

/// Tightly packed rows of 32-bit samples in the host's memory. It is never empty.
#[derive(Clone)]
pub struct Raster {
    pub width: usize,
    pub height: usize,
    pub words: Vec<u32>,
}

/// An OpenCL C scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType {
    pub scalar: &'static str,
    pub lanes: usize,
}

/// A Rust type that has the layout of an OpenCL C scalar or vector: `[f32; 4]` is a `float4`.
pub trait KernelValue: Pod {
    const TYPE: ValueType;
}

macro_rules! scalars {
    ($($rust:ty => $name:literal),*) => {$(
        impl KernelValue for $rust {
            const TYPE: ValueType = ValueType { scalar: $name, lanes: 1 };
        }
    )*};
}

scalars!(u8 => "uchar", i16 => "short", u16 => "ushort", i32 => "int", u32 => "uint", f32 => "float");

impl<T: KernelValue, const N: usize> KernelValue for [T; N]
where
    Self: Pod,
{
    const TYPE: ValueType = ValueType { lanes: N * T::TYPE.lanes, ..T::TYPE };
}

impl ValueType {
    fn name(self) -> String {
        let Self { scalar, lanes } = self;
        if lanes == 1 { scalar.to_owned() } else { format!("{scalar}{lanes}") }
    }
}

impl Arg {
    pub(super) fn value<T: KernelValue>(value: T) -> Self {
        Self::Value(T::TYPE, bytemuck::bytes_of(&value).to_vec())
    }

    /// The types of the parameters that this argument fills. A table's is a pointer to its scalars.
    pub fn parameter_types(&self) -> Vec<String> {
        match self {
            Self::Input(_) | Self::Output(_) | Self::Upload(_) => {
                vec!["uchar*".into(), "int4".into()]
            }
            Self::Table(element, _) => vec![format!("{}*", element.scalar)],
            Self::Value(value, _) | Self::PerFrame(value, _) => vec![value.name()],
            Self::Fresh(_) => vec!["int".into()],
        }
    }

    /// The most room that it takes among a kernel's arguments, with the padding that aligns it.
    pub(super) fn max_bytes(&self) -> usize {
        match self {
            Self::Input(_) | Self::Output(_) | Self::Upload(_) => 48,
            Self::Table(..) | Self::Fresh(_) => 16,
            Self::Value(value, _) | Self::PerFrame(value, _) => 8 * value.lanes,
        }
    }

    pub(super) fn read(&self) -> Option<Plane> {
        match *self {
            Self::Input(plane) | Self::Table(_, plane) => Some(plane),
            _ => None,
        }
    }

    pub(super) fn written(&self) -> Option<Plane> {
        match *self {
            Self::Output(plane) => Some(plane),
            _ => None,
        }
    }
}
