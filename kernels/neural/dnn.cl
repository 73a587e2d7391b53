// Makes a tile of a network's input. `origin` is its place in the frame, whose edge is repeated.
// `levels` is a gain and an offset.
kernel void dnn_input(PLANE(out), PLANE(first), PLANE(second), PLANE(third), int2 origin, float2 levels) {
    OPEN(out); OPEN(first); OPEN(second); OPEN(third);
    FOR_EACH_VECTOR_IN(x, y, out.width / 4, out.height) {
        const int column = clamp_index(origin.x + x, first.width), row = clamp_index(origin.y + y, first.height);
        const float4 codes =
            (float4)(ROW(sample, first, row)[column], ROW(sample, second, row)[column], ROW(sample, third, row)[column], 0);
        ROW(float4, out, y)[x] = codes * levels.x + levels.y;
    }
}

// Makes samples of one channel of a network's output. `layout` has the index of the first value, and the
// steps to the next column and to the next row.
kernel void dnn_output(PLANE(out), PLANE(values), int4 layout, float2 levels) {
    OPEN(out); OPEN(values);
    FOR_EACH_VECTOR(x, y, out) {
        const int first = layout.x + x * layout.y + y * layout.z;
        float lanes[LANES];
        if (layout.y == 1) {
            WRITE(float, private, lanes, LOAD(float, values, first, 0));
        } else {
            FOR_EACH_LANE(lane) lanes[lane] = SAMPLE_AT(float, values, first + lane * layout.y, 0);
        }
        store(out, x, y, rounded(READ(float, private, lanes) * levels.x + levels.y));
    }
}
