"""Which file of the runtime defines each external symbol, so that linking compiles no other."""

_SYMBOLS = {
    "board.c": "__minicc_putchar _exit",
    "stdio/printf.c": (
        "__minicc_close_field __minicc_emit __minicc_emit_text __minicc_open_field fprintf printf "
        "snprintf sprintf vfprintf vprintf vsnprintf vsprintf"
    ),
    "stdio/printf_double.c": "__minicc_format_double",
    "stdio/scanf.c": "sscanf vsscanf",
    "stdio/stream.c": (
        "fclose feof ferror fflush fgetc fgets fopen fputc fputs fread fwrite getc getchar perror "
        "putc putchar puts setbuf setvbuf stderr stdin stdout write"
    ),
    "stdlib/abort.c": "__minicc_assert abort",
    "stdlib/arithmetic.c": "abs div imaxabs imaxdiv labs ldiv llabs lldiv rand srand",
    "stdlib/decimal.c": (
        "__minicc_decimal_digit __minicc_decimal_first __minicc_decimal_last "
        "__minicc_decimal_multiply __minicc_decimal_round __minicc_decimal_scale"
    ),
    "stdlib/environment.c": "clock difftime getenv raise setlocale signal time",
    "stdlib/exit.c": "_Exit atexit exit",
    "stdlib/heap.c": "calloc free malloc realloc",
    "stdlib/sort.c": "bsearch qsort",
    "stdlib/strtod.c": "atof strtod strtof strtold",
    "stdlib/strtol.c": "atoi atol atoll strtoimax strtol strtoll strtoul strtoull strtoumax",
    "string/compare.c": "memcmp strcasecmp strcmp strcoll strlen strncasecmp strncmp strnlen",
    "string/copy.c": "strcat strcpy strncat strncpy strxfrm",
    "string/ctype.c": (
        "isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace "
        "isupper isxdigit toascii tolower toupper"
    ),
    "string/duplicate.c": "strdup strndup",
    "string/error.c": "errno strerror",
    "string/memory.c": "memcpy memmove memset",
    "string/search.c": "memchr strchr strcspn strpbrk strrchr strspn strstr strtok strtok_r",
    "string/wide.c": "wcscmp wcscpy wcslen",
    "support/add.c": "__adddf3 __subdf3",
    "support/compare.c": "__eqdf2 __gedf2 __gtdf2 __ledf2 __ltdf2 __nedf2",
    "support/convert.c": (
        "__extendsfdf2 __fixdfsi __fixunsdfsi __fixunssfsi __floatsidf __floatunsidf __truncdfsf2"
    ),
    "support/convert64.c": (
        "__fixdfdi __fixsfdi __fixunsdfdi __fixunssfdi __floatdidf __floatdisf __floatundidf "
        "__floatundisf"
    ),
    "support/count.c": (
        "__bswapdi2 __bswapsi2 __clzdi2 __ctzdi2 __ctzsi2 __ffssi2 __paritysi2 __popcountdi2 "
        "__popcountsi2"
    ),
    "support/divide.c": "__divdf3",
    "support/divide64.c": "__divdi3 __moddi3 __udivdi3 __umoddi3",
    "support/multiply.c": "__muldf3",
}

# From a symbol to its file, relative to src/.
MEMBERS: dict[str, str] = {
    symbol: member for member, symbols in _SYMBOLS.items() for symbol in symbols.split()
}
