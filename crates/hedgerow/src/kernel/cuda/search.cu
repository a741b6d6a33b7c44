// Scores every candidate split, a thread to a bin: thresholds as scan.rs does, and sets of levels as tree/categories.rs.

constexpr f64 INVALID = -1.0;

struct Judge {
    const Search& terms;
    Subject node;
    f64 direction;

    u32 rows(Cell cell) const { return cell.mass & ((1ll << terms.count_bits) - 1); }
    f64 hessian(Cell cell) const { return f64(cell.mass >> terms.count_bits); }

    f64 score(Cell left) const {
        Cell right = node.total - left;
        if (rows(left) < terms.min_rows || rows(right) < terms.min_rows) return INVALID;
        Two<f64> g{shrink(f64(left.gradient), terms.l1), shrink(f64(right.gradient), terms.l1)};
        Two<f64> h{hessian(left) + terms.l2, hessian(right) + terms.l2};
        if (!node.is_bounded) return (g[0] * g[0] * h[1] + g[1] * g[1] * h[0]) / (h[0] * h[1]);

        auto step = [&](u32 side) { return smaller(larger(-g[side] / h[side], node.bounds[0]), node.bounds[1]); };
        auto part = [&](u32 side) { return -step(side) * (g[side] * 2.0 + h[side] * step(side)); };
        return (step(1) - step(0)) * direction >= 0.0 ? part(0) + part(1) : INVALID;
    }

    void thresholds(Cell cell, Found& found) const {
        __shared__ Cell missing;
        if (threadIdx.x == 0) missing = cell;
        Cell left = block_prefix(cell)[0];
        Entrant own{score(left), threadIdx.x};
        if (missing.mass != 0) own = own.against({score(left - missing), TILE + threadIdx.x});
        if (block_winner(own).rank != own.rank) return;
        found.score = own.score;
        found.last_left = threadIdx.x;
        found.missing_right = own.rank >= TILE;
        found.left = own.rank >= TILE ? left - missing : left;
        found.missing = missing;
    }

    // Nothing is sorted: each level adds up those whose keys are no higher than its own.
    void levels(Cell cell, u32 bins, Found& found) const {
        __shared__ i64 keys[TILE];
        __shared__ Cell cells[TILE];
        bool is_pooled = rows(cell) < terms.fewest_level_rows, is_seen = cell.mass != 0;
        Cell pool = block_prefix(is_pooled ? cell : Cell{})[1], own = is_pooled ? pool : cell;
        f64 step = (f64(own.gradient) - node.prior[0] * hessian(own)) / (hessian(own) + node.prior[1]);
        i64 key = (sortable(to_bits(step)) & ~511ll) | (is_pooled ? TILE : threadIdx.x);
        keys[threadIdx.x] = key;
        cells[threadIdx.x] = cell;
        u32 count = __syncthreads_count(!is_pooled) + (pool.mass != 0), place = 0;

        Cell prefix{};
        for (u32 other = 0; other < bins && is_seen; other++) {
            if (keys[other] <= key) prefix = prefix + cells[other];
            place += keys[other] < key;
        }
        Entrant best = block_winner({score(prefix), place * TILE + threadIdx.x});
        bool is_in_prefix = key <= keys[best.rank % TILE];
        for (u32 side = 0; side < 2; side++) {
            u32 mask = __ballot_sync(WHOLE_WARP, is_seen && is_in_prefix == (side == 0));
            if (lane() == 0) found.sets[side].words[warp()] = mask;
        }
        if (best.rank % TILE != threadIdx.x) return;
        f64 gain = best.score - node.whole, docked = larger(gain - terms.noise * (count - 2), gain * terms.least_share_kept);
        found.score = count > 2 && best.score > node.whole ? node.whole + docked : best.score;
        found.left = prefix;
    }
};

void Search::run() const {
    Span span = spans[blockIdx.x % features];
    Judge judge{*this, subjects[blockIdx.x / features], span.direction};
    Cell cell{};
    if (u32 at = span.first_cell + threadIdx.x; threadIdx.x < span.bins) {
        cell = judge.node.cells[at];
        if (judge.node.less) judge.node.cells[at] = cell = cell - judge.node.less[at];
    }
    if (!allowed[blockIdx.x]) {
        if (threadIdx.x == 0) found[blockIdx.x].score = INVALID;
    } else if (span.is_categorical) {
        judge.levels(cell, span.bins, found[blockIdx.x]);
    } else {
        judge.thresholds(cell, found[blockIdx.x]);
    }
}

void Choose::run() const {
    const Found* own = found + u64(blockIdx.x) * features;
    Entrant best{INVALID, 0};
    for (u32 feature = threadIdx.x; feature < features; feature += TILE) best = best.against({own[feature].score, feature});
    best = block_winner(best);
    if (threadIdx.x != 0) return;
    chosen[blockIdx.x] = own[best.rank];
    chosen[blockIdx.x].feature = best.rank;
}
