/* The three standard streams: two write to the board's output, and the third is always empty. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void __minicc_putchar(int);

struct __minicc_file {
    int at_end;
};

static FILE streams[3];
FILE *stdin = &streams[0], *stdout = &streams[1], *stderr = &streams[2];

static int put_byte(int c)
{
    __minicc_putchar((unsigned char)c);
    return (unsigned char)c;
}

static void put_bytes(const void *bytes, size_t n)
{
    for (size_t i = 0; i < n; i++)
        put_byte(((const char *)bytes)[i]);
}

static void put_string(const char *s)
{
    while (*s)
        put_byte(*s++);
}

int putchar(int c) { return put_byte(c); }
int putc(int c, FILE *stream) { return put_byte(c); }
int fputc(int c, FILE *stream) { return put_byte(c); }

int fputs(const char *s, FILE *stream)
{
    put_string(s);
    return 0;
}

int puts(const char *s)
{
    put_string(s);
    return put_byte('\n');
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *stream)
{
    put_bytes(items, size * count);
    return size ? count : 0;
}

ssize_t write(int descriptor, const void *bytes, size_t n)
{
    if (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) {
        errno = EBADF;
        return -1;
    }
    put_bytes(bytes, n);
    return n;
}

void perror(const char *prefix)
{
    if (prefix && *prefix) {
        put_string(prefix);
        put_string(": ");
    }
    put_string(strerror(errno));
    put_byte('\n');
}

static int reach_end(FILE *stream)
{
    stream->at_end = 1;
    return EOF;
}

int getchar(void) { return reach_end(stdin); }
int getc(FILE *stream) { return reach_end(stream); }
int fgetc(FILE *stream) { return reach_end(stream); }

char *fgets(char *line, int size, FILE *stream)
{
    reach_end(stream);
    return NULL;
}

size_t fread(void *items, size_t size, size_t count, FILE *stream)
{
    reach_end(stream);
    return 0;
}

FILE *fopen(const char *path, const char *mode)
{
    errno = ENOENT;
    return NULL;
}

int feof(FILE *stream) { return stream->at_end; }
int ferror(FILE *stream) { return 0; }
int fclose(FILE *stream) { return 0; }
int fflush(FILE *stream) { return 0; }
int setvbuf(FILE *stream, char *buffer, int mode, size_t size) { return 0; }
void setbuf(FILE *stream, char *buffer) {}
