INLINE void POINTWISE(private vint *v, int x, int y, int value) {
    v[0] = value;
}
