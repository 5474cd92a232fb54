/* A four-bay lithium charger. Each bay filters its measurements, debounces its faults, runs the
 * charge states with thermal derating and shares one power budget; events go to a ring log.
 * A simple cell model closes the loop. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xe87fdadbu
#define BAYS 4
#define TICKS 110
#define LOG_SIZE 32

/* Release builds drop tracing but keep the calls. */
#define TRACE_LEVEL 0

typedef enum {
    EMPTY,
    QUALIFY,
    PRECHARGE,
    CONSTANT_CURRENT,
    CONSTANT_VOLTAGE,
    FULL,
    COOLING,
    FAILED
} phase_t;

enum { OVER_VOLTAGE, OVER_HEAT, TIMED_OUT, FAULTS };

typedef struct {
    int16_t present_mv, precharge_mv, float_mv, limit_mv;
    int16_t precharge_ma, fast_ma, taper_ma;
    int16_t warm, hot; /* tenths of a degree */
    uint16_t precharge_ticks;
} profile_t;

typedef struct {
    phase_t phase;
    uint16_t ticks;
    int32_t mv, heat, request_ma, granted_ma, delivered;
    uint8_t fault_count[FAULTS];
} bay_t;

typedef struct {
    int32_t charge, resistance, heat, leak;
} cell_t;

typedef struct {
    uint8_t tick, bay, phase;
} event_t;

profile_t profile = {1500, 3000, 4200, 4350, 200, 1500, 120, 400, 480, 30};
int32_t budget_mw = 14000;
cell_t cells[BAYS] = {
    {2850, 60, 250, 0}, {3500, 70, 250, 0}, {3300, 190, 330, 0}, {2500, 50, 250, 6}};
int8_t adc_noise[TICKS];
bay_t bays[BAYS];
event_t events[LOG_SIZE];
unsigned event_count;
int32_t peak_mw;
volatile uint8_t leds, trace_port;

static int trace_level = TRACE_LEVEL;
static uint8_t now;

volatile uint32_t battery_charger_seed = 86755u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void battery_charger_init(void)
{
    rng_state = battery_charger_seed;
    _Pragma("loopbound min 110 max 110")
    for (int t = 0; t < TICKS; t++) {
        adc_noise[t] = (int8_t)((int)(next_random() % 7) - 3);
    }
}

static void trace(int level, const char *what, int value)
{
    (void)what;
    if (level <= trace_level) {
        trace_port = (uint8_t)value;
    }
}

static void change(bay_t *b, phase_t phase)
{
    event_t *e = &events[event_count++ % LOG_SIZE];

    e->tick = now;
    e->bay = (uint8_t)(b - bays);
    e->phase = (uint8_t)phase;
    b->phase = phase;
    b->ticks = 0;
    trace(1, "phase", phase);
}

static void measure(bay_t *b, const cell_t *c)
{
    int32_t terminal = c->charge + b->granted_ma * c->resistance / 1000 + adc_noise[now];

    b->mv = b->phase == EMPTY ? terminal : (b->mv + 3 * terminal) / 4;
    b->heat = c->heat;
    trace(2, "millivolts", b->mv);
}

static unsigned confirmed_faults(bay_t *b, const profile_t *p)
{
    bool seen[FAULTS];
    unsigned confirmed = 0;

    seen[OVER_VOLTAGE] = b->mv > p->limit_mv;
    seen[OVER_HEAT] = b->heat > p->hot;
    seen[TIMED_OUT] = b->phase == PRECHARGE && b->ticks > p->precharge_ticks;
    _Pragma("loopbound min 3 max 3")
    for (int f = 0; f < FAULTS; f++) {
        if (!seen[f]) {
            b->fault_count[f] = 0;
        } else if (b->fault_count[f] < 3) {
            b->fault_count[f]++;
        } else {
            confirmed |= 1u << f;
        }
    }
    return confirmed;
}

static int32_t derated(const bay_t *b, const profile_t *p)
{
    if (b->heat <= p->warm) {
        return p->fast_ma;
    }
    return p->fast_ma - p->fast_ma * (b->heat - p->warm) / (4 * (p->hot - p->warm));
}

static void step(bay_t *b, const profile_t *p)
{
    unsigned faults = confirmed_faults(b, p);

    b->ticks++;
    b->request_ma = 0;
    if (faults & ~(1u << OVER_HEAT) && b->phase != FAILED) {
        change(b, FAILED);
    } else if (faults && b->phase != COOLING && b->phase != FAILED) {
        change(b, COOLING);
    }
    switch (b->phase) {
    case EMPTY:
        if (b->mv > p->present_mv) {
            change(b, QUALIFY);
        }
        break;
    case QUALIFY:
        if (b->ticks >= 3) {
            change(b, b->mv < p->precharge_mv ? PRECHARGE : CONSTANT_CURRENT);
        }
        break;
    case PRECHARGE:
        b->request_ma = p->precharge_ma;
        if (b->mv >= p->precharge_mv) {
            change(b, CONSTANT_CURRENT);
        }
        break;
    case CONSTANT_CURRENT:
        b->request_ma = derated(b, p);
        if (b->mv >= p->float_mv) {
            change(b, CONSTANT_VOLTAGE);
        }
        break;
    case CONSTANT_VOLTAGE:
        b->request_ma = b->granted_ma + (p->float_mv - b->mv) * 4;
        if (b->request_ma > p->fast_ma) {
            b->request_ma = p->fast_ma;
        }
        if (b->request_ma < p->taper_ma) {
            b->request_ma = 0;
            change(b, FULL);
        }
        break;
    case FULL:
        if (b->mv < p->float_mv - 150) {
            change(b, QUALIFY);
        }
        break;
    case COOLING:
        if (b->heat < p->warm) {
            change(b, QUALIFY);
        }
        break;
    case FAILED:
        break;
    }
}

static void share_power(void)
{
    int32_t wanted = 0, used = 0;

    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < BAYS; i++) {
        wanted += bays[i].request_ma * bays[i].mv / 1000 + 1;
    }
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < BAYS; i++) {
        bay_t *b = &bays[i];
        b->granted_ma = b->request_ma;
        if (wanted > budget_mw) {
            b->granted_ma = b->request_ma * budget_mw / wanted;
        }
        b->delivered += b->granted_ma;
        used += b->granted_ma * b->mv / 1000;
    }
    if (used > peak_mw) {
        peak_mw = used;
    }
}

static void simulate(cell_t *c, int32_t ma)
{
    c->charge += ma / 45 - (ma ? c->leak : 0);
    c->heat += ma * ma / 1000 * c->resistance / 20000 - (c->heat - 250) / 24;
}

void _Pragma("entrypoint") battery_charger_run(void)
{
    _Pragma("loopbound min 110 max 110")
    for (now = 0; now < TICKS; now++) {
        unsigned pattern = 0;

        _Pragma("loopbound min 4 max 4")
        for (int i = 0; i < BAYS; i++) {
            measure(&bays[i], &cells[i]);
            step(&bays[i], &profile);
        }
        share_power();
        _Pragma("loopbound min 4 max 4")
        for (int i = 0; i < BAYS; i++) {
            simulate(&cells[i], bays[i].granted_ma);
            if (bays[i].phase == FULL || (bays[i].granted_ma > 0 && (now & 4))) {
                pattern |= 1u << i;
            }
            if (bays[i].phase == FAILED && (now & 1)) {
                pattern |= 0x10u << i;
            }
        }
        leds = (uint8_t)pattern;
    }
}

int main(void)
{
    uint32_t sum = 0;

    battery_charger_init();
    battery_charger_run();

    /* The healthy cell fills, the leaking one is rejected, and the budget holds. */
    if (bays[1].phase != FULL || bays[3].phase != FAILED || peak_mw > budget_mw) {
        return 1;
    }
    _Pragma("loopbound min 32 max 32")
    for (int i = 0; i < LOG_SIZE; i++) {
        sum += (sum << 5) + (uint32_t)(events[i].tick << 8 | events[i].bay << 4 | events[i].phase);
    }
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < BAYS; i++) {
        sum += (sum << 5) + (uint32_t)bays[i].delivered;
        sum += (sum << 5) + (uint32_t)cells[i].heat;
    }
    sum += (sum << 5) + (uint32_t)leds;
    return sum != EXPECTED;
}
