// Shared by `bilateral` and `nlmeans`, which weight a sample's neighbours by their similarity to
// it.

// Copies a plane as type PADDED, with its border replicated into a margin, so that the filter's
// loads need no bounds checks.
kernel void pad(PLANE(out), PLANE(in), int margin) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        STORE(PADDED, out, x, y, TO(PADDED, load(in, x - margin, y - margin)));
    }
}

#if CPU_SCHEDULE

// Approximates `exp2` for powers up to 0, as closely as the depth needs. PoCL's own is many times
// slower.
INLINE vfloat power_of_two(vfloat power) {
    // Adding this constant rounds to an integer, and leaves that integer in the float's low bits.
    const float rounder = 0x1.8p23f;
    power = vmax(power, (vfloat)(-60.0f));
    const vfloat whole = power + rounder, f = power - (whole - rounder);
#if DEPTH > 10 || defined(NEEDS_PRECISE_POWERS)
    const vfloat high = 0.05550713f + f * (0.00967554f + f * 0.00132765f);
    const vfloat mantissa = 1.0000001f + f * (0.69314697f + f * (0.2402212f + f * high));
#else
    const vfloat mantissa = 0.99992807f + f * (0.69326099f + f * (0.24261112f + f * 0.05517167f));
#endif
    return as_float16(as_uint16(mantissa) + (as_uint16(whole) << 23));
}

#else
#define power_of_two exp2
#endif
