//! The inner loops. Each is written once and compiled for every instruction set; the CPU picks at run time.
//!
//! No kernel fuses a multiplication with an addition or lets the vector width decide the order of a sum, so
//! all instruction sets give the same bits.

pub mod abreast;
pub mod buffer;
pub mod gradients;
pub mod group;
pub mod histogram;
pub mod math;
pub mod random;
pub mod route;
pub mod rows;
pub mod rule;
pub mod scan;
pub mod scratch;
pub mod search;
pub mod select;
pub mod shapley;
pub mod sparse;
pub mod sum;

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

/// Rows are processed this many at a time.
pub const TILE: usize = 256;

/// One value for each row of a tile.
pub type Tile<T = f64> = [T; TILE];

/// The numbers of a tile's rows, from some row on.
#[inline]
pub fn consecutive(first: usize) -> Tile<u32> {
    std::array::from_fn(|row| (first + row) as u32)
}

/// Evaluates an expression with the best instruction set switched on. Only what is inlined into it gains.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::kernel::level(), $simd => $body)
    };
}
pub(crate) use vectorized;

/// The instruction sets that this CPU has, best first.
fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        #[cfg(target_arch = "x86_64")]
        best.as_avx512().map(|simd| ("avx512", simd.level())),
        #[cfg(target_arch = "x86_64")]
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        #[cfg(target_arch = "x86_64")]
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        #[cfg(target_arch = "aarch64")]
        best.as_neon().map(|simd| ("neon", simd.level())),
        Some(("portable", Level::baseline())),
    ];
    levels.into_iter().flatten().collect()
}

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let (levels, asked) = (levels(), std::env::var("HEDGEROW_SIMD").unwrap_or_default());
    *levels.iter().find(|(name, _)| *name == asked).unwrap_or(&levels[0])
});

/// The instruction set in use: `"avx512"`, `"avx2"`, `"sse4.2"`, `"neon"` or `"portable"`.
///
/// It is the best that the CPU has, unless the environment variable `HEDGEROW_SIMD` names another that it has.
pub fn instruction_set() -> &'static str {
    CHOSEN.0
}

#[inline]
pub fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = testing::LEVEL.get() {
        return level;
    }
    CHOSEN.1
}

/// Asks for the cache line at an address, which need not be valid, to be brought into L1.
#[inline(always)]
fn prefetch(address: usize) {
    prefetch_into::<true>(address);
}

/// Asks for a cache line that is not needed for a while to be brought into L2.
#[inline(always)]
fn prefetch_far(address: usize) {
    prefetch_into::<false>(address);
}

/// Asks for all of a value, if there is one, to be brought into L2.
#[inline(always)]
pub fn prefetch_all<T: ?Sized>(value: Option<&T>) {
    if let Some(value) = value {
        (0..size_of_val(value)).step_by(64).for_each(|offset| prefetch_far(std::ptr::from_ref(value).addr() + offset));
    }
}

#[inline(always)]
fn prefetch_into<const L1: bool>(address: usize) {
    let pointer = std::ptr::without_provenance::<i8>(address);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if L1 { _mm_prefetch::<_MM_HINT_T0>(pointer) } else { _mm_prefetch::<_MM_HINT_T1>(pointer) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = pointer;
}

#[cfg(test)]
pub mod testing {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    thread_local!(pub static LEVEL: std::cell::Cell<Option<super::Level>> = const { std::cell::Cell::new(None) });

    /// Runs a test on each instruction set of this CPU, with the same random numbers each time.
    pub fn on_every_level(mut test: impl FnMut(&mut Xoshiro256PlusPlus)) {
        for (_, level) in super::levels() {
            LEVEL.set(Some(level));
            test(&mut Xoshiro256PlusPlus::seed_from_u64(7));
        }
        LEVEL.set(None);
    }
}
