// Squared error and log loss, as their files in loss/ have them, and what is made of their derivatives.

struct Term {
    f64 value, gradient, hessian;
};

Term squared_error(f64 target, f64 score) { return {0.5 * (score - target) * (score - target), score - target, 1.0}; }

Term logistic(f64 target, f64 score) {
    f64 ratio = exact_exp(-fabs(score)), likelier = 1.0 / (1.0 + ratio);
    f64 no = score >= 0.0 ? ratio * likelier : likelier, yes = score >= 0.0 ? likelier : ratio * likelier;
    return {larger(score, 0.0) - target * score + exact_ln(1.0 + ratio), yes * (1.0 - target) - no * target, yes * no};
}

// The thread's row. One past the last has no weight.
struct Example {
    const Examples& all;
    u64 row = thread_number();
    bool is_real = row < all.rows;
    f64 weight = !is_real ? 0.0 : all.weights ? all.weights[row] : 1.0;

    f64 score(u32 output) const { return all.scores[(u64(blockIdx.x) * all.outputs + output) * TILE + threadIdx.x]; }
    f64 target(u32 output) const { return all.targets[(all.target_count > 1 ? output : 0) * all.stride + row]; }

    // Calls `take(output, gradient, hessian)` for each output, and returns the loss. None of these is weighted.
    template <class Take> f64 evaluate(Take take) const {
        auto pass_on = [&](u32 output, f64 gradient, f64 hessian) {
            take(output, is_real ? gradient : 0.0, !is_real ? 0.0 : all.is_flat ? 1.0 : hessian);
        };
        f64 value = all.loss == MULTINOMIAL ? multinomial(pass_on) : by_output(pass_on);
        return is_real ? value : 0.0;
    }

    template <class Take> f64 by_output(Take take) const {
        f64 value = 0.0;
        for (u32 output = 0; output < all.outputs; output++) {
            f64 y = target(output), x = score(output);
            Term term = all.loss == SQUARED_ERROR ? squared_error(y, x) : logistic(y, x);
            value += term.value;
            take(output, term.gradient, term.hessian);
        }
        return value;
    }

    template <class Take> f64 multinomial(Take take) const {
        f64 highest = score(0), sum = 0.0;
        for (u32 output = 1; output < all.outputs; output++) highest = larger(highest, score(output));
        for (u32 output = 0; output < all.outputs; output++) sum += exact_exp(score(output) - highest);
        f64 value = highest + exact_ln(sum), inverse = 1.0 / sum;
        for (u32 output = 0; output < all.outputs; output++) {
            f64 probability = exact_exp(score(output) - highest) * inverse, truth = target(0) == output ? 1.0 : 0.0;
            value -= truth * score(output);
            take(output, probability - truth, probability * (1.0 - probability));
        }
        return value;
    }
};

// Writes the thread's pair, and the sums of its tile's magnitudes.
void record(f64 gradient, f64 hessian, Pair& pair, f64* magnitudes) {
    pair = {f32(gradient), f32(hessian)};
    fold_sum(fabs(gradient), magnitudes[0]);
    fold_sum(hessian, magnitudes[1]);
}

void Evaluate::run() const {
    Example example{examples};
    f64* own = sums + u64(blockIdx.x) * (pairs ? 1 + 2 * examples.outputs : 1);
    f64 value = example.evaluate([&](u32 output, f64 gradient, f64 hessian) {
        if (!pairs) return;
        Pair& pair = pairs[output * examples.stride + example.row];
        record(gradient * example.weight * units[0], hessian * example.weight * units[1], pair, own + 1 + 2 * output);
    });
    fold_sum(value * example.weight, own[0]);
}

void Blend::run() const {
    f64 gradient = 0.0, hessian = 0.0;
    for (u32 output = 0; output < outputs; output++) {
        Pair pair = pairs[output * stride + thread_number()];
        gradient += factors[output][0] * pair.gradient;
        hessian += factors[output][1] * pair.hessian;
    }
    record(gradient, hessian, pairs[thread_number()], sums[blockIdx.x].items);
}

void Differentiate::run() const {
    Example example{examples};
    auto weighted = [&](f64 slope) { return example.weight == 0.0 ? 0.0 : slope * example.weight; };
    example.evaluate([&](u32 output, f64 gradient, f64 hessian) {
        if (u32 at = output - first_output; at < width) slopes[example.row * width + at] = {weighted(gradient), weighted(hessian)};
    });
}
