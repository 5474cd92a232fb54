/* What printf's integer and floating-point conversions share. */
#ifndef FORMAT_H
#define FORMAT_H

#include <stddef.h>

#include "../bits.h"

typedef struct {
    int to_board; /* rather than to the buffer */
    char *buffer;
    size_t room;  /* in the buffer, not counting the terminator */
    size_t count; /* of all characters, whether they fitted or not */
} output;

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

typedef struct {
    int flags, width;
    int precision; /* negative if there is none */
    char letter;
    char prefix[4]; /* a sign, then 0x */
    int prefix_length;
} conversion;

void __minicc_emit(output *out, int c);
void __minicc_emit_text(output *out, const char *text, int length);

/* Emit what comes before and after a field's own `length` characters: padding and the prefix. */
void __minicc_open_field(output *out, const conversion *c, int length);
void __minicc_close_field(output *out, const conversion *c, int length);

void __minicc_format_double(output *out, conversion *c, u64 bits);

static inline void add_prefix(conversion *c, int character)
{
    c->prefix[c->prefix_length++] = (char)character;
}

static inline void add_sign(conversion *c, int negative)
{
    if (negative || c->flags & (PLUS | SPACE))
        add_prefix(c, negative ? '-' : c->flags & PLUS ? '+' : ' ');
}

/* A lower-case letter in the case of the conversion's own. */
static inline int in_case(const conversion *c, int letter) { return letter ^ (~c->letter & 32); }

static inline int digit_character(const conversion *c, int digit)
{
    return digit < 10 ? '0' + digit : in_case(c, 'a' + digit - 10);
}

#endif
