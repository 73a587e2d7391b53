#include "gather.cl"

// `table` has an entry for each of the input's code values, which go up to MAX_CODE.
INLINE void POINTWISE(private vint *v, int x, int y, global const ushort *table) {
    v[0] = GATHER(ushort, table, v[0] & MAX_CODE);
}
