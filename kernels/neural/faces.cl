#include "draw/mask_cells.cl"

// A plane of faces has their number in its first row. Each other row is a face: its box as left, top, right
// and bottom in fractions of the picture, its score, the frames since it was last found, and its weight.
#define FACE_COUNT(faces) ROW(float, faces, 0)[0]
#define FACE(faces, index) (*ROW(float8, faces, 1 + (index)))
#define WHOLE ((float4)(0.0f, 0.0f, 1.0f, 1.0f))

INLINE float area(float4 box) {
    return fmax(box.z - box.x, 0.0f) * fmax(box.w - box.y, 0.0f);
}

INLINE float shared_area(float4 a, float4 b) {
    return area((float4)(fmax(a.xy, b.xy), fmin(a.zw, b.zw)));
}

// Returns the first of `count` faces that `box` shows too, or `count`.
INLINE int same_face(const Plane faces, int count, float4 box) {
    for (int index = 0; index < count; index++) {
        const float4 other = FACE(faces, index).lo;
        const float shared = shared_area(box, other);
        if (shared > SAME_FACE * (area(box) + area(other) - shared)) return index;
    }
    return count;
}

// One work-item does what `track` in faceblur/faces.rs describes. The frame fills `filled` pixels of the
// network's input.
kernel void track_faces(PLANE(faces), PLANE(previous), int is_fresh, PLANE(classes), PLANE(objects), PLANE(boxes),
                        global const float *anchors, float2 filled, float threshold, int hold) {
    OPEN(faces); OPEN(previous); OPEN(classes); OPEN(objects); OPEN(boxes);
    const float min_raw = IS_YUNET ? threshold * threshold : log(threshold / (1.0f - threshold));
    int count = 0;
    for (int index = 0; index < classes.width && count <= MAX_FACES; index++) {
        const float raw = ROW(float, classes, 0)[index] * (IS_YUNET ? ROW(float, objects, 0)[index] : 1.0f);
        if (!(raw >= min_raw)) continue;
        const float score = IS_YUNET ? sqrt(raw) : 1.0f / (1.0f + exp(-raw));
        const float4 anchor = vload4(index, anchors), own = vload4(index * (IS_YUNET ? 1 : 4), ROW(float, boxes, 0));
        const float2 radius = 0.5f * (IS_YUNET ? exp(own.zw) : own.zw);
        const float4 place = (anchor.xyxy + (own.xyxy + (float4)(-radius, radius)) * anchor.z) / filled.xyxy;
        // This keeps a damaged model's boxes finite.
        const float4 box = fmin(fmax(place, (float4)(-16.0f)), (float4)(16.0f));
        if (shared_area(box, WHOLE) <= 0.0f) continue;
        const int same = same_face(faces, count, box);
        if (same < count) {
            const float8 old = FACE(faces, same);
            const float weight = old.s6 + score;
            FACE(faces, same) = (float8)(old.lo + (box - old.lo) * (score / weight), fmax(old.s4, score), 0.0f, weight, 0.0f);
        } else if (count++ < MAX_FACES) {
            FACE(faces, same) = (float8)(box, score, 0.0f, score, 0.0f);
        }
    }
    const int found = count;
    for (int index = 0; !is_fresh && index < FACE_COUNT(previous) && count <= MAX_FACES; index++) {
        float8 old = FACE(previous, index);
        old.s5 += 1.0f;
        if (old.s5 <= hold && same_face(faces, found, old.lo) == found && count++ < MAX_FACES) FACE(faces, count - 1) = old;
    }
    if (count > MAX_FACES) {
        FACE(faces, 0) = (float8)(WHOLE, 1.0f, 0.0f, 0.0f, 0.0f);
        count = 1;
    }
    FACE_COUNT(faces) = count;
}

// A face's box with its margin, in pixels.
INLINE float4 hidden(float8 face, float margin, int2 size) {
    const float2 extra = (margin + GROWTH * face.s5) * (face.s23 - face.s01);
    return (face.lo + (float4)(-extra, extra)) * convert_float2(size).xyxy;
}

INLINE int longer_side(float4 box) {
    return fmax(box.z - box.x, box.w - box.y);
}

// Writes the table of mask_cells.cl, as draw/mask/layout.rs would. `sizes` has the picture's and a unit's, in
// pixels. It is one work-group, so that the table is whole even in a warm-up, which launches no more.
kernel void lay_out_faces(PLANE(layout), PLANE(faces), int4 sizes, float margin, int cells, int measured) {
    OPEN(layout); OPEN(faces);
    global int *table = ROW(int, layout, 0);
    const int2 grid = (sizes.xy + sizes.zw - 1) / sizes.zw;
    const float2 unit = convert_float2(sizes.zw);
    const int count = FACE_COUNT(faces), first_spans = 2 + 6 * count;
    if (get_local_id(0) == 0) FILLED_REGIONS(table) = max(count - measured, 0), ALL_REGIONS(table) = count;
    for (int index = get_local_id(0); index < count; index += get_local_size(0)) {
        const float4 box = hidden(FACE(faces, index), margin, sizes.xy);
        int rank = 0;
        for (int other = 0; other < count; other++) {
            rank += longer_side(hidden(FACE(faces, other), margin, sizes.xy)) < longer_side(box) + (other < index);
        }
        const float2 start = box.lo / unit, end = box.hi / unit;
        const int2 corner = clamp(convert_int2_sat(floor(start)), (int2)(0), grid - 1);
        const int2 size = clamp(convert_int2_sat(ceil(end)), corner + 1, grid) - corner;
        const float2 whole = box.hi - box.lo, length = convert_float2(size) * unit;
        const float2 wanted = fmin(floor(length / fmax(whole.x, whole.y) * cells + 0.5f), length / MIN_CELL);
        vstore4((int4)(corner, size), 0, table + 2 + 6 * rank);
        vstore2(clamp(convert_int2_sat(wanted), (int2)(1), (int2)(cells)), 0, table + 6 + 6 * rank);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int row = get_local_id(0); row <= grid.y; row += get_local_size(0)) {
        int span = first_spans + grid.y + 1;
        for (int index = 0; index < count; index++) {
            const Cells above = CELLS_OF(table, index);
            span += 3 * clamp(row - above.corner.y, 0, above.size.y);
        }
        table[first_spans + row] = span;
        for (int index = 0; index < count; index++) {
            const Cells own = CELLS_OF(table, index);
            if (row < own.corner.y || row >= own.corner.y + own.size.y) continue;
            vstore3((int3)(own.corner.x, own.corner.x + own.size.x, index), 0, table + span);
            span += 3;
        }
    }
}
