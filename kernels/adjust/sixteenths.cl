// Arithmetic on 8-bit code values in 16-bit lanes, which a CPU does twice as fast as in floats.
// Numbers have four fractional bits. They may wrap around, but a whole sum must lie within 2047 of 0.

#define USES_SIXTEENTHS (CPU_SCHEDULE && DEPTH == 8)

INLINE vushort scaled_codes(vint codes, float gain) {
    const int fixed = (int)rint(gain * 4096);
    return TO(ushort, codes) * (ushort)(fixed >> 8) + (TO(ushort, codes) * (ushort)(fixed & 255) >> 8);
}

// Adds `offset` and rounds to whole numbers.
INLINE vshort rounded_sum(vushort sum, float offset) {
    return TO(short, sum + (ushort)(int)rint(offset * 16 + 8)) >> 4;
}

INLINE vint as_byte_code(vshort whole) {
    return TO(int, vclamp(whole, (vshort)(0), (vshort)(255)));
}
