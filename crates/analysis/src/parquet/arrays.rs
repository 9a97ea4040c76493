//! Whole Arrow arrays from our columns.

use polars_arrow::array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, ListArray, PrimitiveArray, Utf8Array,
};
use polars_arrow::bitmap::Bitmap;
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_arrow::offset::Offsets;

use crate::table::{Code, Coded, NULL};
use crate::{ParamType, RunHash, Value};

pub const TEXT: ArrowDataType = ArrowDataType::LargeUtf8;
pub const INT: ArrowDataType = ArrowDataType::Int64;
pub const REAL: ArrowDataType = ArrowDataType::Float64;

pub fn data_type(kind: &ParamType) -> ArrowDataType {
    match kind {
        ParamType::Bool => ArrowDataType::Boolean,
        ParamType::Int => INT,
        ParamType::Float => REAL,
        ParamType::Text => TEXT,
        ParamType::List(item) => {
            ArrowDataType::LargeList(Box::new(Field::new("item".into(), data_type(item), true)))
        }
    }
}

/// The innermost values of a column. A null list built here has no items, so none need masking.
pub fn leaf(array: &dyn Array) -> &dyn Array {
    array
        .as_any()
        .downcast_ref::<ListArray<i64>>()
        .map_or(array, |list| leaf(list.values().as_ref()))
}

/// An empty array stands for a column of nulls. polars' own arrays of nulls fill an 8 MB buffer.
pub fn nulls() -> ArrayRef {
    reals(Vec::new())
}

/// NaN is null.
pub fn reals(values: Vec<f64>) -> ArrayRef {
    let validity = validity(&values, |value| !value.is_nan());
    PrimitiveArray::from_vec(values).with_validity(validity).boxed()
}

/// NaN is null.
pub fn counts(values: &[f64]) -> ArrayRef {
    let whole = values.iter().map(|&value| value as i64).collect();
    PrimitiveArray::<i64>::from_vec(whole)
        .with_validity(validity(values, |value| !value.is_nan()))
        .boxed()
}

/// Strings laid end to end.
#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    offsets: Offsets<i64>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        self.offsets.try_push(text.len()).expect("text in memory is shorter than 2^63 bytes");
    }

    pub fn into_array(self) -> ArrayRef {
        Utf8Array::new(TEXT, self.offsets.into(), self.bytes.into(), None).boxed()
    }
}

pub fn hashes(hashes: &[RunHash]) -> ArrayRef {
    let offsets = Offsets::try_from_lengths(hashes.iter().map(|hash| 2 * hash.len()));
    let offsets = offsets.expect("text in memory is shorter than 2^63 bytes");
    Texts { bytes: const_hex::encode(hashes.as_flattened()).into_bytes(), offsets }.into_array()
}

pub fn texts<S: std::ops::Deref<Target = str>>(items: impl IntoIterator<Item = S>) -> ArrayRef {
    let mut texts = Texts::default();
    items.into_iter().for_each(|item| texts.push(&item));
    texts.into_array()
}

/// Codes count from 1 into `values`, and 0 is null.
pub fn dictionary(codes: &[Code], values: ArrayRef) -> ArrayRef {
    let keys = codes.iter().map(|code| code.saturating_sub(1)).collect();
    let keys =
        PrimitiveArray::<u32>::from_vec(keys).with_validity(validity(codes, |&code| code != NULL));
    DictionaryArray::try_from_keys(keys, values, false)
        .expect("codes lie within their dictionary")
        .boxed()
}

pub fn coded(
    column: &Coded,
    kind: &ParamType,
    rows: impl ExactSizeIterator<Item = usize>,
) -> ArrayRef {
    if column.is_unused() {
        return nulls();
    }
    let codes: Vec<Code> = rows.map(|row| column.code(row)).collect();
    let has_dictionary = !matches!(kind, ParamType::Bool | ParamType::List(_));
    if has_dictionary && column.values.len() < codes.len() / 2 {
        dictionary(&codes, plain(kind, &column.values.iter().map(Some).collect::<Vec<_>>()))
    } else {
        plain(kind, &codes.iter().map(|&code| column.value(code)).collect::<Vec<_>>())
    }
}

fn plain(kind: &ParamType, cells: &[Option<&Value>]) -> ArrayRef {
    let each = cells.iter().copied();
    let array = match kind {
        ParamType::Bool => {
            let flags: Vec<bool> = each.map(|cell| cell == Some(&Value::Bool(true))).collect();
            BooleanArray::from_slice(flags).boxed()
        }
        ParamType::Int => {
            let whole = |cell: Option<&Value>| if let Some(&Value::Int(n)) = cell { n } else { 0 };
            PrimitiveArray::from_vec(each.map(whole).collect()).boxed()
        }
        ParamType::Float => {
            reals(each.map(|cell| cell.and_then(Value::as_f64).unwrap_or(0.0)).collect())
        }
        ParamType::Text => texts(each.map(|cell| cell.and_then(Value::as_str).unwrap_or(""))),
        ParamType::List(item) => {
            let mut offsets = Offsets::<i64>::with_capacity(cells.len());
            let mut items = Vec::new();
            for cell in each {
                let list = if let Some(Value::List(list)) = cell { list.as_slice() } else { &[] };
                items.extend(list.iter().map(Some));
                offsets.try_push(list.len()).expect("a list in memory has under 2^63 items");
            }
            ListArray::new(data_type(kind), offsets.into(), plain(item, &items), None).boxed()
        }
    };
    array.with_validity(validity(cells, Option::is_some))
}

fn validity<T>(cells: &[T], is_valid: impl Fn(&T) -> bool) -> Option<Bitmap> {
    if cells.iter().all(&is_valid) {
        return None;
    }
    let pack =
        |eight: &[T]| eight.iter().rev().fold(0, |bits, cell| bits << 1 | u8::from(is_valid(cell)));
    Some(Bitmap::from_u8_vec(cells.chunks(8).map(pack).collect(), cells.len()))
}
