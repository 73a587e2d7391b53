// The operators and functions of expressions, under the names that `Expr::to_opencl` gives them.

#define ONE ((vfloat)(1.0f))
#define ZERO ((vfloat)(0.0f))
#define UNARY(name, value) INLINE vfloat expr_##name##1(vfloat a) { return value; }
#define BINARY(name, value) INLINE vfloat expr_##name##2(vfloat a, vfloat b) { return value; }
#define TERNARY(name, value) INLINE vfloat expr_##name##3(vfloat a, vfloat b, vfloat c) { return value; }

UNARY(abs, fabs(a))
UNARY(acos, acos(a))
UNARY(asin, asin(a))
UNARY(atan, atan(a))
UNARY(ceil, ceil(a))
UNARY(cos, cos(a))
UNARY(cosh, cosh(a))
UNARY(exp, exp(a))
UNARY(floor, floor(a))
UNARY(gauss, exp(a * a * -0.5f) * 0.39894228f)
UNARY(isinf, fabs(a) == INFINITY ? ONE : ZERO)
UNARY(isnan, a != a ? ONE : ZERO)
UNARY(log, log(a))
UNARY(negate, -a)
UNARY(not, a == 0.0f ? ONE : ZERO)
UNARY(round, round(a))
UNARY(sgn, sign(a))
UNARY(sin, sin(a))
UNARY(sinh, sinh(a))
UNARY(sqrt, sqrt(a))
UNARY(squish, 1.0f / (1.0f + exp(4.0f * a)))
UNARY(tan, tan(a))
UNARY(tanh, tanh(a))
UNARY(trunc, trunc(a))
BINARY(add, a + b)
BINARY(atan2, atan2(a, b))
BINARY(bitand, TO(float, TO(int, a) & TO(int, b)))
BINARY(bitor, TO(float, TO(int, a) | TO(int, b)))
BINARY(eq, a == b ? ONE : ZERO)
BINARY(gt, a > b ? ONE : ZERO)
BINARY(gte, a >= b ? ONE : ZERO)
BINARY(hypot, sqrt(a * a + b * b))
BINARY(if, a != 0.0f ? b : ZERO)
BINARY(ifnot, a == 0.0f ? b : ZERO)
BINARY(lt, a < b ? ONE : ZERO)
BINARY(lte, a <= b ? ONE : ZERO)
BINARY(max, a > b ? a : b)
BINARY(min, a < b ? a : b)
BINARY(multiply, a * b)
BINARY(pow, b == 2.0f ? a * a : pow(a, b))
TERNARY(between, (a >= b) & (a <= c) ? ONE : ZERO)
TERNARY(clip, vclamp(a, b, c))
TERNARY(if, a != 0.0f ? b : c)
TERNARY(ifnot, a == 0.0f ? b : c)
TERNARY(lerp, a + (b - a) * c)

// A GPU's division may be a little off, and `floor(30/10)` must not be 2. The remainder corrects it.
INLINE vfloat expr_divide2(vfloat a, vfloat b) {
    const vfloat quotient = a / b;
    if (CPU_SCHEDULE) return quotient;
    const vfloat corrected = quotient + fma(-quotient, b, a) / b;
    return corrected == corrected ? corrected : quotient;
}

// A device's division may be a little off, so the remainder is brought back between 0 and `b`.
INLINE vfloat expr_mod2(vfloat a, vfloat b) {
    const vfloat rest = a - floor(a / b) * b;
    return rest * b < 0.0f ? rest + b : fabs(rest) >= fabs(b) ? rest - b : rest;
}

// Clamps a position to 0..last. NaN gives 0.
INLINE vfloat within(vfloat position, int last) {
    return vmin(position > 0.0f ? position : ZERO, (vfloat)((float)last));
}
