// Sums each tile's Laplacian and its squares, and finds its maximum, for `focus`.

#include "reduction.cl"
#include "neighbourhood/gray_window.cl"

#define TOP_BITS(dx, dy) TO(short, AT(dx, dy) >> (vsample)(DEPTH - 8))

// Group (i, j) takes band i of tile j. The host keeps a band small enough for 32-bit lanes.
kernel void measure_bands(PLANE(parts), COLOURS, int columns, int rows, int bands) {
    OPEN(parts); OPEN_COLOURS;
    const int band = get_group_id(0), tile = get_group_id(1);
    const int column = tile % columns, row = tile / columns;
    const int top = red.height * row / rows, height = red.height * (row + 1) / rows - top;
    const int4 box = (int4)(red.width * column / columns, top + height * band / bands,
                            red.width * (column + 1) / columns, top + height * (band + 1) / bands);

    vint sum = 0;
    vuint squares = 0;
    vshort maximum = 0;
    FOR_EACH_WINDOW(w, box) {
        vshort v = TOP_BITS(0, -1) + TOP_BITS(-1, 0) + TOP_BITS(1, 0) + TOP_BITS(0, 1) -
                   TOP_BITS(0, 0) * (vshort)(4);
        v &= TO(short, lane_numbers()) < (vshort)((short)(box.z - w.x));
        sum += TO(int, v);
        squares += TO(uint, TO(int, v) * TO(int, v));
        maximum = vmax(maximum, v);
    }

    Totals totals = NO_TOTALS;
    FOLD_LANES(int, sum, totals.x, PLUS)
    FOLD_LANES(uint, squares, totals.y, PLUS)
    FOLD_LANES(short, maximum, totals.w, GREATER)
    REDUCE_GROUP(totals)
    if (item_in_group() == 0) store_totals(parts, tile * bands + band, totals);
}

// Combines the totals of each tile's bands. Each tile takes one work-group.
kernel void join_bands(PLANE(tiles), PLANE(parts), int bands) {
    OPEN(tiles); OPEN(parts);
    const int tile = get_group_id(1);
    Totals totals = NO_TOTALS;
    for (int band = item_in_group(); band < bands; band += GROUP_ITEMS) {
        totals = combined(totals, load_totals(parts, tile * bands + band));
    }
    REDUCE_GROUP(totals)
    if (item_in_group() == 0) store_totals(tiles, tile, totals);
}
