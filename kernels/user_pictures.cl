// Reading the pictures that a user's kernel declares, and computing its passes. It follows user.cl,
// whose rules for names hold here too.
//
// A picture's type and layout are values, so that one function of the user's can read any picture.
// Once that function is inlined they are constants, and the tests on them cost nothing.

#define STORED(frame) ((frame).clstream_context->pictures + (frame).clstream_index)
#define WIDTH_OF(stored) ((int)(stored)->description.sc)
#define HEIGHT_OF(stored) ((int)(stored)->description.sd)

// What a picture's name stands for.
INLINE Frame clstream_picture(Frame frame, int index) {
    frame.clstream_index = index;
    const clstream_Stored *stored = STORED(frame);
    frame.width = WIDTH_OF(stored), frame.height = HEIGHT_OF(stored), frame.is_empty = stored->is_empty;
    return frame;
}

// ---- Reading ----

INLINE int clstream_wrapped(int at, int size, int wrap) {
    if (wrap == WRAP_clamp) return CLAMPED(at, 0, size - 1);
    const int period = wrap == WRAP_mirror ? 2 * size : size;
    const int place = at % period + (at % period < 0 ? period : 0);
    return place < size ? place : period - 1 - place;
}

INLINE float4 clstream_stored_values(const clstream_Stored *stored, int x, int y) {
    x = clstream_wrapped(x, WIDTH_OF(stored), stored->wrap);
    y = clstream_wrapped(y, HEIGHT_OF(stored), stored->wrap);
    if (stored->components == 0) {
        global const uchar *memory = stored->planes.first_rows[0];
        const int index = y * WIDTH_OF(stored) + x;
        if (stored->type == OF_float) return ((global const float4 *)memory)[index];
        if (stored->type == OF_half) return vload_half4(index, (global const half *)memory);
        if (stored->type == OF_ushort) return convert_float4(((global const ushort4 *)memory)[index]);
        return convert_float4(((global const uchar4 *)memory)[index]);
    }
    float values[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    UNROLL for (int i = 0; i < 4; i++) {
        const bool is_chroma = i == 1 || i == 2;
        const int column = is_chroma ? (uint)x / stored->hsub : x, row = is_chroma ? (uint)y / stored->vsub : y;
        global const uchar *start = stored->planes.first_rows[i] + row * stored->planes.strides[i];
        if (i < stored->components) {
            values[i] = stored->type == OF_ushort ? ((global const ushort *)start)[column] : start[column];
        }
    }
    return (float4)(values[0], values[1], values[2], values[3]);
}

INLINE float4 clstream_stored_colour(const clstream_Stored *stored, float4 values) {
    if (stored->type == OF_float || stored->type == OF_half) return values;
    const float16 map = stored->description;
    float4 colour = values.x * map.s048c + (values.y * map.s159d + (values.z * map.s26ae + map.s37bf));
    colour.w = stored->components % 4 == 0 ? values.w * map.se : 1.0f;
    return colour;
}

INLINE float4 clstream_stored_pixel(Frame frame, int x, int y) {
    const clstream_Stored *stored = STORED(frame);
    if (stored->is_empty) return (float4)(0.0f);
    return clstream_stored_colour(stored, clstream_stored_values(stored, x, y));
}

INLINE float4 clstream_stored_smooth(Frame frame, float x, float y) {
    const clstream_Stored *stored = STORED(frame);
    if (stored->is_empty) return (float4)(0.0f);
    // Any float must become an int that has room for one more.
    x = CLAMPED(x, -1e9f, 1e9f), y = CLAMPED(y, -1e9f, 1e9f);
    const int left = (int)x - (x < (int)x), top = (int)y - (y < (int)y);
    float4 rows[2];
    UNROLL for (int i = 0; i < 2; i++) {
        const float4 first = clstream_stored_values(stored, left, top + i);
        rows[i] = first + (clstream_stored_values(stored, left + 1, top + i) - first) * (x - left);
    }
    return clstream_stored_colour(stored, rows[0] + (rows[1] - rows[0]) * (y - top));
}

INLINE float4 read_scaled(Frame frame, float x, float y) {
    const clstream_Context *ctx = frame.clstream_context;
    const int width = ctx->target < 0 ? ctx->width : WIDTH_OF(ctx->pictures + ctx->target);
    const int height = ctx->target < 0 ? ctx->height : HEIGHT_OF(ctx->pictures + ctx->target);
    // Written as a shift, this is exact between pictures of one size.
    return read_smooth(frame, x + (x + 0.5f) * ((float)(frame.width - width) / width),
                       y + (y + 0.5f) * ((float)(frame.height - height) / height));
}

// ---- Passes ----

// NaN counts as 0 and infinity as the largest number, or feedback would spread them for good.
INLINE void clstream_keep(const clstream_Stored *stored, global uchar *memory, int x, int y, float4 colour) {
    const float4 largest = stored->type == OF_half ? 65504.0f : FLT_MAX;
    colour = colour == colour ? CLAMPED(colour, -largest, largest) : (float4)(0.0f);
    const int index = y * WIDTH_OF(stored) + x;
    if (stored->type == OF_half) vstore_half4(colour, index, (global half *)memory);
    else ((global float4 *)memory)[index] = colour;
}

// Defines a pass's entry point. A work-item has a row under the CPU schedule, and otherwise a pixel.
#define PASS(entry, function, index)                                                       \
    INLINE float4 function(Frame frame, int x, int y);                                     \
    kernel void entry(PLANE(target), PARAMETERS) {                                         \
        OPEN_FRAME(current, index);                                                        \
        const int y = get_global_id(1);                                                    \
        if (y >= HEIGHT_OF(pictures + index)) return;                                      \
        for (int x = get_global_id(0); x < WIDTH_OF(pictures + index); x += get_global_size(0)) \
            clstream_keep(pictures + index, START(target), x, y, function(frame, x, y));   \
    }
