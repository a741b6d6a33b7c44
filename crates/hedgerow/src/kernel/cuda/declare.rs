//! Declares what the host and the card share once, for both languages.

use cudarc::driver::DeviceRepr;

/// A kernel's arguments. On the card they are the fields of a struct, and the kernel is its `run` method.
pub trait Kernel: DeviceRepr {
    const NAME: &str;
    /// The threads in a block.
    const THREADS: u32;
}

/// Makes Rust items, and `header()`, which spells the same in C++. `prelude.cu` gives the types their Rust names.
macro_rules! interface {
    (
        constants { $($(#[$constant_doc:meta])* $constant:ident: $constant_type:ty = $value:expr;)+ }
        records { $($(#[$record_attribute:meta])* $record:ident { $($(#[$part_doc:meta])* $part:ident: $part_type:ty,)+ })+ }
        kernels { $(
            $(#[$kernel_doc:meta])* $kernel:ident in $threads:ident { $($(#[$field_doc:meta])* $field:ident: $field_type:ty,)+ }
        )+ }
    ) => {
        $($(#[$constant_doc])* pub const $constant: $constant_type = $value;)+
        $(
            $(#[$record_attribute])*
            #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $record { $($(#[$part_doc])* pub $part: $part_type,)+ }
        )+
        $(
            $(#[$kernel_doc])*
            #[repr(C)]
            pub struct $kernel { $($(#[$field_doc])* pub $field: $field_type,)+ }

            // SAFETY: it has C's layout, and `header` asserts that the card's struct is as long.
            unsafe impl cudarc::driver::DeviceRepr for $kernel {}

            impl $crate::kernel::cuda::declare::Kernel for $kernel {
                const NAME: &str = concat!("run", stringify!($kernel));
                const THREADS: u32 = $threads;
            }
        )+

        pub(super) const KERNELS: &[&str] = &[$(<$kernel as $crate::kernel::cuda::declare::Kernel>::NAME),+];

        pub(super) fn header() -> String {
            let declare = |name: &str, members: &str, (size, alignment): (usize, usize)| {
                format!("struct alignas({alignment}) {name} {{ {members} }};\nstatic_assert(sizeof({name}) == {size});\n")
            };
            [
                $(format!("[[maybe_unused]] constexpr {} {} = {:?};\n", stringify!($constant_type), stringify!($constant), $constant),)+
                $(declare(
                    stringify!($record),
                    concat!($(stringify!($part_type), " ", stringify!($part), "; ",)+),
                    (size_of::<$record>(), align_of::<$record>()),
                ),)+
                $(
                    declare(
                        stringify!($kernel),
                        concat!($(stringify!($field_type), " ", stringify!($field), "; ",)+ "void run() const;"),
                        (size_of::<$kernel>(), align_of::<$kernel>()),
                    ),
                    concat!("KERNEL(", stringify!($kernel), ", ", stringify!($threads), ")\n").into(),
                )+
            ]
            .concat()
        }
    };
}
pub(super) use interface;
