INLINE void POINTWISE(private vint *v, int x, int y) {
    v[0] ^= PEAK;
}
