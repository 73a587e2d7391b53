// Measures of how bright a colour is, for filters that can keep that as it was.

// These must match `Intensity` in intensity.rs.
enum { NO_INTENSITY, LIGHTNESS, MAXIMUM, AVERAGE, SUM, NORM, POWER };

#define LARGEST_OF(rgb) vmax(vmax(rgb[0], rgb[1]), rgb[2])
#define SMALLEST_OF(rgb) vmin(vmin(rgb[0], rgb[1]), rgb[2])

// Each is right but for a constant factor, since only ratios are used.
INLINE vfloat intensity(int measure, private const vfloat *rgb) {
    const vfloat r = rgb[0], g = rgb[1], b = rgb[2];
    switch (measure) {
    case LIGHTNESS: return LARGEST_OF(rgb) + SMALLEST_OF(rgb);
    case MAXIMUM: return LARGEST_OF(rgb);
    case AVERAGE: return r + g + b + 1.0f;
    case SUM: return r + g + b;
    case NORM: return r * r + g * g + b * b;
    default: return r * r * r + g * g * g + b * b * b;
    }
}

// Returns the gain that gives `after` the intensity of `before`, or 1 where it has none.
// The gain is limited, so that a code value times it fits an int.
INLINE vfloat preserving_gain(int measure, private const vfloat *before, private const vfloat *after) {
    const vfloat actual = intensity(measure, after);
    vfloat gain = intensity(measure, before) / actual;
    if (measure == NORM) gain = sqrt(gain);
    if (measure == POWER) gain = cbrt(gain);
    return actual > 0.0f ? vmin(gain, (vfloat)(16384.0f)) : (vfloat)(1.0f);
}
