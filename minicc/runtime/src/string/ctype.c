/* Classes of characters in the "C" locale. */
#include "../text.h"

int isalnum(int c) { return is_letter(c) | is_digit(c); }
int isalpha(int c) { return is_letter(c); }
int isascii(int c) { return between(c, 0, 127); }
int isblank(int c) { return c == ' ' || c == '\t'; }
int iscntrl(int c) { return between(c, 0, 31) || c == 127; }
int isdigit(int c) { return is_digit(c); }
int isgraph(int c) { return between(c, '!', '~'); }
int islower(int c) { return between(c, 'a', 'z'); }
int isprint(int c) { return between(c, ' ', '~'); }
int ispunct(int c) { return between(c, '!', '~') && !is_letter(c) && !is_digit(c); }
int isspace(int c) { return is_space(c); }
int isupper(int c) { return between(c, 'A', 'Z'); }
int isxdigit(int c) { return is_digit(c) | between(c | 32, 'a', 'f'); }
int toascii(int c) { return c & 127; }
int tolower(int c) { return between(c, 'A', 'Z') ? c + 32 : c; }
int toupper(int c) { return between(c, 'a', 'z') ? c - 32 : c; }
