// Converts from one YUV matrix to another, such as from BT.601 to BT.709.

#include "colour.cl"

kernel void change_matrix(PICTURE(out), PICTURE(in), float16 map) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, out.second) {
        Block block;
        load_block(&block, in, x, y);
        store_block(out, x, y, block, map);
    }
}
