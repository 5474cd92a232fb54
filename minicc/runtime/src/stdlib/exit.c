/* Normal termination. */
#include <stdlib.h>
#include <unistd.h>

void __minicc_finish(void);

enum { MAX_HANDLERS = 32 };

static void (*handlers[MAX_HANDLERS])(void);
static int handler_count; /* of those yet to run */
static int registered;    /* in all, so that exit has a bound even if a handler adds another */

int atexit(void (*handler)(void))
{
    if (registered == MAX_HANDLERS)
        return -1;
    registered++;
    handlers[handler_count++] = handler;
    return 0;
}

void exit(int status)
{
    _Pragma("loopbound min 0 max 32")
    while (handler_count)
        handlers[--handler_count]();
    __minicc_finish();
    _exit(status);
}

void _Exit(int status) { _exit(status); }
