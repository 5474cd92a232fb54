/* Fuel and spark for a four-cylinder engine: interpolation in calibration maps, warm-up
 * enrichment, a rev limiter and knock retard for each cylinder. */
#include <stdint.h>

#define EXPECTED 0x466f259du
#define CYLINDERS 4
#define AXIS 8
#define EVENTS 48

struct position {
    int cell;
    int fraction; /* Q8 */
};

struct sensors {
    uint16_t rpm, load;
    int8_t coolant;
    uint8_t knock_bits;
};

struct calibration {
    uint16_t rpm_axis[AXIS], load_axis[AXIS];
    uint16_t rev_limit, dead_time_us, flow_q8;
    uint8_t knock_step, knock_max;
    int8_t trim_percent[CYLINDERS];
};

struct calibration cal = {{600, 1000, 1600, 2400, 3200, 4200, 5400, 7000},
                          {100, 200, 300, 450, 600, 750, 900, 1050},
                          6500,
                          740,
                          410,
                          6,
                          30,
                          {0, 2, -1, 3}};
uint8_t efficiency_map[AXIS][AXIS], advance_map[AXIS][AXIS];
struct sensors samples[EVENTS];
uint16_t pulse_us[EVENTS][CYLINDERS];
int16_t dwell_start_us[EVENTS][CYLINDERS];
static uint8_t retard[CYLINDERS];

volatile uint32_t engine_maps_seed = 44803u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void engine_maps_init(void)
{
    rng_state = engine_maps_seed;
    _Pragma("loopbound min 8 max 8")
    for (int r = 0; r < AXIS; r++) {
        _Pragma("loopbound min 8 max 8")
        for (int l = 0; l < AXIS; l++) {
            efficiency_map[r][l] = (uint8_t)(90 + 9 * l + r * (9 - r) * 2 + next_random() % 5);
            advance_map[r][l] = (uint8_t)(60 + 10 * r - 5 * l);
        }
    }
    _Pragma("loopbound min 48 max 48")
    for (int e = 0; e < EVENTS; e++) {
        samples[e].rpm = (uint16_t)(500 + e * 140 + next_random() % 100);
        samples[e].load = (uint16_t)(80 + next_random() % 1000);
        samples[e].coolant = (int8_t)(2 * e - 10);
        samples[e].knock_bits = (uint8_t)(e % 3 ? 0 : next_random());
    }
}

static void locate(const uint16_t *axis, int value, struct position *p)
{
    int i = 0;

    _Pragma("loopbound min 0 max 6")
    while (i < AXIS - 2 && value >= axis[i + 1]) {
        i++;
    }
    p->cell = i;
    p->fraction = (value - axis[i]) * 256 / (axis[i + 1] - axis[i]);
    if (p->fraction < 0) {
        p->fraction = 0;
    }
    if (p->fraction > 256) {
        p->fraction = 256;
    }
}

static int lookup(uint8_t map[AXIS][AXIS], const struct position *r, const struct position *l)
{
    const uint8_t *a = &map[r->cell][l->cell], *b = &map[r->cell + 1][l->cell];
    int low = a[0] * 256 + (a[1] - a[0]) * l->fraction;
    int high = b[0] * 256 + (b[1] - b[0]) * l->fraction;
    return (low * 256 + (high - low) * r->fraction) >> 16;
}

void _Pragma("entrypoint") engine_maps_run(void)
{
    _Pragma("loopbound min 48 max 48")
    for (int e = 0; e < EVENTS; e++) {
        const struct sensors *s = &samples[e];
        struct position r, l;

        locate(cal.rpm_axis, s->rpm, &r);
        locate(cal.load_axis, s->load, &l);
        int air = lookup(efficiency_map, &r, &l) * s->load / 32;
        int advance = lookup(advance_map, &r, &l);
        _Pragma("loopbound min 4 max 4")
        for (int c = 0; c < CYLINDERS; c++) {
            int fuel = air * cal.flow_q8 >> 8;
            if (s->coolant < 60) {
                fuel += fuel * (60 - s->coolant) / 150;
            }
            fuel += fuel * cal.trim_percent[c] / 100;
            pulse_us[e][c] = s->rpm > cal.rev_limit ? 0 : (uint16_t)(fuel + cal.dead_time_us);

            if (s->knock_bits & (1 << c)) {
                retard[c] += cal.knock_step;
                if (retard[c] > cal.knock_max) {
                    retard[c] = cal.knock_max;
                }
            } else if (retard[c] > 0) {
                retard[c]--;
            }
            dwell_start_us[e][c] = (int16_t)(2500 + (advance - retard[c]) * 41667 / s->rpm);
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    engine_maps_init();
    engine_maps_run();
    _Pragma("loopbound min 48 max 48")
    for (int e = 0; e < EVENTS; e++) {
        _Pragma("loopbound min 4 max 4")
        for (int c = 0; c < CYLINDERS; c++) {
            if ((pulse_us[e][c] == 0) != (samples[e].rpm > 6500)) {
                return 1;
            }
            sum = sum * 65599u + (uint32_t)pulse_us[e][c];
            sum = sum * 65599u + (uint32_t)dwell_start_us[e][c];
        }
    }
    return sum != EXPECTED;
}
