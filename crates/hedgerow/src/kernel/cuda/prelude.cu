// The types that interface.rs names.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

template <class T> using Pointer = T*;

// A pointer that is read from memory could be to any kind of it, for all that the compiler knows. Using it is then slower.
template <class T> T* global(T* pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

template <class T> struct Two {
    T items[2];

    T& operator[](u32 at) { return items[at]; }
    const T& operator[](u32 at) const { return items[at]; }
};

struct Bits {
    u32 words[8];

    bool contains(u32 bin) const { return words[bin / 32] >> bin % 32 & 1; }
};

struct alignas(8) Pair {
    f32 gradient, hessian;
};

struct alignas(16) Cell {
    i64 gradient, mass;

    Cell operator+(Cell other) const { return {gradient + other.gradient, mass + other.mass}; }
    Cell operator-(Cell other) const { return {gradient - other.gradient, mass - other.mass}; }
};

#define KERNEL(Name, threads) \
    extern "C" __global__ void __launch_bounds__(threads) run##Name(const Name kernel) { kernel.run(); }
