/* Converts a laser scan from polar to Cartesian coordinates and back with one CORDIC routine
 * that either rotates or vectors. A full turn is 65536. */
#include <stdint.h>

#define EXPECTED 0x97f1c3d6u
#define POINTS 48
#define STEPS 14
#define INVERSE_GAIN 19898 /* Q15 */

typedef enum { ROTATE, VECTOR } mode;

typedef struct {
    int32_t x, y, angle;
} state;

static const int16_t arctangent[STEPS] = {8192, 4836, 2555, 1297, 651, 326, 163,
                                          81,   41,   20,   10,   5,   3,   1};

uint16_t range_mm[POINTS], range_again[POINTS];
int16_t bearing_again[POINTS];
int16_t east[POINTS], north[POINTS];
int16_t first_bearing = -30000, bearing_step = 1270;

volatile uint32_t cordic_scan_seed = 73465u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void cordic_scan_init(void)
{
    rng_state = cordic_scan_seed;
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < POINTS; i++) {
        range_mm[i] = (uint16_t)(1000 + next_random() % 3000);
    }
}

static void cordic(state *s, mode m)
{
    /* The iteration converges only in the right half plane. */
    if (m == ROTATE ? s->angle > 16384 || s->angle < -16384 : s->x < 0) {
        s->x = -s->x;
        s->y = -s->y;
        s->angle = (int16_t)(s->angle + 32768);
    }
    _Pragma("loopbound min 14 max 14")
    for (int i = 0; i < STEPS; i++) {
        int32_t dx = s->y >> i, dy = s->x >> i;
        if (m == ROTATE ? s->angle >= 0 : s->y < 0) {
            s->x -= dx;
            s->y += dy;
            s->angle -= arctangent[i];
        } else {
            s->x += dx;
            s->y -= dy;
            s->angle += arctangent[i];
        }
    }
}

void _Pragma("entrypoint") cordic_scan_run(void)
{
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < POINTS; i++) {
        state s = {range_mm[i] * INVERSE_GAIN >> 7, 0, first_bearing + i * bearing_step};
        cordic(&s, ROTATE);
        east[i] = (int16_t)((s.x + 128) >> 8);
        north[i] = (int16_t)((s.y + 128) >> 8);
    }
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < POINTS; i++) {
        state s = {east[i] * 256, north[i] * 256, 0};
        cordic(&s, VECTOR);
        range_again[i] = (uint16_t)((s.x >> 7) * INVERSE_GAIN >> 16);
        bearing_again[i] = (int16_t)s.angle;
    }
}

int main(void)
{
    uint32_t sum = 0;

    cordic_scan_init();
    cordic_scan_run();
    _Pragma("loopbound min 48 max 48")
    for (int i = 0; i < POINTS; i++) {
        int range_error = range_again[i] - range_mm[i];
        int bearing_error = bearing_again[i] - (first_bearing + i * bearing_step);
        if (range_error * range_error > 9 || bearing_error * bearing_error > 256) {
            return 1;
        }
        sum = sum * 31u + (uint32_t)east[i];
        sum = sum * 31u + (uint32_t)north[i];
        sum = sum * 31u + (uint32_t)range_again[i];
        sum = sum * 31u + (uint32_t)bearing_again[i];
    }
    return sum != EXPECTED;
}
