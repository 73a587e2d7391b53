#include "gather.cl"

// `table` has an entry for each of the input's code values, which go up to MAX_CODE.
INLINE void POINTWISE(private vint *v, int x, int y, global const ushort *table) {
#if EXTENSIONS && MAX_CODE == 255 && defined(__AVX512BW__)
    // One permutation looks up 32 codes in a quarter of the table.
    typedef short Words __attribute__((vector_size(64), aligned(2)));
    global const Words *parts = (global const Words *)table;
    short lanes[LANES < 32 ? 32 : LANES] = {0};
    WRITE(short, private, lanes, TO(short, v[0]));
    UNROLL for (int first = 0; first < LANES; first += 32) {
        const Words codes = *(private Words *)(lanes + first);
#define QUARTER(n) __builtin_ia32_vpermi2varhi512(parts[2 * n], codes, parts[2 * n + 1])
#define BY_BIT(n, clear, set) (clear ^ (clear ^ set) & codes << (15 - n) >> 15)
        const Words low = BY_BIT(6, QUARTER(0), QUARTER(1)), high = BY_BIT(6, QUARTER(2), QUARTER(3));
        *(private Words *)(lanes + first) = BY_BIT(7, low, high);
#undef BY_BIT
#undef QUARTER
    }
    v[0] = TO(int, TO(ushort, READ(short, private, lanes)));
#else
    v[0] = GATHER(ushort, table, v[0] & MAX_CODE);
#endif
}
