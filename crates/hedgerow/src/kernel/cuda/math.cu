// The functions of math.rs, random.rs and gradients.rs that the card needs, operation for operation.

u64 to_bits(f64 x) { return __double_as_longlong(x); }
f64 from_bits(u64 bits) { return __longlong_as_double(bits); }

f64 larger(f64 a, f64 b) { return a > b ? a : b; }
f64 smaller(f64 a, f64 b) { return a < b ? a : b; }
f64 shrink(f64 x, f64 by) { return copysign(larger(fabs(x) - by, 0.0), x); }
i64 sortable(i64 bits) { return bits ^ i64(u64(bits >> 63) >> 1); }

template <int N> f64 polynomial(const f64 (&series)[N], f64 x) {
    f64 square = x * x;
    auto four = [&](int k) { return (series[k] + series[k + 1] * x) + (series[k + 2] + series[k + 3] * x) * square; };
    f64 sum = four(N - 4);
    for (int k = N - 8; k >= 0; k -= 4) sum = sum * (square * square) + four(k);
    return sum;
}

f64 exact_exp(f64 x) {
    x = smaller(700.0, larger(-700.0, x));
    f64 rounded = x * LOG2_E + ROUNDER, exponent = rounded - ROUNDER;
    f64 rest = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    return polynomial({EXP_SERIES}, rest) * from_bits((to_bits(rounded) + 1023) << 52);
}

f64 exact_ln(f64 x) {
    u64 biased = (to_bits(x) + (to_bits(1.0) - to_bits(FRAC_1_SQRT_2))) >> 52;
    f64 mantissa = from_bits(to_bits(x) - ((biased - 1023) << 52));
    f64 exponent = from_bits(to_bits(ROUNDER) + biased) - (ROUNDER + 1023.0);
    f64 s = (mantissa - 1.0) / (mantissa + 1.0);
    return exponent * LN_2_HIGH + (s * polynomial({LN_SERIES}, s * s) + exponent * LN_2_LOW);
}

f32 uniform(u64 key, u32 row) {
    u32 x = (row + u32(key)) * 0x9e3779b9;
    x = (x ^ (x >> 16) ^ u32(key >> 32)) * 0x85ebca6b;
    x = (x ^ (x >> 13)) * 0xc2b2ae35;
    return f32(x >> 8) / f32(1 << 24);
}

Cell quantize(Pair pair, const Gradients& scale) {
    auto whole = [](f64 x) { return to_bits(x + ROUNDER) - to_bits(ROUNDER); };
    return {i64(whole(pair.gradient * scale.factors[0])), i64(whole(pair.hessian * scale.factors[1]) << scale.count_bits | 1)};
}
