// What CUDA gives a kernel, on the CPU. Each thread of a block is a fiber, and blocks run one after another.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ucontext.h>

#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#define __builtin_assume(fact)

using std::min, std::max;

struct { unsigned x; } threadIdx, blockIdx, blockDim;

enum State { RUNNING, AT_BARRIER, DONE };

struct Fiber {
    void* resume[5];
    State state;
    unsigned exchanges;
    alignas(64) char stack[1 << 16];
} fibers[1024];

void* scheduler[5];
void (*kernel)(void*);
void* arguments;

__attribute__((noipa)) void jump(void** to) { __builtin_longjmp(to, 1); }

__attribute__((noipa)) void pass(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

void yield(State state) {
    fibers[threadIdx.x].state = state;
    pass(fibers[threadIdx.x].resume, scheduler);
}

__attribute__((noipa)) void create(Fiber& fiber) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
    makecontext(&context, [] { for (;; kernel(arguments)) yield(DONE); }, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// A warp runs in step up to the next barrier. Blocks go backwards and warps both ways, so that an order relied on shows.
extern "C" void launch(void (*function)(void*), void* given, unsigned blocks, unsigned threads) {
    kernel = function, arguments = given, blockDim.x = threads;
    for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
        if (!fibers[threadIdx.x].resume[0]) create(fibers[threadIdx.x]);
    }
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (unsigned at = 0; at < threads; at++) fibers[at].state = RUNNING, fibers[at].exchanges = 0;
        for (bool is_busy = true; is_busy;) {
            for (unsigned turn = 0; turn < threads; turn += 32) {
                unsigned first = blockIdx.x % 2 ? turn : threads - 32 - turn;
                while (std::any_of(fibers + first, fibers + first + 32, [](Fiber& each) { return each.state == RUNNING; })) {
                    for (threadIdx.x = first; threadIdx.x < first + 32; threadIdx.x++) {
                        if (fibers[threadIdx.x].state == RUNNING) pass(scheduler, fibers[threadIdx.x].resume);
                    }
                }
            }
            is_busy = false;
            for (unsigned at = 0; at < threads; at++) {
                if (fibers[at].state == AT_BARRIER) fibers[at].state = RUNNING, is_busy = true;
            }
        }
    }
}

void __syncthreads() { yield(AT_BARRIER); }

unsigned __syncthreads_count(bool holds) {
    static bool all[1024];
    all[threadIdx.x] = holds;
    __syncthreads();
    unsigned count = std::count(all, all + blockDim.x, true);
    __syncthreads();
    return count;
}

// Every thread of the warp's value.
template <class T> const T* exchange(T value) {
    static T values[2][32];
    T* all = values[fibers[threadIdx.x].exchanges++ % 2];
    all[threadIdx.x % 32] = value;
    yield(RUNNING);
    return all;
}

template <class T> T __shfl_sync(unsigned, T value, unsigned lane) { return exchange(value)[lane]; }
template <class T> T __shfl_xor_sync(unsigned, T value, unsigned mask) { return exchange(value)[threadIdx.x % 32 ^ mask]; }
template <class T> T __shfl_up_sync(unsigned, T value, unsigned by) { return exchange(value)[(threadIdx.x - by) % 32]; }

unsigned __ballot_sync(unsigned, bool holds) {
    const bool* all = exchange(holds);
    unsigned mask = 0;
    for (unsigned lane = 0; lane < 32; lane++) mask |= unsigned(all[lane]) << lane;
    return mask;
}

template <class T> T atomicAdd(T* sum, T value) { return (*sum += value) - value; }

unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
    unsigned long long both = static_cast<unsigned long long>(high) << 32 | low, picked = 0;
    for (unsigned byte = 0; byte < 4; byte++) picked |= (both >> 8 * (picks >> 4 * byte & 7) & 255) << 8 * byte;
    return picked;
}
