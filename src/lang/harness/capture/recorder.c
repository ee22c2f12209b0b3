/* Linked into the user's program. It keeps track of where objects start and end, and at one call of the
   kernel saves that with the whole memory, and ends the program. That is the call number ITERCOMP_CALL.
   With ITERCOMP_PATIENCE it first goes on until a loop of the kernel runs, for at most so many seconds.

   ITERCOMP_LIST gets lines of hexadecimal numbers, which snapshot.rs reads:
     calls N                    how often the kernel was called
     value ADDRESS              where each argument is, and then each global
     anchor ADDRESS             where itercomp_reached is, which places the executable's symbols
     block START BYTES          an object; a later one replaces those that it overlaps
     map START END OFFSET       a stretch of memory, and its place in ITERCOMP_MEMORY
     saved                      all of that is complete
     busy N                     the first call in which a loop ran, or 0 if the loops do not tell */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_LOCALS = 4096 };

struct block { uintptr_t start; size_t bytes; };

void *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t), *__real_memalign(size_t, size_t);
void *__real_mmap(void *, size_t, int, int, int, off_t);
void __real_free(void *);

/* What is allocated, by open addressing. A freed block keeps its place, with no bytes. */
static struct block *heap;
static size_t heap_places, heap_used;
static char heap_lock;
/* The variables of the functions that are running. */
static __thread struct block locals[MOST_LOCALS];
static __thread int local_count;
static unsigned long calls;
static char is_saved;
static char **arguments;

static struct block *place_of(uintptr_t start)
{
    size_t at = (start >> 4) * 2654435761u % heap_places;
    while (heap[at].start && heap[at].start != start)
        at = (at + 1) % heap_places;
    return &heap[at];
}

static void grow(void)
{
    struct block *old = heap;
    size_t places = heap_places, at;
    heap_places = 4 * places + 1021;
    if (!(heap = __real_calloc(heap_places, sizeof *heap)))
        abort();
    for (at = 0; at < places; at++)
        if (old[at].start)
            *place_of(old[at].start) = old[at];
    __real_free(old);
}

/* Gives the size that the block had. */
static size_t resize(void *start, size_t bytes)
{
    struct block *own;
    size_t before;
    if (!start)
        return 0;
    while (__atomic_test_and_set(&heap_lock, __ATOMIC_ACQUIRE))
        ;
    if (2 * heap_used >= heap_places)
        grow();
    own = place_of((uintptr_t)start);
    heap_used += !own->start;
    before = own->bytes;
    *own = (struct block){(uintptr_t)start, bytes};
    __atomic_clear(&heap_lock, __ATOMIC_RELEASE);
    return before;
}

/* New memory is zeroed, so that every run gives the same data. */
void *__wrap_calloc(size_t count, size_t size)
{
    void *start = __real_calloc(count, size);
    resize(start, count * size);
    return start;
}

void *__wrap_malloc(size_t bytes) { return __wrap_calloc(bytes, 1); }

void *__wrap_memalign(size_t alignment, size_t bytes)
{
    void *start = __real_memalign(alignment, bytes);
    resize(start, bytes);
    return start ? memset(start, 0, bytes) : 0;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) { return __wrap_memalign(alignment, bytes); }

int __wrap_posix_memalign(void **start, size_t alignment, size_t bytes)
{
    return !(*start = __wrap_memalign(alignment, bytes));
}

void *__wrap_realloc(void *old, size_t bytes)
{
    size_t before = resize(old, 0);
    char *start = __real_realloc(old, bytes);
    resize(start, bytes);
    if (start && (before || !old) && bytes > before)
        memset(start + before, 0, bytes - before);
    return start;
}

void __wrap_free(void *start)
{
    resize(start, 0);
    __real_free(start);
}

void *__wrap_mmap(void *wish, size_t bytes, int protection, int flags, int file, off_t offset)
{
    void *start = __real_mmap(wish, bytes, protection, flags, file, offset);
    resize(start == MAP_FAILED ? 0 : start, bytes);
    return start;
}

/* Notes a variable of the function whose notes start at `first`. In a loop it is noted again and again. */
void itercomp_note(int first, const volatile void *start, size_t bytes, int is_unset)
{
    int at, kept = first;
    if (is_unset)
        memset((void *)(uintptr_t)start, 0, bytes);
    for (at = first; at < local_count; at++)
        if (locals[at].start != (uintptr_t)start)
            locals[kept++] = locals[at];
    if (kept < MOST_LOCALS)
        locals[kept++] = (struct block){(uintptr_t)start, bytes};
    local_count = kept;
}

/* The end of the frame bounds what has no name in it. */
int itercomp_begin(void *frame)
{
    int first = local_count;
    itercomp_note(first, frame, 1, 0);
    return first;
}

void itercomp_end(int *first) { local_count = *first; }

static FILE *open_list(void)
{
    FILE *list = fopen(getenv("ITERCOMP_LIST"), "w");
    if (!list)
        abort();
    fprintf(list, "calls %lx\n", calls);
    return list;
}

static void list_block(FILE *list, uintptr_t start, size_t bytes)
{
    if (bytes)
        fprintf(list, "block %lx %lx\n", (unsigned long)start, (unsigned long)bytes);
}

/* A file's pages may lie beyond its end, where only a system call may look. Others are left out if they are zero. */
static void save_pages(int memory, uintptr_t start, uintptr_t end, off_t offset, int is_file)
{
    static const char zeros[PAGE];
    for (; start < end; start += PAGE, offset += PAGE)
        if ((is_file || memcmp((void *)start, zeros, PAGE)) && pwrite(memory, (void *)start, PAGE, offset) != PAGE && !is_file)
            abort();
}

static void save_memory(FILE *list)
{
    int memory = open(getenv("ITERCOMP_MEMORY"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end, file, offset = 0, own = (uintptr_t)save_memory;
    char line[2 * PAGE], rights[5];
    if (memory < 0 || !maps)
        abort();
    while (fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%lx-%lx %4s %*s %*s %lu", &start, &end, rights, &file) != 4 || rights[0] != 'r')
            continue;
        /* Neither the system's own pages nor the libraries' code are data. */
        if (strstr(line, "[v") || (rights[2] == 'x' && rights[1] != 'w' && (own < start || own >= end)))
            continue;
        save_pages(memory, start, end, (off_t)offset, file != 0);
        fprintf(list, "map %lx %lx %lx\n", start, end, offset);
        offset += end - start;
    }
    if (ftruncate(memory, (off_t)offset) || close(memory))
        abort();
}

static FILE *current_list;

static void list_value(const volatile void *value) { fprintf(current_list, "value %lx\n", (unsigned long)(uintptr_t)value); }

/* Comes first in the kernel. The `values` end in a null pointer. Gives the number of the call. */
unsigned long itercomp_reached(const volatile void **values, void (*with_globals)(void (*)(const volatile void *)))
{
    size_t at;
    unsigned long call = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    if (call != strtoul(getenv("ITERCOMP_CALL"), 0, 10))
        return call;
    current_list = open_list();
    while (*values)
        list_value(*values++);
    with_globals(list_value);
    fprintf(current_list, "anchor %lx\n", (unsigned long)(uintptr_t)itercomp_reached);
    for (at = 0; at < heap_places; at++)
        list_block(current_list, heap[at].start, heap[at].bytes);
    for (at = 0; at < (size_t)local_count; at++)
        list_block(current_list, locals[at].start, locals[at].bytes);
    for (at = 0; arguments[at]; at++)
        list_block(current_list, (uintptr_t)arguments[at], strlen(arguments[at]) + 1);
    list_block(current_list, (uintptr_t)arguments, (at + 1) * sizeof *arguments);
    save_memory(current_list);
    fputs("saved\n", current_list);
    if (fflush(current_list) || !getenv("ITERCOMP_PATIENCE"))
        _exit(0);
    alarm((unsigned)atoi(getenv("ITERCOMP_PATIENCE")));
    __atomic_store_n(&is_saved, 1, __ATOMIC_RELEASE);
    return call;
}

/* Comes first in each pass of the kernel's loops. */
void itercomp_loops(unsigned long call)
{
    if (__atomic_load_n(&is_saved, __ATOMIC_ACQUIRE)) {
        fprintf(current_list, "busy %lx\n", call);
        _exit(fflush(current_list) != 0);
    }
}

__attribute__((constructor(101))) static void start(int count, char **words)
{
    (void)count;
    arguments = words;
}

__attribute__((destructor)) static void finish(void)
{
    if (!is_saved)
        fclose(open_list());
}
