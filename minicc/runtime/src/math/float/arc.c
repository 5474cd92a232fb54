/* Inverse trigonometric functions, each as the angle of a vector. */
#include "../root.h"
#include "single.h"

/* Each as a float, and what that leaves out. */
#define QUARTER_PI 0x1.921FB6p-1f
#define QUARTER_PI_TAIL (-0x1.777A5Cp-26f)
#define ATAN_HALF 0x1.DAC67p-2f
#define ATAN_HALF_TAIL 0x1.586ED4p-28f

/* atan(y / x), where y is at most x and their sum does not overflow. Turning the vector back by
   atan(1/2) or pi / 4 leaves a slope of at most 1/4, and needs no second division. */
INLINE float shallow_angle(float y, float x)
{
    float turn = 0, head = 0, tail = 0;
    if (y > 0.75f * x) {
        turn = 1;
        head = QUARTER_PI;
        tail = QUARTER_PI_TAIL;
    } else if (y > 0.25f * x) {
        turn = 0.5f;
        head = ATAN_HALF;
        tail = ATAN_HALF_TAIL;
    }
    float t = (y - turn * x) / (x + turn * y), z = t * t;
    float p = 1.0f / 3 - z * (1.0f / 5 - z * (1.0f / 7 - z * (1.0f / 9 - z * (1.0f / 11))));
    return head + (t + (tail - t * z * p));
}

/* atan2 for a vector that is finite and not zero. */
static float angle(float y, float x)
{
    u32 up = size_bits(y), across = size_bits(x);
    float a = shallow_angle(as_float(min(up, across)), as_float(max(up, across)));
    if (up > across)
        a = 2 * QUARTER_PI + ((float_sign(x) ? a : -a) + 2 * QUARTER_PI_TAIL);
    else if (float_sign(x))
        a = 4 * QUARTER_PI + (4 * QUARTER_PI_TAIL - a);
    return with_sign(float_sign(y), a);
}

static float other_side(float x) { return float_root((1 - x) * (1 + x)); }

float asinf(float x)
{
    if (size_bits(x) > FLOAT_ONE)
        return as_float(FLOAT_NAN);
    return size_bits(x) < TINY ? x : angle(x, other_side(x));
}

float acosf(float x)
{
    return size_bits(x) > FLOAT_ONE ? as_float(FLOAT_NAN) : angle(other_side(x), x);
}

float atanf(float x)
{
    if (size_bits(x) < TINY || size_bits(x) > FLOAT_INF)
        return x;
    return angle(with_sign(float_sign(x), as_float(min(size_bits(x), 0x7F000000))), 1);
}

/* One part of a vector, scaled so that the larger is far from both ends of the range. */
static float component(float x, u32 larger)
{
    u32 size = size_bits(x);
    if (larger == FLOAT_INF || !size)
        return with_sign(float_sign(x), size == FLOAT_INF ? 1.0f : 0.0f);
    int exponent;
    float m = (float)unpack_float(size, &exponent);
    return with_sign(float_sign(x), times_two_to(m, exponent - (int)(larger >> 23)));
}

float atan2f(float y, float x)
{
    u32 larger = max(size_bits(y), size_bits(x));
    if (larger > FLOAT_INF)
        return as_float(FLOAT_NAN);
    if (!larger)
        return angle(y, with_sign(float_sign(x), 1));
    return angle(component(y, larger), component(x, larger));
}
