// The sums of a picture's rows and of its columns, over the first `count` of three planes.

#include "measure/strips.cl"

#define PICTURE PLANE(a), PLANE(b), PLANE(c), int count
#define OPEN_PICTURE OPEN(a); OPEN(b); OPEN(c)
#define PIXELS(x, y) \
    (count == 1 ? TO(uint, load(a, x, y)) : TO(uint, load(a, x, y)) + TO(uint, load(b, x, y)) + TO(uint, load(c, x, y)))

// Each work-group takes a row.
kernel void sum_rows(PLANE(out), PICTURE) {
    OPEN(out); OPEN_PICTURE;
    const int y = get_group_id(1);
    vuint sum = 0;
    for (int x = item_in_group() * LANES; x < a.width; x += GROUP_ITEMS * LANES) sum += UP_TO(uint, a.width, x, PIXELS(x, y));
    uint own = sum_of_lanes(sum);
    REDUCE_GROUP_BY(uint, PLUS, own)
    if (item_in_group() == 0) ROW(uint, out, 0)[y] = own;
}

kernel void sum_strips(PLANE(out), PICTURE, int rows) {
    OPEN(out); OPEN_PICTURE;
    SUM_STRIPS(out, x, y, rows, a.height, PIXELS(x, y))
}

kernel void join_strips(PLANE(out), PLANE(in)) {
    OPEN(out); OPEN(in);
    SUM_STRIPS(out, x, y, in.height, in.height, LOAD(uint, in, x, y))
}
