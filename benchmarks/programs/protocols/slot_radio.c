/* The gateway of a time-slotted radio network: it hops channels, whitens and interleaves each
 * node's report, and receives it again through a channel that flips bits. */
#include <stdint.h>

#define EXPECTED 0x302b3366u
#define NODES 6
#define FRAMES 8
#define PAYLOAD 12
#define CHANNELS 37
#define COPIES 3

#ifdef RADIO_TRACE
void trace_byte(uint8_t byte);
#else
#define trace_byte(byte) ((void)(byte))
#endif

struct node {
    uint8_t address, hop, channel, length;
    uint16_t sequence, lost;
    int16_t strength;
    uint8_t report[PAYLOAD];
};

struct network {
    uint32_t channel_map[2];
    uint16_t slot_us, guard_us;
    uint8_t idle_slots, noise;
};

struct node nodes[NODES];
struct network network;
uint8_t inbox[NODES][PAYLOAD];
uint16_t channel_use[CHANNELS];
uint32_t clock_us;

static uint8_t air[COPIES][PAYLOAD];

volatile uint32_t slot_radio_seed = 4021u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state = rng_state * 1103515245u + 12345u;
    return rng_state >> 16;
}

void slot_radio_init(void)
{
    rng_state = slot_radio_seed;
    network.channel_map[0] = 0xfff0f3ffu;
    network.channel_map[1] = 0x1du;
    network.slot_us = 625;
    network.guard_us = 40;
    network.idle_slots = (uint8_t)(1 + next_random() % 4);
    network.noise = 3;
    _Pragma("loopbound min 6 max 6")
    for (int n = 0; n < NODES; n++) {
        nodes[n].address = (uint8_t)(0x40 + n);
        nodes[n].hop = (uint8_t)(5 + next_random() % 12);
        nodes[n].length = (uint8_t)(8 + next_random() % 5);
        nodes[n].strength = (int16_t)(-9000 + (int)(next_random() % 4000));
        _Pragma("loopbound min 12 max 12")
        for (int i = 0; i < PAYLOAD; i++) {
            nodes[n].report[i] = (uint8_t)next_random();
        }
    }
}

static unsigned next_channel(struct node *node)
{
    unsigned channel = node->channel;

    _Pragma("loopbound min 1 max 37")
    for (int tries = 0; tries < CHANNELS; tries++) {
        channel += node->hop;
        if (channel >= CHANNELS) {
            channel -= CHANNELS;
        }
        if (network.channel_map[channel >> 5] >> (channel & 31) & 1) {
            break;
        }
    }
    node->channel = (uint8_t)channel;
    return channel;
}

static void whiten(uint8_t *out, const uint8_t *in, unsigned length, unsigned channel)
{
    unsigned lfsr = channel | 0x140;

    _Pragma("loopbound min 8 max 12")
    for (unsigned i = 0; i < length; i++) {
        unsigned mask = 0;
        _Pragma("loopbound min 8 max 8")
        for (int bit = 0; bit < 8; bit++) {
            mask |= (lfsr & 1) << bit;
            lfsr = lfsr & 1 ? (lfsr >> 1) ^ 0x110 : lfsr >> 1;
        }
        out[i] = (uint8_t)(in[i] ^ mask);
    }
}

/* Each copy starts at another byte, so that one burst never hits the same byte twice. */
static void transmit(const struct node *node, unsigned channel)
{
    uint8_t white[PAYLOAD];

    whiten(white, node->report, node->length, channel);
    _Pragma("loopbound min 3 max 3")
    for (unsigned copy = 0; copy < COPIES; copy++) {
        _Pragma("loopbound min 8 max 12")
        for (unsigned i = 0; i < node->length; i++) {
            air[copy][(i + 3 * copy) % node->length] = white[i];
        }
    }
    unsigned hit = next_random() % node->length;
    _Pragma("loopbound min 3 max 3")
    for (unsigned copy = 0; copy < COPIES; copy++) {
        air[copy][hit] ^= (uint8_t)(next_random() & network.noise);
    }
}

static void receive(struct node *node, unsigned channel, uint8_t *out)
{
    uint8_t voted[PAYLOAD];

    _Pragma("loopbound min 8 max 12")
    for (unsigned i = 0; i < node->length; i++) {
        unsigned a = air[0][i];
        unsigned b = air[1][(i + 3) % node->length];
        unsigned c = air[2][(i + 6) % node->length];
        voted[i] = (uint8_t)((a & b) | (a & c) | (b & c));
        if (a != b || a != c) {
            node->lost++;
            node->strength = (int16_t)(node->strength - ((node->strength + 12000) >> 6));
        }
    }
    whiten(out, voted, node->length, channel);
    _Pragma("loopbound min 8 max 12")
    for (unsigned i = 0; i < node->length; i++) {
        trace_byte(out[i]);
    }
    node->sequence++;
}

void _Pragma("entrypoint") slot_radio_run(void)
{
    _Pragma("loopbound min 8 max 8")
    for (int frame = 0; frame < FRAMES; frame++) {
        _Pragma("loopbound min 6 max 6")
        for (int n = 0; n < NODES; n++) {
            unsigned channel = next_channel(&nodes[n]);
            channel_use[channel]++;
            transmit(&nodes[n], channel);
            receive(&nodes[n], channel, inbox[n]);
            clock_us += network.slot_us + network.guard_us;
        }
        _Pragma("loopbound min 1 max 4")
        for (unsigned slot = 0; slot < network.idle_slots; slot++) {
            clock_us += network.slot_us;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    slot_radio_init();
    slot_radio_run();
    _Pragma("loopbound min 6 max 6")
    for (int n = 0; n < NODES; n++) {
        _Pragma("loopbound min 8 max 12")
        for (int i = 0; i < nodes[n].length; i++) {
            if (inbox[n][i] != nodes[n].report[i]) {
                return 1;
            }
        }
        sum = sum * 65599u + nodes[n].lost + (uint32_t)nodes[n].strength;
    }
    _Pragma("loopbound min 37 max 37")
    for (int c = 0; c < CHANNELS; c++) {
        sum = sum * 65599u + channel_use[c];
    }
    sum = sum * 65599u + clock_us;
    return sum != EXPECTED;
}
