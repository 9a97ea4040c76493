//! Keeps one run's panic from ending the others.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

struct Failed(String);

/// Ends the run that this thread is simulating, from anywhere in its policy. It fails for `reason`.
pub fn fail_run(reason: String) -> ! {
    panic::resume_unwind(Box::new(Failed(reason)))
}

/// Turns a panic into a reason. It is not printed as it happens: a million runs may share it.
pub(super) fn isolated<T>(run: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    thread_local! {
        static IS_ISOLATED: Cell<bool> = const { Cell::new(false) };
        static REASON: RefCell<String> = const { RefCell::new(String::new()) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if IS_ISOLATED.get() {
                REASON.set(panic.to_string().replacen('\n', " ", 1));
            }
            if !IS_ISOLATED.get() || std::env::var_os("RUST_BACKTRACE").is_some_and(|on| on != "0")
            {
                usual(panic);
            }
        }));
    });
    IS_ISOLATED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    IS_ISOLATED.set(false);
    result.unwrap_or_else(|panic| {
        Err(panic.downcast::<Failed>().map_or_else(|_| REASON.take(), |failed| failed.0))
    })
}
