//! The pages of one column in one row group.

use polars::error::PolarsResult;
use polars_arrow::array::Array;
use polars_arrow::datatypes::ArrowDataType;
use polars_parquet::parquet::CowBuffer;
use polars_parquet::parquet::encoding::hybrid_rle::Encoder;
use polars_parquet::parquet::metadata::ColumnDescriptor;
use polars_parquet::parquet::page::{DataPage, DataPageHeader, DataPageHeaderV1};
use polars_parquet::parquet::read::levels::get_bit_width;
use polars_parquet::write::{DynIter, Encoding, Page, WriteOptions, array_to_pages, to_nested};

use super::arrays;

/// A dictionary array stands for its values. Without structs, a column has exactly one leaf.
pub fn of(
    array: &dyn Array,
    rows: usize,
    leaf: &ColumnDescriptor,
    options: WriteOptions,
) -> PolarsResult<DynIter<'static, PolarsResult<Page>>> {
    if array.len() < rows {
        return Ok(DynIter::new([nulls(rows, leaf)].into_iter()));
    }
    let encoding = match array.dtype() {
        ArrowDataType::Dictionary(..) => Encoding::RleDictionary,
        _ => Encoding::Plain,
    };
    let nesting = to_nested(array, &leaf.base_type)?.remove(0);
    let kind = leaf.descriptor.primitive_type.clone();
    array_to_pages(arrays::leaf(array), kind, &nesting, options, encoding)
}

/// Most columns of a sweep are null throughout, and polars would visit each of their cells. Such a
/// page is one run of zeros for each kind of level that the column has.
fn nulls(rows: usize, leaf: &ColumnDescriptor) -> PolarsResult<Page> {
    let (descriptor, mut bytes) = (leaf.descriptor.clone(), Vec::new());
    for deepest in [descriptor.max_rep_level, descriptor.max_def_level] {
        if deepest > 0 {
            let mut run = Vec::new();
            u32::run_length_encode(&mut run, rows, 0, get_bit_width(deepest))?;
            bytes.extend((run.len() as u32).to_le_bytes());
            bytes.extend(run);
        }
    }
    let header = DataPageHeader::V1(DataPageHeaderV1 {
        num_values: rows as i32,
        encoding: Encoding::Plain.into(),
        definition_level_encoding: Encoding::Rle.into(),
        repetition_level_encoding: Encoding::Rle.into(),
        statistics: None,
    });
    Ok(Page::Data(DataPage::new(header, CowBuffer::Owned(bytes), descriptor, rows)))
}
