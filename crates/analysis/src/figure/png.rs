//! A figure's SVG as a PNG. kuva has a raster backend, but it holds 20 MB of glyph outlines.

use std::sync::Arc;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::Source;
use resvg::usvg::{Options, Tree};

const SCALE: f32 = 1.5;

/// Uses only the bundled font, so that the picture does not depend on the machine.
pub fn rasterise(svg: &str) -> Vec<u8> {
    let mut options = Options::default();
    options.fontdb_mut().load_font_source(Source::Binary(Arc::new(dejavu::sans::regular())));
    let tree = Tree::from_str(svg, &options).expect("a figure is valid SVG");
    let size = tree.size().to_int_size().scale_by(SCALE).expect("a page has an area");
    let mut pixels = Pixmap::new(size.width(), size.height()).expect("a page has an area");
    resvg::render(&tree, Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
    pixels.encode_png().expect("pixels can be encoded in memory")
}
