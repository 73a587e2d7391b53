// bwdif's estimate for 32 samples of 8 bits, in AVX2's multiply-adds. It gives the same result as
// deinterlace.cl's with a third fewer instructions, because no sample leaves its half of the register:
// zipping mixes the samples' order, and packing restores it.

#define ZIP(i, n) i, i + n, i + 1, i + 1 + n, i + 2, i + 2 + n, i + 3, i + 3 + n

// These two interleave the low or the high lanes in each half of a register.
INLINE vchar zipped_bytes(vuchar a, vuchar b, bool high) {
    return TO(char, high ? __builtin_shufflevector(a, b, ZIP(8, 32), ZIP(12, 32), ZIP(24, 32), ZIP(28, 32))
                         : __builtin_shufflevector(a, b, ZIP(0, 32), ZIP(4, 32), ZIP(16, 32), ZIP(20, 32)));
}

INLINE short16 zipped_shorts(short16 a, short16 b, bool high) {
    return high ? __builtin_shufflevector(a, b, ZIP(4, 16), ZIP(12, 16))
                : __builtin_shufflevector(a, b, ZIP(0, 16), ZIP(8, 16));
}

INLINE short16 added(vuchar a, vuchar b, bool high) {
    return __builtin_ia32_pmaddubsw256(zipped_bytes(a, b, high), (vchar)(1));
}

INLINE int8 weighed(short16 a, short a_weight, short16 b, short b_weight, bool high) {
    const short16 weights = zipped_shorts(a_weight, b_weight, high);
    return __builtin_ia32_pmaddwd256(zipped_shorts(a, b, high), weights);
}

// The blended filter is written as the plain one plus terms that `is_detailed` masks. All weights
// have 15 fractional bits.
INLINE vuchar estimate_in_avx2(const Frames f, const MissingSample site, vuchar is_detailed) {
    short16 halves[2];
    UNROLL for (int high = 0; high < 2; high++) {
#define OWN(dy) added(at(f.current, site, site.y - dy), at(f.current, site, site.y + dy), high)
#define IN_TIME(dy) added(at(f.early, site, site.y + dy), at(f.late, site, site.y + dy), high)
        const short16 near = OWN(1), far = OWN(3);
        const short16 mask = as_short16(zipped_bytes(is_detailed, is_detailed, high));
        const short16 middle = IN_TIME(0) & mask, second = (IN_TIME(-2) + IN_TIME(2)) & mask;
        const short16 fourth = (IN_TIME(-4) + IN_TIME(4)) & mask, contrast = (near - far) & mask;
        int8 quarters[2];
        UNROLL for (int i = 0; i < 2; i++) {
            quarters[i] = weighed(near, 4 * 5077, far, 4 * -981, i) + weighed(middle, 5570, second, -3801, i) +
                          weighed(fourth, 1016, contrast, 4 * (4309 - 5077), i);
        }
        halves[high] = __builtin_ia32_packssdw256(quarters[0] >> 15, quarters[1] >> 15);
    }
    return __builtin_astype(__builtin_ia32_packuswb256(halves[0], halves[1]), vuchar);
}
