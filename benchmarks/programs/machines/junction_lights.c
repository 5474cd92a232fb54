/* Traffic-actuated lights for a junction of six signal groups: demand from loop detectors, green
 * extension, a conflict matrix, emergency priority and an independent safety monitor. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x9da0f3b0u
#define GROUPS 6
#define SECONDS 120

enum aspect { RED, RED_AMBER, GREEN, AMBER, CLEARING };

struct timing {
    uint8_t minimum_green, maximum_green, amber, clearance;
    uint8_t conflicts;
};

struct group {
    enum aspect aspect;
    uint8_t timer, queue;
    uint16_t waited;
};

struct timing timings[GROUPS] = {{6, 18, 3, 2, 0x3c}, {6, 18, 3, 2, 0x1c}, {5, 12, 3, 2, 0x33},
                                 {5, 12, 3, 2, 0x33}, {4, 6, 1, 4, 0x0f},  {3, 8, 2, 1, 0x0d}};
struct group groups[GROUPS];
uint8_t detectors[SECONDS];
volatile uint8_t emergency_from = 70, emergency_group = 2;
uint32_t lamps[SECONDS];
unsigned violations, vehicles_passed, total_delay;

volatile uint32_t junction_lights_seed = 75815u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void junction_lights_init(void)
{
    rng_state = junction_lights_seed;
    _Pragma("loopbound min 120 max 120")
    for (int t = 0; t < SECONDS; t++) {
        uint32_t r = next_random();
        detectors[t] = (uint8_t)(r & r >> 6 & (r >> 10 | 3) & 0x3f);
    }
}

static int most_urgent(int now)
{
    int best = -1;
    unsigned best_score = 0;

    if (now >= emergency_from && now < emergency_from + 15) {
        return emergency_group;
    }
    _Pragma("loopbound min 6 max 6")
    for (int g = 0; g < GROUPS; g++) {
        unsigned score = groups[g].queue * 3u + groups[g].waited;
        if (groups[g].aspect == RED && score > best_score) {
            best_score = score;
            best = g;
        }
    }
    return best;
}

static void enter(struct group *g, enum aspect aspect)
{
    g->aspect = aspect;
    g->timer = 0;
}

static void advance(int index, int urgent, unsigned *busy)
{
    struct group *g = &groups[index];
    const struct timing *t = &timings[index];
    bool in_the_way = urgent >= 0 && (t->conflicts >> urgent) & 1;

    if (g->timer < 255) {
        g->timer++;
    }
    switch (g->aspect) {
    case RED:
        if (g->queue) {
            g->waited++;
        }
        if ((g->queue || urgent == index) && !in_the_way && !(*busy & t->conflicts)) {
            *busy |= 1u << index;
            enter(g, RED_AMBER);
        }
        break;
    case RED_AMBER:
        g->waited = 0;
        enter(g, GREEN);
        break;
    case GREEN:
        if (g->queue) {
            g->queue--;
            vehicles_passed++;
        }
        if (in_the_way && g->timer >= (g->queue ? t->maximum_green : t->minimum_green)) {
            enter(g, AMBER);
        }
        break;
    case AMBER:
        if (g->timer >= t->amber) {
            enter(g, CLEARING);
        }
        break;
    case CLEARING:
        if (g->timer >= t->clearance) {
            *busy &= ~(1u << index);
            enter(g, RED);
        }
        break;
    }
}

static void monitor(uint32_t shown)
{
    _Pragma("loopbound min 6 max 6")
    for (int a = 0; a < GROUPS; a++) {
        _Pragma("loopbound min 6 max 6")
        for (int b = 0; b < GROUPS; b++) {
            if ((shown >> 4 * a) & 4 && (shown >> 4 * b) & 4 && (timings[a].conflicts >> b) & 1) {
                violations++;
            }
        }
    }
}

void _Pragma("entrypoint") junction_lights_run(void)
{
    static const uint8_t bulbs[] = {
        [RED] = 1, [RED_AMBER] = 3, [GREEN] = 4, [AMBER] = 2, [CLEARING] = 1};
    unsigned busy = 0;

    _Pragma("loopbound min 120 max 120")
    for (int now = 0; now < SECONDS; now++) {
        int urgent = most_urgent(now);
        _Pragma("loopbound min 6 max 6")
        for (int g = 0; g < GROUPS; g++) {
            groups[g].queue += (detectors[now] >> g) & 1;
            advance(g, urgent, &busy);
            total_delay += groups[g].queue;
            lamps[now] |= (uint32_t)bulbs[groups[g].aspect] << 4 * g;
        }
        monitor(lamps[now]);
    }
}

int main(void)
{
    uint32_t sum = 0;

    junction_lights_init();
    junction_lights_run();
    if (violations != 0 || vehicles_passed == 0) {
        return 1;
    }
    _Pragma("loopbound min 120 max 120")
    for (int i = 0; i < SECONDS; i++) {
        sum += (sum << 5) + (uint32_t)lamps[i];
    }
    sum += (sum << 5) + (uint32_t)vehicles_passed;
    sum += (sum << 5) + (uint32_t)total_delay;
    return sum != EXPECTED;
}
