// How tensors lie in planes, and how a kernel runs its stages.
//
// A vector holds a *block* of LANES channels of one pixel. Row `y * blocks + block` of a tensor's plane
// has that block of each pixel in row `y`. Lanes past the last channel may hold anything, even NaN.

#define NO_UNROLL _Pragma("unroll 1")
#define VECTORS(table) ((global const vfloat *)(table))
#define TENSOR(name) const Plane name, int name##_blocks
#define TENSOR_ROW(name, y, block) ROW(vfloat, name, (y) * name##_blocks + (block))
#define TENSOR_SIZE(name) ((int2)(name.width / LANES, name.height / name##_blocks))

INLINE vfloat load_tensor(TENSOR(in), int x, int y, int block) {
    return TENSOR_ROW(in, y, block)[x];
}

INLINE void store_tensor(TENSOR(out), int x, int y, int block, vfloat value) {
    TENSOR_ROW(out, y, block)[x] = value;
}

// The network's input has four floats for each pixel.
INLINE vfloat load_input(TENSOR(in), int x, int y, int block) {
    vfloat value = 0.0f;
    value.s0123 = ROW(float4, in, y)[x];
    return value;
}

// An output is one row, with no padding between its pixels.
INLINE void store_output(const Plane out, int channels, int2 size, int x, int y, int block, vfloat value) {
    float lanes[LANES];
    WRITE(float, private, lanes, value);
    global float *pixel = ROW(float, out, 0) + (y * size.x + x) * channels;
    FOR_EACH_LANE(lane) {
        if (lane < channels && block * LANES + lane < channels) pixel[block * LANES + lane] = lanes[lane];
    }
}

INLINE bool is_within(int index, int size) {
    return (uint)index < (uint)size;
}

// A stage is a function of an item and a part. On a CPU an item is a row, and there is one part. On a GPU an
// item is a pixel or a short column, and a part is some blocks. A group's work-items share their part.
#define RUN(stage, uses_local_memory)                                             \
    local vfloat shared[uses_local_memory && HAS_FULL_GROUP ? SHARED_VECTORS : 1]; \
    stage(ARGUMENTS, get_global_id(0), get_group_id(1), shared)

// A device with little local memory gets a smaller group, and then none is used.
#define HAS_FULL_GROUP (MAX_GROUP_ITEMS >= 128)
#define SHARED_VECTORS 1024

// For a stage with one item, in a kernel with one work-group.
#define RUN_IN_GROUP(stage, parts)                                                                     \
    for (int part = get_local_id(0); part < parts; part += get_local_size(0)) stage(ARGUMENTS, 0, part, 0); \
    barrier(CLK_GLOBAL_MEM_FENCE)
