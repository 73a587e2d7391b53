// `table` has an entry for each of the input's code values, which go up to MAX_CODE.
INLINE void POINTWISE(private vint *v, int x, int y, global const ushort *table) {
    int codes[LANES];
    WRITE(int, private, codes, v[0] & MAX_CODE);
    FOR_EACH_LANE(lane) codes[lane] = table[codes[lane]];
    v[0] = READ(int, private, codes);
}
