/* Selective-repeat transfer over a link that loses frames and acknowledgements: a window of
 * eight, retransmission timers and delivery in order. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xbd8757e0u
#define FRAMES 32
#define PAYLOAD 6
#define WINDOW 8
#define TICKS 160

struct slot {
    bool acknowledged;
    uint8_t timer;
};

struct sender {
    unsigned base, next;
    struct slot slots[WINDOW];
    uint8_t timeout;
    unsigned repeats;
};

struct receiver {
    unsigned expected;
    uint8_t present; /* bit n is frame expected + n */
    uint8_t buffer[WINDOW][PAYLOAD];
};

uint8_t file[FRAMES][PAYLOAD], copy[FRAMES][PAYLOAD];
uint8_t losses[TICKS];
struct sender sender = {.timeout = 5};
struct receiver receiver;

volatile uint32_t sliding_window_seed = 71418u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 22695477u + 1u;
    return rng_state >> 16;
}

void sliding_window_init(void)
{
    rng_state = sliding_window_seed;
    _Pragma("loopbound min 32 max 32")
    for (int f = 0; f < FRAMES; f++) {
        _Pragma("loopbound min 6 max 6")
        for (int i = 0; i < PAYLOAD; i++) {
            file[f][i] = (uint8_t)next_random();
        }
    }
    _Pragma("loopbound min 160 max 160")
    for (int t = 0; t < TICKS; t++) {
        losses[t] = next_random() % 5;
    }
}

/* The frame to send in this tick, or -1. Repeats go first. */
static int choose_frame(struct sender *s)
{
    int due = -1;

    _Pragma("loopbound min 0 max 8")
    for (unsigned n = s->base; n != s->next; n++) {
        struct slot *slot = &s->slots[n % WINDOW];
        if (!slot->acknowledged && slot->timer > 0) {
            slot->timer--;
        }
        if (!slot->acknowledged && slot->timer == 0 && due < 0) {
            due = (int)n;
        }
    }
    if (due >= 0) {
        s->repeats++;
    } else if (s->next < FRAMES && s->next - s->base < WINDOW) {
        due = (int)s->next++;
    }
    if (due >= 0) {
        s->slots[due % WINDOW] = (struct slot){false, s->timeout};
    }
    return due;
}

static void accept(struct receiver *r, unsigned number, const uint8_t *payload)
{
    unsigned ahead = number - r->expected;

    if (ahead < WINDOW) {
        _Pragma("loopbound min 6 max 6")
        for (int i = 0; i < PAYLOAD; i++) {
            r->buffer[number % WINDOW][i] = payload[i];
        }
        r->present |= 1u << ahead;
    }
    _Pragma("loopbound min 0 max 8")
    for (; r->present & 1; r->present >>= 1, r->expected++) {
        _Pragma("loopbound min 6 max 6")
        for (int i = 0; i < PAYLOAD; i++) {
            copy[r->expected][i] = r->buffer[r->expected % WINDOW][i];
        }
    }
}

static void acknowledge(struct sender *s, unsigned expected, unsigned present)
{
    _Pragma("loopbound min 0 max 8")
    for (unsigned n = s->base; n != s->next; n++) {
        if (n < expected || (present >> (n - expected)) & 1) {
            s->slots[n % WINDOW].acknowledged = true;
        }
    }
    s->base = expected;
}

void _Pragma("entrypoint") sliding_window_run(void)
{
    _Pragma("loopbound min 160 max 160")
    for (int t = 0; t < TICKS; t++) {
        int frame = choose_frame(&sender);
        if (frame >= 0 && losses[t] != 0) {
            accept(&receiver, (unsigned)frame, file[frame]);
            if (losses[t] != 1) {
                acknowledge(&sender, receiver.expected, receiver.present);
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    sliding_window_init();
    sliding_window_run();
    _Pragma("loopbound min 32 max 32")
    for (int f = 0; f < FRAMES; f++) {
        _Pragma("loopbound min 6 max 6")
        for (int i = 0; i < PAYLOAD; i++) {
            if (copy[f][i] != file[f][i]) {
                return 1;
            }
            sum += (sum << 5) + (uint32_t)copy[f][i];
        }
    }
    sum += (sum << 5) + (uint32_t)sender.repeats;
    sum += (sum << 5) + (uint32_t)sender.base;
    return sum != EXPECTED;
}
