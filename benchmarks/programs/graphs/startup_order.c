/* Orders the start-up of 32 services whose dependencies are bit sets: a topological sort,
 * earliest and latest start times, the critical path and the transitive closure. */
#include <stdint.h>

#define EXPECTED 0x815aa893u
#define SERVICES 32
#define HAS(set, n) (((set) >> (n)) & 1u)

struct service {
    uint32_t needs;
    uint16_t duration;
    uint32_t earliest, latest;
    uint32_t needs_all;
};

struct service services[SERVICES];
uint8_t order[SERVICES];
uint32_t boot_time, critical;
int ordered;

volatile uint32_t startup_order_seed = 22728u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void startup_order_init(void)
{
    rng_state = startup_order_seed;
    _Pragma("loopbound min 32 max 32")
    for (int i = 0; i < SERVICES; i++) {
        struct service *s = &services[i * 13 % SERVICES];
        s->duration = (uint16_t)(5 + next_random() % 200);
        _Pragma("loopbound min 3 max 3")
        for (int k = 0; k < 3; k++) {
            if (i > 0) {
                s->needs |= 1u << (next_random() % i * 13 % SERVICES);
            }
        }
    }
}

static void sort_services(void)
{
    uint32_t started = 0, before;

    _Pragma("loopbound min 1 max 33")
    do {
        before = started;
        _Pragma("loopbound min 32 max 32")
        for (int i = 0; i < SERVICES; i++) {
            if (!HAS(started, i) && (services[i].needs & ~started) == 0) {
                started |= 1u << i;
                order[ordered++] = (uint8_t)i;
            }
        }
    } while (started != before);
}

void _Pragma("entrypoint") startup_order_run(void)
{
    sort_services();
    if (ordered != SERVICES) {
        return;
    }
    _Pragma("loopbound min 32 max 32")
    for (int k = 0; k < SERVICES; k++) {
        struct service *s = &services[order[k]];

        s->needs_all = s->needs;
        _Pragma("loopbound min 32 max 32")
        for (int j = 0; j < SERVICES; j++) {
            if (HAS(s->needs, j)) {
                uint32_t ready = services[j].earliest + services[j].duration;
                if (ready > s->earliest) {
                    s->earliest = ready;
                }
                s->needs_all |= services[j].needs_all;
            }
        }
        if (s->earliest + s->duration > boot_time) {
            boot_time = s->earliest + s->duration;
        }
    }
    _Pragma("loopbound min 32 max 32")
    for (int k = SERVICES - 1; k >= 0; k--) {
        int i = order[k];
        uint32_t deadline = boot_time;

        _Pragma("loopbound min 32 max 32")
        for (int j = 0; j < SERVICES; j++) {
            if (HAS(services[j].needs, i) && services[j].latest < deadline) {
                deadline = services[j].latest;
            }
        }
        services[i].latest = deadline - services[i].duration;
        if (services[i].latest == services[i].earliest) {
            critical |= 1u << i;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    startup_order_init();
    startup_order_run();
    uint32_t started = 0;
    _Pragma("loopbound min 32 max 32")
    for (int k = 0; k < SERVICES; k++) {
        const struct service *s = &services[order[k]];
        if (ordered != SERVICES || (s->needs_all & ~started) || s->latest < s->earliest) {
            return 1;
        }
        started |= 1u << order[k];
        sum = (sum ^ (uint32_t)s->needs_all) * 16777619u;
        sum = (sum ^ (uint32_t)s->latest) * 16777619u;
    }
    sum = (sum ^ (uint32_t)boot_time) * 16777619u;
    sum = (sum ^ (uint32_t)critical) * 16777619u;
    return sum != EXPECTED;
}
