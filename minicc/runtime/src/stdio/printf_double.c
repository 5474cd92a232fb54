/* printf's %a, %e, %f and %g: exact, and computed with integers alone. */
#include "../decimal.h"
#include "format.h"

enum { MAX_LIMBS = 88 }; /* 2^53 * 5^1074 has 767 digits, and rounding may carry */

/* The end of a number in %a or %e: its letter, sign and exponent. */
typedef struct {
    char text[6];
    int length;
} suffix;

static void set_suffix(suffix *s, int letter, int exponent, int min_digits)
{
    u32 rest = max(exponent, -exponent);
    s->length = 2 + max(1 + (rest > 9) + (rest > 99) + (rest > 999), min_digits);
    s->text[0] = (char)letter;
    s->text[1] = exponent < 0 ? '-' : '+';
    _Pragma("loopbound min 1 max 4")
    for (int i = s->length - 1; i > 1; i--, rest /= 10)
        s->text[i] = (char)('0' + rest % 10);
}

static void format_hexadecimal(output *out, conversion *c, u64 m, int exponent)
{
    int digits = c->precision;
    if (digits < 0) {
        u64 fraction = m << 12;
        digits = fraction ? clz64(fraction & -fraction) / 4 + 1 : 0;
    } else if (digits < 13) {
        u64 unit = 1ull << (52 - 4 * digits);
        m += unit / 2 - !(m & unit);
    }
    suffix s;
    set_suffix(&s, in_case(c, 'p'), exponent, 1);
    add_prefix(c, '0');
    add_prefix(c, in_case(c, 'x'));
    int point = digits || c->flags & ALTERNATE, length = 1 + point + digits + s.length;
    __minicc_open_field(out, c, length);
    for (int i = 0; i <= digits; i++, m <<= 4) {
        __minicc_emit(out, digit_character(c, high(m) >> 20 & 15));
        if (!i && point)
            __minicc_emit(out, '.');
    }
    __minicc_emit_text(out, s.text, s.length);
    __minicc_close_field(out, c, length);
}

static void format_decimal(output *out, conversion *c, decimal *d)
{
    int style = c->letter | 32, digits = c->precision < 0 ? 6 : c->precision;
    if (style == 'g')
        digits = max(digits - 1, 0);
    __minicc_decimal_round(d, (style == 'f' ? 0 : __minicc_decimal_first(d)) - digits);

    /* The point follows the digit that is worth 10^units, and `digits` more follow it. */
    int first = __minicc_decimal_first(d);
    int scientific = style == 'e' || (style == 'g' && (first < -4 || first > digits));
    int units = scientific ? first : 0;
    if (style == 'g') {
        digits += units - first;
        if (!(c->flags & ALTERNATE))
            digits = max(units - __minicc_decimal_last(d), 0);
    }
    first = max(first, units);

    suffix s;
    s.length = 0;
    if (scientific)
        set_suffix(&s, in_case(c, 'e'), units, 2);
    int point = digits || c->flags & ALTERNATE;
    int length = first - units + 1 + point + digits + s.length;
    __minicc_open_field(out, c, length);
    for (int power = first; power >= units - digits; power--) {
        __minicc_emit(out, '0' + __minicc_decimal_digit(d, power));
        if (power == units && point)
            __minicc_emit(out, '.');
    }
    __minicc_emit_text(out, s.text, s.length);
    __minicc_close_field(out, c, length);
}

void __minicc_format_double(output *out, conversion *c, u64 bits)
{
    add_sign(c, sign_of(bits) != 0);
    if (rank(bits) >= HIGH_INF) {
        c->flags &= ~ZEROS;
        const char *names = c->letter & 32 ? "infnan" : "INFNAN";
        __minicc_open_field(out, c, 3);
        __minicc_emit_text(out, rank(bits) == HIGH_INF ? names : names + 3, 3);
        __minicc_close_field(out, c, 3);
        return;
    }

    int field = exponent_field(bits);
    u64 m = field ? mantissa(bits) : magnitude(bits);
    int exponent = m ? max(field, 1) - 1023 : 0;
    if ((c->letter | 32) == 'a') {
        format_hexadecimal(out, c, m, exponent);
        return;
    }
    u32 limbs[MAX_LIMBS];
    decimal d = {limbs, 0, 0};
    __minicc_decimal_multiply(&d, 1, (u32)(m >> 30));
    __minicc_decimal_multiply(&d, 1 << 30, low(m) & 0x3FFFFFFF);
    __minicc_decimal_scale(&d, exponent - 52);
    format_decimal(out, c, &d);
}
