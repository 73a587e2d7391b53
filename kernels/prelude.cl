// The prelude of every built-in kernel: vector types, access to planes, and the loop over a plane.
//
// The host defines CPU_SCHEDULE, MAY_USE_EXTENSIONS, MAX_LANES, STRIP_ROWS, MAX_GROUP_ITEMS and DEPTH.
// Each compiler extension stands beside its form in standard OpenCL C 1.2.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Only a compiler that targets the processor itself takes vectors of more than 16 lanes.
#if MAY_USE_EXTENSIONS && (defined(__x86_64__) || defined(__aarch64__)) && defined(__has_builtin)
#if __has_builtin(__builtin_convertvector) && __has_builtin(__builtin_elementwise_min)
#define EXTENSIONS 1
#endif
#endif
#ifndef EXTENSIONS
#define EXTENSIONS 0
#endif

#if MAX_LANES <= 16
#define LANES MAX_LANES
#elif !EXTENSIONS
#define LANES 16
#elif defined(__AVX512BW__)
#define LANES 64
#else
#define LANES 32
#endif

#if EXTENSIONS
#define INLINE static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline, cold))
#define LIKELY(test) __builtin_expect(test, 1)
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define INLINE static inline
#define COLD static
#define LIKELY(test) (test)
#define PREFETCH(address)
#endif
#define UNROLL _Pragma("unroll")

// ---- Vectors ----
//
// vuchar, vushort, vshort, vint, vuint and vfloat have LANES lanes.
//   TO(T, v)                        converts each lane as a cast does, without saturating
//   READ(T, space, address)         a vector at any address that suits a T
//   WRITE(T, space, address, v)
//   vmin, vmax, vclamp              their arguments are all of one vector type

// Calls X for each element type, with the signed integer type that comparing its vectors gives.
#define EACH_TYPE(X) X(uchar, char) X(ushort, short) X(short, short) X(int, int) X(uint, int) X(float, int)

#if LANES == 1
#define DEFINE_VECTOR(T, Mask) typedef T v##T;
#define TO(T, v) ((T)(v))
#define READ(T, space, address) (*(address))
#define WRITE(T, space, address, v) (*(address) = (v))
#elif EXTENSIONS
#define DEFINE_VECTOR(T, Mask)                              \
    typedef T v##T __attribute__((ext_vector_type(LANES))); \
    typedef v##T unaligned_##T __attribute__((aligned(1)));
#define TO(T, lanes) __builtin_convertvector(lanes, JOIN(v, T))
#define READ(T, space, address) (*(space const JOIN(unaligned_, T) *)(address))
#define WRITE(T, space, address, v) (*(space JOIN(unaligned_, T) *)(address) = (v))
#else
#define DEFINE_VECTOR(T, Mask) typedef JOIN(T, LANES) v##T;
#define TO(T, v) JOIN(JOIN(convert_, T), LANES)(v)
#define READ(T, space, address) JOIN(vload, LANES)(0, address)
#define WRITE(T, space, address, v) JOIN(vstore, LANES)(v, 0, address)
#endif
EACH_TYPE(DEFINE_VECTOR)
DEFINE_VECTOR(char, char)

#if EXTENSIONS
#define DEFINE_ORDER(T, Mask)                                                                \
    INLINE __attribute__((overloadable)) v##T vmin(v##T a, v##T b) { return b < a ? b : a; } \
    INLINE __attribute__((overloadable)) v##T vmax(v##T a, v##T b) { return a < b ? b : a; }
EACH_TYPE(DEFINE_ORDER)
#else
#define vmin min
#define vmax max
#endif
#define vclamp(v, minimum, maximum) vmin(vmax(v, minimum), maximum)

#define FOR_EACH_LANE(lane) UNROLL for (int lane = 0; lane < LANES; lane++)

// Returns the vector 0, 1, 2...
INLINE vint lane_numbers(void) {
    int numbers[LANES];
    FOR_EACH_LANE(lane) numbers[lane] = lane;
    return READ(int, private, numbers);
}

// These give the even or the odd lanes of `a`, followed by those of `b`. LANES must be above 1.
#define EVENS(T, a, b) ((JOIN(v, T))((a).even, (b).even))
#define ODDS(T, a, b) ((JOIN(v, T))((a).odd, (b).odd))

// Each lane holds two shorts. Multiplies those of `a` by those of `b`, and adds the two products.
INLINE vint pair_products(vint a, vint b) {
#if EXTENSIONS && LANES == 16 && defined(__AVX2__)
    return (vint)(as_int8(__builtin_ia32_pmaddwd256(as_short16(a.lo), as_short16(b.lo))),
                  as_int8(__builtin_ia32_pmaddwd256(as_short16(a.hi), as_short16(b.hi))));
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

// ---- Planes ----
//
// A kernel takes a plane as `PLANE(name)`, and `OPEN(name)` makes the variable.
//   LOAD(T, plane, x, y)        the vector from (x, y) on; outside, the nearest sample inside
//   STORE(T, plane, x, y, v)    (x, y) must lie inside; lanes past the row's end are left out
//   SAMPLE_AT(T, plane, x, y)   one sample; outside, the nearest inside
//   ROW(T, plane, y)            a pointer, with no checks

typedef struct {
    global uchar *first_row;
    int stride;  // In bytes; negative for a flipped plane.
    int width, height;
} Plane;

#define PLANE(name) global uchar *name##_memory, int4 name##_shape
#define OPEN(name) \
    const Plane name = {name##_memory + name##_shape.x, name##_shape.y, name##_shape.z, name##_shape.w}

INLINE int clamp_index(int index, int size) {
    return index < 0 ? 0 : index < size ? index : size - 1;
}

#define ROW(T, plane, y) ((global T *)((plane).first_row + (y) * (plane).stride))
#define SAMPLE_AT(T, plane, x, y) \
    ROW(T, plane, clamp_index(y, (plane).height))[clamp_index(x, (plane).width)]
#define LOAD(T, plane, x, y) JOIN(load_, T)(plane, x, y)
#define STORE(T, plane, x, y, v) JOIN(store_, T)(plane, x, y, v)

#define LOAD_BY_LANE(T, row, x, width)                                                        \
    T lanes[LANES];                                                                           \
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = row[clamp_index(x + lane, width)]; \
    return READ(T, private, lanes)

#define STORE_BY_LANE(T, address, count, v) \
    T lanes[LANES];                         \
    WRITE(T, private, lanes, v);            \
    for (int lane = 0; lane < LANES; lane++) if (lane < (count)) (address)[lane] = lanes[lane]

#if CPU_SCHEDULE && LANES > 1

// At a row's end, a load may read a little into the row before or after, if both exist, and then
// replace those lanes. That is faster than loading lane by lane.
#define DEFINE_ACCESS(T, Mask)                                                           \
    COLD v##T load_edge_##T(global const T *row, int x, int width, bool is_inner_row) {  \
        if (EXTENSIONS && is_inner_row && width >= LANES && x > -LANES && x < width) {   \
            const v##Mask lane = TO(Mask, lane_numbers());                               \
            const v##T overrun = READ(T, global, row + x);                               \
            if (x < 0) return lane < (v##Mask)(-x) ? (v##T)(row[0]) : overrun;           \
            return lane < (v##Mask)(width - x) ? overrun : (v##T)(row[width - 1]);       \
        }                                                                                \
        LOAD_BY_LANE(T, row, x, width);                                                  \
    }                                                                                    \
    INLINE v##T load_##T(const Plane plane, int x, int y) {                              \
        global const T *row = ROW(T, plane, clamp_index(y, plane.height));               \
        if (LIKELY(x >= 0 && x <= plane.width - LANES)) return READ(T, global, row + x); \
        return load_edge_##T(row, x, plane.width, y > 0 && y < plane.height - 1);        \
    }                                                                                    \
    COLD void store_edge_##T(global T *address, int count, v##T v) {                     \
        STORE_BY_LANE(T, address, count, v);                                             \
    }                                                                                    \
    INLINE void store_##T(const Plane plane, int x, int y, v##T v) {                     \
        global T *address = ROW(T, plane, y) + x;                                        \
        if (LIKELY(x <= plane.width - LANES)) WRITE(T, global, address, v);              \
        else store_edge_##T(address, plane.width - x, v);                                \
    }

#else

// Loads have no branch, so that the compiler can reuse samples between overlapping loads.
#define DEFINE_ACCESS(T, Mask)                                                 \
    INLINE v##T load_##T(const Plane plane, int x, int y) {                    \
        global const T *row = ROW(T, plane, clamp_index(y, plane.height));     \
        LOAD_BY_LANE(T, row, x, plane.width);                                  \
    }                                                                          \
    INLINE void store_##T(const Plane plane, int x, int y, v##T v) {           \
        global T *address = ROW(T, plane, y) + x;                              \
        if (x <= plane.width - LANES && (size_t)address % sizeof(v##T) == 0) { \
            *(global v##T *)address = v;                                       \
        } else {                                                               \
            STORE_BY_LANE(T, address, plane.width - x, v);                     \
        }                                                                      \
    }

#endif
EACH_TYPE(DEFINE_ACCESS)

// ---- The picture's samples ----

#if DEPTH > 8
#define SAMPLE ushort
#else
#define SAMPLE uchar
#endif
typedef SAMPLE sample;
typedef JOIN(v, SAMPLE) vsample;
#define PEAK ((1 << DEPTH) - 1)

#define load JOIN(load_, SAMPLE)
#define store JOIN(store_, SAMPLE)
#define load_as_float(plane, x, y) TO(float, load(plane, x, y))

// These convert to samples, clamped to 0..PEAK. `saturated` takes a vector of a signed type T.
#define saturated(T, lanes) TO(SAMPLE, vclamp(lanes, (JOIN(v, T))(0), (JOIN(v, T))(PEAK)))

// Rounds down. NaN gives 0.
INLINE vsample floored(vfloat v) {
    const vfloat positive = v > 0.0f ? v : (vfloat)(0.0f);
    return TO(SAMPLE, TO(int, vmin(positive, (vfloat)(PEAK))));
}

// Rounds half up.
INLINE vsample rounded(vfloat v) {
    return floored(v + 0.5f);
}

// ---- The schedule ----
//
// Runs the statement that follows for each vector of a rectangle that belongs to this work-item.
// The pass must use a `Grid::Covering` of the rectangle's size.

#if CPU_SCHEDULE
#define FOR_EACH_VECTOR_IN(x, y, width, height)                                        \
    for (int y = get_global_id(1) * STRIP_ROWS, y##_end = min(y + STRIP_ROWS, height); \
         y < y##_end; y++)                                                             \
        for (int x = 0; x < (width); x += LANES)
#else
#define FOR_EACH_VECTOR_IN(x, y, width, height)                               \
    for (int x = get_global_id(0) * LANES, y = get_global_id(1), x##_due = 1; \
         x##_due && x < (width) && y < (height); x##_due = 0)
#endif
#define FOR_EACH_VECTOR(x, y, plane) FOR_EACH_VECTOR_IN(x, y, (plane).width, (plane).height)

// The work-items in a group of a kernel that asks for `items`. On a device that allows fewer, or has
// too little local memory, the host builds the kernel again with a lower MAX_GROUP_ITEMS. A kernel
// must work with any power of two, and should size its local arrays by this.
#define FITTED_GROUP(items) ((items) < MAX_GROUP_ITEMS ? (items) : MAX_GROUP_ITEMS)
