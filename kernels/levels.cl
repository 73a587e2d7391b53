// Changes of code values within a plane, or two. It follows colour.cl.

// `line` is a gain and an offset.
kernel void levels(PLANE(out), PLANE(in), float2 line) {
    OPEN(out); OPEN(in);
    FOR_EACH_VECTOR(x, y, out) {
        store_result(out, x, y, as_result(load_as_float(in, x, y) * line.x + line.y));
    }
}
