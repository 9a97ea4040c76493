//! SIGINT and SIGTERM. While simulations run, a signal asks them to stop so that the finished ones
//! can be stored. At any other time there is nothing to save, and it ends the process at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
struct Flags {
    is_idle: Arc<AtomicBool>,
    cancel: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags::default();
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&flags.is_idle))
            .and_then(|_| flag::register_usize(signal, Arc::clone(&flags.signal), signal as usize))
            .and_then(|_| flag::register(signal, Arc::clone(&flags.cancel)))
            .expect("SIGINT and SIGTERM can be handled");
    }
    flags
});

/// Signals are caught for as long as this lives.
pub(super) struct Interrupts(&'static Flags);

impl Interrupts {
    pub fn catch() -> Self {
        FLAGS.cancel.store(false, Ordering::SeqCst);
        FLAGS.is_idle.store(false, Ordering::SeqCst);
        Self(&FLAGS)
    }

    /// Set by a signal, or by whoever else wants the simulations to stop.
    pub fn cancel(&self) -> &AtomicBool {
        &self.0.cancel
    }

    pub fn signal(&self) -> Option<u8> {
        Some(self.0.signal.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.0.is_idle.store(true, Ordering::SeqCst);
    }
}
