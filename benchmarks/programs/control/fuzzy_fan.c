/* A Mamdani fuzzy controller in float that sets a fan's speed from temperature and its trend, with
 * trapezoid sets and centre-of-gravity output. */
#include <stdint.h>

#define EXPECTED 4.7318662e+03f
#define SETS 5
#define TRENDS 3
#define CASES 12
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
    float rise, top, fall, end;
} Trapezoid;

Trapezoid heat_sets[SETS] = {
    {-1, 0, 20, 35}, {20, 35, 40, 50}, {40, 50, 55, 65}, {55, 65, 70, 85}, {70, 85, 127, 128}};
Trapezoid trend_sets[TRENDS] = {{-17, -16, -6, 0}, {-6, -1, 1, 6}, {0, 6, 16, 17}};
Trapezoid speed_sets[SETS] = {
    {-1, 0, 8, 32}, {8, 32, 36, 60}, {36, 60, 68, 92}, {68, 92, 96, 120}, {96, 120, 128, 129}};
unsigned char rules[SETS][TRENDS] = {{0, 0, 1}, {0, 1, 2}, {1, 2, 3}, {2, 3, 4}, {4, 4, 4}};
signed char heat[CASES], trend[CASES];
float fan_percent[CASES];

volatile uint32_t fuzzy_fan_seed = 83872u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void fuzzy_fan_init(void)
{
    rng_state = fuzzy_fan_seed;
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < CASES; i++) {
        heat[i] = (signed char)(10 + 7 * i + next_random() % 5);
        trend[i] = (signed char)((int)(next_random() % 17) - 8);
    }
}

static float membership(const Trapezoid *t, float x)
{
    if (x <= t->rise || x >= t->end) {
        return 0.0f;
    }
    if (x < t->top) {
        return (x - t->rise) / (t->top - t->rise);
    }
    if (x > t->fall) {
        return (t->end - x) / (t->end - t->fall);
    }
    return 1.0f;
}

static float infer(float temperature, float change)
{
    float strength[SETS] = {0};
    float area = 0, moment = 0;

    _Pragma("loopbound min 5 max 5")
    for (int h = 0; h < SETS; h++) {
        _Pragma("loopbound min 3 max 3")
        for (int t = 0; t < TRENDS; t++) {
            float a = membership(&heat_sets[h], temperature);
            float b = membership(&trend_sets[t], change);
            float fired = MIN(a, b);
            strength[rules[h][t]] = MAX(strength[rules[h][t]], fired);
        }
    }
    _Pragma("loopbound min 33 max 33")
    for (int x = 0; x <= 128; x += 4) {
        float height = 0;
        _Pragma("loopbound min 5 max 5")
        for (int s = 0; s < SETS; s++) {
            float m = membership(&speed_sets[s], x);
            height = MAX(height, MIN(m, strength[s]));
        }
        area += height;
        moment += height * x;
    }
    return area > 0.0f ? moment / area * (100.0f / 128.0f) : 100.0f;
}

void _Pragma("entrypoint") fuzzy_fan_run(void)
{
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < CASES; i++) {
        fan_percent[i] = infer(heat[i], trend[i]);
    }
}

int main(void)
{
    fuzzy_fan_init();
    fuzzy_fan_run();
    float total = 0.0f;

    if (fan_percent[0] > 30 || fan_percent[CASES - 1] < 85) {
        return 1;
    }
    _Pragma("loopbound min 12 max 12")
    for (int i = 0; i < CASES; i++) {
        total += fan_percent[i] * (i + 1);
    }
    return !(total > EXPECTED - 0.05f && total < EXPECTED + 0.05f);
}
