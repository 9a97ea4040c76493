//! SIGINT and SIGTERM. While simulations run, a signal cancels them so that the finished ones can be
//! stored. At any other time there is nothing to save, and it ends the process at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGABRT, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::iterator::Signals;

use super::Error;

const HANDLED: &str = "these signals can be handled";

struct State {
    is_simulating: bool,
    signal: u8,
}

static STATE: Mutex<State> = Mutex::new(State { is_simulating: false, signal: 0 });
static CANCEL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a limit of the system's end a command like any other failure: with a message and status 1.
pub(super) fn survive_limits() {
    // Once this is handled, a write past the limit on a file's size fails as one to a full disk does.
    flag::register(SIGXFSZ, Arc::default()).expect(HANDLED);
    // Rust prints which allocation failed, and then aborts.
    flag::register_conditional_shutdown(SIGABRT, 1, Arc::new(true.into())).expect(HANDLED);
}

/// From now on, a signal ends the command with a word on how to resume. Returns the flag that it sets.
pub(super) fn handle() -> Arc<AtomicBool> {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let mut signals = Signals::new([SIGINT, SIGTERM]).expect(HANDLED);
        std::thread::spawn(move || {
            for signal in signals.forever() {
                let mut state = state();
                state.signal = signal as u8;
                if !state.is_simulating {
                    let _stopped = crate::files::stop_commits();
                    let message = format!("every finished run is stored. {}", super::error::RESUME);
                    exit(&Error::Interrupted { signal: state.signal, message });
                }
                CANCEL.store(true, Ordering::SeqCst);
            }
        });
    });
    Arc::clone(&CANCEL)
}

pub(super) fn set_simulating(is_simulating: bool) {
    state().is_simulating = is_simulating;
}

/// The signal that cancelled the simulations.
pub(super) fn received() -> u8 {
    state().signal
}

pub(super) fn exit(error: &Error) -> ! {
    std::process::exit(error.report().into())
}
