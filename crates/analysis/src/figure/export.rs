//! A figure's SVG as PNG and PDF. kuva has backends for both, but one holds 20 MB of glyph outlines
//! and the other reads the machine's fonts.

use std::sync::Arc;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::Source;
use resvg::usvg::{Options, Tree};
use svg2pdf::{ConversionOptions, PageOptions};

/// What SVG takes a pixel to be.
const SVG_DPI: f32 = 96.0;
const PNG_DPI: f32 = 200.0;
const MAX_PNG_SIDE: f32 = 6000.0;

/// Uses only the bundled font, so that the picture does not depend on the machine.
pub fn parse(svg: &str) -> Tree {
    let mut options = Options::default();
    options.fontdb_mut().load_font_source(Source::Binary(Arc::new(dejavu::sans::regular())));
    Tree::from_str(svg, &options).expect("a figure is valid SVG")
}

pub fn png(tree: &Tree) -> Vec<u8> {
    let size = tree.size();
    let scale = (PNG_DPI / SVG_DPI).min(MAX_PNG_SIDE / size.width().max(size.height()));
    let [width, height] = [size.width(), size.height()].map(|side| ((side * scale) as u32).max(1));
    let mut pixels = Pixmap::new(width, height).expect("a page has an area");
    resvg::render(tree, Transform::from_scale(scale, scale), &mut pixels.as_mut());
    pixels.encode_png().expect("pixels can be encoded in memory")
}

/// Vectors and text, with the glyphs in use embedded.
pub fn pdf(tree: &Tree) -> Vec<u8> {
    let pdf = svg2pdf::to_pdf(tree, ConversionOptions::default(), PageOptions { dpi: SVG_DPI });
    let pdf = pdf.expect("a figure has no image, little nesting and a sound font");

    // svg2pdf lists a page's resources in the order of a hash map, one to a line. Sorting them
    // moves no object, so the file's offsets stay true.
    let mut lines: Vec<&[u8]> = pdf.split_inclusive(|&byte| byte == b'\n').collect();
    for resources in lines.chunk_by_mut(|a, b| is_resource(a) && is_resource(b)) {
        resources.sort_unstable();
    }
    lines.concat()
}

/// Such as `      /gs3 12 0 R`. PDF's own keys start with a capital.
fn is_resource(line: &[u8]) -> bool {
    line.ends_with(b" 0 R\n")
        && matches!(
            line.strip_prefix(b"    ").map(<[u8]>::trim_ascii_start),
            Some([b'/', b'a'..=b'z', ..])
        )
}
