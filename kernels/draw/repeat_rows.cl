// Gives each row of `in` a number of times.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane in, int times) {
    v[0] = TO(int, load(in, x, y / times));
}
