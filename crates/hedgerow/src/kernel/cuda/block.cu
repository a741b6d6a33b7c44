// What the threads of a warp, or of a block of TILE, do together. All of them must call.

constexpr u32 WHOLE_WARP = ~0u, WARPS = TILE / WARP;

u32 lane() { return threadIdx.x % WARP; }
u32 warp() { return threadIdx.x / WARP; }

// The thread's number in the whole launch.
u64 thread_number() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// The sum over the warp's threads up to this one.
Cell warp_prefix(Cell sum) {
    for (u32 step = 1; step < WARP; step *= 2) {
        Cell before{__shfl_up_sync(WHOLE_WARP, sum.gradient, step), __shfl_up_sync(WHOLE_WARP, sum.mass, step)};
        if (lane() >= step) sum = sum + before;
    }
    return sum;
}

// The sum over the block's threads up to this one, and the sum over all.
Two<Cell> block_prefix(Cell cell) {
    __shared__ Cell by_warp[WARPS];
    Cell prefix = warp_prefix(cell), total{};
    if (lane() == WARP - 1) by_warp[warp()] = prefix;
    __syncthreads();
    for (u32 other = 0; other < WARPS; other++) {
        if (other == warp()) prefix = prefix + total;
        total = total + by_warp[other];
    }
    __syncthreads();
    return {prefix, total};
}

// The higher score wins, and then the lower rank.
struct Entrant {
    f64 score;
    u32 rank;

    Entrant against(Entrant other) const {
        return other.score > score || (other.score == score && other.rank < rank) ? other : *this;
    }
};

Entrant block_winner(Entrant best) {
    __shared__ Entrant by_warp[WARPS];
    for (u32 step = 1; step < WARP; step *= 2) {
        best = best.against({__shfl_xor_sync(WHOLE_WARP, best.score, step), __shfl_xor_sync(WHOLE_WARP, best.rank, step)});
    }
    if (lane() == 0) by_warp[warp()] = best;
    __syncthreads();
    for (Entrant other : by_warp) best = best.against(other);
    __syncthreads();
    return best;
}

// Writes the sum of the block's values, added in the order of `math::fold_sum`.
void fold_sum(f64 value, f64& sum) {
    __shared__ f64 values[TILE];
    values[threadIdx.x] = value;
    __syncthreads();
    if (warp() == 0) {
        auto quarters = [](u32 at) { return (values[at] + values[at + 128]) + (values[at + 64] + values[at + 192]); };
        value = quarters(lane()) + quarters(lane() + 32);
        for (u32 half = WARP / 2; half > 0; half /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, half);
        if (lane() == 0) sum = value;
    }
    __syncthreads();
}

// The last of some jobs that starts at or before a place. The first starts at 0.
template <class Job> u32 job_at(const Job* jobs, u32 count, u64 place) {
    u32 low = 0, high = count;
    while (high - low > 1) {
        u32 middle = (low + high) / 2;
        (jobs[middle].start <= place ? low : high) = middle;
    }
    return low;
}
