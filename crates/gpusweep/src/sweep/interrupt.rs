//! SIGINT and SIGTERM. While simulations run, a signal asks them to stop so that the finished ones
//! can be stored. At any other time there is nothing to save, and it ends the process at once.

use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::Error;

static IS_SIMULATING: AtomicBool = AtomicBool::new(false);
static CANCEL: AtomicBool = AtomicBool::new(false);
static SIGNAL: AtomicU8 = AtomicU8::new(0);

/// From now on, a signal ends the process with a word on how to resume.
pub(crate) fn handle_signals() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let mut signals = Signals::new([SIGINT, SIGTERM]).expect("these signals can be handled");
        std::thread::spawn(move || {
            for signal in signals.forever() {
                SIGNAL.store(signal as u8, SeqCst);
                CANCEL.store(true, SeqCst);
                if !IS_SIMULATING.load(SeqCst) {
                    exit_while_idle(signal as u8);
                }
            }
        });
    });
}

fn exit_while_idle(signal: u8) -> ! {
    let _stopped = crate::files::stop_commits();
    let message = "every finished run is stored. To resume, run the same command again".to_owned();
    std::process::exit(Error::Interrupted { signal, message }.report().into())
}

/// For as long as this lives, a signal only cancels, and the holder must act on it.
pub(super) struct Interrupts(());

impl Interrupts {
    pub fn catch() -> Self {
        handle_signals();
        CANCEL.store(false, SeqCst);
        IS_SIMULATING.store(true, SeqCst);
        Self(())
    }

    /// Set by a signal, or by whoever else wants the simulations to stop.
    pub fn cancel(&self) -> &'static AtomicBool {
        &CANCEL
    }

    pub fn signal(&self) -> Option<u8> {
        Some(SIGNAL.load(SeqCst)).filter(|&signal| signal != 0)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        IS_SIMULATING.store(false, SeqCst);
    }
}
