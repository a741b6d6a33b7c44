// From values to bins, which are kept twice: feature by feature, and in panels.

u32 bin_of(f64 value, const Lookup& lookup) {
    if (value != value) return 0;
    if (lookup.is_levels) return u32(lookup.table[u32(value)]);
    u32 below = 0;
    for (u32 step = 128; step > 0; step /= 2) {
        if (below + step <= lookup.length && lookup.table[below + step - 1] < value) below += step;
    }
    return below + 1;
}

void Encode::run() const {
    u32 feature = blockIdx.x / tiles, row = blockIdx.x % tiles * TILE + threadIdx.x;
    Lookup lookup = lookups[feature];
    columns[feature * stride + row] = bin_of(values[lookup.source * tiles * TILE + row], lookup);
}

void Transpose::run() const {
    u64 panel = thread_number() / stride, row = thread_number() % stride;
    u32* words = reinterpret_cast<u32*>(panels + thread_number() * lanes);
    for (u32 word = 0; word < lanes / 4; word++) {
        u32 bins = 0;
        for (u32 byte = 0; byte < 4; byte++) {
            u64 feature = panel * lanes + word * 4 + byte;
            if (feature < features) bins |= u32(columns[feature * stride + row]) << 8 * byte;
        }
        words[word] = bins;
    }
}
