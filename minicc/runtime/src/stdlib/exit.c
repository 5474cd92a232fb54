/* Normal termination. */
#include <stdlib.h>
#include <unistd.h>

enum { MAX_HANDLERS = 32 };

static void (*handlers[MAX_HANDLERS])(void);
static int handler_count;

int atexit(void (*handler)(void))
{
    if (handler_count == MAX_HANDLERS)
        return -1;
    handlers[handler_count++] = handler;
    return 0;
}

void exit(int status)
{
    while (handler_count)
        handlers[--handler_count]();
    _exit(status);
}

void _Exit(int status) { _exit(status); }
