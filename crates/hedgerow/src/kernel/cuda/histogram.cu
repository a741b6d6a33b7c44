// Adds rows' cells to the bins that they fall in. This is where training spends most of its time.
//
// A block keeps a panel's histogram in shared memory, with each feature in a bank of its own. A thread takes a row, and
// the threads of a warp go through the features in different orders, so that no two ever want the same bank.

extern __shared__ u32 shared_words[];

// Shared memory adds only 32 bits at a time, so a sum is a low and a high word. The low one starts in the middle of its
// range: a sum that wanders about zero then seldom carries, and most gradients never touch the high word.
template <u32 LANES> struct Histogram {
    static constexpr u32 PLANE = 256 * LANES, MIDDLE = 1u << 31;

    struct alignas(16) Row {
        u32 words[LANES / 4];
    };

    // Part 0 is the gradient, and part 1 the mass.
    static u32& low(u32 part, u32 place) { return shared_words[part * PLANE + place]; }
    static u32& high(u32 part, u32 place) { return shared_words[(2 + part) * PLANE + place]; }

    static void clear() {
        for (u32 at = threadIdx.x; at < 4 * PLANE; at += FILL_THREADS) shared_words[at] = at < 2 * PLANE ? MIDDLE : 0;
    }

    static void add(u32 place, Cell cell) {
        u32 gradient = atomicAdd(&low(0, place), u32(cell.gradient)), mass = atomicAdd(&low(1, place), u32(cell.mass));
        if (u32 carried = (u64(cell.gradient) + gradient) >> 32) atomicAdd(&high(0, place), carried);
        atomicAdd(&high(1, place), u32((u64(cell.mass) + mass) >> 32));
    }

    // Moves byte `at ^ twist` of a row to `at`. Registers can only be indexed by constants.
    static void reorder(Row& row, u32 twist) {
#pragma unroll
        for (u32 distance = 1; distance < LANES / 4; distance *= 2) {
            Row before = row;
#pragma unroll
            for (u32 at = 0; at < LANES / 4; at++) {
                row.words[at] = twist / 4 & distance ? before.words[at ^ distance] : before.words[at];
            }
        }
#pragma unroll
        for (u32& word : row.words) word = __byte_perm(word, 0, 0x3210 ^ 0x1111 * (twist % 4));
    }

    static void fill(const u32* rows, u64 count, const u8* panel, const Gradients& gradients) {
        u32 twist = threadIdx.x % LANES;
        for (u64 at = threadIdx.x; at < count; at += FILL_THREADS) {
            Row row = reinterpret_cast<const Row*>(panel)[rows[at]];
            Cell cell = quantize(gradients.pairs[rows[at]], gradients);
            reorder(row, twist);
#pragma unroll
            for (u32 step = 0; step < LANES; step++) {
                add((row.words[step / 4] >> step % 4 * 8 & 255) * LANES + (step ^ twist), cell);
            }
        }
    }

    // Adds the sums to a node's cells. Four threads take two neighbouring cells, which make one sector of memory.
    static void flush(Cell* cells, const Span* spans, u32 features) {
        u32 part = threadIdx.x % 2, feature = threadIdx.x / 4 % LANES;
        if (feature >= features) return;
        Span span = spans[feature];
        for (u32 bin = threadIdx.x / 4 / LANES * 2 + threadIdx.x / 2 % 2; bin < span.bins; bin += FILL_THREADS / 2 / LANES) {
            u32 place = bin * LANES + feature;
            u64 sum = (u64(high(part, place)) << 32 | low(part, place)) - MIDDLE;
            if (sum != 0) atomicAdd(reinterpret_cast<u64*>(cells + span.first_cell + bin) + part, sum);
        }
    }

    static void run(const Fill& work) {
        u64 place = blockIdx.x * work.share, end = place + work.share;
        u32 panel = place / work.length, job = job_at(work.fillings, work.count, place % work.length);
        for (; panel * LANES < work.features; panel++, job = 0) {
            for (; job < work.count; job++) {
                Filling node = work.fillings[job];
                u64 start = panel * work.length + node.start;
                if (start >= end) return;
                u64 from = max(start, place), to = min(start + node.count, end);
                if (from >= to) continue;
                clear();
                __syncthreads();
                fill(global(node.rows) + (from - start), to - from, work.panels + panel * work.stride * LANES, work.gradients);
                __syncthreads();
                flush(global(node.cells), work.spans + panel * LANES, work.features - panel * LANES);
                __syncthreads();
            }
        }
    }
};

void Fill::run() const { lanes == 32 ? Histogram<32>::run(*this) : Histogram<16>::run(*this); }

void Clear::run() const {
    u32 tiles = (cells + TILE - 1) / TILE, cell = blockIdx.x % tiles * TILE + threadIdx.x;
    if (cell < cells) fillings[blockIdx.x / tiles].cells[cell] = {};
}
