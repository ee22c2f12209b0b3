/* Runs a program's work again and again until its standard input ends, so that a test decides by
   events when it stops. Every round must give the same, so the output does not depend on their number. */
#include <poll.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char seen[4096];

static void show(const char *name, const void *data, size_t bytes)
{
    unsigned long hash = 0, word;
    for (size_t at = 0; at < bytes; at += sizeof word) {
        word = 0;
        memcpy(&word, (const char *)data + at, bytes - at < sizeof word ? bytes - at : sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * 1099511628211UL;
    }
    snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s %lx\n", name, hash);
}

static void repeat(void (*round)(void))
{
    struct pollfd input = {0, POLLIN, 0};
    char first[sizeof seen] = "";
    for (int last = 0; !last;) {
        last = poll(&input, 1, 5) > 0;
        seen[0] = 0;
        round();
        if (strcmp(seen, first) != 0)
            fputs(seen, stdout);
        if (!first[0])
            strcpy(first, seen);
    }
}
