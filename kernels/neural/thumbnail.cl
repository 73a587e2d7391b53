// Bilinear scaling to the size of a network's input, antialiased when it shrinks.

#include "neural/pixels.cl"

// The samples from `first` on, and before `centre + radius`, have weights that fall to zero at `radius`.
#define TENT(index, scale)                                                            \
    const float centre = (index + 0.5f) * scale - 0.5f, radius = scale > 1.0f ? scale : 1.0f; \
    const int first = (int)(centre - radius + 32769.0f) - 32768

INLINE void scale_column(const Plane out, const Plane in, int x, int y, float scale) {
    if (x >= out.width) return;
    TENT(y, scale);
    vfloat sum = 0.0f;
    float total = 0.0f;
    for (int row = first; row < centre + radius; row++) {
        const float weight = radius - (row < centre ? centre - row : row - centre);
        sum += load_as_float(in, x, row) * weight, total += weight;
    }
    STORE(float, out, x, y, sum * (1.0f / (total * PEAK)));
}

kernel void thumbnail_rows(PLANE(out0), PLANE(out1), PLANE(out2), PLANE(in0), PLANE(in1), PLANE(in2)) {
    OPEN(out0); OPEN(out1); OPEN(out2); OPEN(in0); OPEN(in1); OPEN(in2);
    const float scale = (float)in0.height / out0.height, chroma_scale = (float)in1.height / out0.height;
    FOR_EACH_VECTOR(x, y, out0) {
        scale_column(out0, in0, x, y, scale);
        scale_column(out1, in1, x, y, chroma_scale);
        scale_column(out2, in2, x, y, chroma_scale);
    }
}

// Scales a row of two planes of one width.
INLINE float2 scale_row(const Plane a, const Plane b, int x, int y, float scale) {
    TENT(x, scale);
    vfloat sum_a = 0.0f, sum_b = 0.0f, total = 0.0f;
    for (int column = first; column < centre + radius; column += LANES) {
        const vfloat offset = TO(float, column + lane_numbers()) - centre;
        const vfloat weight = vmax(radius - vmax(offset, -offset), (vfloat)(0.0f));
        sum_a += LOAD(float, a, column, y) * weight, sum_b += LOAD(float, b, column, y) * weight, total += weight;
    }
    return (float2)(lane_sum(sum_a), lane_sum(sum_b)) / lane_sum(total);
}

// The frame fills `width` columns, and as many rows as the inputs have. `matrix` has a row for each channel.
kernel void thumbnail(PLANE(tensor), PLANE(colours), PLANE(in0), PLANE(in1), PLANE(in2), int width, float16 matrix,
                      float4 black) {
    OPEN(tensor); OPEN(colours); OPEN(in0); OPEN(in1); OPEN(in2);
    const float scale = (float)in0.width / width, chroma_scale = (float)in1.width / width;
    FOR_EACH_PIXEL(x, y, tensor.width / 4, tensor.height) {
        float4 colour = 0.0f, channels = black;
        if (x < width && y < in0.height) {
            colour = (float4)(scale_row(in0, in0, x, y, scale).x, scale_row(in1, in2, x, y, chroma_scale), 0.0f);
            channels = matrix.s048c * colour.x + matrix.s159d * colour.y + matrix.s26ae * colour.z + matrix.s37bf;
        }
        PIXEL(float4, tensor, x, y) = channels;
        PIXEL(float4, colours, x, y) = colour;
    }
}
