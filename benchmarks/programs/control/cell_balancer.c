/* A battery pack's supervisor: it converts and filters cell readings, estimates each cell's
 * charge, debounces faults, bleeds the fullest cells and derates the current. */
#include <stdint.h>

#define EXPECTED 0xfad0645bu
#define MODULES 3
#define CELLS 12
#define STEPS 20
#define POINTS 7

enum { OVER_VOLTAGE, UNDER_VOLTAGE, TOO_HOT, FAULTS };

struct limits {
    uint16_t high_mv, low_mv, balance_mv, debounce;
    int16_t hot, warm;
    uint16_t most_bleeding, peak_ma;
};

struct module {
    uint16_t raw[CELLS], mv[CELLS], charge[CELLS];
    int16_t offset, temperature;
    uint16_t gain, bleeding;
    uint8_t strikes[CELLS][FAULTS];
};

struct limits limits = {4150, 3100, 12, 3, 550, 400, 4, 60000};
struct module pack[MODULES];
int32_t current_ma;
uint32_t faults, allowed_ma, bled;
uint16_t lowest_mv, highest_mv;

static const uint16_t rest_mv[POINTS] = {3000, 3450, 3600, 3700, 3830, 4000, 4200};
static const uint16_t rest_charge[POINTS] = {0, 800, 2200, 4500, 6500, 8400, 10000};

volatile uint32_t cell_balancer_seed = 12007u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void cell_balancer_init(void)
{
    rng_state = cell_balancer_seed;
    current_ma = 14000;
    _Pragma("loopbound min 3 max 3")
    for (int m = 0; m < MODULES; m++) {
        pack[m].gain = (uint16_t)(4990 + next_random() % 20);
        pack[m].offset = (int16_t)((int)(next_random() % 9) - 4);
        pack[m].temperature = (int16_t)(300 + next_random() % 120);
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            pack[m].raw[c] = (uint16_t)(50000 + next_random() % 3000);
            pack[m].mv[c] = 3800;
            pack[m].charge[c] = 6000;
        }
    }
}

static void measure(struct module *module)
{
    _Pragma("loopbound min 12 max 12")
    for (int c = 0; c < CELLS; c++) {
        int32_t mv = (int32_t)((uint32_t)module->raw[c] * module->gain >> 16) + module->offset;
        module->mv[c] = (uint16_t)(module->mv[c] + (mv - module->mv[c]) * 9830 / 32768);
        if (module->mv[c] < lowest_mv) {
            lowest_mv = module->mv[c];
        }
        if (module->mv[c] > highest_mv) {
            highest_mv = module->mv[c];
        }
    }
}

static void estimate(struct module *module)
{
    _Pragma("loopbound min 12 max 12")
    for (int c = 0; c < CELLS; c++) {
        int32_t resistance = 1800 - (module->temperature - 250) * 3; /* micro-ohms */
        int32_t rest = module->mv[c] - current_ma * resistance / 1000000;
        int k = 1;
        _Pragma("loopbound min 0 max 5")
        while (k < POINTS - 1 && rest > rest_mv[k]) {
            k++;
        }
        int32_t seen = rest_charge[k - 1] + (rest - rest_mv[k - 1])
            * (rest_charge[k] - rest_charge[k - 1]) / (rest_mv[k] - rest_mv[k - 1]);
        int32_t counted = module->charge[c] + current_ma / 3600;
        module->charge[c] = (uint16_t)(counted + (seen - counted) / 16);
    }
}

static void debounce(uint8_t *strikes, int present, unsigned fault)
{
    if (!present) {
        *strikes -= *strikes > 0;
    } else if (++*strikes >= limits.debounce) {
        *strikes = (uint8_t)limits.debounce;
        faults |= 1u << fault;
    }
}

static void protect(struct module *module, unsigned first_fault)
{
    _Pragma("loopbound min 12 max 12")
    for (int c = 0; c < CELLS; c++) {
        uint8_t *strikes = module->strikes[c];
        debounce(&strikes[OVER_VOLTAGE], module->mv[c] > limits.high_mv, first_fault);
        debounce(&strikes[UNDER_VOLTAGE], module->mv[c] < limits.low_mv, first_fault + 1);
        debounce(&strikes[TOO_HOT], module->temperature > limits.hot, first_fault + 2);
    }
}

/* Neighbours share a resistor's heat, so they never bleed together. */
static void balance(struct module *module)
{
    module->bleeding = 0;
    _Pragma("loopbound min 1 max 4")
    for (int n = 0; n < limits.most_bleeding; n++) {
        int fullest = -1;
        unsigned level = lowest_mv + limits.balance_mv;
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            if (module->mv[c] > level && !((unsigned)module->bleeding << 1 >> c & 7)) {
                level = module->mv[c];
                fullest = c;
            }
        }
        if (fullest < 0) {
            break;
        }
        module->bleeding |= (uint16_t)(1u << fullest);
        bled++;
    }
}

static void plant(struct module *module)
{
    _Pragma("loopbound min 12 max 12")
    for (int c = 0; c < CELLS; c++) {
        module->raw[c] += (uint16_t)(current_ma / 128 - (module->bleeding >> c & 1) * 70);
    }
    module->temperature += (int16_t)(current_ma / 2500);
}

void _Pragma("entrypoint") cell_balancer_run(void)
{
    _Pragma("loopbound min 20 max 20")
    for (int step = 0; step < STEPS; step++) {
        lowest_mv = 0xffff;
        highest_mv = 0;
        allowed_ma = limits.peak_ma;
        _Pragma("loopbound min 3 max 3")
        for (int m = 0; m < MODULES; m++) {
            measure(&pack[m]);
            estimate(&pack[m]);
            protect(&pack[m], (unsigned)m * FAULTS);
        }
        _Pragma("loopbound min 3 max 3")
        for (int m = 0; m < MODULES; m++) {
            balance(&pack[m]);
            plant(&pack[m]);
            if (pack[m].temperature > limits.warm) {
                int32_t left = limits.hot - pack[m].temperature;
                uint32_t derated = (uint32_t)(left > 0 ? left : 0) * limits.peak_ma
                    / (uint32_t)(limits.hot - limits.warm);
                allowed_ma = derated < allowed_ma ? derated : allowed_ma;
            }
        }
        current_ma = faults ? 0 : allowed_ma < 14000 ? (int32_t)allowed_ma : 14000;
    }
}

int main(void)
{
    uint32_t sum = 0;

    cell_balancer_init();
    cell_balancer_run();
    _Pragma("loopbound min 3 max 3")
    for (int m = 0; m < MODULES; m++) {
        if (pack[m].bleeding & pack[m].bleeding >> 1) {
            return 1;
        }
        _Pragma("loopbound min 12 max 12")
        for (int c = 0; c < CELLS; c++) {
            sum = sum * 65599u + pack[m].mv[c] + pack[m].charge[c] * 7u;
        }
    }
    sum = sum * 65599u + faults + allowed_ma + bled;
    return sum != EXPECTED;
}
