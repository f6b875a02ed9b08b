// Calls generated kernels with slices that are ample, or too short somewhere, and prints all that a caller can see.
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

pub trait Element: Copy {
    fn made_from(seed: u32) -> Self;
    fn bits(self) -> u64;
}

macro_rules! element {
    ($($type:ty: |$seed:ident| $made:expr, |$value:ident| $bits:expr;)*) => {$(
        impl Element for $type {
            fn made_from($seed: u32) -> Self { $made }
            fn bits(self) -> u64 { let $value = self; $bits }
        }
    )*};
}

// Rust does not say which NaN an operation gives.
element! {
    f32: |seed| (seed >> 20) as f32 / 777.0 - 2.5, |value| if value.is_nan() { 1 } else { value.to_bits() as u64 };
    f64: |seed| (seed >> 8) as f64 / 3333333.0 - 2.5, |value| if value.is_nan() { 1 } else { value.to_bits() };
    i32: |seed| (seed >> 24) as i32 - 100, |value| value as u64;
    u8: |seed| (seed >> 24) as u8, |value| value as u64;
}

thread_local! {
    static PANIC: RefCell<String> = const { RefCell::new(String::new()) };
    static DROPS: Cell<u32> = const { Cell::new(0) };
}

/// Shows that a panic unwinds through the kernel.
pub struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

pub fn start() {
    panic::set_hook(Box::new(|info| PANIC.set(info.to_string().replace('\n', " "))));
}

fn filled<T: Element>(length: usize, mut seed: u32) -> Vec<T> {
    let next = || {
        seed = seed.wrapping_mul(1664525).wrapping_add(1013904223);
        T::made_from(seed)
    };
    std::iter::repeat_with(next).take(length).collect()
}

pub type Kernel<T> = fn(&mut [T], &[T], &Vec<T>, usize, usize, usize) -> Option<T>;

pub fn run<T: Element>(name: &str, kernel: Kernel<T>) {
    for (n, m, k) in [(0usize, 5, 1), (3, 0, 0), (1, 1, 1), (4, 4, 2), (17, 9, 3), (9, 40, 4), (37, 35, 2)] {
        let ample = 2 * (n + 6) * (m + 6);
        let mut lengths = vec![[ample; 3]];
        for short in [n * m + m, n * m, (n * m).saturating_sub(1), n * m / 2, n + m, n + 1, n, m + 1, m, 0] {
            lengths.extend([[short, ample, ample], [ample, short, ample], [ample, ample, short]]);
        }
        for length in lengths {
            let (mut a, b, c) = (filled::<T>(length[0], 1), filled(length[1], 2), filled(length[2], 3));
            let result = panic::catch_unwind(AssertUnwindSafe(|| black_box(kernel)(&mut a, &b, &c, n, m, k).map(T::bits)));
            let memory = a.iter().fold(0u64, |hash, each| hash.wrapping_mul(1099511628211) ^ each.bits());
            println!("{name} {n} {m} {k} {length:?}: {:?} {memory:x} {} {}", result.ok(), DROPS.take(), PANIC.take());
        }
    }
}
