//! Work on the current pool's threads, with results in order.
//!
//! rayon's iterators are compiled afresh for every closure. All parallel work goes through one of them here, which
//! keeps the build short.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

pub use rayon::current_num_threads as threads;

/// Up to this many items, any idle thread may take any one. More go in runs.
const SEPARATE_ITEMS: usize = 1024;

pub fn map<T: Send, U: Send>(items: impl IntoIterator<Item = T>, task: impl Fn(T) -> U + Sync) -> Vec<U> {
    let slots: Vec<Mutex<(Option<T>, Option<U>)>> =
        items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    for_each_index(slots.len(), &|index| {
        let (item, result) = &mut *lock(&slots[index]);
        *result = item.take().map(&task);
    });
    slots.iter().filter_map(|slot| lock(slot).1.take()).collect()
}

/// The same with buffers, of which there are no more than run at once.
pub fn map_with<B: Default + Send, T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    task: impl Fn(&mut B, T) -> U + Sync,
) -> Vec<U> {
    let spare = Mutex::new(Vec::new());
    map(items, |item| {
        let mut buffers = lock(&spare).pop().unwrap_or_default();
        let result = task(&mut buffers, item);
        lock(&spare).push(buffers);
        result
    })
}

fn for_each_index(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1 + count / SEPARATE_ITEMS).for_each(task);
}

/// A cancelled run unwinds, and a panic is passed on by whoever joins its thread, so neither need poison a lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
