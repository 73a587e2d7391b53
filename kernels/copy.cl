INLINE void POINTWISE(private vint *v, int x, int y) {}
