/* A stack machine of the kind inside a small PLC. Its program runs once a scan and computes the
 * sum of squares, the peak and an alarm over eight analogue inputs. */
#include <stdbool.h>
#include <stdint.h>

#define EXPECTED 0xa597279au
#define SCANS 6
#define INPUTS 8
#define STACK 8
#define STEP_BUDGET 300

enum opcode {
    HALT,
    PUSH,
    LOAD,
    STORE,
    INPUT,
    DUP,
    DROP,
    ADD,
    SUB,
    MUL,
    DIVIDE,
    MAXIMUM,
    LESS,
    JUMP,
    JUMP_IF,
    OUTPUT
};

enum variable { INDEX, SQUARES, PEAK };

struct machine {
    int32_t stack[STACK];
    int32_t variable[4];
    uint32_t steps;
};

/* Each instruction is an opcode in the high byte and an operand in the low byte. */
#define OP(code, operand) ((code) << 8 | (operand))
uint16_t program[64] = {
    OP(PUSH, 0),       OP(DUP, 0),         OP(DUP, 0),       OP(STORE, INDEX), OP(STORE, SQUARES),
    OP(STORE, PEAK),   OP(LOAD, INDEX),    OP(INPUT, 0),     OP(DUP, 0),       OP(LOAD, PEAK),
    OP(MAXIMUM, 0),    OP(STORE, PEAK),    OP(DUP, 0),       OP(MUL, 0),       OP(LOAD, SQUARES),
    OP(ADD, 0),        OP(STORE, SQUARES), OP(LOAD, INDEX),  OP(PUSH, 1),      OP(ADD, 0),
    OP(DUP, 0),        OP(STORE, INDEX),   OP(PUSH, INPUTS), OP(LESS, 0),      OP(JUMP_IF, 6),
    OP(LOAD, SQUARES), OP(PUSH, INPUTS),   OP(DIVIDE, 0),    OP(OUTPUT, 0),    OP(LOAD, PEAK),
    OP(PUSH, 200),     OP(SUB, 0),         OP(OUTPUT, 1),    OP(PUSH, 230),    OP(LOAD, PEAK),
    OP(LESS, 0),       OP(OUTPUT, 2),      OP(HALT, 0)};
int16_t analogue[SCANS][INPUTS];
int32_t outputs[SCANS][4];
struct machine plc;
unsigned overruns;

volatile uint32_t plc_interpreter_seed = 29762u;
static uint32_t rng_state;

/* Sixteen pseudo-random bits. */
static uint32_t next_random(void)
{
    rng_state ^= rng_state << 13;
    rng_state ^= rng_state >> 17;
    rng_state ^= rng_state << 5;
    return rng_state & 0xffffu;
}

void plc_interpreter_init(void)
{
    rng_state = plc_interpreter_seed;
    _Pragma("loopbound min 6 max 6")
    for (int s = 0; s < SCANS; s++) {
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < INPUTS; i++) {
            analogue[s][i] = (int16_t)(next_random() & 255);
        }
    }
}

#define TOP (m->stack[sp % STACK])
#define POP() (m->stack[sp-- % STACK])

/* Returns false if the watchdog had to stop the program. */
static bool scan(struct machine *m, const int16_t *in, int32_t *out)
{
    unsigned pc = 0, sp = 0;

    _Pragma("loopbound min 0 max 300")
    for (int budget = STEP_BUDGET; budget > 0; budget--) {
        unsigned word = program[pc++ & 63], operand = word & 0xff;
        int32_t x;

        m->steps++;
        switch (word >> 8) {
        case PUSH:
            sp++;
            TOP = (int32_t)operand;
            break;
        case LOAD:
            sp++;
            TOP = m->variable[operand & 3];
            break;
        case STORE:
            m->variable[operand & 3] = POP();
            break;
        case INPUT:
            TOP = in[TOP & (INPUTS - 1)];
            break;
        case DUP:
            x = TOP;
            sp++;
            TOP = x;
            break;
        case DROP:
            sp--;
            break;
        case ADD:
            x = POP();
            TOP += x;
            break;
        case SUB:
            x = POP();
            TOP -= x;
            break;
        case MUL:
            x = POP();
            TOP *= x;
            break;
        case DIVIDE:
            x = POP();
            TOP = x ? TOP / x : 0;
            break;
        case MAXIMUM:
            x = POP();
            if (x > TOP) {
                TOP = x;
            }
            break;
        case LESS:
            x = POP();
            TOP = TOP < x;
            break;
        case JUMP:
            pc = operand;
            break;
        case JUMP_IF:
            if (POP()) {
                pc = operand;
            }
            break;
        case OUTPUT:
            out[operand & 3] = POP();
            break;
        default:
            return true;
        }
    }
    return false;
}

void _Pragma("entrypoint") plc_interpreter_run(void)
{
    _Pragma("loopbound min 6 max 6")
    for (int s = 0; s < SCANS; s++) {
        if (!scan(&plc, analogue[s], outputs[s])) {
            overruns++;
        }
    }
}

int main(void)
{
    uint32_t sum = 0;

    plc_interpreter_init();
    plc_interpreter_run();
    _Pragma("loopbound min 6 max 6")
    for (int s = 0; s < SCANS; s++) {
        int32_t squares = 0;
        _Pragma("loopbound min 8 max 8")
        for (int i = 0; i < INPUTS; i++) {
            squares += analogue[s][i] * analogue[s][i];
        }
        if (overruns || outputs[s][0] != squares / INPUTS) {
            return 1;
        }
    }
    _Pragma("loopbound min 6 max 6")
    for (int i = 0; i < SCANS; i++) {
        _Pragma("loopbound min 4 max 4")
        for (int j = 0; j < 4; j++) {
            sum = sum * 31u + (uint32_t)outputs[i][j];
        }
    }
    sum = sum * 31u + (uint32_t)plc.steps;
    return sum != EXPECTED;
}
