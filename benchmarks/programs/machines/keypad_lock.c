/* A door lock: scans a 4 x 4 key matrix, debounces it with vertical counters, and runs the
 * entry, open and lock-out states on the key presses. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xd38b4e21u
#define KEYS_TYPED 20
#define HOLD 12
#define TICKS (KEYS_TYPED * HOLD)
#define ENTER 15

typedef enum { WAITING, ENTERING, OPEN, LOCKED_OUT } lock_state;

struct gpio {
    volatile uint32_t output, input;
};

struct gpio port;
uint16_t contacts[TICKS];
uint8_t secret[4] = {1, 9, 6, 4};
uint8_t openings, refusals;
uint8_t lamp[TICKS];

static lock_state state;
static uint8_t typed[4], typed_count;
static unsigned countdown;

volatile uint32_t keypad_lock_seed = 86280u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 69069u + 12345u;
    return rng_state >> 16;
}

void keypad_lock_init(void)
{
    rng_state = keypad_lock_seed;
    static const uint8_t script[KEYS_TYPED] = {1, 9, 6, 5,     ENTER, 1,     9, 6, 4, ENTER,
                                               0, 2, 2, ENTER, 7,     ENTER, 1, 9, 6, 4};
    _Pragma("loopbound min 240 max 240")
    for (int t = 0; t < TICKS; t++) {
        int phase = t % HOLD;
        bool closed = phase < 2 ? next_random() & 1 : phase < 7;
        contacts[t] = (uint16_t)(closed << script[t / HOLD]);
    }
}

static unsigned scan(unsigned closed)
{
    unsigned keys = 0;
    _Pragma("loopbound min 4 max 4")
    for (int row = 0; row < 4; row++) {
        port.output = ~(0x100u << row);
        port.input = ~(closed >> 4 * row); /* what the matrix would answer */
        keys |= (~port.input & 15) << 4 * row;
    }
    return keys;
}

/* A key counts once it has differed from its settled state on four scans in a row. */
static unsigned new_presses(unsigned raw)
{
    static unsigned settled, count0, count1;
    unsigned differs = raw ^ settled;

    count1 = (count1 ^ count0) & differs;
    count0 = ~count0 & differs;
    unsigned flipped = differs & ~(count0 | count1);
    settled ^= flipped;
    return flipped & settled;
}

static bool code_matches(void)
{
    unsigned difference = typed_count ^ 4u;
    _Pragma("loopbound min 4 max 4")
    for (int i = 0; i < 4; i++) {
        difference |= typed[i] ^ secret[i];
    }
    return difference == 0;
}

static void on_key(int key)
{
    switch (state) {
    case WAITING:
        typed_count = 0;
        state = ENTERING;
    /* fall through */
    case ENTERING:
        countdown = 50;
        if (key != ENTER) {
            typed[typed_count++ & 3] = (uint8_t)key;
        } else if (code_matches()) {
            openings++;
            countdown = 18;
            state = OPEN;
        } else {
            state = ++refusals >= 3 ? LOCKED_OUT : WAITING;
        }
        break;
    case LOCKED_OUT:
        countdown = 200;
        break;
    case OPEN:
        break;
    }
}

void _Pragma("entrypoint") keypad_lock_run(void)
{
    _Pragma("loopbound min 240 max 240")
    for (int t = 0; t < TICKS; t++) {
        unsigned pressed = new_presses(scan(contacts[t]));
        if (pressed) {
            _Pragma("loopbound min 16 max 16")
            for (int key = 0; key < 16; key++) {
                if (pressed & (1u << key)) {
                    on_key(key);
                }
            }
        }
        if (countdown && --countdown == 0) {
            state = WAITING;
        }
        lamp[t] = state == OPEN         ? 255
                  : state == LOCKED_OUT ? (t & 4) * 60
                  : state == ENTERING   ? 40
                                        : 0;
    }
}

int main(void)
{
    uint32_t sum = 0;

    keypad_lock_init();
    keypad_lock_run();
    if (openings != 1 || refusals != 3 || state != LOCKED_OUT) {
        return 1;
    }
    _Pragma("loopbound min 240 max 240")
    for (int i = 0; i < TICKS; i++) {
        sum = sum * 31u + (uint32_t)lamp[i];
    }
    return sum != EXPECTED;
}
