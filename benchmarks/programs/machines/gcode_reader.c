/* Reads G-code with a table-driven scanner and keeps the machine's modal state: units, absolute
 * or relative moves, feed and spindle. Lengths are in thousandths. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0x00b14feau
#define TEXT 256
#define PASSES 3

enum kind { LETTER, DIGIT, MINUS, POINT, OPEN, CLOSE, NEWLINE, OTHER, KINDS };

enum state { IDLE, WHOLE, FRACTION, COMMENT, STATES };

enum action { NONE, BEGIN, NEGATE, UNITS, DECIMALS, FINISH, END_LINE, FAULT };

#define GO(state, action) ((action) << 4 | (state))
static const uint8_t transitions[STATES][KINDS] = {
    {GO(WHOLE, BEGIN), GO(IDLE, FAULT), GO(IDLE, FAULT), GO(IDLE, FAULT), GO(COMMENT, NONE),
     GO(IDLE, FAULT), GO(IDLE, END_LINE), GO(IDLE, NONE)},
    {GO(WHOLE, BEGIN), GO(WHOLE, UNITS), GO(WHOLE, NEGATE), GO(FRACTION, NONE), GO(COMMENT, FINISH),
     GO(IDLE, FAULT), GO(IDLE, END_LINE), GO(IDLE, FINISH)},
    {GO(WHOLE, BEGIN), GO(FRACTION, DECIMALS), GO(IDLE, FAULT), GO(IDLE, FAULT),
     GO(COMMENT, FINISH), GO(IDLE, FAULT), GO(IDLE, END_LINE), GO(IDLE, FINISH)},
    {COMMENT, COMMENT, COMMENT, COMMENT, COMMENT, IDLE, GO(IDLE, END_LINE), COMMENT}};

struct word {
    char letter;
    bool negative;
    int32_t value, weight;
};

struct machine {
    int32_t at[3], goal[3];
    int32_t feed, travel, milliseconds;
    bool relative, inches, spindle;
    int faults;
};

char job[TEXT] = "G21 G90 (metric) F600 M3\n"
                 "G1 X10.5 Y-4.25 Z1\n"
                 "G91 X2 Y2.125 (step over)\n"
                 "X-0.5Z-3.75F120\n"
                 "G20 X1 Y-0.5 F900\n"
                 "G21 ) Y7.001\n"
                 "G90 X0 Y0 Z5 (park)\n"
                 "G91 Z-1.5 M5\n";
volatile uint32_t gcode_reader_seed = 90u; /* the feed override in percent */
int feed_override;
struct machine mill;

void gcode_reader_init(void)
{
    feed_override = 50 + (int)(gcode_reader_seed % 100);
    mill.feed = 100;
}

static enum kind classify(char c)
{
    switch (c) {
    case '-':
        return MINUS;
    case '.':
        return POINT;
    case '(':
        return OPEN;
    case ')':
        return CLOSE;
    case '\n':
        return NEWLINE;
    default:
        return c >= '0' && c <= '9' ? DIGIT : c >= 'A' && c <= 'Z' ? LETTER : OTHER;
    }
}

static void apply(struct machine *m, struct word *w)
{
    int32_t value = w->negative ? -w->value : w->value;
    int code = value / 1000;

    if (w->letter >= 'X') {
        int axis = w->letter - 'X';
        if (m->inches) {
            value = value * 254 / 10;
        }
        m->goal[axis] = m->relative ? m->at[axis] + value : value;
    } else if (w->letter == 'G' && (code == 20 || code == 21)) {
        m->inches = code == 20;
    } else if (w->letter == 'G' && (code == 90 || code == 91)) {
        m->relative = code == 91;
    } else if (w->letter == 'F' && code > 0) {
        m->feed = code;
    } else if (w->letter == 'M') {
        m->spindle = code == 3;
    }
    w->letter = 0;
}

static void move(struct machine *m)
{
    _Pragma("loopbound min 3 max 3")
    for (int axis = 0; axis < 3; axis++) {
        int32_t distance = m->goal[axis] - m->at[axis];
        if (distance < 0) {
            distance = -distance;
        }
        m->travel += distance;
        m->milliseconds += distance * 6000 / (m->feed * feed_override);
        m->at[axis] = m->goal[axis];
    }
}

void _Pragma("entrypoint") gcode_reader_run(void)
{
    _Pragma("loopbound min 3 max 3")
    for (int pass = 0; pass < PASSES; pass++) {
        struct word w = {0, false, 0, 0};
        unsigned state = IDLE;

        _Pragma("loopbound min 0 max 256")
        for (const char *p = job; p < job + TEXT && *p; p++) {
            unsigned entry = transitions[state][classify(*p)];

            state = entry & 15;
            switch (entry >> 4) {
            case BEGIN:
                apply(&mill, &w);
                w.letter = *p;
                w.negative = false;
                w.value = 0;
                w.weight = 100;
                break;
            case NEGATE:
                w.negative = true;
                break;
            case UNITS:
                w.value = w.value * 10 + (*p - '0') * 1000;
                break;
            case DECIMALS:
                w.value += (*p - '0') * w.weight;
                w.weight /= 10;
                break;
            case FINISH:
                apply(&mill, &w);
                break;
            case END_LINE:
                apply(&mill, &w);
                move(&mill);
                break;
            case FAULT:
                mill.faults++;
                break;
            }
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    gcode_reader_init();
    gcode_reader_run();
    if (mill.at[0] != 0 || mill.at[1] != 0 || mill.at[2] != 3500 || mill.faults != PASSES ||
        mill.spindle) {
        return 1;
    }
    sum = sum * 31u + (uint32_t)mill.travel;
    sum = sum * 31u + (uint32_t)mill.milliseconds;
    return sum != EXPECTED;
}
