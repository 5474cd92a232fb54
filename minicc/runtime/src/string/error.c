/* errno, and words for the values that the runtime gives it or that C defines. */
#include <errno.h>

int errno;

char *strerror(int number)
{
    switch (number) {
    case 0: return "Success";
    case ENOENT: return "No such file or directory";
    case EBADF: return "Bad file descriptor";
    case ENOMEM: return "Out of memory";
    case EINVAL: return "Invalid argument";
    case EDOM: return "Argument out of domain";
    case ERANGE: return "Result out of range";
    case EILSEQ: return "Invalid multibyte character";
    default: return "Unknown error";
    }
}
