// Rows' leaves in a finished tree, and sums by leaf.

void Route::run() const {
    u64 row = thread_number();
    u32 node = leaves == 1 ? LEAF : 0;
    while (node < LEAF) {
        Fork fork = forks[node];
        u8 bin = columns[fork.feature * stride + row];
        bool goes_right = fork.has_set ? sets[node].contains(bin) : u8(bin - fork.shift) > fork.last_left;
        node = goes_right ? fork.children[1] : fork.children[0];
    }
    u32 leaf = node - LEAF;
    for (u64 output = 0; output < width; output++) {
        scores[(u64(blockIdx.x) * outputs + output) * TILE + threadIdx.x] += values[output * leaves + leaf];
    }
    if (reached) reached[row] = uniform(key, row) < chance ? leaf : leaves;
}

void CountLeaves::run() const {
    __shared__ u32 own[WINDOW];
    u32 first = blockIdx.x / parts * WINDOW;
    for (u32 at = threadIdx.x; at < WINDOW; at += TILE) own[at] = 0;
    __syncthreads();
    for (u64 row = blockIdx.x % parts * TILE + threadIdx.x; row < rows; row += parts * TILE) {
        if (u32 at = reached[row] - first; at < WINDOW) atomicAdd(&own[at], 1u);
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < WINDOW && first + at < leaves; at += TILE) atomicAdd(&counts[first + at], own[at]);
}

Two<f64> operator+(Two<f64> a, Two<f64> b) { return {a[0] + b[0], a[1] + b[1]}; }

void SumLeaves::run() const {
    u64 output = thread_number() % width, first = thread_number() / width * part_rows;
    Two<f64>* own = sums + thread_number() * leaves;
    for (u64 row = first; row < first + part_rows && row < rows; row++) {
        Two<f64>& sum = own[reached[row]];
        sum = sum + slopes[row * width + output];
    }
}

void SumParts::run() const {
    if (thread_number() >= count) return;
    Two<f64> sum{};
    for (u32 part = 0; part < parts; part++) sum = sum + sums[part * count + thread_number()];
    sums[thread_number()] = sum;
}
