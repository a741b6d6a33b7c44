// Lists of nodes' rows. Sums are integers, so order does not matter: a warp claims room with one atomic addition.

constexpr u32 ROWS_A_THREAD = WARP_ROWS / WARP;

// Of the warp's threads that are in a mask, how many come before this one.
u32 place_in(u32 mask) { return __popc(mask & ((1u << lane()) - 1)); }

void Sample::run() const {
    u64 first = thread_number() / WARP * WARP_ROWS + lane();
    u32 kept = 0;
    Cell sum{};
#pragma unroll
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) {
        u64 row = first + turn * WARP;
        if (row >= rows) continue;
        Pair pair = gradients.pairs[row];
        f32 own = chance;
        if (chance < 0.0f) own = fmaxf(fminf(fabsf(pair.gradient) * factors[0] + pair.hessian * factors[1], 1.0f), 1e-6f);
        if (uniform(key, row) >= own) continue;
        if (chance < 0.0f) gradients.pairs[row] = pair = {pair.gradient / own, pair.hessian / own};
        sum = sum + quantize(pair, gradients);
        kept |= 1 << turn;
    }
    // The count of rows in the total's mass says where the list has got to.
    sum = warp_prefix(sum);
    u64 mass_before = 0;
    if (lane() == WARP - 1) {
        atomicAdd(reinterpret_cast<u64*>(&total->gradient), u64(sum.gradient));
        mass_before = atomicAdd(reinterpret_cast<u64*>(&total->mass), u64(sum.mass));
    }
    u32* next = listed + (__shfl_sync(WHOLE_WARP, mass_before, WARP - 1) & ((1ull << gradients.count_bits) - 1));
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) {
        u32 mask = __ballot_sync(WHOLE_WARP, kept >> turn & 1);
        if (kept >> turn & 1) next[place_in(mask)] = first + turn * WARP;
        next += __popc(mask);
    }
}

void Partition::run() const {
    u32 number = thread_number() / WARP;
    Parting& node = partings[job_at(partings, count, number)];
    u64 first = u64(number - node.start) * WARP_ROWS;
    if (first >= node.rows) return;
    const u32 *from = global(node.from) + first, length = min(node.rows - u32(first), WARP_ROWS);
    const u8* column = global(node.bins);

    // All loads of one kind are asked for before any is used.
    u32 rows[ROWS_A_THREAD], sides[ROWS_A_THREAD], rights = 0;
#pragma unroll
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) rows[turn] = from[min(turn * WARP + lane(), length - 1)];
#pragma unroll
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) sides[turn] = column[rows[turn]];
#pragma unroll
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) {
        sides[turn] = __ballot_sync(WHOLE_WARP, node.right.contains(sides[turn]) & (turn * WARP + lane() < length));
        rights += __popc(sides[turn]);
    }

    u64 dealt = lane() == 0 ? atomicAdd(&node.dealt, u64(rights) << 32 | (length - rights)) : 0;
    dealt = __shfl_sync(WHOLE_WARP, dealt, 0);
    u32 *left = global(node.to[0]) + u32(dealt), *right = global(node.to[1]) + (dealt >> 32);
#pragma unroll
    for (u32 turn = 0; turn < ROWS_A_THREAD; turn++) {
        u32 before = place_in(sides[turn]);
        u32* place = sides[turn] >> lane() & 1 ? right + before : left + (lane() - before);
        if (turn * WARP + lane() < length) *place = rows[turn];
        right += __popc(sides[turn]);
        left += WARP - __popc(sides[turn]);
    }
}
