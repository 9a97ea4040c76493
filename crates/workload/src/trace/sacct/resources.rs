//! The GPUs in a list of trackable resources (TRES) or of generic ones (GRES).

use crate::trace::number::{MAX_GPUS, digits};

/// The number that some old releases print for the name `gpu`.
const GPU_PLUGIN_ID: &str = "7696487";

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Resources {
    /// Past [`MAX_GPUS`] only by one, so that the job is refused with the limit's name.
    pub gpus: u32,
    /// Whether there are shards or MPS shares, which are parts of a GPU.
    pub has_parts: bool,
    pub nodes: Option<u32>,
}

impl Resources {
    /// Such as `gres/gpu:a100=2,gres/gpu=2`, which lists the same GPUs twice.
    pub fn of_tres(list: &str) -> Option<Self> {
        let mut resources = Self::default();
        let mut untyped = None;
        for entry in entries(list) {
            let (name, count) = entry.rsplit_once('=')?;
            if name.eq_ignore_ascii_case("gres/gpu") {
                untyped = Some(bounded(count)?);
            } else if name.eq_ignore_ascii_case("node") {
                resources.nodes = bounded(count);
            } else if let Some((kind, gres)) = name.split_once('/')
                && kind.eq_ignore_ascii_case("gres")
            {
                resources.add(gres, count)?;
            }
        }
        resources.gpus = untyped.unwrap_or(resources.gpus);
        Some(resources)
    }

    /// Such as `gpu:2`, `gpu:v100:2(IDX:0,1)`, or `gpu` for one.
    pub fn of_gres(list: &str) -> Option<Self> {
        let mut resources = Self::default();
        for entry in entries(list) {
            let entry = entry.split('(').next()?;
            let counted =
                entry.rsplit_once([':', '=']).filter(|(_, n)| digits(n.as_bytes()).is_some());
            let (name, count) = counted.unwrap_or((entry, "1"));
            resources.add(name.trim_start_matches("gres/").trim_start_matches("gres:"), count)?;
        }
        Some(resources)
    }

    pub fn has_gpu(&self) -> bool {
        self.gpus > 0 || self.has_parts
    }

    fn add(&mut self, name: &str, count: &str) -> Option<()> {
        let kind = name.split(':').next()?;
        if kind.eq_ignore_ascii_case("gpu") || kind == GPU_PLUGIN_ID {
            self.gpus = (self.gpus + bounded(count)?).min(MAX_GPUS + 1);
        } else if kind.eq_ignore_ascii_case("shard") || kind.eq_ignore_ascii_case("mps") {
            self.has_parts |= count != "0";
        }
        Some(())
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// Without `--noconvert`, Slurm writes a multiple of 1,024 as `1K`.
pub(super) fn bounded(count: &str) -> Option<u32> {
    let (number, factor) = count.strip_suffix('K').map_or((count, 1), |number| (number, 1024));
    Some((digits(number.as_bytes())? * factor).min(u64::from(MAX_GPUS) + 1) as u32)
}
