#include "neighbourhood/gray_window.cl"

kernel void gray(PLANE(out), COLOURS) {
    OPEN(out); OPEN_COLOURS;
    const GrayWindow colours = {red, green, blue};
    FOR_EACH_VECTOR(x, y, out) store(out, x, y, gray_at(colours, x, y));
}
